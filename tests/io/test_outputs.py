"""The rule that output replaces only what qrl wrote and nobody has changed."""

import json
import os
from pathlib import Path

import pytest

from qrl.api import UserError
from qrl.io.outputs import move_in, other_export, staging, write_page

PAGE = "<!doctype html>\n<p>{}</p>\n"
UNHASHED_REPORT = Path(__file__).with_name("unhashed_report.html").read_text(encoding="utf-8")


def export(out, files, **options):
    with staging(out) as scratch:
        for name, text in files.items():
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text(text)
        return move_in(scratch, out, **options)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def assert_refused(out, files, name):
    before = contents(out)
    with pytest.raises(UserError, match=f"{name} exists, and no export wrote it"):
        export(out, files)
    assert contents(out) == before


def write_unhashed_export(out, files):
    for name, text in files.items():
        (out / name).write_text(text)
    (out / "export.json").write_text(json.dumps({"files": sorted(files)}, indent=2) + "\n")


def test_an_export_replaces_the_last_one_and_keeps_an_edited_file(tmp_path, caplog):
    export(tmp_path, {"a": "1", "stale": "1", "edited": "1", "parts/b": "1"})
    (tmp_path / "edited").write_text("2")
    assert export(tmp_path, {"a": "3", "parts/b": "3"}) == ["a", "parts/b"]
    found = contents(tmp_path)
    assert json.loads(found.pop("export.json"))["files"] == ["a", "parts/b"]
    assert found == {"a": "3", "edited": "2", "parts/b": "3"} and "edited is left" in caplog.text
    assert_refused(tmp_path, {"a": "4", "edited": "4"}, "edited")


def test_an_edited_manifest_or_a_link_in_a_files_place_is_the_users(tmp_path):
    export(tmp_path, {"a": "1"})
    (tmp_path / "a").rename(tmp_path / "kept")
    (tmp_path / "a").symlink_to("kept")
    assert_refused(tmp_path, {"a": "2"}, "a")
    manifest = tmp_path / "export.json"
    manifest.write_text(manifest.read_text().replace('"a"', '"kept"'))
    assert_refused(tmp_path, {"b": "2"}, "export.json")


@pytest.mark.parametrize(
    "text", ["", "{", "[1]", '{"files": 3}', '{"files": ["items.jsonl"]}', '{\n  "files": [\n    "data.csv"\n  ]\n}\n']
)
def test_a_users_own_export_json_is_not_read_as_a_manifest(tmp_path, text):
    (tmp_path / "data.csv").write_text("mine")
    (tmp_path / "export.json").write_text(text)
    assert_refused(tmp_path, {"items.jsonl": "1"}, "export.json")


def test_a_users_file_with_the_same_content_stays_the_users(tmp_path):
    (tmp_path / "a").write_text("1")
    assert export(tmp_path, {"a": "1"}) == ["a"]
    assert_refused(tmp_path, {"a": "2"}, "a")


def test_an_interrupted_move_is_repaired_by_the_next(tmp_path, monkeypatch):
    export(tmp_path, {"a": "1", "b": "1"})
    replace, moved = Path.replace, []

    def interrupt_the_second(source, target):
        if target.name != "export.json":
            moved.append(target)
        if len(moved) == 2:
            raise KeyboardInterrupt
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupt_the_second)
        export(tmp_path, {"a": "2", "b": "2"})
    assert {(tmp_path / name).read_text() for name in "ab"} == {"1", "2"}
    export(tmp_path, {"a": "3", "b": "3"})
    assert {(tmp_path / name).read_text() for name in "ab"} == {"3"}


def test_an_export_without_hashes_is_replaced_unless_a_file_is_newer(tmp_path):
    write_unhashed_export(tmp_path, {"items.jsonl": "1", "bulk-0001.ndjson": "1"})
    export(tmp_path, {"items.jsonl": "2"})
    assert contents(tmp_path).keys() == {"export.json", "items.jsonl"} and contents(tmp_path)["items.jsonl"] == "2"
    write_unhashed_export(tmp_path, {"items.jsonl": "edited"})
    later = (tmp_path / "export.json").stat().st_mtime + 1
    os.utime(tmp_path / "items.jsonl", (later, later))
    assert_refused(tmp_path, {"items.jsonl": "3"}, "items.jsonl")


@pytest.mark.parametrize(("name", "form"), [("items.jsonl", "jsonl"), ("template.json", "opensearch")])
def test_an_export_without_hashes_has_its_format_until_its_files_are_gone(tmp_path, name, form):
    write_unhashed_export(tmp_path, {name: "1"})
    assert (other_export(tmp_path, "csv"), other_export(tmp_path, form)) == (form, None)
    (tmp_path / name).unlink()
    assert other_export(tmp_path, "csv") is None


@pytest.mark.parametrize("hashed", [True, False])
@pytest.mark.parametrize(
    "edit", [lambda text: text + "<p>Notes</p>", lambda text: text.replace("</", " (final)</", 2), str.upper]
)
def test_a_page_is_replaced_until_it_is_edited(tmp_path, hashed, edit):
    path = tmp_path / "report.html"
    if hashed:
        write_page(path, PAGE.format(1))
    original = path.read_text("utf-8") if hashed else UNHASHED_REPORT
    path.write_text(edit(original), "utf-8")
    with pytest.raises(UserError, match="has changed since"):
        write_page(path, PAGE.format(2))
    assert path.read_text("utf-8") == edit(original)
    path.write_text(original, "utf-8")
    write_page(path, PAGE.format(2))
    assert path.read_text().startswith(PAGE.format(2))
