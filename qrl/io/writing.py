"""Writing and removing qrl's own files so that a crash never leaves half of one."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path, then move the file or folder written there to `path`, or else discard it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.partial")
    remove(scratch)
    try:
        yield scratch
        for written in scratch.rglob("*") if scratch.is_dir() and not scratch.is_symlink() else [scratch]:
            if written.is_file():
                with written.open("r+b") as stream:
                    os.fsync(stream.fileno())
        if path.is_dir() and not path.is_symlink():
            remove(path)
        scratch.replace(path)
    finally:
        remove(scratch)


def built_once(folder: Path, build: Callable[[Path], None]) -> Path:
    """`folder`, which `build` fills unless it is there. Of several processes, one builds while the others wait."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                with atomic(folder) as scratch:
                    scratch.mkdir()
                    build(scratch)
    return folder


def remove(path: Path) -> None:
    """Delete a file or a folder. A folder is renamed first, so that it is never seen half deleted."""
    doomed = path.with_name(f".{path.name}.removed")
    shutil.rmtree(doomed, ignore_errors=True)
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path.rename(doomed))
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def write_jsonl(path: Path, rows: Iterable[object]) -> None:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as stream:
        stream.writelines(json.dumps(row) + "\n" for row in rows)
