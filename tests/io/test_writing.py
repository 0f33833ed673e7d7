"""Atomic writes, their scratch folders, and the cache of file hashes."""

import hashlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from qrl.io import hashing
from qrl.io.writing import atomic, remove, write_text

KILLED_WHILE_WRITING = """
import os, signal, sys
from pathlib import Path
from qrl.io.writing import atomic
with atomic(Path(sys.argv[1])) as scratch:
    scratch.mkdir()
    (scratch / f"weights-{os.getpid()}").touch()
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_file_never_replaces_a_folder_but_a_folder_does(tmp_path):
    write_text(tmp_path / "model/old", "old")
    with pytest.raises(IsADirectoryError):
        write_text(tmp_path / "model", "a file")
    assert (tmp_path / "model/old").read_text() == "old"
    with atomic(tmp_path / "model") as scratch:
        write_text(scratch / "new", "new")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["model", "new"]


def test_a_users_files_with_scratch_names_survive(tmp_path):
    theirs = [".model.partial", ".model.1.partial/notes", ".model.removed/notes", "linked/notes"]
    for name in theirs:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")
    (tmp_path / ".model.2.partial").symlink_to("linked")
    before = set(tmp_path.rglob("*"))
    with atomic(tmp_path / "model") as scratch:
        scratch.mkdir()
    remove(tmp_path / "model")
    assert set(tmp_path.rglob("*")) == before and {(tmp_path / name).read_text() for name in theirs} == {"mine"}


def test_writers_of_one_path_do_not_collide(tmp_path):
    path, texts = tmp_path / "file", [str(number) * 1000 for number in range(60)]

    def write_and_read(text):
        write_text(path, text)
        return path.read_text()

    with atomic(path) as scratch:
        scratch.write_text("slow")
        with ThreadPoolExecutor(6) as pool:
            assert set(pool.map(write_and_read, texts)) <= set(texts)
    assert path.read_text() == "slow"


def test_killed_writers_leave_one_scratch_folder_which_is_cleared(tmp_path):
    for _ in range(2):
        assert subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, tmp_path / "model"]).returncode == -9
    assert len(list(tmp_path.rglob("weights-*"))) == 1
    remove(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_hash_needs_no_writable_cache_and_ignores_a_cut_memo(tmp_path, monkeypatch):
    monkeypatch.setattr(hashing, "LARGE_FILE", 1)
    (path := tmp_path / "data").write_bytes(b"data")
    expected = hashlib.sha256(b"data").hexdigest()[:24]
    monkeypatch.setenv("QRL_CACHE", str(path / "cache"))  # Not even root can write below a file.
    assert hashing.file_digest(path) == expected
    monkeypatch.setenv("QRL_CACHE", str(tmp_path / "cache"))
    hashing.file_digest(path)
    (memo,) = (tmp_path / "cache/hashes").iterdir()
    memo.write_text(expected[:5])
    assert hashing.file_digest(path) == memo.read_text() == expected


def test_what_is_written_gets_the_usual_permissions(tmp_path):
    (tmp_path / "usual").mkdir()
    (tmp_path / "usual/file").touch()
    with atomic(tmp_path / "model") as scratch:
        (scratch / "copied").mkdir(parents=True)
        (scratch / "private").touch(0o600)
        (scratch / "copied/read-only").touch(0o444)
        (scratch / "copied").chmod(0o555)

    def modes(*names):
        return {(tmp_path / name).stat().st_mode for name in names}

    assert modes("model/private", "model/copied/read-only") == modes("usual/file")
    assert modes("model", "model/copied") == modes("usual")


def test_a_folder_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    def refuse(path, *_):
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr("os.mkdir", refuse)
    with pytest.raises(PermissionError) as caught, atomic(tmp_path / "report.html"):
        pass
    assert caught.value.filename == str(tmp_path)
