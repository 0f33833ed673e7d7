"""What verl's own processes load: tokenised data, a rollout that asks qrl for its reward, and GRPO's advantages."""

import os
import random
from collections import defaultdict
from functools import cache
from itertools import cycle
from typing import Any

import numpy as np
import torch
from pyarrow import parquet
from torch.utils.data import Dataset
from verl.experimental.agent_loop.agent_loop import AgentLoopBase, AgentLoopOutput
from verl.trainer.ppo.core_algos import register_adv_est

from qrl.rl import group_advantages
from qrl_plugins.trainers.verl.config import ENDPOINT_VARIABLE
from qrl_plugins.trainers.verl.reward_server import RewardClient, ask_once


class _Rows(Dataset[dict[str, Any]]):
    """A Parquet file's rows. verl drops a batch that is not full, so the indices go on to the end of the last one."""

    def __init__(self, path: str, batch_size: int, seed: int) -> None:
        self._rows = parquet.read_table(path).to_pylist()
        self._length = len(self._rows) + -len(self._rows) % batch_size
        self._shuffled = random.Random(seed).sample(self._rows, len(self._rows))

    def __len__(self) -> int:
        return self._length


class Examples(_Rows):
    """The warm start's examples, with a loss on the target's tokens alone."""

    def __init__(self, parquet_files: str, config: Any, **_: Any) -> None:
        super().__init__(parquet_files, config.train_batch_size, seed=0)

    def __getitem__(self, index: int) -> dict[str, Any]:
        # Several processes read the examples, so those that fill the last batch cannot take turns as prompts do.
        row = self._shuffled[index % len(self._shuffled)]
        prompt, target = row["prompt"], row["target"]
        return {
            "input_ids": torch.tensor(prompt + target),
            "position_ids": torch.arange(len(prompt + target)),
            "loss_mask": torch.tensor([0] * len(prompt) + [1] * len(target)),
        }


class Prompts(_Rows):
    """RL's prompts. `Rollout` reads the row under `qrl`, and the other keys are those that verl requires."""

    def __init__(self, data_files: str, config: Any, **_: Any) -> None:
        super().__init__(data_files, config.train_batch_size, config.seed)
        self._fillers = cycle(self._shuffled)
        """The inputs take turns to fill an epoch's last batch, so that none is trained on more than the others."""
        if self._rows[0]["validation"]:
            self._length = len(self._rows)

    def __getitem__(self, index: int) -> dict[str, Any]:
        row = self._rows[index] if index < len(self._rows) else next(self._fillers)
        return {
            "qrl": row,
            "index": index,
            "raw_prompt": [],
            "data_source": "qrl",
            "reward_model": {"ground_truth": row["id"]},
            "dummy_tensor": torch.zeros(1, dtype=torch.uint8),
        }


@cache
def _client() -> RewardClient:
    """This process's one connection to qrl."""
    return RewardClient(os.environ[ENDPOINT_VARIABLE])


class Rollout(AgentLoopBase):  # type: ignore[misc]
    """Generates one completion from a prompt's exact tokens, and waits for qrl to score it."""

    def __init__(self, *arguments: Any, stops: list[int], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._stops = list(stops)

    async def run(self, sampling_params: dict[str, Any], **sample: Any) -> Any:
        row, length = sample["qrl"], self.rollout_config.response_length
        try:
            output = await self.server_manager.generate(
                request_id=f"{sample['uid']}-{sample['session_id']}",
                prompt_ids=row["prompt"],
                sampling_params={**sampling_params, "stop_token_ids": self._stops, "max_tokens": length},
            )
            tokens = list(output.token_ids[:length])
            logprobs = list(output.log_probs[:length]) if output.log_probs else None
            message = {"id": row["id"], "validation": row["validation"], "group": sample["uid"], "tokens": tokens}
            message |= {"step": int(sample["global_steps"]), "logprobs": logprobs}
        except Exception as error:
            await _client().ask({"error": repr(error)})
            raise
        reward = await _client().ask(message)
        return AgentLoopOutput(
            prompt_ids=row["prompt"],
            response_ids=tokens,
            # A zero mask excludes an unscorable sample from the loss and from its group's baseline.
            response_mask=[int(reward is not None)] * len(tokens),
            response_logprobs=logprobs,
            reward_score=reward or 0.0,
            num_turns=2,
            metrics={},
            extra_fields={**output.extra_fields, "reward_extra_info": {}},
        )


@register_adv_est("qrl_grpo")  # type: ignore[untyped-decorator]
def grpo(
    token_level_rewards: torch.Tensor, response_mask: torch.Tensor, index: Any, config: Any
) -> tuple[torch.Tensor, torch.Tensor]:
    """verl's hook for advantages, answered as qrl's own trainer would. `index` names the group of each sample."""
    groups = defaultdict(list)
    for row, group in enumerate(index):
        groups[group].append(row)
    rewards = token_level_rewards.sum(dim=1).where(response_mask.any(dim=1).bool(), torch.nan).double().cpu().numpy()
    # verl tells this hook nothing of a group's input, so qrl is asked. verl's padding has no weight, and no reward.
    scale = config.norm_adv_by_std_in_grpo
    weights = ask_once(os.environ[ENDPOINT_VARIABLE], {"weights": True}) if scale else {}
    advantages = np.zeros(len(rewards), np.float32)
    for group, rows in groups.items():
        advantages[rows] = group_advantages(rewards[None, rows], scale, np.array([weights.get(group, 1.0)]))[0]
    per_token = torch.from_numpy(advantages).to(response_mask.device)[:, None] * response_mask
    return per_token, per_token
