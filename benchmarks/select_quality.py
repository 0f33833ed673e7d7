"""Train selectors with their defaults on NFCorpus, Home Depot, WANDS or PICO topics, and print each system's score.

Without --final, NFCorpus is scored on its dev split and Home Depot on a sixth of its training queries, so that choices
can be made without looking at the reported splits. WANDS is scored on four folds of the queries that are not in
dev_ids.txt. PICO is scored on three folds of the training topics, with --final of all topics, and pico-dev on the
evaluation topics. NAME-items gives terms to the items alone, and NAME-both to the queries and then the items. Finished
runs in --out that had the same overrides are reused.
"""

import argparse
import csv
import gzip
import json
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from qrl.api import derive_seed, read_jsonl, write_jsonl
from qrl.evaluation.statistics import compare
from qrl.io.hashing import digest

ROOT = Path(__file__).resolve().parent.parent
FOLDS, PICO_FOLDS = 4, 3
QUERY_TERMS = "{policy: selector, generator: terms, reward: ndcg}"
ITEM_TERMS = "{policy: selector, generator: terms, reward: marginal_ndcg}"


def nfcorpus(data: Path, out: Path, final: bool) -> dict[str, list[str]]:
    return {
        "": ["nfcorpus-selector", f"data.path={data / 'nfcorpus'}", f"data.eval_split={'test' if final else 'dev'}"]
    }


def homedepot(data: Path, out: Path, final: bool) -> dict[str, list[str]]:
    folder, queries = data / "homedepot", data / "homedepot/queries.csv.gz"
    if not final:
        with gzip.open(queries, "rt", newline="") as stream:
            rows = [row for row in csv.DictReader(stream) if row["split"] == "train"]
        with (queries := out / "queries.csv").open("w", newline="") as stream:
            writer = csv.DictWriter(stream, list(rows[0]))
            writer.writeheader()
            writer.writerows(row | {"split": "train" if derive_seed(row["query"]) % 6 else "dev"} for row in rows)
    files = {"items": folder / "items.csv.gz", "queries": queries, "judgments": folder / "judgments.csv.gz"}
    return {"": ["ranked-selector", *(f"data.{key}={path}" for key, path in files.items()), "data.threshold=2"]}


def wands(data: Path, out: Path, final: bool) -> dict[str, list[str]]:
    left_out = set((data / "wands/dev_ids.txt").read_text().split())
    ids = []
    for name, column in (("product.csv", None), ("label.csv", 1), ("query.csv", 0)):
        header, *lines = (data / "wands" / name).read_text().splitlines()
        lines = [line for line in lines if column is None or line.split("\t")[column] not in left_out]
        (out / name).write_text("\n".join([header, *lines]) + "\n")
        ids = [line.partition("\t")[0] for line in lines]
    for fold in range(FOLDS):
        (out / f"fold{fold}.txt").write_text("\n".join(ids[fold::FOLDS]))
    return {
        f"fold{fold}-": ["wands-selector", f"data.path={out}", f"data.eval_ids={out / f'fold{fold}.txt'}"]
        for fold in range(FOLDS)
    }


def wands_one_side(data: Path, out: Path, final: bool) -> dict[str, list[str]]:
    return {name: [*words, "sides.item.frozen=true", "rounds=1"] for name, words in wands(data, out, final).items()}


def pico_dev(data: Path, out: Path, final: bool) -> dict[str, list[str]]:
    files = {"train": "train.jsonl", "eval": "dev.jsonl", "corpus": "corpus.jsonl.gz"}
    paths = (f"data.{key}={data / 'pico' / name}" for key, name in files.items())
    return {"": ["pico-cpu", *paths, f"backend.mesh={data / 'mesh/desc.xml.gz'}"]}


def pico(data: Path, out: Path, final: bool) -> dict[str, list[str]]:
    topics = [row for name in ("train", "dev")[: 1 + final] for _, row in read_jsonl(data / f"pico/{name}.jsonl")]
    folds = {}
    for fold in range(PICO_FOLDS):
        train, held_out = out / f"train{fold}.jsonl", out / f"eval{fold}.jsonl"
        write_jsonl(train, (topic for number, topic in enumerate(topics) if number % PICO_FOLDS != fold))
        write_jsonl(held_out, topics[fold::PICO_FOLDS])
        folds[f"fold{fold}-"] = [*pico_dev(data, out, final)[""], f"data.train={train}", f"data.eval={held_out}"]
    return folds


def with_sides(make: Callable[..., dict[str, list[str]]], sides: str) -> Callable[..., dict[str, list[str]]]:
    return lambda *arguments: {name: [*words, f"sides={sides}"] for name, words in make(*arguments).items()}


DATA = {make.__name__.replace("_", "-"): make for make in (nfcorpus, homedepot, wands, wands_one_side, pico, pico_dev)}
DATA |= {
    f"{make.__name__}-{name}": with_sides(make, f"{{query: {query}, item: {ITEM_TERMS}}}")
    for make in (nfcorpus, homedepot)
    for name, query in {"items": "{frozen: true}", "both": QUERY_TERMS}.items()
}


def train(arguments: list[str], run: Path) -> float:
    """Returns the seconds that the whole command took."""
    timing = run.with_suffix(".seconds")
    if not timing.exists():
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "qrl", "train", *arguments, "--out", run], check=True, stdout=sys.stderr)
        timing.write_text(str(time.perf_counter() - began))
    return float(timing.read_text())


def summarise(runs: dict[int, list[Path]]) -> dict:
    """Each system's mean over the queries of all folds, for each seed. Tests use each query's mean over the seeds."""
    scores = defaultdict(lambda: defaultdict(list))
    hits, recalls = defaultdict(list), defaultdict(list)
    for seed, folders in runs.items():
        for summary in (json.loads((folder / "eval.json").read_text()) for folder in folders):
            for system, metrics in summary["systems"].items():
                recalls[system] += [metrics["recall"]] * summary["counts"]["scored"]
        for _, row in (line for folder in folders for line in read_jsonl(folder / "eval.jsonl")):
            for system, value in row["values"].items():
                scores[system][seed].append(value)
                hits[system].append(row["hits"][system])
    tables = {system: np.array(list(by_seed.values())) for system, by_seed in scores.items()}
    trained = tables["trained"].mean(axis=0)
    return {
        system: {
            "mean": round(float(table.mean()), 4),
            "seeds": table.mean(axis=1).round(4).tolist(),
            "recall": round(float(np.mean(recalls[system])), 4),
            "median_hits": float(np.median(hits[system])),
            "trained_gain": compare(trained, table.mean(axis=0)),
        }
        for system, table in tables.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=DATA)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--final", action="store_true", help="score the reported splits")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data")
    parser.add_argument("--out", type=Path, default=Path("runs/select_quality"))
    options = parser.parse_args()
    changed = [digest(options.overrides)[:8]] if options.overrides else []
    out = options.out.resolve() / "-".join([options.name, *["final"] * options.final, *changed])
    out.mkdir(parents=True, exist_ok=True)
    recipes, runs, seconds = DATA[options.name](options.data.resolve(), out, options.final), defaultdict(list), []
    for seed in range(options.seeds):
        for prefix, arguments in recipes.items():
            runs[seed].append(out / f"{prefix}seed{seed}")
            seconds.append(round(train([*arguments, f"seed={seed}", *options.overrides], runs[seed][-1])))
    print(json.dumps({"systems": summarise(runs), "seconds": seconds}))


if __name__ == "__main__":
    main()
