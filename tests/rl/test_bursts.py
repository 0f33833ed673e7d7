"""The GPU's way of decoding, run on a CPU, where its passes are called instead of replayed."""

import pytest
import torch

from qrl.core.errors import TrainingError
from qrl.core.settings import Lora, Sampling
from qrl.rl.lm import bursts
from qrl.rl.lm.network import Network
from qrl.rl.lm.prefix_tree import SHARING
from support.reference import hardware, random_groups


@pytest.fixture(autouse=True)
def _short_bursts(monkeypatch):
    for name, passes in (("SHORTEST", 3), ("LONGEST", 5), ("LOOK_EVERY", 2)):
        monkeypatch.setattr(bursts, name, passes)


def in_bursts(network):
    network.recorder = bursts.Recorder(network.hardware.device)
    return network


@pytest.mark.parametrize(
    ("samples", "instructions", "sampling"),
    [
        (4, (), Sampling(temperature=0.8)),
        (1, (13, 14) * 40, Sampling(temperature=1, top_k=20, top_p=0.9)),
        (3, (13, 14) * 40, Sampling(temperature=0.4)),
        (1, (), Sampling()),
    ],
)
def test_bursts_draw_what_single_passes_draw(tiny, monkeypatch, samples, instructions, sampling):
    network = Network(tiny(), hardware(micro_batch_tokens=50, decode_rows=24))
    prompts = [instructions + group[0].prompt for group in random_groups(samples, prompts=11, longest=8)]
    request = prompts, range(11), samples, 20, sampling, tuple(range(0, 400, 8))
    expected = network.sample(*request)
    # New memory may hold anything, and attention must not read what has not been written.
    monkeypatch.setattr(torch.Tensor, "new_empty", lambda self, *shape: self.new_full(shape, torch.nan))
    completions = in_bursts(network).sample(*request)
    assert len({len(drawn.tokens) for drawn in expected}) > 2
    for drawn, wanted in zip(completions, expected, strict=True):
        assert (drawn.tokens, drawn.truncated) == (wanted.tokens, wanted.truncated)
        assert drawn.logprobs == pytest.approx(wanted.logprobs, abs=1e-4)


@pytest.mark.parametrize(("family", "lora"), [*((name, None) for name in sorted(SHARING)), ("llama", Lora())])
def test_a_pass_never_waits_for_the_device(tiny, family, lora):
    """A pass that read a value back, or whose shapes depended on one, could not be recorded."""
    folder = tiny(family, **({"sliding_window": None} if family == "mistral" else {}))
    network, operators = in_bursts(Network(folder, hardware(), lora=lora)), set()

    def watched(function):
        with torch.profiler.profile() as profile:
            function()
        operators.update(event.name for event in profile.events())
        return lambda: None

    network.recorder.record = watched
    network.sample([(10, 11)], [0], 2, 2, Sampling(temperature=1, top_k=5, top_p=0.9), (-1,))
    assert "aten::index_copy_" in operators
    assert not operators & {"aten::_local_scalar_dense", "aten::nonzero", "aten::lift_fresh", "aten::equal"}


def test_a_nan_in_a_burst_stops_training(tiny):
    network = in_bursts(Network(tiny(), hardware()))
    network.recorder.record = lambda function: network.model.model.norm.weight.fill_(torch.nan).any() and function
    with pytest.raises(TrainingError, match="NaN"):
        network.sample([(10, 11)], [0], 2, 4, Sampling(temperature=1), (-1,))
