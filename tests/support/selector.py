"""Short selector recipes on a copy of the bundled shop."""

import shutil

import yaml

from qrl.recipe.loading import shipped_recipes

CLASSIFIER = "qrl_plugins.search.classifier"
METHODS = {
    "terms": {
        "backend": {"type": "local", "mode": "bm25", "k": 100},
        "sides": {"query": {"policy": "selector", "generator": "terms", "reward": "ndcg"}},
    },
    "item terms": {
        "backend": {"type": "local", "mode": "bm25", "k": 100},
        "sides": {
            "query": {"frozen": True},
            "item": {"policy": "selector", "generator": "terms", "reward": "marginal_ndcg"},
        },
    },
    "keywords": {
        "backend": {"type": "keywords", "stem": True},
        "sides": {
            "query": {"policy": "selector", "generator": "keywords", "reward": "f1"},
            "item": {"policy": "selector", "generator": "keywords", "reward": "marginal_f1"},
        },
    },
}


def shorten_fits(monkeypatch, steps=20):
    """The suggesters' classifiers otherwise take seconds to fit, however little data there is."""
    monkeypatch.setattr(f"{CLASSIFIER}.STEPS", steps)
    monkeypatch.setattr(f"{CLASSIFIER}.BATCH", 128)


def write_selector_recipe(folder, generator, encoder, queries=None):
    """With `queries`, only that many of the shop's are kept, and a random fifth of them is for evaluation."""
    shop = shutil.copytree(shipped_recipes()["demo-selector"].parent / "data/shop", folder / "shop")
    data = {"type": "wands", "path": "shop", "eval_ids": "shop/eval_ids.txt"}
    if queries:
        lines = (shop / "query.csv").read_text().splitlines(keepends=True)
        (shop / "query.csv").write_text("".join(lines[: queries + 1]))
        data = {"type": "wands", "path": "shop", "eval_share": 0.2}
    train = {"steps": 4, "batch_size": 8, "group_size": 8, "validate_every": 1000}
    recipe = {"model": str(encoder), "data": data, "baselines": [], "train": train, **METHODS[generator]}
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe, sort_keys=False))
    return folder / "recipe.yaml"
