"""Splitting a typed review question, such as `P: adults with asthma I: yoga`, into its parts."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from qrl.api import UserError

PARTS = {
    "P": ("population", "patient", "participant"),
    "I": ("intervention", "exposure"),
    "C": ("comparison", "comparator", "control"),
    "O": ("outcome",),
}
"""The four parts that are searched for, each with its names."""
OTHER_PARTS = {
    "S": ("study design", "study type", "setting", "design"),
    "T": ("time frame", "timeframe", "timing", "time"),
}
"""The parts that PICOS and PICOT add. They are kept as fields, but are no part of the query's text."""

OTHER_FRAMES = {
    "P": ("sample", "perspective"),
    "I": ("phenomenon of interest", "concept", "index test", "prognostic factor"),
    "C": ("reference standard",),
    "O": ("evaluation",),
    "S": ("research type",),
    "context": ("context",),
    "condition": ("target condition", "condition"),
}
"""The names that SPIDER, SPICE, PCC and diagnostic reviews use. The last two are further concepts, and are searched."""

_MOST_LABELS = 100
_LETTERS = {name: letter for letter, names in (PARTS | OTHER_PARTS).items() for name in (*names, letter.lower())}
_LETTERS |= {name: part for part, names in OTHER_FRAMES.items() for name in names}
_LETTERS["e"] = "I"  # PECO has an exposure in place of the intervention.
_NAME = "(?:" + "|".join(name for name in _LETTERS if len(name) > 1) + r")(?:s|\(s\))?"
_LABEL = re.compile(
    rf"""(?P<boundary> ^ | [\n;|] | [,.]?[^\S\n] ) [^\S\n]{{0,40}} (?:[-*•][ ])?
    (?P<label> (?:(?:primary|secondary|main)[ ])? {_NAME.replace(" ", "[ ]")} (?:[ ]?/[ ]?\w+)? | [PICOSTE] )
    (?:[ ]?\(\w+\))? [ ]? :""",
    re.IGNORECASE | re.VERBOSE,
)
_ANY_LABEL = re.compile(r"(?:^|[\n;|]) *(\w[\w ]{0,40}):")
_LIMIT = re.compile(r"^(?:exclu|not\b|without|except|limit|language|filter|year|dose|note|comment)")
_LETTERED_TERMS = {
    "P": r"substance",
    "I": r"type|phase|stage|class|grade|factor|troponin|angiotensin",
    "C": r"hepatitis|hep|vitamin|protein|cystatin|mitomycin|type|class|stage|grade|pugh",
    "O": r"type|blood group",
    "S": r"protein|ha?emoglobin",
    "T": r"troponin|car",
    "E": r"hepatitis|hep|vitamin|immunoglobulin|apolipoprotein",
}
"""The words after which a letter belongs to a term, as in "hepatitis C: genotype 1"."""


def letter_of(name: str) -> str:
    """Return the letter of the part that a label or a field's name stands for, or else the name in lower case."""
    plain = re.sub(r"^(?:primary|secondary|main) |\(s\)| ?/.*", "", name.lower().strip())
    return _LETTERS.get(plain) or _LETTERS.get(plain[:-1] if len(plain) > 2 and plain[-1] == "s" else "", plain)


def split_labelled(text: str) -> dict[str, str]:
    """Return the text of each part by its letter. Text before any label is the population.

    A question that has no label of PICO's own may name its concepts as it likes, as in `Drug: …; Disease: …`.
    """
    candidates = list(_LABEL.finditer(text))
    if len(candidates) > _MOST_LABELS:
        raise UserError(f"a question has {len(candidates):,} labels such as 'P:'; give one question at a time")
    before, *named = _ANY_LABEL.split(text)
    is_pico = any(len(match["label"]) == 1 or letter_of(match["label"]) in ("P", "I") for match in candidates)
    if len(named) > 2 and not before.strip() and not is_pico:
        return named_parts(zip(named[::2], named[1::2], strict=True))
    fields: dict[str, str] = {}
    letter, start = "P", 0
    for number, match in enumerate(candidates):
        if _is_label(match, candidates[:number], candidates[number + 1 :]):
            full_stop = "." if match["boundary"].startswith(".") else ""
            fields[letter] = f"{fields.get(letter, '')} {text[start : match.start()]}{full_stop}"
            letter, start = letter_of(match["label"]), match.end()
    fields[letter] = f"{fields.get(letter, '')} {text[start:]}"
    return fields


def named_parts(parts: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return each part's text by its letter, or by its own name if it is a further concept."""
    fields: dict[str, str] = {}
    for name, text in parts:
        letter = letter_of(name)
        # A misspelt "Comparison" must not become a concept that every record needs.
        if letter not in _LETTERS.values() and (len(letter) < 3 or get_close_matches(letter, _LETTERS, cutoff=0.8)):
            raise UserError(f"a question has no field '{name}'; choose from P, I, C, O and date, or name a concept")
        if _LIMIT.search(letter):
            raise UserError(f"'{name}' would be searched for as a concept; leave it out, and apply it when you screen")
        fields[letter] = f"{fields[letter]} {text}" if letter in fields else text
    return fields


def join_part_lines(lines: Iterable[str]) -> dict[int, str]:
    """Return each question by its first line's number. A line that only adds parts to the one above continues it."""
    questions: dict[int, str] = {}
    start, seen = 0, set[str]()
    for number, line in enumerate(lines, start=1):
        parts = {letter for letter, text in split_labelled(line).items() if text.strip()}
        if seen and parts and parts <= set(_LETTERS.values()) - {"P"} - seen:
            questions[start] += f"\n{line}"
            seen |= parts
            continue
        start, seen = number, parts
        if line:
            questions[number] = line
    return questions


def _begins_line(match: re.Match[str]) -> bool:
    """Whether a match is at the start of a line, or after a semicolon or a bar, which serve as line breaks."""
    return match["boundary"] in ("", "\n", ";", "|")


def _is_label(match: re.Match[str], earlier: list[re.Match[str]], later: list[re.Match[str]]) -> bool:
    """Whether a word before a colon begins a part. In the middle of a line, it may be the end of a term instead."""
    if _begins_line(match):
        return True
    label, first = match["label"], (earlier or [match])[0]["label"]
    is_letter, after_punctuation = len(label) == 1, match["boundary"][0] in ",."
    # A lower-case word is a label only for someone who writes all labels that way.
    if label.islower() and not (earlier and first.islower() and (len(first) == 1) == is_letter):
        return False
    letter = letter_of(label)
    if not is_letter:
        return not any(_begins_line(other) and letter_of(other["label"]) == letter for other in (*earlier, *later))
    if after_punctuation:
        return True
    following = [letter_of(other["label"]) for other in later]
    is_repeated = letter in following or any(letter_of(other["label"]) == letter for other in earlier)
    before = match.string[max(0, match.start() - 40) : match.start()]
    if re.search(rf"\b(?:{_LETTERED_TERMS[label.upper()]})$", before, re.IGNORECASE):
        # Every question has an intervention, so the only `I:` is its label even after "any stage".
        return label.upper() == "I" and not is_repeated
    order = "PICOTS"
    return not (letter in following and order.index(following[0]) < order.index(letter))
