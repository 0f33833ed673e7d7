"""Everything that a question's strategy may hold: a block for each concept, and ways to widen each block."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from qrl_plugins.search.strategy.concepts import Concept, Need
from qrl_plugins.search.strategy.parts import BlockPart
from qrl_plugins.search.strategy.plan import Plan
from qrl_plugins.search.strategy.synonyms import member_terms, own_terms
from qrl_plugins.search.strategy.terms import Term, either, without_redundant
from qrl_plugins.search.strategy.thesaurus import Thesaurus
from qrl_plugins.search.strategy.widening import broader_terms, short_forms, words_apart

BLOCK = "block"


class Offer(NamedTuple):
    """Terms that a strategy takes or leaves together."""

    concept: Concept
    label: str
    kind: str
    """`block` for the terms that open a block, or else the way in which they widen it."""
    terms: list[Term]
    is_advised: bool

    @property
    def part(self) -> str:
        return str(BlockPart(self.label, self.kind == BLOCK, either(self.terms)))


def offers_for(plan: Plan, thesaurus: Thesaurus) -> Iterator[Offer]:
    cores = {concept: without_redundant(_core(concept, plan, thesaurus)) for concept in plan.concepts}
    blocks: Counter[str] = Counter()
    for concept, core in cores.items():
        blocks[role := "_".join(regex.findall(r"\w+", concept.role)) or "concept"] += 1
        label, taken = role if blocks[role] == 1 else f"{role} {blocks[role]}", list(core)
        yield Offer(concept, label, BLOCK, core, concept.need > Need.OPTIONAL)
        # A term that would satisfy another block does not stand for this concept alone.
        others = [term for one, terms in cores.items() if one is not concept and one.need for term in terms]
        for kind, terms, is_advised in _widenings(concept, core, thesaurus):
            if new := without_redundant((term for term in terms if not any(map(term.covers, others))), taken):
                taken += new
                yield Offer(concept, label, kind, new, is_advised)


def _core(concept: Concept, plan: Plan, thesaurus: Thesaurus) -> Iterator[Term]:
    for name in concept.names:
        yield from own_terms(name, plan.abbreviations)
        yield from short_forms(name, thesaurus)


def _widenings(
    concept: Concept, core: Sequence[Term], thesaurus: Thesaurus
) -> Iterator[tuple[str, Iterable[Term], bool]]:
    """Each kind of widening with its terms, and whether the rule takes it."""
    yield "members", (term for name in concept.names for term in member_terms(name, thesaurus)), True
    yield "words apart", (term for name in concept.names for term in words_apart(name, core, thesaurus)), True
    yield from (("broader", terms, False) for name in concept.names for terms in broader_terms(name, thesaurus))
