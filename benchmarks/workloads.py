"""The work that `train_speed.py` gives to qrl and to its peers alike."""

import random
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from qrl.core.settings import Lengths, Training
from qrl.core.types import Outcome, Prompt, Score, SideName
from qrl.io.hashing import cache_folder, digest
from qrl.recipe.loading import load_recipe
from qrl.rl.lm.chat import Chat
from qrl.runs import resume
from qrl.runs.folder import Run
from qrl.runs.models import RunModels
from qrl.task.scoring import Scorer
from qrl.task.task import Task
from qrl.training import engine

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GENERATED = 512
RECIPES = {"pico": "deepretrieval-cpu", "wands": "cogr-cpu"}
WORDS = (
    "river market winter engine garden letter island doctor forest bridge castle window music harbor village teacher "
    "storm mirror desert farmer train silver candle mountain kitchen soldier library ocean painter clock valley secret"
)


@dataclass(frozen=True)
class Workload:
    model: str
    prompts: dict[str, Prompt]
    lengths: Lengths
    training: Training
    score: Callable[[Sequence[tuple[str, str]]], Sequence[Outcome]]


def named(name: str, model: str | None, data: Path) -> Workload:
    if name in ("short", "long"):
        return random_rewards(model or MODEL, 50 if name == "short" else 210)
    side = "query" if name in ("pico", "wands-query") else "item"
    work = real("pico" if name == "pico" else "wands", side, data.resolve())
    if name == "generate":
        return replace(work, prompts=dict(random.Random(0).sample(list(work.prompts.items()), GENERATED)))
    return work


def random_rewards(model: str, prompt_tokens: int) -> Workload:
    """8 prompts of 8 samples and 32 new tokens. The prompts share only the chat template, and no group ties."""
    rng, lengths = random.Random(0), Lengths(max_new_tokens=32)
    chat, prompts = Chat(model, lengths), {}
    for key in range(64):
        words: list[str] = []
        while not words or len(chat.encode(prompts[str(key)])) < prompt_tokens:
            words.append(rng.choice(WORDS.split()))
            prompts[str(key)] = Prompt("{words}. Write a long story.", {"words": " ".join(words)})
    training = Training(batch_size=8, group_size=8, learning_rate=1e-6)
    return Workload(model, prompts, lengths, training, lambda pairs: [Score(rng.random()) for _ in pairs])


def real(name: str, side: SideName, data: Path) -> Workload:
    """A side of a shipped recipe on the real data, with its real reward, as its first RL stage finds it."""
    overrides = {
        "pico": [
            f"data.train={data}/pico/train.jsonl",
            f"data.eval={data}/pico/dev.jsonl",
            f"data.corpus={data}/pico/corpus.jsonl.gz",
        ],
        "wands": [f"data.path={data}/wands", f"data.eval_ids={data}/wands/dev_ids.txt"],
    }[name]
    task = Task(load_recipe(RECIPES[name], overrides))
    # The warm start is made once, and kept for as long as the recipe and the data stay the same.
    run = Run(
        cache_folder() / "benchmarks" / f"{name}-{digest([task.recipe.model_dump_json(), resume.fingerprints(task)])}"
    )
    if 0 not in run.finished():
        print(f"Making the warm start of {name} in {run.path}", file=sys.stderr)
        with run.locked():
            resumption = resume.plan_resumption(run, task, None)
            run.describe(task.recipe, resumption.facts)
            engine.Engine(task, run, resumption.metric, []).warm_up()
    settings, inputs = task.recipe.sides[side], task.inputs(side)
    inputs = inputs[len(inputs) % settings.train.batch_size :]  # TRL needs batches of one size.
    return Workload(
        str(run.model(0, side)),
        {record.id: settings.generator.render(record, side) for record in inputs},
        settings.generator,
        settings.train,
        Scorer(task, side, RunModels(task, run).frozen_for(0, side)).score_completions,
    )
