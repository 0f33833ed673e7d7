"""Looking up a phrase in MeSH and in the glossary. Only whole names match, never a stem or a likeness."""

import gzip
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import regex
import yaml

from qrl.api import built_once, cache_folder, file_digest
from qrl_plugins.search.boolean.mesh import Descriptor, descendants, read_descriptors
from qrl_plugins.search.boolean.spelling import standard_spelling
from qrl_plugins.search.strategy.word_classes import COMMON, FILLER, KIND_NOUNS, SALTS, is_abbreviation, is_searchable
from qrl_plugins.search.strategy.word_forms import PREFIXES, lemma, phrase_key

FORMAT = 2
"""This is part of a compiled file's name. Raise it whenever the same descriptors would get other keys."""
COMPILED = "mesh.json.gz"
LONGEST_NAME = 9
MOST_USES = 6
"""A word that is in the names of more descriptors than this does not pick out one subject."""
PATHOLOGIC_PROCESSES = "C23.550"
"""This branch of MeSH has conditions of all kinds, so it does not make them kin."""

_PREFIX = rf"\b(?i:{'|'.join(sorted(PREFIXES))}|[a-z])-(?=\p{{L}}{{3}})"
WORD = rf"(?:{_PREFIX})*[\p{{L}}\p{{N}}]+(?:-(?:to|of|on|in|as|by)\b(?:-[\p{{L}}\p{{N}}]+)?)?"
"""A prefix such as "anti-" or "D-" stays with its word, and a compound such as "treat-to-target" is one word."""
_POSSESSIVE = regex.compile(r"(?<=\w)['\u2019][sS]\b")
_DRUG_ENDINGS = ("ine", "ate", "il", "ol", "ide", "one", "in", "ib")
"""A word that ends so, as in "Sildenafil Citrate", names the drug without its salt."""
_CATEGORIES = (
    ("E02.319.267", "route"),
    ("M01.060", "age"),
    ("M", "people"),
    ("C", "condition"),
    ("F03", "condition"),
    ("D", "drug"),
    ("E01", "procedure"),
    ("E02", "procedure"),
    ("E03", "procedure"),
    ("E04", "procedure"),
    ("E06", "procedure"),
    ("E07", "procedure"),
    ("F04.754", "procedure"),
)
"""The first of these branches of MeSH that a heading is in gives its category."""


@dataclass(frozen=True)
class Subject:
    """What the thesaurus knows of a phrase."""

    category: str
    """`condition`, `drug`, `procedure`, `people`, `life stage`, `age`, `route` or `other`."""
    headings: tuple[str, ...]
    synonyms: tuple[str, ...] = ()
    members: tuple[str, ...] = ()
    """Narrower things that authors name in its place, such as the drugs of a class."""
    descriptor: Descriptor | None = None
    """The heading of which the phrase or one of its synonyms is a name."""
    senses: tuple[str, ...] = ()
    """The meanings of an abbreviation that has several. The subject then stands for them all."""


def plain(text: str) -> str:
    """Spell out Greek letters, and remove the 's of "Crohn's disease"."""
    return _POSSESSIVE.sub("", standard_spelling(regex.sub(r"\p{Pd}", "-", text)))


def words_of(text: str) -> list[str]:
    return regex.findall(WORD, plain(text))


def name_key(words: Sequence[str]) -> str:
    """An abbreviation such as ALL or AS keeps its capitals, so that the ordinary word does not match it."""
    if len(words) == 1 and is_abbreviation(words[0]) and not is_searchable(words[0]):
        return words[0]
    return phrase_key(words)


def compile_mesh(source: Path) -> Path:
    """NLM's file takes seconds to read, so it is turned once into a small one in the cache."""
    folder = cache_folder() / "mesh" / f"{FORMAT}-{file_digest(source)}"
    return built_once(folder, partial(_compile, source)) / COMPILED


def _compile(source: Path, folder: Path) -> None:
    descriptors = list(read_descriptors(source))
    rows: dict[str, int] = {}
    uses: Counter[str] = Counter()
    for row, descriptor in enumerate(descriptors):
        names = [words for term in descriptor.terms for words in _readings(term)]
        rows |= {key: row for key in map(name_key, names) if key not in rows}
        uses.update({lemma(word) for words in names for word in words})
    # A heading's own name outranks another heading's entry term.
    rows |= {name_key(next(_readings(one.name))): row for row, one in enumerate(descriptors)}
    compiled = {"descriptors": descriptors, "rows": rows, "uses": uses}
    (folder / COMPILED).write_bytes(gzip.compress(json.dumps(compiled).encode(), 3))


def _readings(term: str) -> Iterator[list[str]]:
    """The ways to say a term. "Osteoarthritis, Knee" is knee osteoarthritis, or osteoarthritis of the knee."""
    head, *rest = map(words_of, term.split(", "))
    yield [word for part in (*reversed(rest), head) for word in part]
    if not rest and len(head) == 2 and lemma(head[1]) in SALTS and head[0].lower().endswith(_DRUG_ENDINGS):
        yield head[:1]
    if len(rest) == 1:
        yield [*head, *([] if rest[0][:1] == ["Type"] else ["of"]), *rest[0]]


@cache
def glossary() -> dict[str, Subject]:
    """The subjects of glossary.yaml, by the key of each synonym."""
    subjects: dict[str, Subject] = {}
    for category, entries in yaml.load(Path(__file__).with_name("glossary.yaml").read_bytes(), yaml.BaseLoader).items():
        for names, value in entries.items():
            (headings, _, members), synonyms = value.partition(" > "), tuple(names.split(", "))
            subject = Subject(category, tuple(headings.split("; ")), synonyms, tuple(filter(None, members.split(", "))))
            for name in synonyms:
                earlier = subjects.get(key := name_key(words_of(name)), subject)
                subjects[key] = (
                    subject if earlier is subject or not is_abbreviation(name) else _either(earlier, subject)
                )
    return subjects


def _either(first: Subject, second: Subject) -> Subject:
    senses = (*(first.senses or first.synonyms[:1]), second.synonyms[0])
    return Subject(first.category, first.headings + second.headings, first.synonyms + second.synonyms, senses=senses)


def _is_discipline(descriptor: Descriptor) -> bool:
    """MeSH takes "surgery" for the specialty, and not for an operation."""
    return any(number.startswith("H") for number in descriptor.tree_numbers)


class Thesaurus:
    """The glossary, with MeSH if `compiled` is a file from `compile_mesh`."""

    def __init__(self, compiled: Path | None = None) -> None:
        mesh: dict[str, Any] = json.loads(gzip.decompress(compiled.read_bytes())) if compiled else defaultdict(dict)
        self.has_mesh, self._rows, self._uses = compiled is not None, mesh["rows"], mesh["uses"]
        self._descriptors = [Descriptor(*fields) for fields in mesh["descriptors"]]
        self._tree = sorted((number, one.name) for one in self._descriptors for number in one.tree_numbers)
        self._acting: dict[str, list[str]] = defaultdict(list)
        for one in self._descriptors:
            for action in one.actions:
                self._acting[action].append(one.name)
        self._glossary = {key: self._with_descriptor(subject) for key, subject in glossary().items()}
        self._by_heading = {one.descriptor.name: one for one in reversed(self._glossary.values()) if one.descriptor}

    def look_up(self, words: Sequence[str]) -> Subject | None:
        key = name_key(words)
        subject, descriptor = self._glossary.get(key), self._descriptor(key)
        if subject and descriptor and descriptor.name not in subject.headings and not _is_discipline(descriptor):
            return replace(subject, headings=(*subject.headings, descriptor.name))
        if subject or not descriptor or all(lemma(word) in FILLER | KIND_NOUNS for word in words):
            return subject
        category = (name for branch, name in _CATEGORIES if any(n.startswith(branch) for n in descriptor.tree_numbers))
        own = Subject(next(category, "other"), (descriptor.name,), descriptor=descriptor)
        return self._by_heading.get(descriptor.name, own)

    def spans(self, words: Sequence[str]) -> list[tuple[int, int]]:
        """Where the words hold names, from left to right. A longer name wins over one that overlaps it."""
        found: list[tuple[int, int]] = []
        for size in range(min(len(words), LONGEST_NAME), 0, -1):
            for start in range(len(words) - size + 1):
                name = words[start : start + size]
                is_free = all(end <= start or start + size <= first for first, end in found)
                if is_free and "the" not in (name[0].lower(), name[-1].lower()) and self.look_up(name):
                    found.append((start, start + size))
        return sorted(found)

    def tree_numbers(self, heading: str) -> Sequence[str]:
        descriptor = self._descriptor(name_key(next(_readings(heading))))
        return descriptor.tree_numbers if descriptor else ()

    def uses(self, word: str) -> int:
        """How many descriptors have the word in a name."""
        return int(self._uses.get(lemma(word), 0))

    def is_distinctive(self, word: str) -> bool:
        """Whether a word picks out a subject on its own, as "Kawasaki" does and "kidney" does not."""
        return lemma(word) not in COMMON | KIND_NOUNS and is_searchable(word) and self.uses(word) <= MOST_USES

    def narrower(self, descriptor: Descriptor) -> list[str]:
        """The headings below a descriptor, nearest first, and the drugs that have it as their action."""
        below = [
            (found.count(".") - number.count("."), name)
            for number in descriptor.tree_numbers
            for found, name in descendants(self._tree, number)
        ]
        return list(dict.fromkeys([*(name for _, name in sorted(below)), *self._acting.get(descriptor.name, ())]))

    def _descriptor(self, key: str) -> Descriptor | None:
        return self._descriptors[self._rows[key]] if key in self._rows else None

    def _with_descriptor(self, subject: Subject) -> Subject:
        """The heading may be broader than the subject. Its entry terms count only if it has one of the synonyms."""
        if subject.senses:
            return subject
        named = (self._descriptor(name_key(words_of(name))) for name in subject.synonyms)
        return replace(
            subject, descriptor=next((one for one in named if one and one.name == subject.headings[0]), None)
        )
