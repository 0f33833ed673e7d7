"""Converting between text and tokens, with a model's own chat template and stop tokens."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from jinja2 import TemplateError, TemplateSyntaxError
from transformers import AutoConfig, AutoTokenizer, GenerationConfig
from transformers.utils import logging

from qrl.core.errors import UserError
from qrl.core.settings import Lengths
from qrl.core.types import Prompt, Truncated
from qrl.rl.lm.loading import loading

Tokens = tuple[int, ...]

# A template that shows today's date would change the prompts of a run that resumes tomorrow.
_FIXED_DATE = "26 Jul 2024"
_OPEN_THOUGHT = re.compile(r"<think>\s*$")
_MARK = "\ue000"
_CHARACTERS_PER_TOKEN = 32


class Chat:
    """A model's tokenizer, with the limits on the length of a prompt and of its completion."""

    def __init__(self, model: str, lengths: Lengths) -> None:
        logging.disable_progress_bar()
        with loading(model, "config.json"):
            self.config = AutoConfig.from_pretrained(model)
        with loading(model, "tokenizer*"):
            self.tokenizer: Any = AutoTokenizer.from_pretrained(model)
        self._template_file = Path(model, "chat_template.jinja")
        if self._template_file.exists() and not self.tokenizer.chat_template:
            raise UserError(f"{self._template_file} is empty. Restore it from a copy")
        self.max_new_tokens = lengths.max_new_tokens
        context = getattr(self.config.get_text_config(), "max_position_embeddings", None) or 10**9
        self._limit = min(lengths.max_prompt_tokens, context - lengths.max_new_tokens)
        self.max_tokens = self._limit + lengths.max_new_tokens
        special = [token.content for token in self.tokenizer.added_tokens_decoder.values() if token.special]
        self._special = re.compile("|".join(map(re.escape, special)) or "(?!)")
        self._openings: dict[bool, str] = {}

        stops = [self._end_of_turn(), self.tokenizer.eos_token_id]
        # A model need not have generation settings, but those in its folder must be readable.
        settings = "generation_config.json"
        with loading(model, settings) if Path(model, settings).exists() else suppress(OSError):
            listed = GenerationConfig.from_pretrained(model).eos_token_id
            stops += listed if isinstance(listed, list) else [listed]
        self.stops: Tokens = tuple(dict.fromkeys(stop for stop in stops if stop is not None))
        """Any of these ends a completion. The first is the one that SFT teaches."""
        if not self.stops:
            raise UserError(f"model: '{model}' has no end-of-sequence token")

    def encode(self, prompt: Prompt) -> Tokens:
        """Tokenise a prompt. Control tokens in its fields are blanked, and the longest fields are cut to fit."""
        room = self._limit * _CHARACTERS_PER_TOKEN
        fields = {name: self._special.sub(" ", text[:room]) for name, text in prompt.fields.items()}

        def cut(width: int) -> Tokens:
            shortened = replace(prompt, fields={name: text[:width] for name, text in fields.items()})
            return self._tokenize(self._render(shortened), bare=not self.tokenizer.chat_template)

        if len(whole := cut(room)) <= self._limit:
            return whole
        if len(best := cut(0)) > self._limit:
            raise UserError(
                f"the prompt's template alone takes {len(best)} tokens, but max_prompt_tokens and the model's context"
                f" leave {self._limit}"
            )
        fits, overflows = 0, max(map(len, fields.values()))
        while overflows - fits > 1:
            width = (fits + overflows) // 2
            if len(tokens := cut(width)) <= self._limit:
                fits, best = width, tokens
            else:
                overflows = width
        return best

    def encode_target(self, prompt: Prompt, completion: str) -> Tokens:
        """Tokenise a completion for the model to learn, with its stop token."""
        text = completion.removeprefix("<think>") if self.opening(prompt.thinking) else completion
        return (*self._tokenize(self._special.sub(" ", text)), self.stops[0])

    def decode(self, prompt: Prompt, tokens: Sequence[int]) -> str:
        """A completion's text, without its stop token. If it has none, it was cut off and is a `Truncated`."""
        stopped = bool(tokens) and tokens[-1] in self.stops
        text: str = self.opening(prompt.thinking) + self.tokenizer.decode(list(tokens[:-1] if stopped else tokens))
        return text if stopped else Truncated(text)

    def opening(self, thinking: bool) -> str:
        """The start of the answer that some templates write themselves. It belongs to the completion's text."""
        if thinking not in self._openings:
            found = _OPEN_THOUGHT.search(self._render(Prompt("?", {}, thinking=thinking)))
            self._openings[thinking] = found[0] if found else ""
        return self._openings[thinking]

    def _tokenize(self, text: str, bare: bool = False) -> Tokens:
        return tuple(self.tokenizer(text, add_special_tokens=bare, verbose=False)["input_ids"])

    def _render(self, prompt: Prompt) -> str:
        if not self.tokenizer.chat_template:
            return "".join(f"{message['content']}\n" for message in prompt.messages())
        return self._apply(prompt.messages(), add_generation_prompt=True, enable_thinking=prompt.thinking)

    def _apply(self, messages: list[dict[str, str]], **options: bool) -> str:
        try:
            return str(self.tokenizer.apply_chat_template(messages, tokenize=False, date_string=_FIXED_DATE, **options))
        except TemplateSyntaxError as error:
            template = self._template_file if self._template_file.exists() else "the model's chat template"
            raise UserError(f"{template} is damaged: {error}") from error
        except TemplateError as error:
            raise UserError(f"the model's chat template refuses the prompt: {error}") from error

    def _end_of_turn(self) -> int | None:
        """The control token that the template puts after an answer."""
        if not self.tokenizer.chat_template:
            return None
        text = self._apply([{"role": "user", "content": "?"}, {"role": "assistant", "content": _MARK}])
        found = self._special.match(text.partition(_MARK)[2].lstrip())
        return self._tokenize(found[0])[-1] if found else None
