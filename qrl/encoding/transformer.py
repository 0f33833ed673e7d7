"""Loading an encoder's tokenizer and layers. Only a saved copy of a BERT loads without importing transformers."""

import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer

from qrl.encoding.bert import Bert

POOLING = "1_Pooling/config.json"
PROMPTS = "config_sentence_transformers.json"


class Transformer(NamedTuple):
    """An encoder before its pooling."""

    tokenizer: Tokenizer
    inputs: torch.Tensor
    """The input vector of each token."""
    states: Callable[[torch.Tensor], torch.Tensor]
    """Given sequences of one length, returns each token's last hidden state."""
    settings: dict[str, dict[str, Any]]
    """The content of its sentence-transformers files, which is empty for a plain transformer."""
    revision: str | None
    save: Callable[[Path], object]


def load_copy(folder: Path, device: torch.device, max_tokens: int) -> Transformer:
    """Load what `Transformer.save` wrote. Its weights have their standard names, and its tokenizer every setting."""
    config, options = (_read(folder / name) for name in ("config.json", "tokenizer_config.json"))
    if not (Bert.suits(config) and (folder / "tokenizer.json").exists() and (folder / "model.safetensors").exists()):
        return load_pretrained(str(folder), device, max_tokens)
    tokenizer, weights = Tokenizer.from_file(str(folder / "tokenizer.json")), load_file(folder / "model.safetensors")
    limit = min(max_tokens, options.get("model_max_length", max_tokens), config["max_position_embeddings"])
    return Transformer(
        tokenizer=_cutting(tokenizer, limit, options.get("truncation_side", "right")),
        inputs=weights["embeddings.word_embeddings.weight"],
        states=Bert(config, weights, device),
        settings={name: _read(folder / name) for name in (POOLING, PROMPTS)},
        revision=None,
        save=partial(shutil.copytree, folder, copy_function=shutil.copyfile, dirs_exist_ok=True),
    )


def load_pretrained(model: str, device: torch.device, max_tokens: int) -> Transformer:
    """Load any Hugging Face encoder, by its name or its folder."""
    from transformers import AutoConfig, AutoModel, AutoTokenizer
    from transformers.utils import logging

    logging.disable_progress_bar()
    settings = {name: _find_settings(model, name) for name in (POOLING, PROMPTS)}
    if not settings[POOLING] and _writes_text(AutoConfig.from_pretrained(model)):
        raise ValueError("it is a language model. A selector needs no `model`; or set policy: lm")
    tokenizer: Any = AutoTokenizer.from_pretrained(model)
    if not tokenizer.is_fast:
        raise ValueError("it has no fast tokenizer, which is a tokenizer.json")
    layers: Any = AutoModel.from_pretrained(model, dtype=torch.float32).to(device).eval()
    config = layers.config.to_dict()
    limit = min(max_tokens, tokenizer.model_max_length, getattr(layers.config, "max_position_embeddings", max_tokens))

    def states(ids: torch.Tensor) -> Any:
        return layers(input_ids=ids, attention_mask=torch.ones_like(ids)).last_hidden_state

    def save(folder: Path) -> None:
        layers.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        for name, content in settings.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(json.dumps(content))

    return Transformer(
        tokenizer=_cutting(tokenizer.backend_tokenizer, limit, tokenizer.truncation_side),
        inputs=layers.get_input_embeddings().weight,
        states=Bert(config, layers.state_dict(), device) if Bert.suits(config) else states,
        settings=settings,
        revision=getattr(layers.config, "_commit_hash", None),
        save=save,
    )


def _cutting(tokenizer: Tokenizer, limit: int, side: str) -> Tokenizer:
    tokenizer.no_padding()
    tokenizer.enable_truncation(limit, direction=side)
    return tokenizer


def _writes_text(config: Any) -> bool:
    return any(name.endswith(("ForCausalLM", "LMHeadModel")) for name in config.architectures or ())


def _find_settings(model: str, name: str) -> dict[str, Any]:
    from transformers.utils.hub import cached_file

    path = cached_file(
        model, name, _raise_exceptions_for_missing_entries=False, _raise_exceptions_for_connection_errors=False
    )
    return _read(Path(path)) if path else {}


def _read(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes()))
