"""The MeSH vocabulary: the entry terms of each heading, and the narrower headings below it."""

import shutil
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator
from fnmatch import filter as matching
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from qrl.api import UserError, built_once, cache_folder, digest, read_xml
from qrl_plugins.search.boolean.spelling import heading_key
from qrl_plugins.search.boolean.subheadings import subheadings

_ACTIONS = "PharmacologicalActionList/PharmacologicalAction/DescriptorReferredTo/DescriptorName/String"


class Descriptor(NamedTuple):
    """One heading of MeSH."""

    name: str
    tree_numbers: list[str]
    terms: list[str]
    """Its entry terms, with those of its preferred concept first."""
    actions: list[str]
    """For a drug, the headings of its pharmacological actions."""


def read_descriptors(path: Path) -> Iterator[Descriptor]:
    lists = ("TreeNumberList/TreeNumber", "ConceptList/Concept/TermList/Term/String", _ACTIONS)
    is_empty = True
    for record in read_xml(path, ("DescriptorRecord",)):
        is_empty = False
        values = ([element.text or "" for element in record.iterfind(listed)] for listed in lists)
        yield Descriptor(record.findtext("DescriptorName/String", ""), *values)
    if is_empty:
        raise UserError(f"backend.mesh: {path} has no DescriptorRecord; give NLM's descriptor XML")


def descendants(tree: list[tuple[str, str]], number: str) -> list[tuple[str, str]]:
    """The entries below a tree number, in a sorted list of tree numbers with their headings."""
    return tree[bisect_left(tree, (f"{number}.",)) : bisect_left(tree, (f"{number}/",))]


def local_copy(source: Path | str) -> Path:
    """The descriptor file itself, or a copy of the one at an address. That is downloaded once, into the cache."""
    if isinstance(source, Path):
        return source
    path = _downloaded(source, cache_folder())
    built_once(path.parent, lambda folder: _download(source, folder / path.name))
    return path


def save_download(source: Path | str | None, folder: Path) -> None:
    """Keep in a bundle's `folder` a descriptor file that is named by its address."""
    if isinstance(source, str):
        (path := _downloaded(source, folder)).parent.mkdir(parents=True)
        shutil.copyfile(local_copy(source), path)


def saved_copy(source: Path | str | None, folder: Path | None) -> Path | None:
    return path if isinstance(source, str) and folder and (path := _downloaded(source, folder)).exists() else None


def _downloaded(url: str, root: Path) -> Path:
    return root / "mesh" / digest([url]) / ("desc.xml.gz" if urlsplit(url).path.endswith(".gz") else "desc.xml")


def _download(url: str, path: Path) -> None:
    import requests

    try:
        with requests.get(url, stream=True, timeout=60) as response, path.open("wb") as stream:
            response.raise_for_status()
            stream.writelines(response.iter_content(1 << 20))
        deque(read_descriptors(path), 0)  # An error page or a cut-off file must not be kept.
    except (requests.RequestException, UserError) as error:
        raise UserError(f"backend.mesh: cannot get a descriptor file from {url}: {error}") from error


class _Vocabulary(NamedTuple):
    """The content of a descriptor file. Every name is a `heading_key`."""

    heading_of_entry: dict[str, str]
    tree_numbers: dict[str, list[str]]
    tree: list[tuple[str, str]]
    """Every tree number with its heading, sorted, so that a heading's descendants are one slice."""


class Mesh:
    """The headings of NLM's descriptor file, such as desc2026.gz. Without a file, a heading stands only for itself.

    The file takes seconds to read, so only its first record is checked until a query needs the rest.
    """

    def __init__(self, source: Path | str | None = None) -> None:
        self._path, self.given = local_copy(source) if source else None, source is not None
        if self._path:
            next(read_descriptors(self._path))

    def knows(self, text: str) -> bool:
        """Whether `text`, less any subheading, is a heading or an entry term. A pattern with wildcards counts."""
        return "*" in text or self._split(text)[0] in self._vocabulary.heading_of_entry

    def headings(self, text: str, explode: bool) -> set[str]:
        """Return the index's keys for `heading` or `heading/subheading`. Explosion adds the narrower ones of both."""
        entries, numbers, tree = self._vocabulary
        key, subheading = self._split(text)
        names = {entries[entry] for entry in matching(entries, key)} if "*" in key else set()
        names.add(entries.get(key, key))
        if explode:
            for number in [number for name in names for number in numbers.get(name, ())]:
                names.update(name for _, name in descendants(tree, number))
        if not subheading:
            return names
        return {f"{name}/{narrower}" for narrower in subheadings(subheading, explode) for name in names}

    def _split(self, text: str) -> tuple[str, str]:
        """Return the keys of the heading and the subheading. A few headings have a slash of their own."""
        if heading_key(text) in self._vocabulary.heading_of_entry:
            return heading_key(text), ""
        name, slash, subheading = text.rpartition("/")
        return (heading_key(name), heading_key(subheading).lstrip("*")) if slash else (heading_key(text), "")

    @cached_property
    def _vocabulary(self) -> _Vocabulary:
        entries: dict[str, str] = {}
        numbers: dict[str, list[str]] = defaultdict(list)
        for descriptor in read_descriptors(self._path) if self._path else ():
            name = heading_key(descriptor.name)
            numbers[name] += descriptor.tree_numbers
            for entry in descriptor.terms:
                entries.setdefault(heading_key(entry), name)
            entries[name] = name
        return _Vocabulary(entries, numbers, sorted((number, name) for name in numbers for number in numbers[name]))
