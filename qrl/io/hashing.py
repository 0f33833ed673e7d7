"""Content hashes, and the seeds and cache keys that are derived from them."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

LARGE_FILE = 100_000
_DIGITS = 24


def digest(values: Iterable[object]) -> str:
    """Hash a sequence of JSON values."""
    state = hashlib.sha256()
    for value in values:
        state.update(json.dumps(value, sort_keys=True).encode() + b"\n")
    return state.hexdigest()[:_DIGITS]


def read_digest(path: Path) -> str:
    """Hash a file's content by reading all of it."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:_DIGITS]


def file_digest(path: Path) -> str:
    """Hash a file's content. A large file's hash is cached, if the cache can be written, until the file changes."""
    stat = path.stat()
    if stat.st_size <= LARGE_FILE:
        return read_digest(path)
    key = digest([str(path), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
    memo = cache_folder() / "hashes" / key
    with suppress(OSError, UnicodeDecodeError):
        if len(known := memo.read_text(encoding="ascii")) == _DIGITS:
            return known
    value = read_digest(path)
    with suppress(OSError):
        memo.parent.mkdir(parents=True, exist_ok=True)
        memo.write_text(value, encoding="ascii")
    return value


def derive_seed(*parts: object) -> int:
    """Derive a seed from `parts` alone, so that no random state has to be saved."""
    return int(digest(parts)[:15], 16)


def cache_folder() -> Path:
    """The folder for indexes and other caches: `QRL_CACHE`, or else the user's cache folder."""
    return Path(os.environ.get("QRL_CACHE") or user_cache_path("qrl"))
