"""Checking a strategy on the mirror: its `SeedChecking` and `Reporting` abilities."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from qrl.api import Corpus, Hits, Request, cache_folder, warn, write_json
from qrl_plugins.backends.local import Local
from qrl_plugins.datasets.readers.study_ids import DOI_PREFIX
from qrl_plugins.search.boolean.index import Index
from qrl_plugins.search.boolean.render import to_pubmed
from qrl_plugins.search.boolean.syntax import parse
from qrl_plugins.search.boolean.tree import Group, QueryError, Term

MOST_READ_FOR_TITLES = 500_000
"""The index holds no titles, so they are read from the corpus, unless it has more records than this."""


class MirrorChecks(ABC):
    """The part of an opened `local` backend that checks seeds and describes a search."""

    def __init__(self, options: Local, corpus: Corpus, index: Index) -> None:
        self._options, self._corpus, self._index = options, corpus, index

    @abstractmethod
    def __call__(self, requests: Sequence[Request]) -> Sequence[Hits]: ...

    @abstractmethod
    def rank(self, requests: Sequence[Request], k: int | None = None) -> Sequence[Hits]: ...

    def identify(self, seeds: Sequence[str]) -> Mapping[str, str]:
        bare = {seed: seed.removeprefix(DOI_PREFIX).lower() for seed in seeds}
        held = {key.lower(): key for key in self._index.newest(_any_id(list(bare.values())), None, self._size()).ids}
        for doi in (bare[seed] for seed in seeds if seed.startswith(DOI_PREFIX) and bare[seed] not in held):
            if ids := self._index.newest(Term(doi, "doi", quoted=True), None, 1).ids:
                held[doi] = ids[0]
        return {seed: held[key] for seed, key in bare.items() if key in held}

    def titles(self, ids: Sequence[str]) -> Mapping[str, str]:
        """A strategy is checked many times with the same seeds, so titles that were read are cached."""
        file = cache_folder() / "titles" / f"{self._corpus.fingerprint()}.json"
        titles: dict[str, str] = json.loads(file.read_bytes()) if file.exists() else {}
        wanted = set(ids) - titles.keys()
        if wanted and self._size() > MOST_READ_FOR_TITLES:
            warn("the mirror is too large to read for titles; to see them, give the seeds as .nbib, RIS or a table")
        elif wanted:
            for record in self._corpus.read():
                if record.id in wanted:
                    titles[record.id] = record.text
                    wanted.remove(record.id)
                if not wanted:
                    break
            write_json(file, titles)
        return {key: titles[key] for key in ids if key in titles}

    def among(self, requests: Sequence[Request], ids: Sequence[str]) -> Sequence[Hits]:
        return [self._among(request, ids) for request in requests]

    def describe(self, corpus: str) -> str:
        mesh = f"the MeSH vocabulary {Path(self._options.mesh).name}" if self._options.mesh else "no MeSH vocabulary"
        return f"A local mirror, not the live database: {self._size():,} records from {corpus}, with {mesh}"

    def as_sent(self, request: Request) -> str:
        text = str(request.rewrite)
        return text if self._options.ranks(request.rewrite) else to_pubmed(parse(text)).query

    def count(self, requests: Sequence[Request]) -> Sequence[Hits]:
        return self(requests)

    def _among(self, request: Request, ids: Sequence[str]) -> Hits:
        record, rewrite = request
        if self._options.ranks(rewrite):
            (hits,) = self.rank([request], self._size())
            return Hits(sorted(set(ids).intersection(hits.ids)))
        try:
            tree = Group("AND", (_any_id(ids), parse(str(rewrite))), depth=1)
            return self._index.newest(tree, self._options.date_limit(record), len(ids) + 1)
        except QueryError as error:
            return Hits(rejected=str(error))

    def _size(self) -> int:
        return len(self._index.visible(None))


def _any_id(ids: Sequence[str]) -> Term:
    return Term(" ".join(ids), "pmid")
