"""No command changes a file that it did not create, wherever its output is sent."""

import os
import random
from pathlib import Path

from support import qrl

NAMES = [
    *["report.html", "recipe.yaml", "pyproject.toml", "qrels.txt", "trained.run", "export.json", "items.jsonl"],
    *["run.json", "tests", "notes", ".report.html.partial", ".recipe.yaml.partial", ".export.json.partial"],
]


def state(path):
    if path.is_symlink():
        return path.readlink()
    return path.read_bytes() if path.is_file() else path.is_dir()


def snapshot(folder):
    """What each file holds and where each link points. Folders are included, and links are not followed."""
    paths = (Path(parent, name) for parent, folders, files in os.walk(folder) for name in folders + files)
    return {path: state(path) for path in paths}


def add_clutter(folder, rng, link_targets):
    """Fill a new folder with files, folders and links that have the names of qrl's own output."""
    folder.mkdir()
    for name in rng.sample(NAMES, rng.randint(0, 5)):
        kind = rng.choice(["file", "file", "folder", "link"])
        if kind == "link":
            (folder / name).symlink_to(rng.choice(link_targets))
        else:
            file = folder / name / rng.choice(NAMES) if kind == "folder" else folder / name
            file.parent.mkdir(exist_ok=True)
            file.write_text(rng.choice(["mine", '{"files": ["notes", "items.jsonl"]}', "<!doctype html>\n"]))


def test_no_command_changes_a_file_that_it_did_not_create(run, shop, undrawn_charts):
    rng, root, data = random.Random(0), shop.parent, shop.parent / "shop"
    (root / "linked").mkdir()
    (root / "linked/notes").write_text("mine")
    untrained = ["train.steps=0", "sides.query.warm_start.epochs=0", "sides.item.frozen=true"]
    commands = {
        "init recipe": ["init", "recipe", data / "product.csv", data / "query.csv", data / "label.csv", "--out"],
        "init reward": ["init", "reward", "mine", "--out"],
        "report": ["report", run, "--out"],
        "eval": ["eval", shop, "--trec"],
        "export": ["export", run, "--out"],
        "train": ["train", shop, *untrained, "--out"],
    }
    outcomes = set()
    for number, name in enumerate([*commands] * 8):
        folder = root / f"clutter-{number}"
        add_clutter(folder, rng, [root / "linked", data / "label.csv", run / "run.json", root / "absent"])
        places = [
            folder,
            folder,
            folder / "new",
            *sorted(folder.iterdir()),
            rng.choice([data / "query.csv", run / "run.json"]),
        ]
        target = folder / "new" if number < len(commands) else rng.choice(places)
        before = snapshot(root)
        result = qrl(*commands[name], target)
        after = snapshot(root)
        assert result.exit_code in (0, 2), result.output
        assert [path for path in before if after.get(path) != before[path]] == [], (name, target)
        if result.exit_code:
            assert [path for path in after.keys() - before if run not in path.parents] == [], (name, target)
        outcomes.add((name, result.exit_code))
    assert outcomes == {(name, code) for name in commands for code in (0, 2)}
