"""Going on from a checkpoint."""

import pytest
import torch

from qrl.api import Lengths, Prompt, Score, Training, UserError
from qrl.rl import Checkpoints, Optimizer
from qrl_plugins.trainers.torch import TorchTrainer
from support.reference import rl_job


def test_resuming_fills_the_moments_that_the_optimiser_already_has(tmp_path):
    layers = [torch.nn.Linear(3, 2) for _ in range(2)]
    first, second = (Optimizer(dict(layer.named_parameters()), 0.1) for layer in layers)
    checkpoints = Checkpoints(tmp_path / "state.pt", {"policy": first}, 0)
    with checkpoints.steps(2) as steps:
        for _ in steps:
            layers[0](torch.ones(3)).sum().backward()
            first.step()
    checkpoints.save()

    def moments(optimizer):
        return [tensor for state in optimizer.state_dict()["adam"]["state"].values() for tensor in state.values()]

    before = moments(second)
    Checkpoints(tmp_path / "state.pt", {"policy": second}, 0)
    for old, new, saved in zip(before, moments(second), moments(first), strict=True):
        assert old is new and new.equal(saved) and new.any()


def test_a_checkpoint_past_the_last_step_is_refused_and_kept(tiny, tmp_path):
    def train(steps):
        files = {"out": tmp_path / f"model-{steps}", "checkpoint": tmp_path / "checkpoint.pt"}
        inputs = {"prompts": {"1": Prompt("{text}", {"text": "desk"})}, "lengths": Lengths(max_new_tokens=2)}
        scoring = {"score": lambda pairs: [Score(len(text)) for _, text in pairs]}
        TorchTrainer().train(rl_job(tiny(), Training(steps=steps), extendable=True, **files, **inputs, **scoring))

    train(2)
    with pytest.raises(UserError, match="is at step 2, but its stage has only 1"):
        train(1)
    assert (tmp_path / "checkpoint.pt").exists() and not (tmp_path / "model-1").exists()
