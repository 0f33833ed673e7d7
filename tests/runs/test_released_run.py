"""A run that the release at 3a1303d made, in format 1, still opens whole."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from support import qrl, qrl_json, read_jsonl, replace_text, weights, write_shop
from support.pages import report_of

RELEASE = "3a1303d"
OPTIONS = ["sides.query.generator.feedback=2", "backend.stem=true", "validation=2", "train.temperature=1.5"]
SCRIPT = """
import sys
import ir_measures
from qrl.cli import app
# The release calls parse_measure, which fails from Python 3.14.
ir_measures.parse_measure = lambda name: eval(name, vars(ir_measures))
for arguments in (["train", *sys.argv[1:]], ["export", "run"], ["report", "run"]):
    app(arguments, standalone_mode=False)
"""


@pytest.fixture(scope="module")
def released(tmp_path_factory, tiny):
    """The release's own code, taken from git, trains two sides with feedback and exports them."""
    code, shop = tmp_path_factory.mktemp("release"), write_shop(tmp_path_factory.mktemp("released"))
    subprocess.run(["git", "archive", "-o", code / "code.tar", RELEASE], cwd=Path(__file__).parents[2], check=True)
    with tarfile.open(code / "code.tar") as archive:
        archive.extractall(code, filter="data")
    replace_text(shop, "no/such-model", tiny())
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (code, code / "plugins")))}
    command = [sys.executable, "-c", SCRIPT, shop, "--out", "run", *OPTIONS]
    subprocess.run(command, cwd=shop.parent, env=environment, check=True)
    assert json.loads((shop.parent / "run/run.json").read_text())["format"] == 1
    return shop


@pytest.fixture
def old_run(released, tmp_path):
    return shutil.copytree(released.parent / "run", tmp_path / "run", symlinks=True)


def test_it_evaluates_rewrites_exports_and_reports_as_it_did(old_run):
    stored, summary = json.loads((old_run / "eval.json").read_text()), qrl_json("eval", old_run)
    for system in ("original", "guided", "start", "trained"):
        assert summary["systems"][system] == pytest.approx(stored["systems"][system])
    (expected,) = (
        row["rewrites"]["trained"] for row in read_jsonl(old_run / "eval.jsonl") if row["text"] == "red desk"
    )
    assert qrl_json("rewrite", old_run, "red desk")[0]["rewrite"] == expected
    items = (old_run / "export/items.jsonl").read_text()
    qrl_json("export", old_run, "--out", old_run.parent / "export")
    assert (old_run.parent / "export/items.jsonl").read_text() == items
    assert qrl("report", old_run).exit_code == 0
    assert "this report lacks the products that were found" in (old_run / "report.html").read_text("utf-8")


def test_it_gives_a_bundle_that_needs_no_data(released, old_run):
    expected, bundle = qrl_json("rewrite", old_run, "red desk"), old_run.parent / "bundle"
    qrl_json("export", old_run, "--format", "bundle", "--out", bundle)
    assert str(released.parent) not in (bundle / "recipe.yaml").read_text()
    assert qrl_json("rewrite", bundle, "red desk") == expected


def test_repeating_its_command_completes_its_report_and_trains_nothing(released, old_run):
    before = weights(old_run)
    qrl_json("train", released, "--out", old_run, *OPTIONS)
    assert weights(old_run) == before and 'id="lacking"' not in report_of(old_run)


def test_it_resumes_and_then_needs_no_data(released, old_run):
    before = weights(old_run)
    summary = qrl_json("train", released, "--out", old_run, *OPTIONS, "rounds=2", "train.steps=3")
    assert summary["stages"]["finished"] == 4
    assert all(weights(old_run)[name] == before[name] for name in before if name.startswith("stages/0"))
    replace_text(old_run / "recipe.yaml", str(released.parent), str(old_run.parent / "gone"))
    assert qrl_json("rewrite", old_run, "red desk")[0]["fallback"] is None


def test_a_stage_that_it_left_without_a_score_is_validated_on_resume(released, old_run):
    marker = old_run / "stages/2/stage.json"
    expected = marker.read_text()
    marker.write_text('{"validation": null}')
    qrl_json("train", released, "--out", old_run, *OPTIONS)
    assert json.loads(marker.read_text()) == pytest.approx(json.loads(expected))
