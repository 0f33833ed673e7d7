"""The MeSH vocabulary: the entry terms of each heading, and the narrower headings below it."""

from bisect import bisect_left
from collections import defaultdict
from fnmatch import filter as matching
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from qrl.api import UserError, read_xml
from qrl_plugins.search.boolean.spelling import heading_key
from qrl_plugins.search.boolean.subheadings import subheadings

_RECORD = ("DescriptorRecord",)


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

    def __init__(self, path: Path | None = None) -> None:
        self._path, self.given = path, path is not None
        if path and next(read_xml(path, _RECORD), None) is None:
            raise UserError(f"backend.mesh: {path} has no DescriptorRecord; give NLM's descriptor XML")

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
                below = tree[bisect_left(tree, (f"{number}.",)) : bisect_left(tree, (f"{number}/",))]
                names.update(name for _, name in below)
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
        for record in read_xml(self._path, _RECORD) if self._path else ():
            name = heading_key(record.findtext("DescriptorName/String", ""))
            numbers[name] += [number.text or "" for number in record.iterfind("TreeNumberList/TreeNumber")]
            for entry in record.iterfind("ConceptList/Concept/TermList/Term/String"):
                entries.setdefault(heading_key(entry.text or ""), name)
            entries[name] = name
        return _Vocabulary(entries, numbers, sorted((number, name) for name in numbers for number in numbers[name]))
