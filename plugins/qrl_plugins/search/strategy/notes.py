"""What a reviewer should check in a strategy: how the question was read, and what is not searched."""

from collections.abc import Iterator, Sequence

from qrl.api import Record
from qrl_plugins.search.strategy.concepts import INTERVENTION, POPULATION, Concept
from qrl_plugins.search.strategy.links import LINKS
from qrl_plugins.search.strategy.names import Name
from qrl_plugins.search.strategy.plan import Plan
from qrl_plugins.search.strategy.thesaurus import words_of
from qrl_plugins.search.strategy.word_classes import KIND_NOUNS, is_abbreviation, is_content
from qrl_plugins.search.strategy.word_forms import lemma
from qrl_plugins.search.words import meaningful_words


def notes_on(question: Record, plan: Plan, searched: Sequence[Concept], strategy: str, has_mesh: bool) -> Iterator[str]:
    """`searched` has the concepts that the strategy has a block for."""
    if plan.is_free_text:
        yield "the concepts were picked out of free text; to choose them yourself, label them, as in P: … I: …"
    for role, letter in () if plan.is_free_text else ((POPULATION, "P"), (INTERVENTION, "I")):
        if question.fields.get(letter) and all(concept.role != role for concept in searched):
            yield f"the {role} '{question.fields[letter]}' adds no concept to search for, so it has no block"
    yield from _on_and([concept for concept in searched if concept.is_in_and])
    names = [name for concept in searched for name in concept.names]
    yield from (_on_abbreviation(name) for name in names if len(name.words) == 1 and is_abbreviation(name.text))
    if not has_mesh:
        yield "without backend.mesh, only common subjects get a MeSH heading, and none gets its entry terms"
    elif unknown := [f"'{name.text}'" for name in names if name.subject is None]:
        yield f"no MeSH heading was found for {' or '.join(unknown)}; add any heading, synonym or brand name"
    covered = [*words_of(strategy), *plan.abbreviations, *(word for name in names for word in name.words)]
    wanted = set(map(lemma, meaningful_words(plan.searched_text))) - set(map(lemma, covered)) - KIND_NOUNS
    words = (word for word in words_of(plan.searched_text) if is_content(word) and word.lower() not in LINKS)
    if left := list(dict.fromkeys(word for word in words if lemma(word) in wanted)):
        yield f"these words of the question are not searched, and are left to screening: {', '.join(left)}"


def _on_and(concepts: Sequence[Concept]) -> Iterator[str]:
    if len(apart := [f"'{concept.text}'" for concept in concepts if len(concept.names) == 1]) > 1:
        yield f"a record needs both {' and '.join(apart)}; if either will do, write 'or'"
    for concept in concepts:
        if len(concept.names) > 1:
            yield f"a record needs only one of {concept.text}; to require each, give it a label of its own"


def _on_abbreviation(name: Name) -> str:
    if name.subject is None:
        return f"'{name.text}' is searched as it stands; if it is an abbreviation, give its long form too"
    if name.subject.senses:
        return f"'{name.text}' is searched as {' or '.join(name.subject.senses)}; spell out the one that you mean"
    return f"'{name.text}' is read as {(name.subject.synonyms or name.subject.headings)[0]}"
