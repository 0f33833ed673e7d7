"""The concepts of a whole question, whether it is in PICO, in another frame or in free text."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from qrl.api import Record, UserError
from qrl_plugins.search.strategy.clauses import read_clauses
from qrl_plugins.search.strategy.concepts import (
    INTERVENTION,
    OUTCOME,
    POPULATION,
    TREATMENTS,
    Concept,
    Need,
    concepts_in,
)
from qrl_plugins.search.strategy.links import ASKING, EFFECTS, MEANS, UNDERGONE
from qrl_plugins.search.strategy.names import GROUPS, Name
from qrl_plugins.search.strategy.needs import for_intervention, for_outcome, for_population
from qrl_plugins.search.strategy.thesaurus import Thesaurus
from qrl_plugins.search.strategy.tokens import abbreviations
from qrl_plugins.search.strategy.word_classes import MODES
from qrl_plugins.search.strategy.word_forms import lemma

MOST_ADVISED = 3
"""Each block loses some studies, so the rule adds none that it could do without once there are this many."""
LONGEST_QUESTION = 4000

_OWN_FIELDS = ("P", "I", "C", "O", "S", "T", "feedback")
"""Any other field of a question is a further concept."""


class Plan:
    """The concepts of one question, in the order of their blocks."""

    def __init__(self, question: Record, thesaurus: Thesaurus) -> None:
        if (size := len(question.text)) > LONGEST_QUESTION:
            raise UserError(
                f"the question '{question.text[:40]}…' has {size:,} characters, and a strategy's may have"
                f" {LONGEST_QUESTION:,}"
            )
        fields: Mapping[str, str] = question.fields if "P" in question.fields else {"P": question.text}
        further = {name: text for name, text in fields.items() if name not in _OWN_FIELDS}
        self.searched_text = " ".join([fields["P"], fields.get("I", ""), *further.values()])
        self.is_free_text = not further and not any(fields.get(letter) for letter in "ICO")
        self.abbreviations, self._thesaurus = abbreviations(" ; ".join(fields.values())), thesaurus
        if self.is_free_text:
            concepts = _for_free_text(self._read(fields["P"], ""))
        else:
            concepts = for_population(self._read(fields["P"], POPULATION))
            for role, text in [(INTERVENTION, fields.get("I", "")), *further.items()]:
                concepts += for_intervention(self._read(text, role), concepts) or self._last_resort(text, role)
            concepts += for_outcome(self._read(fields.get("O", ""), OUTCOME), concepts)
        self.concepts = _within_limit(_distinct([one for one in concepts if one.need or _is_clear(one)]))

    def _last_resort(self, text: str, role: str) -> list[Concept]:
        """A part such as "Conservative treatments" names no concept, but still says what kind is wanted."""
        clauses = read_clauses(text, self.abbreviations, self._thesaurus)
        words = [word for clause in clauses[:1] for own in clause.alternatives for word in own if lemma(word) in MODES]
        return [Concept(role, tuple(Name((word,)) for word in words), need=Need.REQUIRED)] if words else []

    def _read(self, text: str, role: str) -> list[Concept]:
        clauses = read_clauses(text, self.abbreviations, self._thesaurus)
        return [concept for clause in clauses for concept in concepts_in(clause, role, self._thesaurus)]


def _for_free_text(concepts: Sequence[Concept]) -> list[Concept]:
    roles = _guess_roles(concepts)
    planned = for_population(roles[POPULATION])
    planned += for_intervention([replace(one, link="") for one in roles[INTERVENTION]], planned)
    least = Need.ADVISED if roles[POPULATION] else Need.REQUIRED
    planned += [replace(one, need=max(least, one.need)) for one in for_outcome(roles[OUTCOME], planned)]
    # With no labels to go by, a second concept is more likely to be essential than beside the point.
    if sum(one.need > Need.OPTIONAL and one.category != "age" for one in planned) < 2:
        spare = [one for one in planned if one.need == Need.OPTIONAL and one.is_specific][:1]
        planned = [replace(one, need=Need.ADVISED) if one in spare else one for one in planned]
    return planned


def _guess_roles(concepts: Sequence[Concept]) -> dict[str, list[Concept]]:
    """A question says what is done first, or after "does", and then for whom and to what end."""
    roles: dict[str, list[Concept]] = {POPULATION: [], INTERVENTION: [], OUTCOME: []}
    role = POPULATION if concepts and concepts[0].category == "condition" else INTERVENTION
    for number, concept in enumerate(concepts):
        is_first_treatment = concept.category in TREATMENTS and not roles[INTERVENTION]
        if concept.link in ASKING or (is_first_treatment and concept.link not in (*UNDERGONE, "with")):
            role = INTERVENTION
        elif concept.category in (*GROUPS, "people"):
            role = POPULATION
        elif number and concept.link in EFFECTS:
            role = OUTCOME
        elif number and role != POPULATION and (concept.link not in MEANS or concept.category == "condition"):
            role = OUTCOME if role == OUTCOME and concept.link == "of" else POPULATION
        roles[role].append(replace(concept, role=role))
    return roles


def _is_clear(concept: Concept) -> bool:
    """Whether it is surely a concept, and not stray words."""
    is_known = all(name.category != "unknown" for name in concept.names)
    return is_known and (concept.is_specific or concept.category != "other")


def _distinct(concepts: Sequence[Concept]) -> list[Concept]:
    """Of two blocks for one concept, the one that is needed more stays."""
    kept: list[Concept] = []
    for concept in sorted(concepts, key=lambda one: -one.need):
        if not any(map(concept.overlaps, kept)):
            kept.append(concept)
    return [concept for concept in concepts if concept in kept]


def _within_limit(concepts: Sequence[Concept]) -> list[Concept]:
    room = MOST_ADVISED - sum(one.need == Need.REQUIRED for one in concepts)
    advised = sorted((one for one in concepts if one.need == Need.ADVISED), key=lambda one: one.category == "age")
    return [replace(one, need=Need.OPTIONAL) if one in advised[max(0, room) :] else one for one in concepts]
