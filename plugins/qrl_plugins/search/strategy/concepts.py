"""The concepts in a clause. Each could be one block of a strategy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from qrl_plugins.search.strategy.clauses import Clause
from qrl_plugins.search.strategy.names import GROUPS, Name, names_in
from qrl_plugins.search.strategy.thesaurus import PATHOLOGIC_PROCESSES, Thesaurus
from qrl_plugins.search.strategy.tokens import Words
from qrl_plugins.search.strategy.word_classes import COMMON, FILLER, KIND_NOUNS, QUALIFIERS
from qrl_plugins.search.strategy.word_forms import lemma

POPULATION, INTERVENTION, OUTCOME = "population", "intervention", "outcome"
TREATMENTS = ("drug", "procedure")

_WANTED = {POPULATION: ("condition", "people", "procedure"), INTERVENTION: TREATMENTS}
_ANY = ("drug", "condition", "procedure", "people")
_BOTH = ("both", "comorbid", "concomitant", "coexisting")
_BRANCH = len("C14.280")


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
    is_in_and: bool = False
    """Whether it comes from a list with "and", which may have meant both or either."""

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
    has_and = len(mains) > 1 and clause.conjunctions - {","} == {"and"}
    if has_and and len(mains) == 2 and _means_both(mains, clause, role, thesaurus):
        yield from (Concept(role, (name,), clause.link, is_in_and=True) for name in mains)
    elif mains:
        yield Concept(role, tuple(mains), clause.link, is_in_and=has_and)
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


def _means_both(names: Sequence[Name], clause: Clause, role: str, thesaurus: Thesaurus) -> bool:
    """Whether "and" means both, as in "diabetes and depression". Between things of one kind, it means either."""
    first, second = names
    if clause.link == "between" or any(word.lower() in _BOTH for words in clause.alternatives for word in words):
        return True
    if not role and first.category != second.category:
        return not {first.category, second.category} <= {*TREATMENTS, "unknown"}
    if role not in (POPULATION, "") or {first.category, second.category} != {"condition"}:
        return False
    return _kinship(first, thesaurus).isdisjoint(_kinship(second, thesaurus))


def _kinship(name: Name, thesaurus: Thesaurus) -> set[str]:
    """What a condition shares with others of its kind: a branch of MeSH, a word, or a name in the glossary."""
    known = [piece.subject for piece in (name, *name.pieces[-1:]) if piece.subject]
    branches = {
        number[:_BRANCH] for one in known for heading in one.headings for number in thesaurus.tree_numbers(heading)
    }
    listed = {text for one in known for text in (*one.synonyms, *one.members)}
    return (
        (branches - {PATHOLOGIC_PROCESSES})
        | listed
        | {lemma(word) for word in name.words if lemma(word) not in FILLER | KIND_NOUNS | QUALIFIERS}
    )


def _distinct(names: Sequence[Name]) -> list[Name]:
    return list({name.text.lower(): name for name in names}.values())
