"""On a fixed batch with matching settings, the advantages, the loss and its gradient are TRL's."""

import numpy as np
import pytest
import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from qrl.core.settings import Training
from support import reference
from support.reference import assert_same, columns, hardware, lm_learner, rollout

REWARDS = [6, -2.5, -4, 1.1, 0.3, 0.3, 0.3, 0.3, 1, 2, 1, 5]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("kl", "scale", "temperature"), [(0, True, 1.0), (0.3, False, 0.7)])
def test_advantages_loss_and_gradient(tiny, tmp_path, kl, scale, temperature):
    config = GRPOConfig(
        tmp_path,
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        report_to=[],
        per_device_train_batch_size=12,
        num_generations=4,
        max_completion_length=12,
        num_iterations=2,
        beta=kl,
        use_bias_correction_kl=False,
        loss_type="dapo",
        scale_rewards="group" if scale else "none",
        temperature=temperature,
        generation_kwargs={"exponential_decay_length_penalty": (2, 1.4)},
    )
    rows = [{"prompt": text} for text in ("desk", "lamp, sofa and rug", "home")]
    trainer = GRPOTrainer(tiny(), lambda **_: REWARDS, config, Dataset.from_list(rows))
    trainer.model.train()
    trainer.current_gradient_accumulation_steps = 1
    batch = trainer._generate_and_score_completions([row for row in rows for _ in range(4)])

    def unpadded(name):
        return [
            tuple(ids[mask.bool()].tolist())
            for ids, mask in zip(batch[f"{name}_ids"], batch[f"{name}_mask"], strict=True)
        ]

    rollouts = list(map(rollout, unpadded("prompt"), unpadded("completion"), REWARDS))
    learner = lm_learner(
        tiny(), Training(kl=kl, scale_advantages=scale, temperature=temperature), hardware(micro_batch_tokens=40)
    )
    prepared = learner.prepare(*columns([rollouts[:4], rollouts[4:8], rollouts[8:]]), on_policy=False)
    advantages = prepared.advantages[prepared.rollouts.ends - 1]
    assert advantages.tolist() == pytest.approx(batch["advantages"].tolist(), abs=1e-4)

    # Move both policies alike, so that ratios leave 1, clipping acts and the KL is not 0.
    torch.manual_seed(0)
    for ours, theirs in zip(learner.policy.network.model.parameters(), trainer.model.parameters(), strict=True):
        theirs.data = ours.data.add_(0.02 * torch.randn_like(ours)).clone()
    metrics, loss = learner.backward(prepared, np.arange(12)), trainer.compute_loss(trainer.model, batch)
    loss.backward()
    assert metrics["clipped"] > 0.1
    assert metrics["loss"] == pytest.approx(loss.item(), abs=1e-5)
    assert_same(
        torch.cat([weight.grad.flatten() for weight in learner.policy.network.weights.values()]),
        reference.gradient(trainer.model),
        1e-3,
    )
