"""The grammar of one part of a question: its clauses, their alternatives, and what it rules out.

"Adults with breast or ovarian cancer, without metastases" has the clauses "Adults" and, linked by "with", the
alternatives "breast cancer" and "ovarian cancer". The metastases are ruled out.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import regex

from qrl_plugins.search.strategy.links import (
    ASKING,
    COMPARING,
    CONJUNCTIONS,
    DENYING,
    EFFECTS,
    EXAMPLES,
    EXCLUDING,
    PEOPLE_LINKS,
)
from qrl_plugins.search.strategy.thesaurus import Thesaurus
from qrl_plugins.search.strategy.tokens import Words, tokens_of
from qrl_plugins.search.strategy.word_classes import COMMON, QUALIFIERS, is_adjective, is_content
from qrl_plugins.search.strategy.word_forms import lemma

_SEMICOLON = frozenset(";")
_COMPARISONS = frozenset(("care", "treatment", "therapy", "control", "controls"))
"""These are filler, but they complete a comparison such as "than usual care"."""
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


def read_clauses(text: str, defined: Mapping[str, Words], thesaurus: Thesaurus) -> list[Clause]:
    """The clauses of a text in order, less what it rules out. `defined` has the long forms of its abbreviations."""
    clauses = [Clause()]
    for token, is_link in _searched(tokens_of(text, defined, thesaurus)):
        clause = clauses[-1]
        if token.startswith("("):
            clause.examples += _examples(token[1:-1], defined, thesaurus)
        elif not is_link:
            clause.alternatives[-1].append(token)
        elif token in CONJUNCTIONS:
            clause.conjunctions.add(token)
            clause.alternatives.append([])
        else:
            clauses.append(Clause(token))
    return _tidied(clauses, thesaurus)


def _searched(tokens: Iterable[tuple[str, bool]]) -> Iterator[tuple[str, bool]]:
    """The tokens that are not excluded, denied or part of the comparison."""
    ends: frozenset[str] | None = None  # While something is being ruled out, the links that would end it.
    has_passed_it = shares_noun = False
    previous = ""
    for token, is_link in tokens:
        if is_link and token in EXCLUDING:
            ends, has_passed_it = _SEMICOLON, True
        elif is_link and token in DENYING | COMPARING and ends != _SEMICOLON:
            ends, has_passed_it = PEOPLE_LINKS | EFFECTS | ASKING | ({"of"} if token in COMPARING else set()), False
            shares_noun = token in COMPARING and _describes(previous)
        # In "early versus late clamping", the noun belongs to both.
        elif ends is None or (has_passed_it and (token in ends if is_link else shares_noun and not _describes(token))):
            ends, shares_noun, previous = None, False, "" if is_link else token
            yield token, is_link
        elif not is_link:
            has_passed_it |= shares_noun or is_content(token) or token.isdigit() or token in _COMPARISONS


def _describes(word: str) -> bool:
    return lemma(word) in QUALIFIERS or (is_adjective(word) and is_content(word) and not word.endswith("ing"))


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
