"""Rewrites in a file that opens at once, however many it holds."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from qrl.core.types import Rewrite, Rewrites
from qrl.io.arrays import load_state, save_state
from qrl.io.hashing import digest
from qrl.io.saved import from_saved
from qrl.io.strings import Strings, positions_in


def save_rewrites(path: Path, rewrites: Rewrites) -> None:
    texts = Strings.of(json.dumps(rewrite, separators=(",", ":")) for rewrite in rewrites.values())
    path.parent.mkdir(parents=True, exist_ok=True)
    save_state(path, {"ids": Strings.of(rewrites), "rewrites": texts, "digest": rewrites_digest(rewrites)})


def rewrites_digest(rewrites: Rewrites) -> str:
    """A hash of ids and their rewrites. Those of a bundle have theirs ready."""
    return rewrites.digest if isinstance(rewrites, SavedRewrites) else digest(sorted(rewrites.items()))


class SavedRewrites(Mapping[str, Rewrite]):
    """Reads each rewrite from what `save_rewrites` wrote, when it is asked for."""

    def __init__(self, path: Path) -> None:
        state = load_state(path)
        self._ids: Strings = state["ids"]
        self._rewrites, self._rows = state["rewrites"], positions_in(self._ids)
        self.digest: str = state["digest"]

    def __getitem__(self, key: str) -> Rewrite:
        return from_saved(json.loads(self._rewrites[self._rows[key]]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __len__(self) -> int:
        return len(self._ids)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mapping) and len(other) == len(self) and rewrites_digest(other) == self.digest
