"""The work that `train_speed.py` gives to qrl and to its peers alike."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from qrl import engine, resume
from qrl.files import cache_folder, digest
from qrl.loading import load_recipe
from qrl.registry import Registry
from qrl.rewriting import Rewriter
from qrl.rl.chat import Chat
from qrl.run import Run
from qrl.scoring import Scorer
from qrl.settings import Lengths, Training
from qrl.task import Task
from qrl.types import Outcome, Prompt, Score, SideName

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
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


def shipped(name: str, side: SideName, data: Path) -> Workload:
    """A side of a shipped recipe on the real data, with its real reward, as its first RL stage finds it."""
    overrides = {
        "pico-cpu": [
            f"data.train={data}/pico/train.jsonl",
            f"data.eval={data}/pico/dev.jsonl",
            f"data.corpus={data}/pico/corpus.jsonl.gz",
        ],
        "wands-cpu": [f"data.path={data}/wands", f"data.eval_ids={data}/wands/dev_ids.txt"],
    }[name]
    registry = Registry()
    task = Task(load_recipe(name, overrides, registry))
    warm = Task(load_recipe(name, [*overrides, "train.steps=0", "rounds=1"], registry))
    run = Run(cache_folder() / "benchmarks" / f"{name}-{digest([warm.recipe.model_dump_json(), warm.fingerprints()])}")
    if 0 not in run.finished():
        with run.locked():
            resume.begin(run, warm, registry)
            engine.Engine(warm, run, []).warm_up()
    settings = task.recipe.sides[side]
    return Workload(
        str(run.model(0, side)),
        {record.id: settings.generator.render(record, side) for record in task.inputs(side)},
        settings.generator,
        settings.train,
        Scorer(task, side, Rewriter(task, run, lambda _: None).frozen(0, side)),
    )
