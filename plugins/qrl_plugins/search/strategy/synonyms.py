"""The terms that mean the same as a name, and those for the kinds of it."""

from collections.abc import Iterator, Mapping, Sequence

import regex

from qrl_plugins.search.boolean.mesh import Descriptor
from qrl_plugins.search.strategy.names import Name
from qrl_plugins.search.strategy.terms import Term, heading_term, text_terms, without_redundant
from qrl_plugins.search.strategy.thesaurus import Subject, Thesaurus, words_of
from qrl_plugins.search.strategy.word_classes import COMMON, is_content, is_searchable
from qrl_plugins.search.strategy.word_forms import lemma, phrase_key

MOST_ENTRY_TERMS, LONGEST_ENTRY_TERM = 8, 5
MOST_DRUGS = 40
"""A class of more drugs than this is left to MeSH's own explosion."""

_INORGANIC = "D01"
_FORMULA_OR_CODE = regex.compile(r"[,()\[\]/&+]|\d\d\d|^\w{1,3}-\w{9}")
_DRUG_ENDING = regex.compile(r"(?:mab|nib|tide|stat|flozin|gliptin|xaban|pril|sartan|vir|cel)$")


def own_terms(name: Name, abbreviations: Mapping[str, Sequence[str]]) -> list[Term]:
    """The name's headings, its words, any abbreviation that the question defines for it, and its synonyms."""
    subject = name.subject
    terms = list(map(heading_term, subject.headings if subject else ()))
    if subject is None or len(name.words) > 1 or is_searchable(name.text):
        terms += text_terms(name.text, "the question", is_counted(name.text, subject))
    for short, long in abbreviations.items():
        terms += text_terms(_abbreviated(name, short, long), "the question's abbreviation")
    if subject is None:
        return without_redundant(terms)
    for synonym in filter(is_searchable, subject.synonyms):
        terms += text_terms(synonym, f"glossary synonym of '{name.text}'", is_counted(synonym, subject))
    if subject.descriptor and name.is_specific:
        source, entry_terms = f"MeSH entry term of {subject.descriptor.name}", []
        for entry in sorted(filter(_is_written_by_authors, subject.descriptor.terms), key=lambda text: text.count(" ")):
            # MeSH lists the other forms of a single word, and of one that would be cut short of its y.
            counted = " " in entry and not entry.endswith(("y", "ies")) and is_counted(entry, subject)
            entry_terms += text_terms(entry, source, counted)
        terms += without_redundant(entry_terms, terms)[:MOST_ENTRY_TERMS]
    return without_redundant(terms)


def member_terms(name: Name, thesaurus: Thesaurus) -> Iterator[Term]:
    """The kinds of a thing that authors name in its place. MeSH gives the drugs of a class that the glossary lacks."""
    if name.subject is None:
        return
    for member in name.subject.members:
        is_drug = name.category == "drug" and " " not in member
        yield from text_terms(member, f"glossary kind of '{name.text}'", counted=not is_drug)
    # What is under a single substance, such as ice under water, is no member of a class.
    descriptor = name.subject.descriptor
    if descriptor and name.category == "drug" and not name.subject.members and _is_class(descriptor):
        drugs = [" ".join(reversed(heading.split(", "))) for heading in thesaurus.narrower(descriptor)]
        for drug in filter(_is_written_by_authors, drugs if len(drugs) <= MOST_DRUGS else ()):
            yield from text_terms(drug, f"MeSH heading under {descriptor.name}", counted=drug.endswith("s"))


def is_counted(text: str, subject: Subject | None) -> bool:
    """Whether a name has a plural. A class of drugs has, but a single drug has not."""
    if subject is None:
        return not _DRUG_ENDING.search(text)
    return subject.category != "drug" or bool(subject.members) or "s" in (text[-1], subject.headings[0][-1])


def _is_class(descriptor: Descriptor) -> bool:
    return descriptor.name.endswith("s") and not any(
        number.startswith(_INORGANIC) for number in descriptor.tree_numbers
    )


def _is_written_by_authors(entry: str) -> bool:
    """MeSH also lists inverted names, chemical formulas and laboratory codes."""
    words = words_of(entry)
    if _FORMULA_OR_CODE.search(entry) or len(words) > LONGEST_ENTRY_TERM or not any(map(is_content, words)):
        return False
    return len(words) > 1 or (is_searchable(entry) and lemma(entry) not in COMMON)


def _abbreviated(name: Name, short: str, long: Sequence[str]) -> str:
    """The name as the question abbreviates it, or nothing if the abbreviation stands for something else."""
    own, full = phrase_key(name.words), phrase_key(long)
    if own in full and 2 * len(own) > len(full):
        return short if is_searchable(short) else ""
    for start in range(len(name.words)):
        if phrase_key(name.words[start : start + len(long)]) == full:
            return " ".join([*name.words[:start], short, *name.words[start + len(long) :]])
    return ""
