"""What the checks of `cuda_check.py` share: their models, their workloads and the form of their results."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

import random_models
from qrl.core.settings import Lengths, Training
from qrl.core.types import Prompt, Score
from qrl.rl import release_memory
from workloads import Workload

Result = dict[str, Any]
"""One case's figures. `passed` says whether it met its bar."""
GB = 1e9
CUDA = torch.cuda.is_available()


@dataclass(frozen=True)
class Bench:
    """A folder for models and runs. With `tiny`, every model has two layers."""

    folder: Path
    tiny: bool

    def model(self, name: str) -> str:
        name = "tiny" if self.tiny else name
        folder = random_models.language_model(self.folder / Path(name).name, random_models.SHAPES[name])
        release_memory()
        return folder


def workload(model: str, lengths: Lengths, training: Training, words: range, inputs: int) -> Workload:
    """Prompts of a random number of `words`, which share only the chat template. Rewards are random."""
    rng, vocabulary = random.Random(0), (random_models.DATA / "shop/product.csv").read_text().split()
    texts = (" ".join(rng.choices(vocabulary, k=rng.choice(words))) for _ in range(inputs))
    prompts = {str(key): Prompt("{text}", {"text": text}) for key, text in enumerate(texts)}
    return Workload(model, prompts, lengths, training, lambda pairs: [Score(rng.random()) for _ in pairs])


def leave_free(size: float) -> torch.Tensor:
    """Take all of the GPU's memory but `size` bytes, as another program might, for as long as the result is kept."""
    release_memory()
    if not CUDA:
        return torch.empty(0)
    return torch.empty(max(0, torch.cuda.mem_get_info()[0] - int(size)), dtype=torch.uint8, device="cuda")


def start_measuring() -> None:
    release_memory()
    if CUDA:
        torch.cuda.reset_peak_memory_stats()


def peak_gb() -> float:
    """The most memory that tensors have held on the GPU since `start_measuring`."""
    return torch.cuda.max_memory_allocated() / GB if CUDA else 0.0
