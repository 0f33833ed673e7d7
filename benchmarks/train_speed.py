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
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TRL = "trl==1.21.0"
# Each case's workloads, whose times add up, with the peer's batch size. On two cores TRL is fastest with micro-batches
# of 1,200 to 2,600 tokens.
CASES = {
    "short": {"short": 16},
    "long": {"long": 8},
    "pico": {"pico": 8},
    "wands": {"wands-query": 16, "wands-item": 8},
    "generate": {"generate": 64},
}


def prepare(name: str, options: argparse.Namespace) -> None:
    import workloads

    workloads.named(name, options.model, options.data)


def measure(name: str, options: argparse.Namespace, peer_batch: int | None) -> dict[str, Any]:
    import torch

    import contenders
    import workloads

    steps = options.steps or (3 if name == "short" else 1)
    with redirect_stdout(sys.stderr):
        work = workloads.named(name, options.model, options.data)
        if name == "generate":
            result = contenders.generate_stock(work, peer_batch) if peer_batch else contenders.generate_ours(work)
        elif peer_batch:
            result = contenders.train_trl(work, steps, peer_batch, options.peer_weights)
        else:
            result = contenders.train_ours(work, steps)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    peak = torch.cuda.max_memory_allocated() if contenders.CUDA else peak
    return result | {"seconds": fmean(result["times"]), "peak_gb": peak / 1e9, "batch": peer_batch}


def apart(function: Any, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def race(case: str, options: argparse.Namespace) -> dict[str, Any]:
    ours, peers, details = [], [], {}
    for name, batch in CASES[case].items():
        if name not in ("short", "long"):
            apart(prepare, name, options)
        ours.append(apart(measure, name, options, None))
        tried = [apart(measure, name, options, each) for each in options.tune or [batch]]
        peers.append(min(tried, key=lambda result: result["seconds"]))
        details[name] = {"ours": ours[-1], "peer": tried}
    seconds, peer_seconds = (sum(result["seconds"] for result in results) for results in (ours, peers))
    return {
        "name": case,
        "ours": seconds,
        "peer": peer_seconds,
        "ratio": peer_seconds / seconds,
        "ours_peak_gb": max(result["peak_gb"] for result in ours),
        "peer_peak_gb": max(result["peak_gb"] for result in peers),
        "details": details,
    }


def parse(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--steps", type=int, help="timed steps, after one that warms up: 3 for short, else 1")
    parser.add_argument("--tune", nargs="+", type=int, metavar="N", help="peer batch sizes to try; the fastest counts")
    parser.add_argument("--peer-weights", choices=["float32", "bfloat16"], default="float32", help="ours are float32")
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
