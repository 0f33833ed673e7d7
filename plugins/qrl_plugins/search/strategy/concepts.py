"""The concepts in a clause. Each could be one block of a strategy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from qrl_plugins.search.strategy.clauses import Clause, Words
from qrl_plugins.search.strategy.names import GROUPS, Name, names_in
from qrl_plugins.search.strategy.thesaurus import Thesaurus
from qrl_plugins.search.strategy.word_classes import COMMON
from qrl_plugins.search.strategy.word_forms import lemma

POPULATION, INTERVENTION, OUTCOME = "population", "intervention", "outcome"
TREATMENTS = ("drug", "procedure")

_WANTED = {POPULATION: ("condition", "people", "procedure"), INTERVENTION: TREATMENTS}
_ANY = ("drug", "condition", "procedure", "people")
_BOTH = ("both", "comorbid", "concomitant", "coexisting")
_SYMPTOMS = "C23"


class Need(IntEnum):
    """How far a strategy needs a block."""

    OPTIONAL = 0
    ADVISED = 1
    REQUIRED = 2


@dataclass(frozen=True, eq=False)
class Concept:
    """What one block stands for. Any of its names will do."""

    role: str
    """The part of the question that it is in."""
    names: tuple[Name, ...]
    link: str = ""
    """The words that introduce its clause."""
    need: Need = Need.OPTIONAL
    is_modifier: bool = False
    """Whether it is a lesser word of another concept's phrase, as "diabetic" is in "diabetic macular oedema"."""

    @property
    def category(self) -> str:
        return min((name.category for name in self.names), key=lambda category: category in ("unknown", "other"))

    @property
    def is_specific(self) -> bool:
        return any(name.is_specific for name in self.names)

    @property
    def text(self) -> str:
        return " or ".join(name.text for name in self.names)

    def overlaps(self, other: "Concept") -> bool:
        return any(own.same_as(name) for own in self.names for name in other.names)


def concepts_in(clause: Clause, role: str, thesaurus: Thesaurus) -> Iterator[Concept]:
    """The clause's main concept, then any age group or life stage, then what modifies the main concept."""

    def read(alternatives: Sequence[Words]) -> list[list[Name]]:
        return [names for words in alternatives if (names := names_in(words, _WANTED.get(role, _ANY), thesaurus))]

    phrases, examples = read(clause.alternatives), [names[0] for names in read(clause.examples)]
    mains = _alternatives([names[0] for names in phrases])
    mains = _distinct([*mains, *(example for example in examples if _exemplifies(example, mains, len(examples)))])
    if role == POPULATION and _are_comorbid(mains, clause):
        yield from (Concept(role, (name,), clause.link) for name in mains)
    elif mains:
        yield Concept(role, tuple(mains), clause.link)
    groups = _distinct([name for names in phrases for name in names if name.category in GROUPS])
    if groups and mains[0].category not in GROUPS:
        yield Concept(role, tuple(name for name in groups if name.category == groups[0].category), clause.link)
    for name in phrases[0][1:] if len(phrases) == 1 else ():
        if name.category not in GROUPS and (name.subject or name.is_specific):
            yield Concept(role, (name,), clause.link, is_modifier=True)


def _alternatives(names: list[Name]) -> list[Name]:
    """In "adults and carers" and "impingement and lesions", the vaguer name is no alternative to the other."""
    if any(name.is_specific for name in names):
        names = [name for name in names if name.subject or lemma(name.text) not in COMMON]
    return [name for name in names if name.category not in GROUPS] or names


def _exemplifies(example: Name, mains: Sequence[Name], listed: int) -> bool:
    """In "clozapine (an antipsychotic)" and "risperidone (depot)", the parentheses hold no alternative."""
    if not any(name.is_specific for name in mains):
        return example.is_specific or (not mains and example.category != "age")
    if example.subject is None:
        return example.is_specific and (listed > 1 or not example.pieces)
    kinds = {name.category for name in mains}
    is_one_drug = len(mains) == len(mains[0].words) == 1 and not kinds.isdisjoint(("drug", "unknown"))
    is_its_class = is_one_drug and listed == 1 and bool(example.subject.members) and example.category == "drug"
    is_alike = example.category in kinds or not kinds.isdisjoint(("unknown", "other", "procedure"))
    return example.is_specific and is_alike and not is_its_class


def _are_comorbid(names: Sequence[Name], clause: Clause) -> bool:
    """Whether "and" means both, as in "diabetes and kidney disease". For neighbours in MeSH it means either."""
    if len(names) != 2 or clause.conjunctions != {"and"} or any(name.category != "condition" for name in names):
        return False
    if any(word.lower() in _BOTH for words in clause.alternatives for word in words):
        return True
    first, second = ({number[:3] for number in name.tree_numbers} - {_SYMPTOMS} for name in names)
    return bool(first and second) and first.isdisjoint(second)


def _distinct(names: Sequence[Name]) -> list[Name]:
    return list({name.text.lower(): name for name in names}.values())
