"""Content hashes, and the seeds and cache keys that are derived from them."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from platformdirs import user_cache_path

LARGE_FILE = 10_000_000


def digest(values: Iterable[object]) -> str:
    """A content hash of JSON values."""
    state = hashlib.sha256()
    for value in values:
        state.update(json.dumps(value, sort_keys=True).encode() + b"\n")
    return state.hexdigest()[:24]


def file_digest(path: Path) -> str:
    """A content hash. That of a large file is kept until the system says that it changed."""
    stat = path.stat()
    memo = (
        cache_folder() / "hashes" / digest([str(path), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
    )
    if memo.exists() and (known := memo.read_text()):
        return known
    with path.open("rb") as stream:
        value = hashlib.file_digest(stream, "sha256").hexdigest()[:24]
    if stat.st_size > LARGE_FILE:
        memo.parent.mkdir(parents=True, exist_ok=True)
        memo.write_text(value)
    return value


def derive_seed(*parts: object) -> int:
    """A seed that depends on `parts` alone, so that no random state has to be saved."""
    return int(digest(parts)[:15], 16)


def cache_folder() -> Path:
    """Where indexes are kept: `QRL_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("QRL_CACHE") or user_cache_path("qrl"))
