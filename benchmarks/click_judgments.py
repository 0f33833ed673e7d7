"""Simulate a shop's click log from real judgments, and measure how well the judgments inferred from it agree with them.

    python benchmarks/click_judgments.py agreement QUERIES JUDGMENTS [--searches 10 200]
    python benchmarks/click_judgments.py speed QUERIES JUDGMENTS [--rows 1000000]

Traffic follows Zipf's law. A noisy ranker shows up to 20 of a query's judged items. A shopper looks at position k with
the probability 1/k, and clicks what they look at with one from 0.05 for the lowest grade to 0.6 for the highest, which
varies from query to query and from pair to pair. The upper half of the scale of grades is relevant.
"""

import argparse
import csv
import resource
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from qrl.api import Queries, normalize
from qrl_plugins.datasets.table import Table

Truth = Mapping[str, Mapping[str, float]]
"""Each query's items, with grades from 0 to 1."""
Searches = tuple[str, list[str], np.ndarray, np.ndarray]
"""A query, its items, and a line for each search of the items that it showed and of whether each was clicked."""
SHOWN = 20


def real_grades(queries: Path, judgments: Path) -> Truth:
    data = Table(queries=queries, judgments=judgments, threshold=None).queries()
    grades = {
        normalize(query.text): dict.fromkeys(data.irrelevant.get(query.id, ()), 0) | data.judgments.get(query.id, {})
        for query in (*data.train, *data.eval)
    }
    scale = {grade for own in grades.values() for grade in own.values()}
    low, span = min(scale), max(scale) - min(scale)
    return {text: {item: (grade - low) / span for item, grade in own.items()} for text, own in grades.items() if own}


def simulate(truth: Truth, per_query: float, seed: int = 0) -> Iterator[Searches]:
    rng = np.random.default_rng(seed)
    shares = 1 / (rng.permutation(len(truth)) + 5)
    traffic = rng.multinomial(int(per_query * len(truth)), shares / shares.sum())
    for (query, own), count in zip(truth.items(), traffic, strict=True):
        grades = np.array(list(own.values()))
        scores = grades + rng.normal(0, 0.5, len(own)) + rng.normal(0, 0.1, (count, len(own)))
        shown = np.argsort(-scores, axis=1)[:, :SHOWN]
        appeal = (0.05 + 0.55 * (4**grades - 1) / 3) * rng.lognormal(0, 0.3) * rng.lognormal(0, 0.3, len(own))
        if count:
            yield query, list(own), shown, rng.random(shown.shape) < appeal[shown] / (1 + np.arange(shown.shape[1]))


def impression_rows(log: Iterable[Searches]) -> Iterator[tuple[object, ...]]:
    yield "timestamp", "session_id", "device", "query", "product_id", "position", "clicked"
    for number, (query, items, shown, clicked) in enumerate(log):
        for search, (places, flags) in enumerate(zip(shown.tolist(), clicked.tolist(), strict=True)):
            for position, (item, flag) in enumerate(zip(places, flags, strict=True), start=1):
                yield "2026-03-01T10:00:00Z", f"s{number}-{search}", "phone", query, items[item], position, int(flag)


def click_rows(log: Iterable[Searches]) -> Iterator[tuple[object, ...]]:
    yield "timestamp", "session_id", "device", "query", "product_id", "position"
    for number, (query, items, shown, clicked) in enumerate(log):
        for search, at in np.argwhere(clicked).tolist():
            yield "2026-03-01T10:00:00Z", f"s{number}-{search}", "phone", query, items[shown[search, at]], at + 1


def total_rows(log: Iterable[Searches]) -> Iterator[tuple[object, ...]]:
    yield "query", "product_id", "clicks", "impressions", "avg position"
    for query, items, shown, clicked in log:
        impressions, clicks = np.bincount(shown.ravel()), np.bincount(shown.ravel(), clicked.ravel())
        positions = np.bincount(shown.ravel(), np.indices(shown.shape)[1].ravel() + 1)
        for n in np.flatnonzero(impressions):
            yield query, items[n], int(clicks[n]), impressions[n], f"{positions[n] / impressions[n]:.1f}"


def write(path: Path, rows: Iterable[tuple[object, ...]]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows(rows)
    return path


def agreement(truth: Truth, log: list[Searches], inferred: Queries) -> dict[str, float]:
    """Compare over the pairs that were shown. One that is not inferred to be relevant has the gain 0."""
    pairs = [(query, items[n], len(shown)) for query, items, shown, _ in log for n in np.unique(shown)]
    real = np.array([truth[query][item] for query, item, _ in pairs])
    gains = np.array([inferred.judgments.get(query, {}).get(item, 0) for query, item, _ in pairs])
    traffic, is_relevant, is_taken = np.array([count for *_, count in pairs]), real >= 0.5, gains > 0
    return {
        "precision": is_relevant[is_taken].mean(),
        "recall": is_taken[is_relevant].mean(),
        "irrelevant taken": is_taken[~is_relevant].mean(),
        "the same, by traffic": np.average(is_taken[~is_relevant], weights=traffic[~is_relevant]),
        "Spearman": spearmanr(gains, real).statistic,
    }


def compare_rules(truth: Truth, log: list[Searches], folder: Path, impressions: bool) -> dict[str, dict[str, float]]:
    """Return the agreement of each rule. A row for each impression is slow to write, so it is optional."""
    totals = write(folder / "totals.csv", total_rows(log))
    datasets = {
        "any click": Table(judgments=totals, columns={"impressions": "", "position": ""}),
        "clicks with positions": Table(judgments=write(folder / "clicks.csv", click_rows(log))),
        "totals without positions": Table(judgments=totals, columns={"position": ""}),
        "totals": Table(judgments=totals),
    }
    if impressions:
        datasets["impressions"] = Table(judgments=write(folder / "impressions.csv", impression_rows(log)))
    return {name: agreement(truth, log, dataset.queries()) for name, dataset in datasets.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["agreement", "speed"])
    parser.add_argument("queries", type=Path)
    parser.add_argument("judgments", type=Path)
    parser.add_argument("--searches", type=float, nargs="+", default=[10, 200], help="for the average query")
    parser.add_argument("--rows", type=int, default=1_000_000, help="the most impressions that are written as rows")
    arguments = parser.parse_args()
    truth = real_grades(arguments.queries, arguments.judgments)
    with tempfile.TemporaryDirectory() as name:
        if arguments.what == "speed":
            rows = impression_rows(simulate(truth, arguments.rows / len(truth) / 4))
            path = write(Path(name, "log.csv"), islice(rows, arguments.rows + 1))
            start = time.process_time()
            print(*Table(judgments=path).queries().sources, sep="\n")
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"{time.process_time() - start:.1f} CPU seconds, and {peak:.0f} MB at the peak")
            return
        for searches in arguments.searches:
            log = list(simulate(truth, searches))
            count = sum(shown.size for _, _, shown, _ in log)
            print(f"{searches:g} searches for the average query, {count:,} impressions")
            for rule, figures in compare_rules(truth, log, Path(name), count <= arguments.rows).items():
                print(f"  {rule:25}", *(f"{key} {value:.3f}" for key, value in figures.items()), sep="  ")


if __name__ == "__main__":
    main()
