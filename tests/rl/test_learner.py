"""The details that GRPO and PPO implementations get wrong."""

import math
from statistics import fmean, stdev

import numpy as np
import pytest
import torch
from transformers import GenerationConfig

from qrl.core.errors import TrainingError
from qrl.core.settings import Lengths, Lora, Sampling, Training
from qrl.rl.lm.chat import Chat
from qrl.rl.lm.network import Network
from qrl.rl.lm.saving import save_model
from qrl.rl.objectives import gae, group_advantages, policy_loss, value_loss
from support import reference
from support.reference import (
    Rollout,
    assert_same,
    columns,
    hardware,
    learner_gradient,
    lm_learner,
    random_groups,
    rollout,
)


def expected_gradient(folder, groups):
    """GRPO's first update, from its definition."""
    model = reference.stock(folder)
    groups = [[sample for sample in group if sample.reward is not None] for group in groups]
    tokens = sum(len(sample.completion.tokens) for group in groups for sample in group)
    for group in groups:
        rewards = [sample.reward for sample in group]
        for sample in group:
            advantage = (sample.reward - fmean(rewards)) / (stdev(rewards) + 1e-4)
            (-advantage * reference.logprobs(model, *sample.pair).sum() / tokens).backward()
    return reference.gradient(model)


@pytest.mark.parametrize("config", [{}, {"architecture": "mistral", "sliding_window": 4}], ids=["fast", "plain"])
@pytest.mark.parametrize(
    "options", [{"micro_batch_tokens": n} for n in (1, 100, 5000)] + [{"gradient_checkpointing": True}], ids=str
)
def test_the_gradient_is_the_same_for_every_micro_batch_size(tiny, config, options):
    groups = random_groups(0)
    assert_same(
        learner_gradient(tiny(**config), groups, hardware(**options))[0], expected_gradient(tiny(**config), groups)
    )


def test_gradient_checkpointing_recomputes_each_layer(tiny):
    network, calls = Network(tiny(), hardware(gradient_checkpointing=True), trains=True), []
    network.model.model.layers[0].input_layernorm.register_forward_hook(lambda *_: calls.append(1))
    network.logprobs([((10, 11), (12,))]).sum().backward()
    assert len(calls) == 2


def advantages(rewards, scale):
    return group_advantages(np.array([rewards], float), scale, np.ones(1))[0].tolist()


def test_equal_rewards_give_exactly_zero():
    for reward in (-2.9, 0.1, 1 / 3, 1e9 + 0.1):
        assert advantages([reward] * 6, True) == advantages([reward] * 6, False) == [0] * 6
    assert advantages([0.1 + 0.2, 0.3], True) == [0, 0]


def test_a_tied_group_is_skipped_but_its_tokens_still_divide_the_loss(tiny):
    groups = random_groups(1)
    for sample in groups[0]:
        sample.reward = -2.9
    assert_same(learner_gradient(tiny(), groups)[0], expected_gradient(tiny(), groups))
    assert learner_gradient(tiny(), groups[:1]) == (None, {})


def test_an_unscorable_sample_leaves_the_others_as_they_were(tiny):
    assert advantages([1.0, None, 3.0, 2.0], False) == [-1, 0, 1, 0]
    assert advantages([None, 5.0], True) == advantages([None, None], True) == [0, 0]
    groups = random_groups(2)
    groups[0][1].reward = None
    assert_same(learner_gradient(tiny(), groups)[0], expected_gradient(tiny(), groups))
    for algorithm in ("grpo", "ppo"):
        assert learner_gradient(tiny(), [[rollout((10,), (11,), None)] * 2], algorithm=algorithm) == (None, {})


def test_a_completion_keeps_its_first_stop_token_of_any_kind_and_nothing_after(tiny):
    chat = Chat(tiny(), Lengths())
    # The template ends a turn with <|im_end|>, and the model's own end token is also its padding.
    assert chat.stops == (2, 0) and chat.tokenizer.pad_token_id == 0
    completions = Network(tiny(), hardware()).sample([(10, 11)], [0], 128, 100, Sampling(temperature=3), chat.stops)
    assert {sample.tokens[-1] for sample in completions if not sample.truncated} == {0, 2}
    assert not any({0, 2} & set(sample.tokens[:-1]) for sample in completions)
    ending = [[rollout((10, 11), (0,), 1.0), rollout((10, 11), (2,), 0.0)]]
    assert_same(learner_gradient(tiny(), ending)[0], expected_gradient(tiny(), ending))


def test_a_batch_that_is_all_cut_off_trains_with_no_stop_token_added(tiny):
    completions = Network(tiny(), hardware()).sample([(10, 11)], [0], 4, 3, Sampling(temperature=1), (0,))
    assert [(len(sample.tokens), sample.truncated, 0 in sample.tokens) for sample in completions] == [
        (3, True, False)
    ] * 4
    groups = [[Rollout((10, 11), sample, float(reward)) for reward, sample in enumerate(completions)]]
    gradient, metrics = learner_gradient(tiny(), groups)
    assert math.isfinite(metrics["loss"])
    assert_same(gradient, expected_gradient(tiny(), groups))


@pytest.mark.parametrize("config", [{}, {"architecture": "mistral", "sliding_window": 4}], ids=["fast", "plain"])
def test_a_checkpoints_own_sampling_settings_are_ignored(tiny, config):
    def sample(folder):
        return [
            drawn.tokens
            for drawn in Network(folder, hardware()).sample([(10, 11)], [0], 64, 4, Sampling(temperature=1), (0,))
        ]

    folder = tiny(**config, name_or_path="opinionated")
    GenerationConfig(
        do_sample=True, top_k=1, temperature=0.1, repetition_penalty=5.0, suppress_tokens=list(range(200))
    ).save_pretrained(folder)
    assert sample(folder) == sample(tiny(**config))
    assert len(set(sample(folder))) > 60


def test_with_dropout_in_the_model_the_first_ratio_is_one(tiny):
    folder = tiny("gpt2", resid_pdrop=0.5, attn_pdrop=0.5)
    learner = lm_learner(
        folder,
        Training(temperature=0.6, kl=0.1, passes=2, learning_rate=1e-12, clip=1e-4),
        hardware(gradient_checkpointing=True),
    )
    completions = learner.policy.network.sample([(10, 11)], [0], 8, 6, Sampling(temperature=0.6), (0,))
    metrics = learner.update(
        *columns([[Rollout((10, 11), sample, float(reward)) for reward, sample in enumerate(completions)]])
    )
    assert metrics["clipped"] == 0 and metrics["sampler_gap"] < 1e-4 and metrics["kl"] < 1e-6


def test_a_gap_between_sampler_and_trainer_is_reported(tiny):
    model, group = reference.stock(tiny()), [rollout((10,), (11, 12), 1.0), rollout((10,), (12, 11), 0.0)]
    expected = -torch.cat([reference.logprobs(model, *sample.pair) for sample in group]).mean().item()
    assert learner_gradient(tiny(), [group])[1]["sampler_gap"] == pytest.approx(expected, rel=1e-4)


def test_in_bf16_a_step_of_a_millionth_moves_the_weights_and_is_saved(tiny, tmp_path):
    reference.stock(tiny()).to(torch.bfloat16).save_pretrained(tmp_path / "bf16")
    Chat(tiny(), Lengths()).tokenizer.save_pretrained(tmp_path / "bf16")
    learner = lm_learner(str(tmp_path / "bf16"), Training(learning_rate=1e-6), hardware(precision="bf16"))
    name = "model.layers.0.mlp.up_proj.weight"
    assert learner.policy.network.model.get_parameter(name).dtype == torch.bfloat16
    learner.update(*columns(random_groups(0)))
    save_model(
        str(tmp_path / "bf16"), None, learner.policy.network.weights, Chat(tiny(), Lengths()), tmp_path / "after"
    )
    moved = reference.stock(tmp_path / "after").get_parameter(name) - reference.stock(tmp_path / "bf16").get_parameter(
        name
    )
    assert moved.abs().median().item() == pytest.approx(1e-6, rel=0.05)


def test_bf16_is_chosen_only_where_the_processor_has_it(monkeypatch):
    for flags, dtype in (
        ({"avx512_bf16": True}, torch.bfloat16),
        ({"amx_bf16": True}, torch.bfloat16),
        ({"avx2": True}, torch.float32),
    ):
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda flags=flags: flags)
        assert hardware(precision="auto").dtype == dtype


def test_clipping_stops_the_gradient_only_in_the_advantages_direction():
    logprobs = torch.tensor([1.5, 1.5, 0.5, 0.5, 1.1]).log().requires_grad_()
    policy_loss(logprobs.exp(), torch.tensor([1.0, -1, 1, -1, 1]), 0.2).sum().backward()
    assert logprobs.grad.tolist() == pytest.approx([0, 1.5, -0.5, 0, -1.1])


def test_mini_batches_are_separate_updates_against_the_sampling_weights(tiny):
    learner = lm_learner(tiny(), Training(mini_batch_size=1, passes=2, learning_rate=1e-2), hardware())
    assert learner.update(*columns(random_groups(0)))["clipped"] > 0.1
    assert learner.optimizers["policy"].state_dict()["adam"]["state"][0]["step"] == 6


def test_gae_equals_its_definition():
    rewards, values, gamma, decay = torch.randn(7), torch.randn(7), 0.9, 0.8
    deltas = rewards + gamma * torch.cat([values[1:], torch.zeros(1)]) - values
    expected = [sum((gamma * decay) ** later * deltas[t + later].item() for later in range(7 - t)) for t in range(7)]
    twice = gae(rewards.repeat(2), values.repeat(2), np.array([0, 7, 0, 7]), gamma, decay)
    assert twice.tolist() == pytest.approx(2 * expected, abs=1e-5)


def test_the_value_loss_is_clipped():
    values, returns = torch.tensor([0.25, 2.0, 2.0]), torch.tensor([1.0, 2.0, -1.0])
    assert value_loss(values, torch.zeros(3), returns, 0.5).tolist() == [0.75**2 / 2, 1.5**2 / 2, 3**2 / 2]


def test_ppos_first_gradient_follows_the_returns(tiny):
    # The critic starts at 0, so with gamma and lambda at 1 each token's advantage is its completion's reward.
    groups, model = random_groups(0, samples=1), reference.stock(tiny())
    tokens = sum(len(sample.completion.tokens) for (sample,) in groups)
    sum(-sample.reward * reference.logprobs(model, *sample.pair).sum() / tokens for (sample,) in groups).backward()
    assert_same(learner_gradient(tiny(), groups, algorithm="ppo", scale_advantages=False)[0], reference.gradient(model))


@pytest.mark.parametrize(
    "settings",
    [{}, {"kl": 0.01, "mini_batch_size": 1}, {"kl": 0.01, "lora": Lora(rank=8, modules=["up_proj", "lm_head"])}],
    ids=["plain", "kl and mini-batches", "lora"],
)
@pytest.mark.parametrize("algorithm", ["grpo", "ppo"])
def test_each_algorithm_learns_a_task(tiny, algorithm, settings):
    torch.manual_seed(0)
    training = Training(algorithm=algorithm, learning_rate=5e-3, critic_learning_rate=5e-3, **settings)
    learner, prompts = lm_learner(tiny(), training, hardware()), [(10, 11), (10, 12)]
    for step in range(60):
        # The first prompt wants even tokens and the second odd ones, and the second always earns 2 more.
        completions = learner.policy.network.sample(prompts, [step, step + 100], 16, 2, Sampling(temperature=1), (-1,))
        right = [fmean(token % 2 == row // 16 for token in sample.tokens) for row, sample in enumerate(completions)]
        rollouts = [
            Rollout(prompts[row // 16], sample, right[row] + 2 * (row // 16)) for row, sample in enumerate(completions)
        ]
        metrics = learner.update(*columns([rollouts[:16], rollouts[16:]]))
    assert fmean(right) > 0.8
    assert metrics.get("kl", 0) > 0.05 or not training.kl
    if learner.critic:
        assert learner.critic.network.values([(prompt, (0,)) for prompt in prompts]).tolist() == pytest.approx(
            [1, 3], abs=0.4
        )


def test_lora_trains_only_adapters_and_saves_a_merged_model(tiny, tmp_path):
    lora = Lora(rank=2)
    learner = lm_learner(tiny(), Training(lora=lora, learning_rate=1e-2), hardware())
    assert all("lora_" in name for name in learner.policy.network.weights)
    learner.update(*columns(random_groups(0)))
    save_model(tiny(), lora, learner.policy.network.weights, Chat(tiny(), Lengths()), tmp_path / "merged")
    pair = ((10, 11, 12), (12, 10))
    merged, base = (reference.logprobs(reference.stock(folder), *pair) for folder in (tmp_path / "merged", tiny()))
    assert_same(merged, learner.policy.network.logprobs([pair]))
    assert (merged - base).abs().max() > 0.01


def test_nan_stops_training_before_any_weight_changes(tiny):
    learner = lm_learner(tiny(), Training(), hardware())
    learner.policy.network.model.model.norm.weight.data[0] = math.nan
    with pytest.raises(TrainingError, match="NaN"):
        learner.update(*columns(random_groups(0)))
    assert learner.policy.network.weights["lm_head.weight"].equal(reference.stock(tiny()).lm_head.weight)
    for sampling in (Sampling(), Sampling(temperature=1)):
        with pytest.raises(TrainingError, match="NaN"):
            learner.policy.network.sample([(10,)], [0], 2, 2, sampling, (0,))
