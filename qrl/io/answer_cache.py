"""The cache on disk for the answers of web services."""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from qrl.core.errors import warn
from qrl.io.hashing import cache_folder, digest

VERSION = 2
"""Part of every key. Raise it when earlier versions may have stored answers that must not be served."""


class AnswerCache:
    """Keeps one URL's answers, which are JSON values, for `days`. With 0 days it keeps none and opens no file."""

    def __init__(self, url: str, days: float) -> None:
        self._url, self._lifetime = url, days * 86_400

    def key(self, call: object) -> str:
        """Return the key for a JSON value that, with the URL, decides an answer."""
        return digest([VERSION, self._url, call])

    def read(self, keys: Iterable[str]) -> dict[str, Any]:
        """Return the answers that are stored and still fresh, by key."""
        if self._lifetime:
            # An entry may have been stored with a longer lifetime than this one.
            oldest = time.time() - self._lifetime
            with self._optional():
                return {key: stored[1] for key in keys if (stored := self._store.get(key)) and stored[0] > oldest}
        return {}

    def write(self, key: str, answer: object) -> None:
        if self._lifetime:
            with self._optional():
                self._store.set(key, [time.time(), answer], expire=self._lifetime)

    def delete(self, keys: Sequence[str]) -> None:
        if self._lifetime and keys:
            with self._optional(), self._store.transact(retry=True):
                for key in keys:
                    self._store.delete(key)

    def close(self) -> None:
        if (store := vars(self).pop("_store", None)) is not None:
            store.close()

    @contextmanager
    def _optional(self) -> Iterator[None]:
        """If the cache's files cannot be used, the work goes on without them."""
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self._lifetime = 0
            warn(f"cannot keep answers in {cache_folder()} ({error}), so they will be fetched again next time")

    @cached_property
    def _store(self) -> Any:
        import diskcache

        return diskcache.Cache(cache_folder() / "answers", disk=diskcache.JSONDisk, size_limit=2**32)
