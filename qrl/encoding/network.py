"""Running a sentence encoder's network. Importing this module loads torch."""

from collections.abc import Sequence
from itertools import batched, groupby
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer

from qrl.core.errors import UserError
from qrl.encoding.transformer import POOLING, PROMPTS, load_copy, load_pretrained

BATCH_TOKENS = 2048


class SentenceNetwork:
    """A transformer whose token states are pooled as its sentence-transformers files say, or else by their mean.

    `is_copy` says that `model` is a folder which `save` wrote.
    """

    def __init__(self, model: str, device: str, max_tokens: int, *, is_copy: bool = False) -> None:
        self._device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if device == "auto" else device)
        try:
            self._transformer = (
                load_copy(Path(model), self._device, max_tokens)
                if is_copy
                else load_pretrained(model, self._device, max_tokens)
            )
        except (MemoryError, torch.OutOfMemoryError):
            raise
        except Exception as error:  # tokenizers raises no narrower class.
            reason = str(error).partition("\n")[0]
            raise UserError(f"model: cannot load '{model}' as an encoder: {reason}") from error
        self.revision, self.save = self._transformer.revision, self._transformer.save

    @torch.inference_mode()
    def embed(self, texts: Sequence[str], role: str) -> np.ndarray:
        """Unit vectors. Only texts of one length share a batch, since padding would cost time and change last bits."""
        prompts = self._transformer.settings[PROMPTS].get("prompts") or {}
        prefix = prompts.get(role) or (prompts.get("passage", "") if role == "document" else "")
        sequences = [self._transformer.tokenizer.encode(prefix + text).ids or [0] for text in texts]
        order = sorted(range(len(texts)), key=lambda row: -len(sequences[row]))
        parts = [
            self._pooled(torch.tensor(batch, device=self._device))
            for length, alike in groupby(map(sequences.__getitem__, order), len)
            for batch in batched(alike, max(1, BATCH_TOKENS // length))
        ]
        return np.asarray(torch.nn.functional.normalize(torch.cat(parts)).cpu().numpy()[np.argsort(order)])

    def vocabulary(self) -> tuple[Tokenizer, np.ndarray]:
        """The tokenizer, and the input vector of each token."""
        return self._transformer.tokenizer, self._transformer.inputs.detach().cpu().float().numpy()

    def _pooled(self, ids: torch.Tensor) -> torch.Tensor:
        states, pooling = self._transformer.states(ids), self._transformer.settings[POOLING]
        if pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls":
            return states[:, 0]
        if pooling.get("pooling_mode_lasttoken") or pooling.get("pooling_mode") == "lasttoken":
            return states[:, -1]
        return states.sum(dim=1)
