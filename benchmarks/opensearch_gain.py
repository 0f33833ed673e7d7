"""Ship a run of weighted terms to a real OpenSearch, as the engineers' guide does, and compare the gain with qrl's.

It loads the run's items into a new index, whose own search is a match of their text, and deletes the index at the end.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from itertools import batched
from pathlib import Path
from statistics import fmean, median

import requests

from qrl.api import Hits, read_jsonl
from qrl.evaluation.retrieval import measure_hits
from qrl.runs.folder import Run
from qrl.task.task import Task
from qrl_plugins.search.lexicon import ranked_text

SEARCH = json.dumps({"query": {"match": {"title": "{{query}}"}}})
METRIC = "ndcg@10"


class Cluster:
    def __init__(self, url: str, index: str) -> None:
        self.url, self.index, self._session = url, index, requests.Session()
        self._session.headers["Content-Type"] = "application/json"

    def send(self, method: str, path: str, body: str | bytes | None = None) -> dict:
        response = self._session.request(method, f"{self.url}/{path}", data=body)
        if not response.ok or response.json().get("errors"):
            sys.exit(f"{method} {path}: {response.text[:500]}")
        return response.json()

    def load(self, task: Task) -> None:
        for items in batched(task.items.stream(), 10_000):
            lines = (line for item in items for line in ({"index": {"_id": item.id}}, {"title": ranked_text(item)}))
            self.send("POST", f"{self.index}/_bulk", "".join(json.dumps(line) + "\n" for line in lines))

    def ship(self, export: Path) -> None:
        self.send("PUT", f"_scripts/{self.index}", (export / "template.json").read_bytes())
        if (export / "mapping.json").exists():
            self.send("PUT", f"{self.index}/_mapping", (export / "mapping.json").read_bytes())
        for bulk in export.glob("bulk-*"):
            self.send("POST", f"{self.index}/_bulk", bulk.read_bytes())

    def search(self, templates: list[dict]) -> tuple[list[Hits], float]:
        """The hits of each search, and the cluster's median time in milliseconds."""
        # Updated documents would otherwise count twice in BM25's statistics.
        for step in ("_refresh", "_forcemerge?max_num_segments=1", "_refresh"):
            self.send("POST", f"{self.index}/{step}")
        answers = [self.send("POST", f"{self.index}/_search/template", json.dumps(body)) for body in templates]
        hits = [Hits([hit["_id"] for hit in answer["hits"]["hits"]]) for answer in answers]
        return hits, median(answer["took"] for answer in answers)


def measure(run: Run, task: Task, cluster: Cluster, folder: Path) -> dict:
    (own := folder / "search.json").write_text(SEARCH)
    export = ["export", run.path, "--format", "opensearch", f"exporter.template={own}", "--out", folder / "export"]
    subprocess.run([sys.executable, "-m", "qrl", *export], check=True, stdout=sys.stderr)
    queries, table = task.splits.scorable(), folder / "export/queries.jsonl"
    params = {row["id"]: row["params"] for _, row in read_jsonl(table)} if table.exists() else {}
    cluster.load(task)
    before = cluster.search([{"source": SEARCH, "params": {"query": query.text}} for query in queries])
    cluster.ship(folder / "export")
    after = cluster.search([{"id": cluster.index, "params": params.get(q.id, {"query": q.text})} for q in queries])
    cluster.send("DELETE", f"_scripts/{cluster.index}")
    scores = [fmean(measure_hits(task, [METRIC], queries, hits)[METRIC]) for hits, _ in (before, after)]
    reported = json.loads(run.evaluation.read_text())["systems"]
    return {
        "qrl": [reported[name][METRIC] for name in ("original", "trained")],
        "opensearch": scores,
        "milliseconds": [before[1], after[1]],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("url", help="the address of a cluster that may be written to")
    parser.add_argument("--index", default="qrl-benchmark", help="it must not exist")
    parser.add_argument("--analyzer", default="english")
    parser.add_argument("--keep", action="store_true", help="leave the index, to train against")
    options = parser.parse_args()
    run, cluster = Run(options.run), Cluster(options.url, options.index)
    mappings = {"properties": {"title": {"type": "text", "analyzer": options.analyzer}}}
    cluster.send("PUT", cluster.index, json.dumps({"settings": {"number_of_replicas": 0}, "mappings": mappings}))
    try:
        with Task(run.read_recipe()) as task, tempfile.TemporaryDirectory() as folder:
            result = measure(run, task, cluster, Path(folder))
    finally:
        if not options.keep:
            cluster.send("DELETE", cluster.index)
    gains = {f"{name}_gain": result[name][1] - result[name][0] for name in ("qrl", "opensearch")}
    print(json.dumps(result | gains))


if __name__ == "__main__":
    main()
