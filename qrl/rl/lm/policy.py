"""A causal language model as a policy, whose actions are the tokens of a completion."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from qrl.core.jobs import RlJob
from qrl.core.settings import Sampling
from qrl.core.types import Prompt
from qrl.rl.hardware import Hardware
from qrl.rl.lm.chat import Chat, Tokens
from qrl.rl.lm.network import Network, Pair
from qrl.rl.lm.saving import save_model
from qrl.rl.lm.token_sampling import Completion
from qrl.rl.policy import Critic, Policy, Rollouts, Trainable


@dataclass(frozen=True)
class TextRollouts(Rollouts):
    """A language model's samples, as tokens to train on and as text to score."""

    format_advice = "Use a warm start, raise max_new_tokens or lower the learning rate"

    prompts: Sequence[Tokens]
    """The prompt of each group."""
    completions: Sequence[Completion]
    texts: Sequence[str]
    """The text of each completion. One that reached the token limit is a `Truncated`."""
    title: str
    """The first input, as the progress display shows it."""

    @classmethod
    def of(
        cls,
        ids: Sequence[str],
        prompts: Mapping[str, Prompt],
        tokens: Sequence[Tokens],
        completions: Sequence[Completion],
        chat: Chat,
    ) -> Self:
        """Gather and decode `completions`, which come group by group. `tokens` holds the prompt of each group."""
        size = len(completions) // len(ids)
        return cls(
            ids=ids,
            group_size=size,
            lengths=np.array([len(completion.tokens) for completion in completions]),
            logprobs=torch.tensor([logprob for completion in completions for logprob in completion.logprobs]),
            prompts=tokens,
            completions=completions,
            texts=[chat.decode(prompts[ids[row // size]], drawn.tokens) for row, drawn in enumerate(completions)],
            title=next(iter(prompts[ids[0]].fields.values()), ids[0]),
        )

    def token_pairs(self, rows: np.ndarray) -> list[Pair]:
        return [(self.prompts[row // self.group_size], self.completions[row].tokens) for row in rows.tolist()]

    def text_pairs(self) -> list[tuple[str, str]]:
        """The input's id and the completion's text, for each sample."""
        return [(self.ids[row // self.group_size], text) for row, text in enumerate(self.texts)]

    def metrics(self) -> dict[str, float]:
        return {
            "truncated": fmean(completion.truncated for completion in self.completions),
            "prompt_tokens": fmean(map(len, self.prompts)),
            "completion_tokens": float(self.lengths.mean()),
        }

    def collapse(self) -> str | None:
        if len({completion.tokens for completion in self.completions}) == 1 and len(set(self.prompts)) > 1:
            return "the model gave all inputs the same answer"
        return None

    def example(self, row: int) -> str:
        return f"{self.title} → {self.texts[row]}"


class _TrainedNetwork(Trainable[TextRollouts]):
    """The part that the policy and its critic share."""

    def __init__(self, network: Network) -> None:
        self.network = network

    def parameters(self) -> Mapping[str, nn.Parameter]:
        return self.network.parameters()

    def weights(self) -> Mapping[str, Tensor]:
        return self.network.weights

    def micro_batches(self, rollouts: TextRollouts, rows: np.ndarray) -> Iterator[np.ndarray]:
        return (rows[part] for part in self.network.micro_batches(rollouts.token_pairs(rows)))


class LmCritic(_TrainedNetwork, Critic[TextRollouts]):
    """A copy of the language model, with a value head in place of its vocabulary."""

    def values(self, rollouts: TextRollouts, rows: np.ndarray) -> Tensor:
        return self.network.values(rollouts.token_pairs(rows))


class LmPolicy(_TrainedNetwork, Policy[TextRollouts]):
    """The model of an `RlJob`, which completes that job's prompts."""

    def __init__(self, job: RlJob, hardware: Hardware) -> None:
        self._job, self._temperature = job, job.training.temperature
        self.chat = Chat(job.model, job.lengths)
        super().__init__(Network(job.model, hardware, trains=True, lora=job.training.lora))

    def sample(self, ids: Sequence[str], seeds: Sequence[int], group_size: int) -> TextRollouts:
        chat, prompts, sampling = self.chat, self._job.prompts, Sampling(temperature=self._temperature)
        tokens = [chat.encode(prompts[key]) for key in ids]
        completions = self.network.sample(tokens, seeds, group_size, chat.max_new_tokens, sampling, chat.stops)
        return TextRollouts.of(ids, prompts, tokens, completions, chat)

    def logprobs(self, rollouts: TextRollouts, rows: np.ndarray) -> Tensor:
        return self.network.logprobs(rollouts.token_pairs(rows), self._temperature)

    def reference(self) -> Callable[[TextRollouts, np.ndarray], Tensor]:
        """With LoRA, the reference is this model with its adapters switched off. Otherwise a second copy is loaded."""
        if self.network.adapters:
            return self._logprobs_without_adapters
        frozen = Network(self._job.model, self.network.hardware)
        return lambda rollouts, rows: frozen.logprobs(rollouts.token_pairs(rows), self._temperature)

    def _logprobs_without_adapters(self, rollouts: TextRollouts, rows: np.ndarray) -> Tensor:
        assert self.network.adapters
        with self.network.adapters.disable_adapter():
            return self.logprobs(rollouts, rows)

    def critic(self) -> LmCritic:
        job = self._job
        return LmCritic(Network(job.model, self.network.hardware, trains=True, lora=job.training.lora, critic=True))

    def save(self, weights: Mapping[str, Tensor], out: Path) -> None:
        save_model(self._job.model, self._job.training.lora, weights, self.chat, out)
