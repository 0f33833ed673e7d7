"""Race whole training steps against TRL's GRPOTrainer, and bulk generation against batched `generate`.

Each contender runs in a process of its own, one after the other, so that its peak memory is its own.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from dataclasses import replace
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TRL = "trl==1.21.0"
# The peer's fastest micro-batch on two cores; --tune tries others.
PEER_BATCH = {"short": 16, "long": 8, "pico": 8, "wands": 32, "wands-item": 8, "generate": 32}
GENERATED = 256


def workload(case: str, options: argparse.Namespace) -> Any:
    import workloads

    if case in ("short", "long"):
        return workloads.random_rewards(options.model or workloads.MODEL, 50 if case == "short" else 210)
    side = "item" if case in ("wands-item", "generate") else "query"
    work = workloads.shipped("pico-cpu" if case == "pico" else "wands-cpu", side, options.data.resolve())
    if case == "generate":
        return replace(work, prompts=dict(list(work.prompts.items())[:: len(work.prompts) // GENERATED][:GENERATED]))
    return work


def prepare(case: str, options: argparse.Namespace) -> None:
    workload(case, options)


def measure(case: str, options: argparse.Namespace, peer_batch: int | None) -> dict[str, Any]:
    import torch

    import contenders

    with redirect_stdout(sys.stderr):
        work = workload(case, options)
        if case == "generate":
            result = contenders.generate_stock(work, peer_batch) if peer_batch else contenders.generate_ours(work)
        elif peer_batch:
            result = contenders.train_trl(work, options.steps, 1, peer_batch)
        else:
            result = contenders.train_ours(work, options.steps, 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    peak = torch.cuda.max_memory_allocated() if contenders.CUDA else peak
    return result | {"seconds": fmean(result["times"]), "peak_gb": peak / 1e9, "batch": peer_batch}


def apart(function: Any, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def race(case: str, options: argparse.Namespace) -> dict[str, Any]:
    if case not in ("short", "long"):
        apart(prepare, case, options)
    ours = apart(measure, case, options, None)
    tried = [apart(measure, case, options, batch) for batch in options.tune or [PEER_BATCH[case]]]
    peer = min(tried, key=lambda result: result["seconds"])
    return {
        "name": case,
        "ours": ours["seconds"],
        "peer": peer["seconds"],
        "ratio": peer["seconds"] / ours["seconds"],
        "ours_peak_gb": ours["peak_gb"],
        "peer_peak_gb": peer["peak_gb"],
        "details": {"ours": ours, "peer": tried},
    }


def parse(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--cases", nargs="+", choices=PEER_BATCH, default=list(PEER_BATCH))
    parser.add_argument("--steps", type=int, default=2, help="timed steps, after one that warms up")
    parser.add_argument("--tune", nargs="+", type=int, metavar="N", help="peer batch sizes to try; the fastest counts")
    parser.add_argument("--model", help="the model of the short and long cases")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data", help="the folder of pico/ and wands/")
    return parser.parse_args(arguments)


def run(options: argparse.Namespace) -> list[dict[str, Any]]:
    if find_spec("trl") is None:
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", TRL], check=True, stdout=sys.stderr)
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    cases = []
    for name in options.cases:
        if name not in ("short", "long") and not options.data.is_dir():
            print(f"{name}: skipped, since {options.data} is absent; give --data", file=sys.stderr)
            continue
        cases.append(race(name, options))
        line = "{name}: {ratio:.1f}x, {ours:.2f} s, {ours_peak_gb:.1f} GB against {peer:.2f} s, {peer_peak_gb:.1f} GB"
        print(line.format(**cases[-1]), file=sys.stderr if options.json else sys.stdout, flush=True)
    return cases


if __name__ == "__main__":
    options = parse()
    cases = run(options)
    if options.json:
        print(json.dumps({"cases": cases}))
