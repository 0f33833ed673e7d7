"""Running a sentence encoder's network. Importing this module loads torch and transformers."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging
from transformers.utils.hub import cached_file

from qrl.core.errors import UserError

POOLING = "1_Pooling/config.json"
PROMPTS = "config_sentence_transformers.json"
BATCH_TOKENS = 2048


class SentenceNetwork:
    """A transformer whose token states are pooled as its sentence-transformers files say, or else by their mean."""

    def __init__(self, model: str, device: str, max_tokens: int) -> None:
        logging.disable_progress_bar()
        self._device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if device == "auto" else device)
        try:
            self._settings = {name: _read_settings(model, name) for name in (POOLING, PROMPTS)}
            if not self._settings[POOLING] and _writes_text(AutoConfig.from_pretrained(model)):
                raise ValueError("it is a language model. A selector needs no `model`; or set policy: lm")
            self._tokenizer: Any = AutoTokenizer.from_pretrained(model)
            self._model: Any = AutoModel.from_pretrained(model, dtype=torch.float32).to(self._device).eval()
        except (OSError, ValueError, RuntimeError, AssertionError, SafetensorError) as error:
            raise UserError(f"model: cannot load '{model}' as an encoder: {str(error).splitlines()[0]}") from error
        positions = getattr(self._model.config, "max_position_embeddings", max_tokens)
        self._max_tokens = min(max_tokens, self._tokenizer.model_max_length, positions)
        self.revision: str | None = getattr(self._model.config, "_commit_hash", None)

    @torch.inference_mode()
    def embed(self, texts: Sequence[str], role: str) -> np.ndarray:
        """Unit vectors. Texts of a similar length are batched together, so that little is spent on padding."""
        prompts = self._settings[PROMPTS].get("prompts") or {}
        prefix = prompts.get(role) or (prompts.get("passage", "") if role == "document" else "")
        tokens = self._tokenizer([prefix + text for text in texts], truncation=True, max_length=self._max_tokens)
        sequences = [ids or [0] for ids in tokens["input_ids"]]
        order = sorted(range(len(texts)), key=lambda row: -len(sequences[row]))
        parts, start = [], 0
        while start < len(order):
            size = max(1, BATCH_TOKENS // len(sequences[order[start]]))
            parts.append(self._pooled([sequences[row] for row in order[start : start + size]]))
            start += size
        return np.asarray(torch.nn.functional.normalize(torch.cat(parts)).cpu().numpy()[np.argsort(order)])

    def save(self, folder: Path) -> None:
        self._model.save_pretrained(folder)
        self._tokenizer.save_pretrained(folder)
        for name, settings in self._settings.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(json.dumps(settings))

    def _pooled(self, sequences: Sequence[list[int]]) -> torch.Tensor:
        width = len(sequences[0])
        ids = torch.tensor([ids + [0] * (width - len(ids)) for ids in sequences], device=self._device)
        lengths = torch.tensor(list(map(len, sequences)), device=self._device)
        mask = torch.arange(width, device=self._device) < lengths[:, None]
        states: torch.Tensor = self._model(input_ids=ids, attention_mask=mask.long()).last_hidden_state
        pooling = self._settings[POOLING]
        if pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls":
            return states[:, 0]
        if pooling.get("pooling_mode_lasttoken") or pooling.get("pooling_mode") == "lasttoken":
            return states[torch.arange(len(states)), lengths - 1]
        return (states * mask[..., None]).sum(dim=1)


def _writes_text(config: Any) -> bool:
    return any(name.endswith(("ForCausalLM", "LMHeadModel")) for name in config.architectures or ())


def _read_settings(model: str, name: str) -> dict[str, Any]:
    """A plain transformer has no such file."""
    path = cached_file(
        model, name, _raise_exceptions_for_missing_entries=False, _raise_exceptions_for_connection_errors=False
    )
    return dict(json.loads(Path(path).read_bytes())) if path else {}
