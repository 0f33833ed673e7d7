"""The papers' recipes, as their opening comments say to run them on one GPU."""

import re

from qrl.recipe.loading import load_recipe
from qrl.recipe.schema import Recipe
from random_models import DATA


def on_one_gpu(name: str) -> Recipe:
    """DeepRetrieval's recipes name no topics, so they get the demo's."""
    advice = re.findall(r"# Add (.*) for one 80 GB GPU", (DATA.parent / f"{name}.yaml").read_text())[0].split()
    topics = [f"data.{split}={DATA}/reviews/{split}.jsonl" for split in ("train", "eval")]
    return load_recipe(name, advice + topics * name.startswith("deepretrieval"))
