"""Training and sampling with SmolLM2-135M-Instruct, which is downloaded on first use."""

import pytest

from qrl.api import Lengths, Prompt, Sampling
from qrl.rl.lm.chat import Chat
from qrl.rl.lm.network import Network
from support import SMOL, qrl_json, read_jsonl, reference

pytestmark = pytest.mark.programs


def test_sampler_and_trainer_agree_with_the_stock_model():
    chat, network, model = Chat(SMOL, Lengths()), Network(SMOL, reference.hardware()), reference.stock(SMOL)
    prompts = [chat.encode(Prompt(text, {})) for text in ("Name a colour.", "What is a couch?")]
    completions = network.sample(prompts, [0, 1], 2, 8, Sampling(temperature=0.8), chat.stops)
    pairs = [(prompts[row // 2], drawn.tokens) for row, drawn in enumerate(completions)]
    expected = [value for pair in pairs for value in reference.logprobs(model, *pair, 0.8).tolist()]
    assert [value for drawn in completions for value in drawn.logprobs] == pytest.approx(expected, abs=1e-3)
    assert network.logprobs(pairs, 0.8).tolist() == pytest.approx(expected, abs=1e-3)


def test_a_short_run_learns_the_format(reviews):
    options = ["generator.reasoning=false", "generator.max_new_tokens=32", "warm_start.epochs=8", "train.batch_size=2"]
    run = reviews.parent / "run"
    summary = qrl_json(
        "train",
        reviews,
        "--out",
        run,
        f"model={SMOL}",
        "train.steps=1",
        *(f"sides.query.{option}" for option in options),
    )
    assert summary["format_errors"]["trained"] == 0
    assert read_jsonl(run / "metrics.jsonl")[-1]["reward"] > 0
