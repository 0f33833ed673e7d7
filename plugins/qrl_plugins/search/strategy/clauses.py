"""The grammar of one part of a question: its clauses, their alternatives, and what it rules out.

"Adults with breast or ovarian cancer, without metastases" has the clauses "Adults" and, linked by "with", the
alternatives "breast cancer" and "ovarian cancer". The metastases are ruled out.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import regex

from qrl_plugins.search.strategy.thesaurus import WORD, Thesaurus, plain, words_of
from qrl_plugins.search.strategy.word_classes import COMMON, is_abbreviation, is_adjective, is_content
from qrl_plugins.search.strategy.word_forms import lemma

Words = list[str]


def _phrases(text: str) -> frozenset[str]:
    return frozenset(phrase.strip() for phrase in text.split(","))


RULING_OUT = _phrases(
    """without, excluding, except, not, no, never, neither, cannot, other than, with or without, with and without,
    free of, free from, regardless of, irrespective of, versus, vs, than, rather than,
    instead of, compared, compared with, compared to, in comparison with, in comparison to, superior to, inferior to"""
)
"""What follows these is not searched: it is excluded, beside the point, or the comparison."""
ASIDES = _phrases("particularly, especially, in particular")
"""Nothing after these is searched."""
EXAMPLES = _phrases("such as, including, e g, eg, i e, ie, specifically, namely, like, for example")
EFFECTS = _phrases(
    """reduce, reduces, improve, improves, prevent, prevents, increase, increases, decrease, decreases, affect, affects,
    cause, causes, predict, predicts, relieve, relieves, lowers, raise, raises, shorten, shortens, delay, delays, on,
    slow, slows, associated with, linked to, lead to, leads to, protect against, and the risk of, and risk of"""
)
"""In a whole question, these come before an outcome."""
PEOPLE_LINKS = _phrases("with, in, among, for, who, undergoing, receiving, after, following, during, ;, :")
"""These begin a description of people, and so end whatever was being ruled out."""
MEANS = _phrases("of, with, using, via, by, through, plus, +, based, containing, incorporating, involving, combining")
"""These go on describing an intervention. Any other link begins its purpose or its setting."""
UNDERGONE = _phrases("undergoing, undergone, receiving, requiring, experiencing, after, following")
CAUSED = _phrases("induced, related, associated")
_OTHER_LINKS = _phrases(
    """which, that, whose, to, from, at, before, experienced, presenting, having,
    suffering, seeking, exhibiting, attending, targeting, affecting, influencing, as, under, against, between, due,
    despite, while, when, but, within, about, towards, into, emphasizing, emphasising, addressing, focusing,
    help, helps, treat, ?, ."""
)
ASKING = frozenset(f", {word}" for word in ("does", "do", "is", "are", "can", "should", "what", "how", "which"))
"""These begin the question proper, as in "In adults with asthma, does yoga…"."""
_LINKS = ASKING | RULING_OUT | ASIDES | EXAMPLES | EFFECTS | PEOPLE_LINKS | MEANS | UNDERGONE | CAUSED | _OTHER_LINKS
_CONJUNCTIONS = frozenset(("and", "or", "nor", ",", "/", "&"))
_LONGEST_LINK = 4
_COMPARISONS = frozenset(("care", "treatment", "therapy", "control", "controls"))
"""These are filler, but they complete a comparison such as "than usual care"."""

_TOKEN = regex.compile(rf"{WORD}|\([^()]*\)|[,;:+&?]|/(?![IV]+[ab]?\b|\d)|(?<=\w{{4}})\.(?= +\p{{Lu}})")
_NEGATED = regex.compile(r"\b\w+-(?:free|naive|negative|uninfected)\b|\bnon[- ]?\w+", regex.IGNORECASE)
_NOT_NAMES = regex.compile(r"[<>=≤≥%]|\d *(?:-|to) *\d|\b\d+ *(?:mg|ml|g|days?|weeks?|months?|years?)\b|-$")


@dataclass
class Clause:
    """A stretch of a question that names one thing, or several that would each do."""

    link: str = ""
    """The words that introduce it, such as "with"."""
    alternatives: list[Words] = field(default_factory=lambda: [[]])
    conjunctions: set[str] = field(default_factory=set)
    examples: list[Words] = field(default_factory=list)
    """What stands in parentheses or after "such as"."""


def abbreviations(text: str) -> dict[str, Words]:
    """The abbreviations that a text defines, as in "chronic kidney disease (CKD)", each with its long form."""
    defined = {}
    for match in regex.finditer(r"\(([\w-]+)\)", plain(text)):
        letters = regex.findall(r"[^\W_]", match[1].removesuffix("s").lower())
        before = words_of(match.string[: match.start()])
        for size in range(1, min(len(before), len(letters) + 3) + 1) if is_abbreviation(match[1]) else ():
            if regex.match(".*?".join(letters), " ".join(before[-size:]).lower()):
                defined[match[1]] = before[-size:]
                break
    return defined


def read_clauses(text: str, defined: Mapping[str, Words], thesaurus: Thesaurus) -> list[Clause]:
    """The clauses of a text in order, less what it rules out. A `defined` abbreviation is replaced by its long form."""
    clauses = [Clause()]
    ruled_out: int | None = None  # While something is being ruled out, how many of its words have been passed.
    for token, is_link in _tokens(text, defined, thesaurus):
        clause = clauses[-1]
        if is_link and token in ASIDES:
            break
        if is_link and token in RULING_OUT:
            ruled_out = 0
        elif ruled_out is not None and not (ruled_out and is_link and token in PEOPLE_LINKS | EFFECTS | ASKING):
            ruled_out += not is_link and (is_content(token) or token.isdigit() or token in _COMPARISONS)
        elif token.startswith("("):
            clause.examples += _examples(token[1:-1], defined, thesaurus)
        elif is_link and token in _CONJUNCTIONS:
            clause.conjunctions.add(token)
            clause.alternatives.append([])
        elif is_link:
            clauses.append(Clause(token))
            ruled_out = None
        else:
            clause.alternatives[-1].append(token)
    return list(_tidied(clauses, thesaurus))


def _tokens(text: str, defined: Mapping[str, Words], thesaurus: Thesaurus) -> Iterator[tuple[str, bool]]:
    """Each word or link, and whether it is a link. The "of" in a name such as "quality of life" is a word."""
    tokens: Words = []
    for token in _TOKEN.findall(_without_negated(plain(text), thesaurus)):
        if token[1:-1] not in defined or token[0] != "(":
            tokens += defined.get(token, [token])
    # Keys ignore punctuation, so each mark is replaced by a word that no name has.
    spans = thesaurus.spans([token if token[0].isalnum() else "xxx" for token in tokens])
    known = {at for start, end in spans for at in range(start, end)}
    named = {at for start, end in spans for at in range(start, end) if end - start > 1}
    at = 0
    while at < len(tokens):
        for size in range(min(_LONGEST_LINK, len(tokens) - at), 0, -1):
            link = " ".join(tokens[at : at + size]).lower()
            is_name = named.intersection(range(at, at + size)) or (tokens[at] == "AS")
            if (link in _LINKS or link in _CONJUNCTIONS) and not is_name:
                yield link, True
                break
        else:
            if (after := tokens[at].lower().removeprefix("post-")) == tokens[at].lower() or at in known:
                yield tokens[at], False
            elif not is_adjective(after):
                yield from (("after", True), (after, False))
        at += size


def _without_negated(text: str, thesaurus: Thesaurus) -> str:
    """Remove words such as "non-diabetic", unless they are in a name or are all that the text says."""

    def kept(match: regex.Match[str]) -> str:
        before, own, after = words_of(text[: match.start()]), words_of(match[0]), words_of(text[match.end() :])
        spans = thesaurus.spans([*before[-4:], *own, *after[:6]])
        first = len(before[-4:])
        is_named = any(start <= first and first + len(own) <= end for start, end in spans)
        if is_named or not any(map(is_content, [*before, *after])):
            return regex.sub(r"(?i)^non ", "non-", match[0])
        return ""

    return _NEGATED.sub(kept, text)


def _examples(text: str, defined: Mapping[str, Words], thesaurus: Thesaurus) -> list[Words]:
    """The alternatives in parentheses. Those that give a dose or a range of ages have none."""
    clauses = [] if _NOT_NAMES.search(text) else read_clauses(text, defined, thesaurus)
    return [words for clause in clauses[:1] for words in (*clause.alternatives, *clause.examples)]


def _tidied(clauses: Sequence[Clause], thesaurus: Thesaurus) -> list[Clause]:
    tidy: list[Clause] = []
    is_open = False
    for clause in clauses:
        last, written = clause.alternatives[-1], list(filter(None, clause.alternatives))
        if not written and not clause.examples:
            continue
        clause.alternatives = _with_shared_words(written, thesaurus)
        if tidy and clause.link in EXAMPLES:
            tidy[-1].examples += clause.alternatives + clause.examples
        elif is_open:
            tidy[-1].alternatives += clause.alternatives
            tidy[-1].conjunctions = {"or"}
        else:
            tidy.append(clause)
        # "With asthma or with eczema" and "children with asthma and adults with COPD" go on with their alternatives.
        names_people = (subject := thesaurus.look_up(last)) is not None and subject.category == "age"
        is_open = clause.link == "with" and (names_people or not last) and ("or" in clause.conjunctions or names_people)
        is_open = is_open and len(written) > names_people
    return tidy


def _with_shared_words(alternatives: list[Words], thesaurus: Thesaurus) -> list[Words]:
    """Complete "breast or ovarian cancer" and "vitamin A or E", where a neighbour has the rest of a name."""
    complete = list(alternatives)
    for number in reversed(range(len(complete) - 1)):
        words, following = complete[number], complete[number + 1]
        endings = [following[start:] for start in range(1, len(following))]
        if named := [ending for ending in endings if _make_a_name(words, ending, thesaurus)]:
            complete[number] = words + named[-1]
        elif endings and len(words) == 1 and _is_modifier(words[0], thesaurus):
            complete[number] = words + endings[0]
    for number in range(1, len(complete)):
        before, words = complete[number - 1], complete[number]
        beginnings = [before[:end] for end in range(1, len(before))]
        if named := [beginning for beginning in beginnings if _make_a_name(beginning, words, thesaurus)]:
            complete[number] = named[-1] + words
    return complete


def _make_a_name(first: Words, second: Words, thesaurus: Thesaurus) -> bool:
    """Whether a name runs from the end of `first` into `second`."""
    return any(start < len(first) < end for start, end in thesaurus.spans(first + second))


def _is_modifier(word: str, thesaurus: Thesaurus) -> bool:
    subject = thesaurus.look_up([word])
    return (not subject or subject.category == "other") and (lemma(word) in COMMON or is_adjective(word))
