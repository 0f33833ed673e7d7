"""A bundle's time for a query on one core, against a language model's and against encoding it for dense retrieval.

Each contender runs in a process of its own and answers unseen queries one at a time. The times are CPU times, with wall
times beside them. Start-up runs from the launch of `qrl rewrite` to its exit, without a cache.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import qrl
from qrl.api import DEFAULT_ENCODER, Encoder, Record, read_jsonl
from qrl.recipe.loading import load_recipe, shipped_recipes
from qrl.task.suggesters import fit_suggesters
from qrl.task.task import Task
from report import case, finish
from select_scale import save_encoder, write_shop

LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
NEW_TOKENS = 16
"""The language model writes this many tokens, which is a shorter rewrite than a selector's."""
QUERIES, SLOW_QUERIES, STARTS = 300, 8, 3
QUICKLY = "train.steps=20", "baselines=[]"


def bundle(folder: Path) -> Callable[[str], object]:
    model = qrl.load(folder)
    return lambda text: model.rewrite([text])


def language_model(_: Path) -> Callable[[str], object]:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(LANGUAGE_MODEL)
    model = AutoModelForCausalLM.from_pretrained(LANGUAGE_MODEL, dtype=torch.float32)

    def rewrite(text: str) -> object:
        chat = [{"role": "user", "content": f"Rewrite this search to find more products: {text}"}]
        prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
        return model.generate(**prompt, min_new_tokens=NEW_TOKENS, max_new_tokens=NEW_TOKENS, do_sample=False)

    return rewrite


def stock_encoder(_: Path) -> Callable[[str], object]:
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(DEFAULT_ENCODER), AutoModel.from_pretrained(DEFAULT_ENCODER)
    return torch.inference_mode()(lambda text: model(**tokenizer(text, return_tensors="pt")).last_hidden_state.mean(1))


def own_encoder(_: Path) -> Callable[[str], object]:
    encoder = Encoder(device="cpu", caches=False)
    return lambda text: encoder.queries([Record("", text)])


PEERS = {
    "language-model": (language_model, SLOW_QUERIES),
    "dense-transformers": (stock_encoder, QUERIES),
    "dense-qrl": (own_encoder, QUERIES),
}


def timed(contender: Callable[[Path], Callable[[str], object]], folder: Path, texts: list[str]) -> dict[str, float]:
    answer, times = contender(folder), []
    for text in ["a frist query", *texts]:
        cpu, wall = time.process_time(), time.perf_counter()
        answer(text)
        times.append((time.process_time() - cpu, time.perf_counter() - wall))
    (cpu, wall), (cpu_95, wall_95) = np.percentile(times[1:], [50, 95], axis=0).tolist()
    return {"cpu": cpu, "cpu_95": cpu_95, "wall": wall, "wall_95": wall_95}


def alone(*arguments: object) -> dict[str, float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(timed, *arguments).result()


def export(run: Path, out: Path) -> dict[str, float]:
    """Return the bundle's size, and the median of its times to start."""
    command = [sys.executable, "-m", "qrl"]
    subprocess.run([*command, "export", run, "--format", "bundle", "--out", out], check=True, stdout=sys.stderr)
    offline, times = os.environ | {"QRL_CACHE": os.devnull, "HF_HUB_OFFLINE": "1"}, []
    for _ in range(STARTS):
        cpu, wall = sum(os.times()[2:4]), time.perf_counter()
        subprocess.run([*command, "rewrite", out, "a frist query"], check=True, stdout=subprocess.DEVNULL, env=offline)
        times.append((sum(os.times()[2:4]) - cpu, time.perf_counter() - wall))
    cpu, wall = np.median(times, axis=0).tolist()
    size = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    return {"megabytes": size / 1e6, "start_cpu": cpu, "start_wall": wall}


def train_on_shipped_shop(run: Path) -> None:
    recipe, shop = shipped_recipes()["ranked-selector"], shipped_recipes()["demo-selector"].parent / "data/shop"
    qrl.train(recipe, f"data={{type: wands, path: {shop}, eval_ids: {shop}/eval_ids.txt}}", *QUICKLY, out=run)


def by_size(folder: Path, sizes: list[int]) -> list[dict[str, float]]:
    """One selector, trained on a small random shop, gets suggesters that are fitted to larger ones.

    Its encoder has no layers, so only the bundles' sizes and start-ups are reported.
    """
    words, model, run = save_encoder(folder / "encoder"), f"model={folder / 'encoder'}", folder / "random-run"
    qrl.train("ranked-selector", *write_shop(folder, words, 1000), model, *QUICKLY, out=run)
    measured = []
    for items in sizes:
        with Task(load_recipe("ranked-selector", [*write_shop(folder, words, items), model]), caches=False) as task:
            fit_suggesters(task, "query", run / "suggesters/query", standalone=True)
        measured.append({"items": items, **export(run, folder / "random-bundle")})
    return measured


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", nargs="?", type=Path, help="by default, a selector is trained on the shipped shop")
    parser.add_argument("--items", nargs="+", type=int, help="measure only start-up, on random shops of these sizes")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if options.items:
            finish([], options.json, sizes=by_size(folder, options.items))
            return
        if not (run := options.run):
            train_on_shipped_shop(run := folder / "run")
        texts = [row["text"] for _, row in read_jsonl(run / "eval.jsonl")][:QUERIES]
        started, ours = export(run, folder / "bundle"), alone(bundle, folder / "bundle", texts)
        peers = {name: alone(peer, folder, texts[:count]) for name, (peer, count) in PEERS.items()}
    cases = [case(name, ours["cpu"], peer["cpu"], peer_wall=peer["wall"]) for name, peer in peers.items()]
    finish(cases, options.json, bundle=ours | started)


if __name__ == "__main__":
    main()
