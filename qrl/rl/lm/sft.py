"""Supervised fine-tuning on a warm start's targets."""

import math
import time

import torch

from qrl.core.jobs import SftJob
from qrl.core.types import Event
from qrl.rl.batches import batch_at
from qrl.rl.checkpoints import Checkpoints
from qrl.rl.hardware import LIMITS, Hardware
from qrl.rl.lm.chat import Chat
from qrl.rl.lm.network import Network
from qrl.rl.lm.saving import save_model
from qrl.rl.optimizer import Optimizer


def fine_tune(job: SftJob, hardware: Hardware, checkpoint_seconds: float) -> None:
    """Minimise the mean loss per target token. The rate rises over the first tenth of the steps, then falls to 0."""
    chat = Chat(job.model, job.lengths)
    total = job.steps()
    if not total:
        save_model(job.model, None, {}, chat, job.out)
        return
    torch.manual_seed(job.seed)
    network = Network(job.model, hardware, trains=True, lora=job.lora)
    optimizer = Optimizer(network.parameters(), job.learning_rate, weights=network.weights)
    checkpoints = Checkpoints(job.checkpoint, {"policy": optimizer}, checkpoint_seconds)
    checkpoints.extra[LIMITS] = hardware.adjustable_limits()
    with checkpoints.steps(total) as steps:
        for step in steps:
            began = time.perf_counter()
            examples = [job.examples[index] for index in batch_at(step, len(job.examples), job.batch_size, job.seed)]
            pairs = [(chat.encode(prompt), chat.encode_target(prompt, target)) for prompt, target in examples]
            tokens, loss = sum(len(target) for _, target in pairs), 0.0
            for part in network.micro_batches(pairs):
                share = -network.logprobs([pairs[index] for index in part]).sum() / tokens
                share.backward()
                loss += share.item()
            norm = optimizer.step(min(step / math.ceil(total / 10), (total + 1 - step) / (0.9 * total), 1))
            metrics = {"loss": loss, "grad_norm": norm, "seconds": time.perf_counter() - began}
            job.report(Event("sft", step=step, total=total, metrics=metrics, text=examples[0][1]))
    save_model(job.model, job.lora, network.weights, chat, job.out)
