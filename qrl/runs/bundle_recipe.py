"""A bundle's recipe, which names no file outside the bundle and no plugin that only training needs."""

import json
import shutil
from pathlib import Path
from typing import Any

import yaml

from qrl.core.errors import UserError
from qrl.core.jobs import RewardContext
from qrl.core.types import RewardFn
from qrl.hooks.backend import Backend
from qrl.hooks.base import Plugin
from qrl.hooks.registry import hookimpl
from qrl.hooks.reward import Reward
from qrl.io.http import ServiceOptions
from qrl.recipe.schema import Recipe
from qrl.runs.copies import LARGEST_FILE

LEFT_OUT = Path("left-out")
"""A file that serving does not need keeps its name, in this folder that does not exist."""


class LeftOutReward(Reward):
    """Stands in for a side's rewards, so that their plugins need not be installed."""

    name = "left_out"
    sides = ("query", "item")

    def prepare(self, stage: RewardContext) -> RewardFn:
        raise UserError("a bundle has no rewards; give the run that it was exported from")


@hookimpl
def qrl_rewards() -> list[type[Reward]]:
    return [LeftOutReward]


def write_recipe(recipe: Recipe, path: Path, searched: Backend | None) -> None:
    """Write the recipe, with copies beside it of the files that rewriting reads. Suggesters search `searched`."""

    def portable(key: str, plugin: Plugin) -> dict[str, Any]:
        if plugin.reference:
            raise UserError(
                f"{key}: {Path(plugin.reference).name} is a local plugin, and a bundle holds no code. Install it as a"
                f" package wherever the bundle is exported or opened, and export with {key}.type=NAME"
            )
        moved = {option: LEFT_OUT / file.name for option, file in plugin.paths().items()}
        for option, file in plugin.paths().items():
            is_small = file.is_file() and file.stat().st_size <= LARGEST_FILE
            is_unused = plugin.kind == "backend" and plugin is not searched and not is_small
            # A suggester's files are kept with its state.
            if plugin.kind not in ("dataset", "suggester") and not is_unused:
                moved[option] = Path("files", f"{key}.{option}", file.name)
                (copy := path.parent / moved[option]).parent.mkdir(parents=True)
                (shutil.copytree if file.is_dir() else shutil.copyfile)(file, copy)
        return dict(json.loads(plugin.with_paths(moved).model_dump_json()))

    tree = json.loads(recipe.model_dump_json(exclude={"start_from", "trainer", "sampler", "exporter", "observers"}))
    tree |= {"model": _model_name(recipe.model), "baselines": []}
    tree |= {"data": portable("data", recipe.data), "backend": portable("backend", recipe.backend)}
    if not (recipe.sampler.reference or isinstance(recipe.sampler, ServiceOptions)):
        tree["sampler"] = portable("sampler", recipe.sampler)
    for name, side in recipe.sides.items():
        key = f"sides.{name}"
        named = [portable(f"{key}.suggesters.{n}", suggester) for n, suggester in enumerate(side.suggesters or ())]
        tree["sides"][name] |= {
            "policy": portable(f"{key}.policy", side.policy),
            "generator": portable(f"{key}.generator", side.generator),
            "suggesters": None if side.suggesters is None else named,
            "reward": LeftOutReward.name,
            "warm_start": "none",
            "model": _model_name(side.model),
            "rewrites": side.rewrites and str(LEFT_OUT / side.rewrites.name),
        }
    path.write_text(yaml.safe_dump(tree, sort_keys=False, allow_unicode=True), encoding="utf-8")


def _model_name(model: str | None) -> str | None:
    return Path(model).name if model and Path(model).is_absolute() else model
