"""Installs the last commit into new environments outside the checkout. `make test-install` runs these."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHORT = [
    "rounds=1",
    "train.steps=1",
    "train.batch_size=2",
    "sides.query.warm_start.limit=8",
    "sides.item.warm_start.limit=8",
]

pytestmark = pytest.mark.install


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder, cwd=folder)
    run(folder / "bin/pip", "install", "-q", "-c", ROOT / "constraints.txt", "torch", cwd=folder)
    return folder / "bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_trains_outside_the_checkout(scripts, tmp_path, source):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run("git", "clone", "-q", ROOT, "clone", cwd=tmp_path)
        run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "./clone", cwd=tmp_path)
        (requirement,) = tmp_path.glob("qrl_retrieval-*.whl")
    run(scripts / "pip", "uninstall", "-qy", "qrl-retrieval", cwd=tmp_path)
    run(scripts / "pip", "install", "-q", "-c", ROOT / "constraints.txt", requirement, cwd=tmp_path)
    summary = json.loads(run(scripts / "qrl", "train", "demo", *SHORT, "--json", cwd=tmp_path))
    assert summary["stages"]["finished"] == 2
    assert str(scripts.parent) in (tmp_path / "runs/demo/recipe.yaml").read_text()
    assert json.loads(run(scripts / "qrl", "search", "demo-boolean", "asthma", "--json", cwd=tmp_path))["total"] > 0
