"""Splitting a question into its words and the links between them."""

from collections.abc import Iterator, Mapping

import regex

from qrl_plugins.search.strategy.links import CONJUNCTIONS, LINKS
from qrl_plugins.search.strategy.thesaurus import WORD, Thesaurus, glossary, plain, words_of
from qrl_plugins.search.strategy.word_classes import is_abbreviation, is_adjective, is_content

Words = list[str]

_LONGEST_LINK = 4
_TOKEN = regex.compile(rf"{WORD}|\([^()]*\)|[,;:+&?]|/(?![IV]+[ab]?\b|\d)|(?<=\w{{4}})\.(?= +\p{{Lu}})")
_NEGATED = regex.compile(r"\b\w+-(?:free|naive|negative|uninfected)\b|\bnon[- ]?\w+", regex.IGNORECASE)
_SHORTHAND = (
    (r"\b[wW]/[oO]\b", "without"),
    (r"\b[wW]/", "with "),
    (r"\b(\p{Lu}{2,})(\d)/(\d)\b", r"\1\2 or \1\3"),
    (r"\d[\d.]* ?%|\b\d[\d.]*(?:mg|mcg|ml|g|iu)\b", " "),
)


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


def tokens_of(text: str, defined: Mapping[str, Words], thesaurus: Thesaurus) -> Iterator[tuple[str, bool]]:
    """Each word or link, and whether it is a link. What stands in parentheses is one word.

    The "of" in a name such as "quality of life" is a word. A `defined` abbreviation is replaced by its long form.
    """
    tokens: Words = []
    for token in _TOKEN.findall(_without_negated(_in_full(plain(text)), thesaurus)):
        if token[0] != "(" or token[1:-1] not in defined:
            tokens += defined.get(token, [token])
    # Keys ignore punctuation, so each mark is replaced by a word that no name has.
    spans = thesaurus.spans([token if token[0].isalnum() else "xxx" for token in tokens])
    known = {at for start, end in spans for at in range(start, end)}
    in_phrase = {at for start, end in spans for at in range(start, end) if end - start > 1}
    at = 0
    while at < len(tokens):
        for size in range(min(_LONGEST_LINK, len(tokens) - at), 0, -1):
            link = " ".join(tokens[at : at + size]).lower()
            is_name = tokens[at] == "AS" or not in_phrase.isdisjoint(range(at, at + size))
            if (link in LINKS or link in CONJUNCTIONS) and not is_name:
                yield link, True
                break
        else:
            if at in known or not tokens[at].lower().startswith("post-"):
                yield tokens[at], False
            elif not is_adjective(event := tokens[at].partition("-")[2]):
                yield from (("after", True), (event, False))
        at += size


def _in_full(text: str) -> str:
    """Spell out shorthand and drop doses. In a text that is all capitals, those do not mark an abbreviation."""
    for pattern, replacement in _SHORTHAND:
        text = regex.sub(pattern, replacement, text)
    if not text.isupper() or not any(len(word) > 6 for word in words_of(text)):
        return text
    return regex.sub(r"\w+", lambda word: word[0] if word.start() and word[0] in glossary() else word[0].lower(), text)


def _without_negated(text: str, thesaurus: Thesaurus) -> str:
    """Remove words such as "non-diabetic", unless they are in a name or are themselves the thing that is named."""

    def kept(match: regex.Match[str]) -> str:
        before, own, after = words_of(text[: match.start()]), words_of(match[0]), words_of(text[match.end() :])
        first, spans = len(before[-4:]), thesaurus.spans([*before[-4:], *own, *after[:6]])
        is_named = any(start <= first and first + len(own) <= end for start, end in spans)
        is_noun = not is_adjective(match[0]) and not regex.match(r" +\w", text[match.end() :])
        if is_named or (is_noun and own[0].lower().startswith("non")) or not any(map(is_content, [*before, *after])):
            return regex.sub(r"(?i)^non ", "non-", match[0])
        return ""

    return _NEGATED.sub(kept, text)
