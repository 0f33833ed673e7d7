"""A stock Hugging Face causal model as a policy, a reference or a critic."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from transformers import GradientCheckpointingLayer

from qrl.core.settings import Lora, Sampling
from qrl.rl.hardware import Hardware
from qrl.rl.lm.chat import Tokens
from qrl.rl.lm.decoding import decode_plain, decode_shared, forward
from qrl.rl.lm.loading import adapt, load_model
from qrl.rl.lm.logprobs import chosen_logprobs
from qrl.rl.lm.prefix_tree import ATTENTION, Tree, can_share, split
from qrl.rl.lm.token_sampling import Completion, Picker

Pair = tuple[Tokens, Tokens]
"""A prompt and its completion."""
PREFILL = 3
"""How many micro-batches of prompts are read at once before sampling, which keeps no activations."""


class Network:
    """A causal model that samples completions and computes their log-probabilities or values.

    It stays in eval mode, so that dropout never makes training differ from sampling.
    """

    def __init__(
        self, name: str, hardware: Hardware, *, trains: bool = False, lora: Lora | None = None, critic: bool = False
    ) -> None:
        self.hardware = hardware
        self.model = model = load_model(name, torch.float32 if trains and not lora else hardware.dtype)
        self.adapters = adapt(model, lora) if lora else None
        if critic:
            head = nn.Linear(model.get_output_embeddings().in_features, 1, bias=False)
            nn.init.zeros_(head.weight)
            model.set_output_embeddings(head)
        model.to(hardware.device).eval()
        self.weights: dict[str, Tensor] = {}
        """The trained parameters in fp32. The model computes with copies in the hardware's precision."""
        for key, parameter in model.named_parameters():
            if parameter.requires_grad_(trains and parameter.requires_grad).requires_grad:
                self.weights[key] = parameter.data.float()
                parameter.data = self.weights[key].to(hardware.dtype)
        self.shares = can_share(model.config)
        """Whether batches run as prefix trees, which compute shared tokens once."""
        if self.shares:
            model.set_attn_implementation(ATTENTION)
        for layer in model.modules() if trains and hardware.gradient_checkpointing else ():
            if isinstance(layer, GradientCheckpointingLayer):
                layer.forward = partial(checkpoint, layer.forward, use_reentrant=False)

    def parameters(self) -> dict[str, nn.Parameter]:
        """The trained parameters that the model computes with, under the same names as `weights`."""
        return {name: self.model.get_parameter(name) for name in self.weights}

    @torch.inference_mode()
    def sample(
        self,
        prompts: Sequence[Tokens],
        seeds: Sequence[int],
        samples: int,
        length: int,
        sampling: Sampling,
        stops: Tokens,
    ) -> list[Completion]:
        """Draw `samples` completions of at most `length` tokens for each prompt. They come prompt by prompt."""
        completions = []
        size = max(1, self.hardware.decode_rows // samples)
        budget = PREFILL * self.hardware.micro_batch_tokens
        for start in range(0, len(prompts), size):
            picker = Picker(seeds[start : start + size], samples, length, sampling, stops)
            if self.shares:
                decode_shared(self.model, prompts[start : start + size], picker, budget)
            else:
                decode_plain(self.model, prompts[start : start + size], picker)
            completions += picker.completions()
        return completions

    def micro_batches(self, pairs: Sequence[Pair]) -> Iterator[list[int]]:
        """Divide the indices of `pairs` into parts that each keep to the hardware's token budget."""
        budget, sequences = self.hardware.micro_batch_tokens, _inputs(pairs)
        if self.shares:
            yield from split(sequences, budget)
            return
        order = sorted(range(len(pairs)), key=lambda index: -len(sequences[index]))
        while order:
            size = max(1, budget // len(sequences[order[0]]))
            part, order = order[:size], order[size:]
            yield part

    def logprobs(self, pairs: Sequence[Pair], temperature: float = 1.0) -> Tensor:
        """The log-probability of every completion token, end to end."""
        tokens = torch.tensor([token for _, completion in pairs for token in completion], device=self.hardware.device)
        return chosen_logprobs(*self._logits(pairs), tokens, temperature)

    def values(self, pairs: Sequence[Pair]) -> Tensor:
        """A critic's value before every completion token, end to end."""
        logits, rows = self._logits(pairs)
        return logits[:, 0].float().index_select(0, rows)

    def _logits(self, pairs: Sequence[Pair]) -> tuple[Tensor, Tensor]:
        """Logits, and the row of them that predicts each completion token."""
        device, sequences = self.hardware.device, _inputs(pairs)
        if self.shares:
            tree = Tree(sequences, device)
            nodes = np.concatenate(
                [path[len(prompt) - 1 :] for path, (prompt, _) in zip(tree.paths, pairs, strict=True)]
            )
            keep, rows = (torch.from_numpy(array).to(device) for array in np.unique(nodes, return_inverse=True))
            return forward(self.model, tree.tokens, tree.positions, tree, keep), rows
        # Padding on the right needs no mask, because causal attention hides it from the tokens before it.
        width = max(map(len, sequences))
        tokens = torch.tensor([sequence + (0,) * (width - len(sequence)) for sequence in sequences], device=device)
        places = [row * width + len(p) - 1 + step for row, (p, c) in enumerate(pairs) for step in range(len(c))]
        return self.model(input_ids=tokens, use_cache=False).logits.flatten(0, 1), torch.tensor(places, device=device)


def _inputs(pairs: Sequence[Pair]) -> list[Tokens]:
    return [prompt + completion[:-1] for prompt, completion in pairs]
