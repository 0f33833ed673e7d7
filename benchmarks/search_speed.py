"""Boolean search on the PICO pool, against tantivy called directly and against Pyserini."""

import argparse
import gzip
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from qrl.api import Record, Request, read_jsonl
from qrl.recipe.loading import load_recipe
from qrl.task.scoring import Scorer
from qrl.task.task import Task
from qrl.training import engine
from qrl_plugins.backends.local import Local
from qrl_plugins.search.boolean import syntax
from qrl_plugins.search.boolean.tree import QueryError
from report import case, finish
from search_peers import DirectTantivy, PlainPyserini

ROOT = Path(__file__).resolve().parent.parent
ROLLOUTS = Path(__file__).with_name("rollouts.jsonl.gz")
PYSERINI_STRIDE = 16


def pico(data: Path, *overrides: str) -> Task:
    files = {"train": "train.jsonl", "eval": "dev.jsonl", "corpus": "corpus.jsonl.gz"}
    return Task(
        load_recipe("pico-lm", [*(f"data.{key}={data}/pico/{name}" for key, name in files.items()), *overrides])
    )


def ours(task: Task, requests: list[Request], k: int) -> tuple[list, float]:
    """From empty caches, so filling the term cache is timed. No whole query is ever cached."""
    search = Local(k=k).open(task.corpus("item"))
    return timed(lambda request: search([request])[0], requests)


def timed(search, requests: list[Request]) -> tuple[list, float]:
    """The hits, and the CPU seconds that they took."""
    syntax._operand.cache_clear()
    began = time.process_time()
    found = [search(request) for request in requests]
    return found, time.process_time() - began


def against_tantivy(name: str, task: Task, peer: DirectTantivy, requests: list[Request], k: int) -> dict:
    runs = [(ours(task, requests, k), timed(lambda request: peer.search(request, k), requests)) for _ in range(2)]
    (found, _), (expected, _) = runs[0]
    assert [(list(hits.ids), hits.total) for hits in found] == expected, "the results differ"
    return case(name, *(min(run[side][1] for run in runs) for side in (0, 1)), queries=len(requests), k=k)


def runnable(text: str) -> bool:
    try:
        return bool(syntax.parse(text))
    except QueryError:
        return False


def scaling(data: Path, sizes: list[int]) -> list[dict]:
    """Index the pool, repeated under new ids, with the command that users run."""
    pool, results = [row for _, row in read_jsonl(data / "pico/corpus.jsonl.gz")], []
    topics = [f"data.train={data}/pico/train.jsonl", f"data.eval={data}/pico/dev.jsonl"]
    for size in sorted(sizes):
        with tempfile.TemporaryDirectory() as folder:
            with (corpus := Path(folder, "corpus.jsonl")).open("w") as stream:
                stream.writelines(json.dumps(pool[n % len(pool)] | {"_id": str(n + 1)}) + "\n" for n in range(size))
            began, os.environ["QRL_CACHE"] = time.perf_counter(), f"{folder}/cache"
            subprocess.run(
                [sys.executable, "-m", "qrl", "index", "pico-lm", *topics, f"data.corpus={corpus}"],
                check=True,
                stdout=sys.stderr,
            )
            seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
            disk = sum(path.stat().st_size for path in Path(folder, "cache").rglob("*"))
            task = pico(data, f"data.corpus={corpus}")
            requests = rollouts(task)
            each = ours(task, requests, 3000)[1] / len(requests)
            results.append(
                {
                    "records": size,
                    "seconds": seconds,
                    "peak_gb": peak / 1e6,
                    "disk_gb": disk / 1e9,
                    "query_ms": 1000 * each,
                }
            )
    return results


def rollouts(task: Task) -> list[Request]:
    return [
        Request(task.splits.by_id[row["id"]], row["query"]) for _, row in read_jsonl(ROLLOUTS) if runnable(row["query"])
    ]


def record(data: Path, overrides: list[str]) -> None:
    """Train pico-lm, and keep the query of every well-formed rollout."""
    task, score, rows = pico(data, *overrides), Scorer.score_with_retries, []

    def recording(scorer: Scorer, pairs):
        rows.extend({"id": key, "query": query} for key, query in pairs if isinstance(query, str))
        ROLLOUTS.write_bytes(gzip.compress("".join(json.dumps(row) + "\n" for row in rows).encode(), mtime=0))
        return score(scorer, pairs)

    with tempfile.TemporaryDirectory() as folder, mock.patch.object(Scorer, "score_with_retries", recording):
        engine.train(task.recipe, Path(folder, "run"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument(
        "--data", type=Path, default=ROOT.parent / "shared/data", help="holds pico/ and boolean_queries.jsonl"
    )
    parser.add_argument("--k", type=int, default=3000, help="hits to fetch; the paper's number by default")
    parser.add_argument("--records", type=int, nargs="+", help="in place of the races, index this many records")
    parser.add_argument("--record", nargs="*", metavar="KEY=VALUE", help="in place of the races, record new rollouts")
    options = parser.parse_args()
    if options.record is not None:
        record(options.data, options.record)
        return
    if options.records:
        finish([], options.json, indexing=scaling(options.data, options.records))
        return
    task = pico(options.data)
    recorded = rollouts(task)
    strategies = (row["query"] for _, row in read_jsonl(options.data / "boolean_queries.jsonl"))
    experts = [Request(Record("", ""), text) for text in strategies if runnable(text)]
    with tempfile.TemporaryDirectory() as folder:
        peer = DirectTantivy(task.items.all, folder)
        cases = [
            against_tantivy(f"{name}-tantivy", task, peer, each, options.k)
            for name, each in (("rollouts", recorded), ("expert", experts))
        ]
    # Pyserini has no term cache to fill, so a sample of the rollouts gives its time for all of them.
    lucene, sample = PlainPyserini(task.corpus("item")), recorded[::PYSERINI_STRIDE]
    timed(lambda request: lucene.search(request, options.k), recorded[1::PYSERINI_STRIDE])
    seconds = timed(lambda request: lucene.search(request, options.k), sample)[1] * len(recorded) / len(sample)
    finish([*cases, case("rollouts-pyserini", cases[0]["ours"], seconds, queries=len(sample))], options.json)


if __name__ == "__main__":
    main()
