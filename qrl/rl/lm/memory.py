"""Counting the memory that a language model needs, and choosing the batch limits that fit."""

import heapq
import sys
from collections.abc import Iterable, Iterator
from itertools import product

import torch
from transformers import AutoModelForCausalLM

from qrl.core.errors import UserError
from qrl.core.jobs import RlJob, SftJob
from qrl.core.settings import Lora, Training
from qrl.core.types import Event, Prompt
from qrl.rl.checkpoints import saved_extra
from qrl.rl.hardware import LIMITS, Hardware
from qrl.rl.lm.chat import Chat
from qrl.rl.lm.loading import adapt
from qrl.rl.lm.network import PREFILL
from qrl.rl.lm.prefix_tree import block_size, can_share

LIBRARIES = 700_000_000
"""Bytes that torch and transformers take before any model loads."""
FRAGMENTATION = 1.15
"""How much more than their size the tensors that come and go take, because freed blocks do not fit the next ones."""
SAMPLING_BYTES = 16
"""For each token of the vocabulary, the bytes that drawing one token takes."""
CUDA_TOKENS, CUDA_ROWS = 8192, 2048
"""The largest micro-batch and decoding batch that are chosen for a GPU."""
FEWEST_ROWS = 8
LONGEST_PROMPTS = 16


class Footprint:
    """The memory of one model on one task, counted from its shape on the meta device."""

    def __init__(
        self,
        name: str,
        chat: Chat,
        prompt: int,
        *,
        trains: bool = False,
        lora: Lora | None = None,
        training: Training | None = None,
        completes: int = 0,
    ) -> None:
        """`prompt` is the most tokens in a prompt, and only an RL stage has `training`.

        `completes` is the most prompts that the model is asked at once to write one completion for, as in validation.
        """
        with torch.device("meta"):
            try:
                model = AutoModelForCausalLM.from_config(chat.config)
            except ValueError as error:
                raise UserError(f"model: '{name}' is not a causal language model") from error
            self.parameters = sum(parameter.numel() for parameter in model.parameters())
            if lora:
                adapt(model, lora)
        trained = [parameter.numel() for parameter in model.parameters() if trains and parameter.requires_grad]
        self.trained, self._largest = sum(trained), max(trained, default=0)
        self.networks = 2 if training and training.algorithm == "ppo" else 1
        self._references = 1 if training and training.kl and not lora else 0
        self._config, self._shares = chat.config.get_text_config(), can_share(chat.config)
        self._prompt, self._length = prompt, prompt + chat.max_new_tokens
        self._normalises_heads = any(key.endswith("q_norm") for key, _ in model.named_modules())
        self._requests = [(completes, 1), *([(training.batch_size, training.group_size)] if training else [])]
        """For each kind of sampling, the number of prompts and the samples of each."""
        self._step_tokens = training.batch_size * training.group_size * self._length if training else sys.maxsize

    def peak(self, hardware: Hardware) -> int:
        """The most bytes that are in use at once. Sampling and updating take turns, so only the larger counts."""
        width = hardware.dtype.itemsize
        # Each trained weight has an fp32 copy, its gradient and two moments.
        weights = (self.networks + self._references) * self.parameters * width + self.networks * self.trained * 16
        tokens = max(min(hardware.micro_batch_tokens, self._step_tokens), self._length)
        batches = [(min(prompts, max(1, hardware.decode_rows // size)), size) for prompts, size in self._requests]
        sampling = max(self._sampling(prompts, size, tokens, width) for prompts, size in batches)
        # The gradient of a matrix that embeds tokens and predicts them is the sum of two that are as large.
        updating = tokens * self.activations(hardware) + 3 * self._largest * width if self.trained else 0
        return LIBRARIES + weights + int(FRAGMENTATION * max(sampling, updating))

    def activations(self, hardware: Hardware) -> int:
        """The bytes that the backward pass needs for each token."""
        config, width = self._config, hardware.dtype.itemsize
        layer, layers = self._layer(width), config.num_hidden_layers
        kept = 2 * layer + layers * config.hidden_size * width if hardware.gradient_checkpointing else layers * layer
        last_norm, logits = config.hidden_size * (4 + 2 * width), config.vocab_size * width
        return int(kept + last_norm + logits)

    def _sampling(self, prompts: int, samples: int, micro_batch: int, width: int) -> int:
        """The key-value cache, with the larger of reading the prompts and drawing a token."""
        rows = prompts * samples
        prompt_tokens = (prompts if self._shares else rows) * self._prompt
        cache = self.cache_bytes(prompt_tokens + rows * (self._length - self._prompt), width)
        read = min(prompt_tokens, PREFILL * micro_batch) if self._shares else prompt_tokens
        return int(cache + max(self._drawing(rows), read * self._layer(width) // 2))

    def _drawing(self, rows: int) -> int:
        return int(rows * self._config.vocab_size * SAMPLING_BYTES)

    def _layer(self, width: int) -> int:
        """The bytes that one layer keeps for one token. Normalising keeps its input in fp32."""
        hidden, (queries, keys) = self._config.hidden_size, self._head_widths()
        norms = 2 * hidden * (4 + 2 * width) + self._normalises_heads * (queries + keys) * (4 + width)
        # Each block of the prefix tree has its own copy of its ancestors' keys and values.
        attention = width * (3 * queries + 2 * keys * (1 + self._length / block_size(self._length)))
        return int(norms + attention + 4 * width * (getattr(self._config, "intermediate_size", None) or 4 * hidden))

    def _head_widths(self) -> tuple[int, int]:
        """The width of all query heads, and of all key heads."""
        heads = getattr(self._config, "num_attention_heads", 1)
        size = getattr(self._config, "head_dim", None) or self._config.hidden_size // heads
        return heads * size, (getattr(self._config, "num_key_value_heads", None) or heads) * size

    def fit(self, hardware: Hardware, available: int) -> Hardware:
        """The fastest of the hardware's adjustable limits that fit in `available` bytes, or else the smallest."""
        choices = list(_choices(hardware))
        fitting = (choice for choice in choices if self.peak(choice) <= available)
        return next(fitting, None) or min(choices, key=self.peak)

    def cache_bytes(self, tokens: int, width: int) -> int:
        """The size of the keys and values of `tokens` tokens, with `width` bytes to a number."""
        return int(tokens * self._config.num_hidden_layers * 2 * self._head_widths()[1] * width)


def _choices(hardware: Hardware) -> Iterator[Hardware]:
    """From the fastest to the slowest, giving up speed in updating and in sampling by turns.

    Recomputing activations is taken to cost less than a micro-batch of under half the size.
    """
    cuda = hardware.device.type == "cuda"
    tokens, rows = (CUDA_TOKENS, CUDA_ROWS) if cuda else (hardware.micro_batch_tokens, hardware.decode_rows)
    updates = [(tokens, False), (tokens // 2, False)]
    updates += [(tokens >> halvings, recomputes) for halvings in range(4) for recomputes in (True, False)]
    batches = [rows >> halvings for halvings in range(max(1, (rows // FEWEST_ROWS).bit_length()))]
    for update, batch in sorted(product(range(len(updates)), range(len(batches))), key=sum):
        size, recomputes = updates[update]
        limits = {"micro_batch_tokens": size, "gradient_checkpointing": recomputes, "decode_rows": batches[batch]}
        yield hardware.adjusted(limits)


def fit_job(job: SftJob | RlJob, hardware: Hardware) -> Hardware:
    """Choose the adjustable limits of a job from the memory that is free.

    The limits change how sums are rounded. So a job that resumes keeps those of its checkpoint, if they still fit.
    """
    chat = Chat(job.model, job.lengths)
    if isinstance(job, RlJob):
        prompt, validated = _longest(chat, [*job.prompts.values(), *job.validation_prompts]), job.validation_prompts
        footprint = Footprint(
            job.model,
            chat,
            prompt,
            trains=True,
            lora=job.training.lora,
            training=job.training,
            completes=len(validated),
        )
    else:
        footprint = Footprint(
            job.model, chat, _longest(chat, (each for each, _ in job.examples)), trains=True, lora=job.lora
        )
    available = hardware.available_memory()
    chosen = footprint.fit(hardware, available)
    before = chosen.adjusted(saved_extra(job.checkpoint).get(LIMITS, {}))
    if footprint.peak(before) <= max(available, footprint.peak(chosen)):
        return before
    text = f"Less memory is free than when this stage began, so it goes on with {chosen.describe_limits()}."
    job.report(Event("note", text=text))
    return chosen


def _longest(chat: Chat, prompts: Iterable[Prompt]) -> int:
    """The most tokens in a prompt. Only the prompts with the most characters are tokenised."""
    longest = heapq.nlargest(LONGEST_PROMPTS, prompts, lambda prompt: sum(map(len, prompt.fields.values())))
    return max((len(chat.encode(prompt)) for prompt in longest), default=0)
