"""Check qrl on a GPU: gradients, both policies, resuming, memory against the estimate, and speed against TRL.

The models have random weights, so nothing is downloaded. It needs an 80 GB GPU to itself, and 30 GB of disk.
With --tiny it runs the same code on two-layer models, on whichever device there is.
"""

import argparse
import json
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib.metadata import version
from pathlib import Path

import torch
from transformers.utils import logging

import cuda_agreement
import cuda_speed
import cuda_training
from cuda_bench import CUDA, Bench, Result
from qrl.rl import release_memory

# Each check, with the names of its cases.
CHECKS = {
    cuda_agreement.gradients: cuda_agreement.TOLERANCE,
    cuda_agreement.architectures: cuda_agreement.FAMILIES,
    cuda_agreement.encoder: ["MiniLM"],
    cuda_training.policies: cuda_training.RECIPES,
    cuda_training.resume: cuda_training.RESUMED,
    cuda_training.shortage: cuda_training.ADVICE,
    cuda_training.memory: cuda_training.PEAKS,
    cuda_speed.speed: cuda_speed.RACES,
    cuda_speed.ablations: cuda_speed.CUDNN,
}


def run(check: Callable[[Bench, str], Result], bench: Bench, case: str) -> Result:
    """One case's result, with how long it took. If it raises, it has failed, and the other cases still run."""
    release_memory()
    # Some cases change these two settings from qrl's.
    torch.backends.cuda.enable_cudnn_sdp(False)
    torch.use_deterministic_algorithms(False)
    began = time.perf_counter()
    try:
        result = check(bench, case)
    except Exception as error:
        traceback.print_exc()
        result = {"error": repr(error), "passed": False}
    return {"check": check.__name__, "case": case, **result, "took": round(time.perf_counter() - began)}


def show(result: Result) -> str:
    verdict = {True: "ok", False: "FAILED", None: "-"}[result.get("passed")]
    figures = {name: f"{value:.3g}" if isinstance(value, float) else value for name, value in result.items()}
    return f"{verdict:6} " + ", ".join(f"{name}: {value}" for name, value in figures.items() if name != "passed")


def main() -> int:
    names = [check.__name__ for check in CHECKS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="the checks to run")
    options = parser.parse_args()
    if not options.tiny and not CUDA:
        parser.error("torch sees no GPU; --tiny tries this script without one")
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    logging.disable_progress_bar()
    machine = {"device": torch.cuda.get_device_name() if CUDA else "cpu", "torch": torch.__version__}
    machine |= {name: version(name) for name in ("transformers", "peft", "trl")}
    results, report = [], sys.stderr if options.json else sys.stdout
    print(machine, file=report)
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        os.environ["QRL_CACHE"] = f"{folder}/cache"
        for check, cases in CHECKS.items():
            for case in cases if check.__name__ in options.only else ():
                results.append(run(check, Bench(Path(folder), options.tiny), case))
                print(show(results[-1]), file=report, flush=True)
    if options.json:
        cases = [{"name": result["case"], **result} for result in results if "ratio" in result]
        print(json.dumps({"machine": machine, "checks": results, "cases": cases}))
    return 0 if all(result.get("passed", True) for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
