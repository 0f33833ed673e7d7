"""Reading and indexing files like PubMed's baseline, against the commit that last did so on one core."""

import argparse
import os
import resource
import subprocess
import sys
import tarfile
import tempfile
import time
from functools import partial
from pathlib import Path

import baseline_files
from qrl.api import built_once, cache_folder, digest, file_digest, in_workers
from report import case, finish

ROOT = Path(__file__).resolve().parent.parent
PEER = "95c768a"
FIRST_PMID = 10_000_000
RECIPE = f"""
model: none
data: {{type: pico, train: {ROOT}/configs/data/reviews/train.jsonl}}
backend: local
sides: {{query: {{generator: boolean, reward: tiered_recall}}}}
"""
READ = """
import sys, zlib
from pathlib import Path
from qrl_plugins.datasets.readers.studies import read_studies, study_files

studies = read_studies(study_files([Path(sys.argv[1])]))
if sys.argv[2:]:
    print([zlib.crc32(repr(study).encode()) for study in studies])
else:
    print(sum(1 for _ in studies))
"""
QUERY = '("the patients" OR bala*[ti] OR review[pt]) AND 2000:2020[dp]'


def write_files(files: int, records: int, folder: Path) -> None:
    """Write a baseline, and an update a tenth as long as one of its files, which adds, revises and deletes records."""
    (folder / "baseline").mkdir()
    end, changed = FIRST_PMID + files * records, records // 20
    jobs = [
        partial(baseline_files.write_file, folder / f"baseline/{n:04}.xml.gz", range(first, first + records), seed=n)
        for n, first in enumerate(range(FIRST_PMID, end, records))
    ]
    deleted = range(FIRST_PMID, FIRST_PMID + changed // 10)
    update = range(end - changed, end + changed)
    jobs.append(partial(baseline_files.write_file, folder / "update.xml.gz", update, deleted, seed=files))
    list(in_workers(jobs, os.cpu_count()))


class Contender:
    """One version of qrl, with a cache of its own. Each call is a new process, and its start is timed too."""

    def __init__(self, code: Path, cache: Path) -> None:
        self.code, self.cache, self.recipe = code, cache, cache.with_name("recipe.yaml")
        self.recipe.write_text(RECIPE)
        paths = os.pathsep.join(map(str, (code, code / "plugins")))
        # Both start from compiled modules, as an installed package does.
        self.environment = os.environ | {"PYTHONPATH": paths, "PYTHONDONTWRITEBYTECODE": ""}
        self.environment |= {"QRL_CACHE": str(cache), "PYTHONPYCACHEPREFIX": str(cache.with_name("bytecode"))}
        self.qrl("search", ROOT / "configs/data/reviews/corpus.jsonl", "aspirin")

    def python(self, *arguments: object) -> tuple[str, float, float]:
        """Return the output, and the seconds on the clock and of CPU time."""
        began, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, *map(str, arguments)]
        output = subprocess.check_output(command, cwd=self.code, env=self.environment, text=True)
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return output, time.perf_counter() - began, sum(used[:2]) - sum(before[:2])

    def qrl(self, command: str, corpus: object, *arguments: str) -> tuple[str, float, float]:
        return self.python("-m", "qrl", command, self.recipe, *arguments, f"data.corpus={corpus}", "--json")

    def megabytes(self) -> float:
        return sum(path.stat().st_size for path in self.cache.rglob("*")) / 1e6


def race_reading(name: str, both: list[Contender], corpus: Path) -> dict:
    (count, ours, our_cpu), (expected, peer, peer_cpu) = (each.python("-c", READ, corpus) for each in both)
    assert count == expected, "the numbers of records differ"
    return case(name, ours, peer, records=int(count), our_cpu=our_cpu, peer_cpu=peer_cpu)


def race_indexing(name: str, both: list[Contender], corpus: object) -> dict:
    before = [each.megabytes() for each in both]
    (_, ours, our_cpu), (_, peer, peer_cpu) = (each.qrl("index", corpus) for each in both)
    assert len({each.qrl("search", corpus, QUERY)[0] for each in both}) == 1, "the hits differ"
    our_mb, peer_mb = (each.megabytes() - size for each, size in zip(both, before, strict=True))
    return case(name, ours, peer, our_cpu=our_cpu, peer_cpu=peer_cpu, our_mb=our_mb, peer_mb=peer_mb)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--files", type=int, default=4)
    parser.add_argument("--records", type=int, default=30_000, help="in each file; NLM's number by default")
    options = parser.parse_args()
    key = digest([options.files, options.records, file_digest(Path(baseline_files.__file__))])
    data = built_once(cache_folder() / f"benchmarks/pubmed-{key}", partial(write_files, options.files, options.records))
    baseline, one, update = data / "baseline", data / "baseline/0000.xml.gz", data / "update.xml.gz"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["git", "archive", "-o", folder / "peer.tar", PEER], cwd=ROOT, check=True)
        with tarfile.open(folder / "peer.tar") as archive:
            archive.extractall(folder / "peer", filter="data")
        both, fresh = (
            [Contender(ROOT, folder / f"our-{cache}"), Contender(folder / "peer", folder / f"peer-{cache}")]
            for cache in ("cache", "other-cache")
        )
        assert len({each.python("-c", READ, update, "checksums")[0] for each in both}) == 1, "the records differ"
        cases = [
            race_reading("read", both, baseline),
            race_reading("read-one-file", both, one),
            race_indexing("index", both, baseline),
            race_indexing("index-one-file", fresh, one),
            race_indexing("update", both, f"[{baseline}, {update}]"),
        ]
    finish(cases, options.json, cores=os.cpu_count())


if __name__ == "__main__":
    main()
