"""The loop and the learner, on a policy that is not a language model."""

import subprocess
import sys
from statistics import fmean

import numpy as np
import pytest
import torch
from toy_policy import Toy, score, stage

from qrl.api import Outage, Score, Training, TrainingError, Unscorable, UserError
from qrl.rl import Policy, Scores, reinforce
from qrl.rl.learner import Learner
from support.reference import assert_same, first_gradient

OFF_POLICY = {"kl": 0.01, "mini_batch_size": 3, "passes": 2}
ALGORITHMS = pytest.mark.parametrize("algorithm", ["grpo", "ppo"])


def train(folder, training=(), policy=None, **fields):
    """Returns the saved weights and the events."""
    events = []
    reinforce(policy or Toy(), stage(folder, training, report=events.append, **fields))
    return {name: weight.tolist() for name, weight in torch.load(folder / "out").items()}, events


def scripted(*results, otherwise=None):
    """A callback that returns or raises each of `results` in turn. In place of `...`, it calls `otherwise`."""
    remaining = iter(results)

    def call(*arguments):
        if isinstance(result := next(remaining), Exception):
            raise result
        return otherwise(*arguments) if result is ... else result

    return call


def phases(events):
    return [(event.phase, event.step) for event in events]


@ALGORITHMS
@pytest.mark.parametrize("settings", [{}, OFF_POLICY], ids=["on-policy", "off-policy"])
def test_it_learns(tmp_path, algorithm, settings):
    _, events = train(tmp_path, {"algorithm": algorithm, "steps": 30, **settings})
    logged = [event.metrics for event in events if event.phase == "rl"]
    assert fmean(row["reward"] for row in logged[:2]) < 0.75 < 0.9 < fmean(row["reward"] for row in logged[-4:])
    assert {"reward/mistakes", "candidates", "entropy", "tied", "seconds/score"} <= logged[0].keys()
    assert max(row.get("sampler_gap", 0) for row in logged) < 1e-5
    assert ("value_loss" in logged[0]) == (algorithm == "ppo")


@ALGORITHMS
def test_a_large_kl_holds_the_policy_near_its_start(tmp_path, algorithm):
    settings = {"algorithm": algorithm, "steps": 20}
    free, held = (train(tmp_path, {**settings, "kl": kl})[1][-1].metrics["entropy"] for kl in (1e-6, 10))
    assert free < 0.45 < 0.6 < held


@ALGORITHMS
def test_the_gradient_does_not_depend_on_micro_batches_or_on_unscorable_and_empty_samples(algorithm):
    class OneByOne(Toy):
        def micro_batches(self, rollouts, rows):
            return rows[::-1, None]

    def gradient(policy, ids, unscorable):
        rollouts = policy.sample(ids, list(map(int, ids)), 4)
        rewards = np.where(np.repeat(np.array(ids) == unscorable, 4), np.nan, score(rollouts).rewards)
        learner = Learner(policy, Training(algorithm=algorithm, passes=2))
        return first_gradient(learner, rollouts, rewards, np.ones(len(ids)))[0]

    assert_same(gradient(OneByOne(), ["0", "3", "5", "2", "4", "10"], "2"), gradient(Toy(), ["3", "4"], None))


@ALGORITHMS
@pytest.mark.parametrize("scale", [True, False])
def test_an_inputs_weight_counts_exactly_once(algorithm, scale):
    rollouts = Toy().sample(["3", "4"], [0, 1], 8)
    # Centring each group makes PPO's whitening a mere change of scale.
    rewards = score(rollouts).rewards.reshape(2, 8)
    rewards -= rewards.mean(axis=1, keepdims=True)

    def gradient(weights, scale):
        learner = Learner(Toy(), Training(algorithm=algorithm, scale_advantages=scale))
        return first_gradient(learner, rollouts, (rewards * np.c_[weights]).ravel(), np.array(weights))[0]

    parts = [gradient(weights, scale and algorithm == "grpo") for weights in ([1.0, 0.0], [0.0, 1.0])]
    weighted, expected, even = gradient([1.8, 0.2], scale), 1.8 * parts[0] + 0.2 * parts[1], parts[0] + parts[1]
    if scale and algorithm == "ppo":
        weighted *= expected.norm() / weighted.norm()
    assert_same(weighted, expected, 0.01)
    assert torch.cosine_similarity(weighted, even, dim=0) < 0.99


@ALGORITHMS
def test_inputs_without_candidates_leave_the_weights_alone(tmp_path, algorithm):
    weights, events = train(tmp_path, {"algorithm": algorithm, **OFF_POLICY}, weights={"0": 1.0, "5": 1.0})
    assert weights == {"weight": [[0, 0, 0]], "bias": [0]} and len(events) == 6


def test_the_schedule_scales_the_learning_rate(tmp_path):
    assert train(tmp_path, schedule=lambda step: float(step <= 2))[0] == train(tmp_path, {"steps": 2})[0]


@ALGORITHMS
def test_a_stage_resumed_after_an_outage_ends_as_an_unbroken_one(tmp_path, algorithm):
    settings = {"algorithm": algorithm, **OFF_POLICY}
    with pytest.raises(Outage):
        train(tmp_path, settings, score=scripted(..., ..., Outage(), otherwise=score))
    weights, events = train(tmp_path, settings)
    assert weights == train(tmp_path / "whole", settings)[0] and events[0].step == 3


def test_the_step_that_validates_best_is_saved(tmp_path):
    weights, _ = train(tmp_path, {"validate_every": 2}, validate=scripted(0.1, 0.9, 0.5))
    assert weights == train(tmp_path, {"steps": 4})[0]


@pytest.mark.parametrize(("before", "after", "redone"), [([0.1], [0.9, 0.5], 4), ([0.1, 0.5], [0.9], 6)])
def test_an_outage_in_validation_costs_only_that_validation(tmp_path, before, after, redone):
    settings = {"validate_every": 2}
    with pytest.raises(Outage):
        train(tmp_path, settings, validate=scripted(*before, Outage()))
    weights, events = train(tmp_path, settings, validate=scripted(*after), extendable=True)
    assert phases(events)[0] == ("validation", redone) and ("rl", redone) not in phases(events)
    assert weights == train(tmp_path / "whole", {"steps": redone})[0]
    assert train(tmp_path, settings, validate=scripted()) == (weights, [])


def test_the_last_weights_are_kept_if_they_cannot_be_validated(tmp_path):
    weights, events = train(tmp_path, {"validate_every": 3}, validate=scripted(0.9, None))
    assert weights == train(tmp_path)[0] and "could not be validated" in events[-1].text


@pytest.mark.parametrize(
    ("outcome", "cause"),
    [
        (Unscorable("timed out"), r"little could be scored for 3 steps \(timed out\)"),
        (Score(-1, format_error="no terms"), r"every sample was malformed for 3 steps \(no terms\)"),
        (Score(1), "nothing was kept for 3 steps"),
    ],
)
def test_lasting_trouble_saves_and_stops(tmp_path, outcome, cause):
    policy = Toy()
    policy.layer.bias.data -= 100
    with pytest.raises(TrainingError, match=cause):
        train(tmp_path, {"patience": 3}, policy, score=lambda rollouts: Scores.of([outcome] * len(rollouts.lengths)))
    assert torch.load(tmp_path / "checkpoint")["step"] == 3


def test_ppo_is_refused_for_a_policy_without_a_critic(tmp_path, monkeypatch):
    monkeypatch.setattr(Toy, "critic", Policy.critic)
    with pytest.raises(UserError, match="PPO needs a critic"):
        train(tmp_path, {"algorithm": "ppo"})


def test_a_damaged_or_foreign_checkpoint_is_named(tmp_path):
    train(tmp_path, extendable=True)
    path = tmp_path / "checkpoint"
    whole, other = path.read_bytes(), torch.load(path)
    other["policy"]["weights"]["weight"] = torch.zeros(1, 1)
    for content in (b"", b"some text", whole[: len(whole) // 2], whole[:-10], [1, 2], {"step": 1}, other):
        path.write_bytes(content) if isinstance(content, bytes) else torch.save(content, path)
        with pytest.raises(UserError, match=f"{path} is damaged"):
            train(tmp_path)


def test_scores_gather_outcomes():
    scores = Scores.of([Score(2, {"a": 1, "b": 4}), Unscorable("down"), Score(-1, {"a": 0}, "empty")])
    np.testing.assert_array_equal(scores.rewards, [2, np.nan, -1])
    assert (scores.parts, scores.format_errors, scores.outages) == ({"a": 0.5, "b": 4}, ["empty"], ["down"])


def test_torch_and_transformers_load_only_when_they_are_needed():
    program = """if True:
        import sys
        from qrl.rl import Scores, keep_freed_memory
        assert "torch" not in sys.modules
        from qrl.rl import Optimizer, Policy, Stage, choose_hardware, reinforce
        assert not {"transformers", "qrl.rl.lm"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", program], check=True)
