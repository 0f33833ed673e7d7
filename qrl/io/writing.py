"""Writing and removing qrl's own files so that a crash never leaves half of one.

These functions replace whatever file is in the way. For a place that the user chose, use `qrl.io.outputs`.
"""

import errno
import json
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

_SCRATCH_LOCK = ".qrl-scratch.lock"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path, then move the file, folder or link made there to `path`. On an error, discard it.

    A file never replaces a folder: that raises `IsADirectoryError`.
    """
    with scratch_folder(path) as folder:
        scratch = folder / f"new-{path.name}"
        yield scratch
        usual_mode = stat.S_IMODE(folder.stat().st_mode)
        for written in [scratch, *scratch.rglob("*")] if _is_folder(scratch) else [scratch]:
            if not written.is_symlink():
                _settle(written, usual_mode)
        if _is_folder(path):
            if not (scratch.is_dir() or scratch.is_symlink()):
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
            path.rename(folder / "old")
        scratch.replace(path)


def _settle(path: Path, folder_mode: int) -> None:
    """Give a new file or folder the permissions that the umask implies, and flush a file to the disk.

    Some libraries write files that only their owner can read, and a copy of a read-only folder is itself read-only.
    """
    with suppress(OSError):  # Not every file system has permissions.
        path.chmod(folder_mode if path.is_dir() else folder_mode & 0o666)
    if path.is_file():
        with path.open("r+b") as stream:
            os.fsync(stream.fileno())


@contextmanager
def scratch_folder(path: Path) -> Iterator[Path]:
    """Yield a private folder beside `path`, and delete it afterwards. It holds only a hidden lock file.

    The folder is `.NAME.partial`. If another process holds that one, or qrl did not make it, the folder is
    `.NAME.1.partial`, and so on. One that a killed process left is emptied and used again, so they do not pile up.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        for number in count():
            folder = path.with_name(f".{path.name}.{number}.partial" if number else f".{path.name}.partial")
            if _claim(folder, stack):
                break
        _empty(folder)
        try:
            yield folder
        finally:
            _empty(folder)
            (folder / _SCRATCH_LOCK).unlink(missing_ok=True)
            stack.close()
            with suppress(OSError):  # Another process has claimed the folder meanwhile.
                folder.rmdir()


def _claim(folder: Path, stack: ExitStack) -> bool:
    """Lock a scratch folder until `stack` closes. The lock file also marks the folder as qrl's."""
    lock = folder / _SCRATCH_LOCK
    try:
        folder.mkdir()
    except FileExistsError:
        pass
    except OSError as error:  # The user knows the folder that they chose, and not this hidden one.
        raise OSError(error.errno, error.strerror, str(folder.parent)) from None
    with suppress(Timeout, FileNotFoundError, FileExistsError):
        if _is_folder(folder) and (lock.exists() or not any(folder.iterdir())):
            stack.enter_context(FileLock(lock).acquire(timeout=0))
            return lock.exists()  # The last holder may have deleted it just before it let go.
    return False


def _empty(folder: Path) -> None:
    for entry in list(folder.iterdir()):
        if _is_folder(entry):
            shutil.rmtree(entry)
        elif entry.name != _SCRATCH_LOCK:
            entry.unlink()


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def built_once(folder: Path, build: Callable[[Path], None]) -> Path:
    """Return `folder`, which `build` fills unless it exists. Of several processes, one builds while the others wait."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                with atomic(folder) as scratch:
                    scratch.mkdir()
                    build(scratch)
    return folder


def remove(path: Path) -> None:
    """Delete a file, a link or a folder, if it exists, and what a killed write or removal of it left behind.

    A folder is moved away first, so that it is never seen half deleted.
    """
    if _is_folder(path) or path.with_name(f".{path.name}.partial").exists():
        with scratch_folder(path) as folder, suppress(FileNotFoundError):
            path.rename(folder / "old")
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: object) -> None:
    """Write one indented JSON value atomically."""
    write_text(path, json.dumps(value, indent=2) + "\n")


def write_jsonl(path: Path, rows: Iterable[object]) -> None:
    """Write a JSON Lines file atomically, without holding its rows in memory."""
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as stream:
        stream.writelines(json.dumps(row) + "\n" for row in rows)
