"""Time a whole `qrl train` of a selector on random shops of several sizes, and measure its peak memory.

The encoder is the default one without its transformer layers. Its vectors have their real size, but cost almost
nothing, so the times are qrl's own. A real encoder adds a fixed time for each item.
"""

import argparse
import csv
import json
import os
import sys
import tempfile
from pathlib import Path
from subprocess import Popen

import numpy as np

from qrl.api import DEFAULT_ENCODER

RECIPES = {"terms": "ranked-selector", "keywords": "wands-selector"}
FAMILY = 8
"""Items come in families that share three words of their titles. A query has two or three of those, and wants them."""


def save_encoder(folder: Path) -> list[str]:
    """Returns the whole words of its vocabulary."""
    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_ENCODER)
    tokenizer.save_pretrained(folder)
    AutoModel.from_pretrained(DEFAULT_ENCODER, num_hidden_layers=0).save_pretrained(folder)
    return sorted(word for word in tokenizer.get_vocab() if word.isascii() and word.isalpha() and len(word) > 3)


def write_shop(folder: Path, words: list[str], items: int) -> list[str]:
    """Write a shop with a query for every ten items and words by Zipf's law. Returns the recipe's overrides."""
    rng = np.random.default_rng(0)
    shares = 1 / (np.arange(len(words)) + 20)
    vocabulary, shares = rng.permutation(words), shares / shares.sum()
    shared, own = rng.choice(vocabulary, (items // FAMILY, 3), p=shares), rng.choice(len(words), (items, 6), p=shares)
    asked = list(enumerate(rng.permutation(items // FAMILY)[: items // 10].tolist()))
    tables = {
        "items": [("id", "title")]
        + [(n, " ".join([*vocabulary[own[n]], *shared[n // FAMILY], f"x{n % 99_991}"])) for n in range(items)],
        "queries": [("id", "query")] + [(n, " ".join(shared[family][n % 2 :])) for n, family in asked],
        "judgments": [("query_id", "item_id")]
        + [(n, FAMILY * family + k) for n, family in asked for k in range(FAMILY)],
    }
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", newline="") as stream:
            csv.writer(stream).writerows(rows)
    return ["data.type=table", *(f"data.{name}={folder / name}.csv" for name in tables)]


def measure(language: str, items: int) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        overrides = [*write_shop(folder, save_encoder(folder / "encoder"), items), f"model={folder / 'encoder'}"]
        command = [sys.executable, "-m", "qrl", "train", RECIPES[language], *overrides, "--out", folder / "run"]
        process = Popen(command, stdout=sys.stderr, env=os.environ | {"QRL_CACHE": str(folder / "cache")})
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"training failed at {items} items")
    return {"items": items, "cpu_seconds": round(usage.ru_utime + usage.ru_stime), "peak_gb": usage.ru_maxrss / 1e6}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", choices=RECIPES)
    parser.add_argument("items", nargs="*", type=int, default=[50_000, 500_000])
    options = parser.parse_args()
    for items in options.items:
        print(json.dumps(measure(options.language, items)), flush=True)


if __name__ == "__main__":
    main()
