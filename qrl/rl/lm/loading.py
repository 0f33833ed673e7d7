"""Loading a Hugging Face model, with a plain message for a file that is damaged or belongs to another model."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from transformers import AutoModelForCausalLM

from qrl.core.errors import UserError
from qrl.core.settings import Lora
from qrl.rl.allocator import is_out_of_memory
from qrl.rl.weight_files import reading

_JSON_FILES = ("*config.json", "*.index.json", "tokenizer.json", "vocab.json", "special_tokens_map.json")
_WEIGHT_FILES = ("*.safetensors", "pytorch_model*.bin")


def _files(model: str, *patterns: str) -> list[Path]:
    """The matching files of a model folder, without hidden ones. A model that is named by its hub id has none."""
    return [path for pattern in patterns for path in sorted(Path(model).glob(pattern)) if path.name[0] != "."]


def require_whole(model: str) -> None:
    """Refuse a model folder in which a file is cut short or is not of its format. This reads no weights."""
    for path in _files(model, *_JSON_FILES, "*.safetensors"):
        with reading(path, "Restore it from a copy"):
            if path.suffix == ".json":
                json.loads(path.read_bytes())
            else:
                safe_open(path, "pt")


@contextmanager
def loading(model: str, *patterns: str) -> Iterator[None]:
    """Turn a failure to load part of `model` into a message. `patterns` match the files that hold that part."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # What transformers raises depends on how a file is wrong.
        if is_out_of_memory(error):
            raise
        require_whole(model)
        names = ", ".join(path.name for path in _files(model, *patterns))
        place = f"{names} in '{model}'" if names else f"'{model}'"
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UserError(f"model: cannot load {place}: {cause}") from error


def load_model(name: str, dtype: torch.dtype) -> Any:
    """Load a causal model. If its files lack a weight, it is refused, where transformers would make one up."""
    with loading(name, *_WEIGHT_FILES):
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            name, dtype=dtype, output_loading_info=True, ignore_mismatched_sizes=True
        )
        model, report = loaded
        if wrong := [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]:
            raise ValueError(f"the weights are not those of its config.json ({min(wrong)} is missing or misshapen)")
    return model


def adapt(model: Any, lora: Lora) -> Any:
    """Add LoRA adapters to `model` in place, and return peft's wrapper around it."""
    from peft import LoraConfig, get_peft_model

    config = LoraConfig(r=lora.rank, lora_alpha=lora.alpha, target_modules=lora.modules or "all-linear")  # type: ignore[arg-type]
    try:
        return get_peft_model(model, config)
    except ValueError as error:
        raise UserError(f"train.lora.modules: {error}") from error
