"""What the language model policy does before it hands work to a trainer or a sampler."""

import shutil

from qrl.api import Sampling
from qrl.task.sides import Sides
from qrl_plugins.trainers.torch import TorchTrainer
from support import read_jsonl, task_of, train, write_jsonl

GENERATOR = """
from qrl_plugins.generators.keywords import Keywords

class Mine(Keywords):
    name = "mine"
"""


def test_a_target_longer_than_max_new_tokens_is_left_out_and_reported(shop, tiny, monkeypatch):
    items = read_jsonl(shop.parent / "items.jsonl")
    items[0]["keywords"] = ["a desk that goes on and on"]
    write_jsonl(shop.parent / "items.jsonl", items)
    taught, events, fit = [], [], TorchTrainer.fit
    monkeypatch.setattr(TorchTrainer, "fit", lambda self, job: taught.append(job.examples) or fit(self, job))
    quick = [f"sides.{side}.warm_start.epochs=1" for side in ("query", "item")]
    train(shop, shop.parent / "run", f"model={tiny()}", "train.steps=0", *quick, watch=events.append)
    assert len(taught[0]) == 11 and not any("goes on" in target for _, target in taught[0])
    notes = [event.text for event in events if "max_new_tokens" in event.text]
    assert notes == ["1 of 12 item warm-start targets are longer than max_new_tokens (8), and are left out."]


def test_a_local_generator_may_move_without_changing_the_hashes_of_its_inputs(shop):
    def hashes(recipe, *overrides):
        task = task_of(recipe, f"sides.query.generator.type={recipe.parent}/mine.py:Mine", *overrides)
        return task.recipe.sides["query"].policy.input_hashes(
            Sides(task).context("query"), task.inputs("query"), Sampling()
        )

    (shop.parent / "mine.py").write_text(GENERATOR)
    moved = shutil.copytree(shop.parent, shop.parent.with_name(f"{shop.parent.name}-moved")) / shop.name
    assert hashes(shop) == hashes(moved) != hashes(moved, "sides.query.generator.max_new_tokens=9")
