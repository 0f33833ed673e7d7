"""Embedding texts with a sentence encoder, with a cache on disk."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property, lru_cache
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from qrl.core.errors import warn
from qrl.core.types import Event, Record, Watch
from qrl.encoding.static import StaticEncoder, encodable
from qrl.encoding.vectors import Vectors
from qrl.io.hashing import cache_folder, digest, file_digest
from qrl.io.saved import read_json

if TYPE_CHECKING:
    from qrl.encoding.network import SentenceNetwork

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SHARD = 2048
"""How many texts are embedded between two saves to the cache. An interruption loses at most these."""
SOURCE = "source.json"
"""The file by which a saved copy names the model that it was made from."""

Role = Literal["query", "document"]


class Encoder:
    """A Hugging Face sentence encoder, which is loaded only when a text is not in the cache.

    Texts are cut at `max_tokens`. With `caches` off, as when serving, nothing is written to disk.
    """

    def __init__(
        self,
        model: str = DEFAULT_ENCODER,
        device: str = "auto",
        max_tokens: int = 128,
        watch: Watch = lambda _: None,
        *,
        caches: bool = True,
    ) -> None:
        self.model, self._device, self._max_tokens, self._watch, self._caches = model, device, max_tokens, watch, caches
        self.used = False
        """Whether anything has been embedded, so that a run needs its own copy of the model."""
        # Several suggesters embed the same batch of inputs in turn.
        self._recent = lru_cache(2)(self._embed)

    def queries(self, records: Sequence[Record]) -> Vectors:
        return self._recent(tuple(record.text for record in records), "query")

    def documents(self, records: Iterable[Record], total: int = 0) -> Vectors:
        """Embed each record's title followed by its other fields. `total` is their number, for showing progress."""
        texts = (" ".join([r.text, *(text for name, text in r.fields.items() if name != "title")]) for r in records)
        return self.texts(texts, "document", "Encoding items", total)

    def texts(self, texts: Iterable[str], role: Role, title: str = "Encoding", total: int = 0) -> Vectors:
        """Embed any number of texts as unit vectors, showing progress under `title`."""
        shards, done = [], 0
        for shard in batched(texts, SHARD):
            shards.append(self._embed(shard, role))
            done += len(shard)
            if total > SHARD:
                self._watch(Event("rewrite", step=done, total=total, text=title))
        shards = shards or [self._embed([""], role)[:0]]
        return Vectors(
            np.concatenate([part.codes for part in shards]), np.concatenate([part.scales for part in shards])
        )

    def distil(self, texts: Sequence[str], embeddings: Sequence[Vectors]) -> StaticEncoder:
        """Fit a static encoder to some short texts. `embeddings` has this encoder's for them, in one or more parts."""
        return StaticEncoder.fit(*self._network.vocabulary(), texts, np.vstack([part.floats() for part in embeddings]))

    def save(self, folder: Path) -> None:
        """Write a copy that `Encoder(str(folder))` loads without a network."""
        self._network.save(folder)
        (folder / SOURCE).write_text(json.dumps({"fingerprint": self._fingerprint}))

    def _embed(self, texts: Sequence[str], role: Role) -> Vectors:
        self.used = True
        texts = list(map(encodable, texts))
        keys = [hashlib.blake2b(f"{role} {text}".encode(), digest_size=16).digest() for text in texts]
        known = dict(self._read(keys))
        if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            made = Vectors.quantise(self._network.embed(list(missing.values()), role))
            packed = {key: made.scales[row].tobytes() + made.codes[row].tobytes() for row, key in enumerate(missing)}
            self._write(packed)
            known |= packed
        table = np.frombuffer(b"".join(map(known.__getitem__, keys)), np.int8).reshape(len(keys), -1)
        return Vectors(table[:, 4:].copy(), table[:, :4].copy().view(np.float32)[:, 0])

    def _read(self, keys: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
        if self._caches:
            yield from self._execute(f"SELECT * FROM vectors WHERE key IN ({', '.join('?' * len(keys))})", [keys])

    def _write(self, packed: dict[bytes, bytes]) -> None:
        if self._caches:
            self._execute("INSERT OR IGNORE INTO vectors VALUES (?, ?)", packed.items())

    def _execute(self, statement: str, values: Iterable[Sequence[bytes]]) -> list[tuple[bytes, bytes]]:
        path = cache_folder() / "embeddings" / f"{self._fingerprint}-{self._max_tokens}.sqlite"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(path, timeout=60)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
                return [row for line in values for row in database.execute(statement, line)]
        except (OSError, sqlite3.Error) as error:
            self._caches = False
            warn(f"cannot cache embeddings in {path} ({error}), so they will be computed again next time")
            return []

    @cached_property
    def _fingerprint(self) -> str:
        """A hash of the model's files. A run's copy has that of its source, so that the two share a cache."""
        folder = Path(self.model)
        if (folder / SOURCE).is_file():
            return str(read_json(folder / SOURCE, "fingerprint")["fingerprint"])
        if not folder.is_dir():
            return digest([self.model, self._network.revision])
        return digest(file_digest(path) for path in sorted(folder.rglob("*")) if path.is_file())

    @cached_property
    def _network(self) -> "SentenceNetwork":
        from qrl.encoding.network import SentenceNetwork

        return SentenceNetwork(self.model, self._device, self._max_tokens, is_copy=Path(self.model, SOURCE).is_file())
