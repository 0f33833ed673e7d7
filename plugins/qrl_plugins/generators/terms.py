"""The generator of weighted terms."""

import re

import regex
from pydantic import PositiveInt

from qrl.api import FormatError, Generator, Prompt, Record, Rewrite, SideName, WeightedTerms
from qrl_plugins.search.boolean.spelling import composed
from qrl_plugins.search.words import without_function_words

MAX_CHARACTERS = 300
MAX_WEIGHT = 100

_REQUEST = {
    "query": "List the words that the documents which answer this search are likely to use",
    "item": "List the words that people would search for this with",
}
_PROMPT = "<request>, each as word^weight with a weight from 0.01 to 1.\n{text}"
_EXAMPLES = {
    "query": (
        ("is coffee bad for sleep", "coffee^1 sleep^1 caffeine^0.6 insomnia^0.4"),
        ("1/2 inch coper pipe", "copper^1 pipe^1 1/2^0.7 inch^0.2 tubing^0.2"),
    ),
    "item": (
        ("Ansel Whistling Copper Kettle", "kettle^1 copper^0.6 teakettle^0.5 stovetop^0.3"),
        ("Kiro Green Canvas Backpack", "backpack^1 rucksack^0.6 bookbag^0.5 green^0.3"),
    ),
}
_TERM = regex.compile(r"[\p{L}\p{N}](?:\S*[\p{L}\p{N}]|)\p{M}*")
"""Matches a token without the punctuation around it."""
_WELL_FORMED = re.compile(r"[^^]+|.+\^(?:[0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+)")


class Terms(Generator):
    """Writes weighted words, as in `cinnamon^1 diabetes^0.3`. A word without a weight has 1."""

    name = "terms"
    language = "terms"
    warm_starts = {"query": "template", "item": "template"}

    max_terms: PositiveInt = 32
    """More distinct terms than this is a format error."""
    max_new_tokens: PositiveInt = 128

    def default_prompt(self, record: Record, side: SideName) -> Prompt:
        template, history = _PROMPT.replace("<request>", _REQUEST[side]), []
        for text, terms in _EXAMPLES[side]:
            history += [("user", template.format(text=text)), ("assistant", terms)]
        return Prompt(template, {}, tuple(history))

    def parse(self, completion: str) -> Rewrite | FormatError:
        # People and models often separate the entries of a list with commas.
        tokens = [bare for token in completion.encode(errors="replace").decode().split() if (bare := token.strip(",;"))]
        for token in tokens:
            if len(token) > MAX_CHARACTERS:
                return FormatError(f"a term has more than {MAX_CHARACTERS} characters")
            if not _WELL_FORMED.fullmatch(token):
                return FormatError(f"'{token}' should be a word, then ^ and a number, as in diabetes^0.3")
        rewrite = WeightedTerms(" ".join(tokens))
        if not rewrite.terms:
            return FormatError("there is no term with a weight above 0")
        if rewrite.terms[0][1] > MAX_WEIGHT:
            return FormatError(f"the weight of '{rewrite.terms[0][0]}' is over {MAX_WEIGHT}")
        if (count := len(dict(rewrite.terms))) > self.max_terms:
            return FormatError(f"{count} terms are over the budget of {self.max_terms}")
        return rewrite

    def write(self, rewrite: Rewrite) -> str:
        """A long input's `original` is over the budget, so only its first terms are written."""
        terms = WeightedTerms(rewrite).terms
        kept = list(dict(terms))[: self.max_terms]
        within = [term for term in terms if term[0] in kept]
        return str(rewrite if within == terms else WeightedTerms.of(within))

    def from_user_input(self, typed: Rewrite) -> Rewrite | FormatError:
        return self.parse(str(typed))

    def original(self, record: Record) -> Rewrite:
        words = _TERM.findall(composed(without_function_words(record.text)).lower())
        return WeightedTerms.of((word, 1) for word in words)

    def unchanged(self, record: Record, side: SideName) -> Rewrite:
        """An item is found by its own text without any terms."""
        return WeightedTerms() if side == "item" else self.original(record)

    def max_parts(self) -> int | None:
        return self.max_terms

    def drop_unfinished(self, completion: str) -> str:
        """The last token may be only the beginning of a term or of its weight."""
        return completion if completion[-1:].isspace() else " ".join(completion.split()[:-1])
