"""Writing a trained language model as a Hugging Face folder, with any adapters merged into its weights."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from qrl.core.settings import Lora
from qrl.rl.lm.chat import Chat
from qrl.rl.lm.loading import adapt, load_model
from qrl.rl.weight_files import reading, saving


def save_model(source: str, lora: Lora | None, weights: Mapping[str, Tensor], chat: Chat, out: Path) -> None:
    """Write the model `source` with its trained `weights`. They stay in fp32, since bf16 rounds small steps away."""
    model = load_model(source, torch.float32)
    adapted = adapt(model, lora) if lora else None
    for name, weight in weights.items():
        model.get_parameter(name).data = weight.detach().cpu()
    _write(_merge(adapted) if adapted else model, chat, out)


def merge_adapters(source: str, adapters: Path, chat: Chat, out: Path) -> None:
    """Write the model `source` with the LoRA adapters that another trainer saved in peft's format."""
    from peft import PeftConfig, get_peft_model, set_peft_model_state_dict

    model = load_model(source, torch.float32)
    with reading(adapters, "Train the stage again"):
        adapted = get_peft_model(model, PeftConfig.from_pretrained(str(adapters)))
        # verl leaves the adapter's name on the keys of an embedding, and peft would skip those.
        saved = load_file(adapters / "adapter_model.safetensors")
        report: Any = set_peft_model_state_dict(adapted, {key.removesuffix(".default"): saved[key] for key in saved})
        if missing := [key for key in report.missing_keys if "lora_" in key]:
            raise KeyError(missing[0])
    _write(_merge(adapted), chat, out)


def _merge(adapted: Any) -> Any:
    """Fold the adapters into their layers' weights.

    Many models use one matrix for the token embeddings and the output head. An adapter changes only one of the two in
    training, so they must be untied before it is merged.
    """
    model = adapted.get_base_model()
    embeddings, head = model.get_input_embeddings(), model.get_output_embeddings()
    if embeddings.weight is head.weight and (hasattr(embeddings, "base_layer") or hasattr(head, "base_layer")):
        getattr(head, "base_layer", head).weight = nn.Parameter(head.weight.detach().clone())
        model.config.tie_word_embeddings = model.config.get_text_config().tie_word_embeddings = False
    return adapted.merge_and_unload()


def _write(model: Any, chat: Chat, out: Path) -> None:
    with saving(out) as scratch:
        model.save_pretrained(scratch)
        chat.tokenizer.save_pretrained(scratch)
