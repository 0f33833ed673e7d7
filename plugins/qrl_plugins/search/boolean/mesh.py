"""The MeSH vocabulary: entry terms, and the headings below a heading."""

from bisect import bisect_left
from collections import defaultdict
from fnmatch import filter as matching
from functools import lru_cache
from pathlib import Path
from unicodedata import combining, normalize

from qrl.api import UserError, read_xml
from qrl_plugins.search.boolean.render import patterns


@lru_cache(100_000)
def heading_key(name: str) -> str:
    """A heading without case, accents or punctuation."""
    return " ".join(patterns("".join(each for each in normalize("NFKD", name.casefold()) if not combining(each))))


class Mesh:
    """Read from NLM's descriptor file, such as desc2026.gz. Without one, a heading stands only for itself."""

    def __init__(self, path: Path | None = None) -> None:
        self.given = path is not None
        self._entries: dict[str, str] = {}
        self._numbers: dict[str, list[str]] = defaultdict(list)
        self._qualifiers: dict[str, str] = {}
        for record in read_xml(path, ("DescriptorRecord",)) if path else ():
            name = heading_key(record.findtext("DescriptorName/String", ""))
            self._numbers[name] += [each.text or "" for each in record.iterfind("TreeNumberList/TreeNumber")]
            for entry in record.iterfind("ConceptList/Concept/TermList/Term/String"):
                self._entries.setdefault(heading_key(entry.text or ""), name)
            self._entries[name] = name
            for each in record.iterfind("AllowableQualifiersList/AllowableQualifier"):
                qualifier = heading_key(each.findtext("QualifierReferredTo/QualifierName/String", ""))
                self._qualifiers[each.findtext("Abbreviation", "").lower()] = qualifier
        if path and not self._entries:
            raise UserError(f"backend.mesh: {path} has no DescriptorRecord; give NLM's descriptor XML")
        self._tree = sorted((number, name) for name, numbers in self._numbers.items() for number in numbers)

    def knows(self, text: str) -> bool:
        return "*" in text or heading_key(text.partition("/")[0]) in self._entries or heading_key(text) in self._entries

    def qualifier(self, text: str) -> str:
        return self._qualifiers.get(key := heading_key(text), key)

    def headings(self, text: str, explode: bool) -> set[str]:
        """The index's keys for `heading` or `heading/qualifier`."""
        name, slash, qualifier = (text, "", "") if heading_key(text) in self._entries else text.partition("/")
        key = heading_key(name)
        names = {self._entries[each] for each in matching(self._entries, key)} if "*" in key else set()
        names.add(self._entries.get(key, key))
        for number in [number for name in names for number in self._numbers.get(name, ())] if explode else ():
            below = self._tree[bisect_left(self._tree, (f"{number}.",)) : bisect_left(self._tree, (f"{number}/",))]
            names.update(name for _, name in below)
        return {name + slash + self.qualifier(qualifier) for name in names}
