"""What verl's own processes load: pre-tokenised data, a rollout that asks qrl for its reward, and GRPO's baseline."""

import asyncio
import json
from collections import defaultdict
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pyarrow import parquet
from torch.utils.data import Dataset
from verl.experimental.agent_loop.agent_loop import AgentLoopBase, AgentLoopOutput
from verl.trainer.ppo.core_algos import register_adv_est

from qrl.rl import group_advantages


class _Rows(Dataset[dict[str, Any]]):
    def __init__(self, data_files: str | None = None, parquet_files: str | None = None, **_: Any) -> None:
        self._rows = parquet.read_table(data_files or parquet_files).to_pylist()

    def __len__(self) -> int:
        return len(self._rows)


class Examples(_Rows):
    def __getitem__(self, index: int) -> dict[str, Any]:
        prompt, target = self._rows[index]["prompt"], self._rows[index]["target"]
        return {
            "input_ids": torch.tensor(prompt + target),
            "position_ids": torch.arange(len(prompt + target)),
            "loss_mask": torch.tensor([0] * len(prompt) + [1] * len(target)),
        }


class Prompts(_Rows):
    def __getitem__(self, index: int) -> dict[str, Any]:
        return {
            "qrl": self._rows[index],
            "index": index,
            "raw_prompt": [],
            "data_source": "qrl",
            "reward_model": {"ground_truth": self._rows[index]["id"]},
            "dummy_tensor": torch.zeros(1, dtype=torch.uint8),
        }


class _Line:
    """A process's one connection to qrl, which answers once it has a whole step."""

    def __init__(self) -> None:
        self._waiting: dict[int, asyncio.Future[float | None]] = {}
        self._numbers, self._opening = count(), asyncio.Lock()
        self._writer: asyncio.StreamWriter | None = None

    async def ask(self, endpoint: str, message: dict[str, Any]) -> float | None:
        async with self._opening:
            if self._writer is None:
                host, port, secret = json.loads(Path(endpoint).read_text())
                reader, self._writer = await asyncio.open_connection(host, port)
                self._writer.write(f"{secret}\n".encode())
                self._listening = asyncio.create_task(self._listen(reader))
        number = next(self._numbers)
        self._waiting[number] = asyncio.get_running_loop().create_future()
        self._writer.write(json.dumps({"number": number, **message}).encode() + b"\n")
        return await self._waiting[number]

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        async for line in reader:
            number, reward = json.loads(line)
            self._waiting.pop(number).set_result(reward)


_LINE = _Line()


class Rollout(AgentLoopBase):  # type: ignore[misc]
    def __init__(self, *arguments: Any, endpoint: str, stops: list[int], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._endpoint, self._stops = endpoint, list(stops)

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
            await _LINE.ask(self._endpoint, {"error": repr(error)})
            raise
        reward = await _LINE.ask(self._endpoint, message)
        return AgentLoopOutput(
            prompt_ids=row["prompt"],
            response_ids=tokens,
            # Without a token to its name, an unscorable sample is in no loss and no baseline.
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
    groups = defaultdict(list)
    for row, group in enumerate(index):
        groups[group].append(row)
    rewards, scored = token_level_rewards.sum(dim=1).tolist(), response_mask.any(dim=1).tolist()
    advantages = torch.zeros(len(rewards))
    for rows in groups.values():
        group = np.array([[rewards[row] if scored[row] else np.nan for row in rows]])
        advantages[rows] = torch.tensor(group_advantages(group, config.norm_adv_by_std_in_grpo, np.ones(1))[0]).float()
    per_token = advantages.to(response_mask.device)[:, None] * response_mask
    return per_token, per_token
