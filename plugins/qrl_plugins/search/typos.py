"""Typing mistakes: which words lie near a string, how likely each slip is, and whether the string looks like a word."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from rapidfuzz import process
from rapidfuzz.distance import OSA

_VOWELS = "aeiouy"
_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_SOUND_ALIKE = ("ck", "cs", "sz", "kq", "cq", "gj", "mn", "dt", "bp", "fv", "bv", "sx")
_CONFUSED = {
    first + second
    for letters in (*_SOUND_ALIKE, *_KEY_ROWS)
    for first, second in (*pairwise(letters), *pairwise(reversed(letters)))
}
SHORTEST_FOR_TWO_EDITS = 5


class NearWords:
    """Finds the words within two edits of a string, or within one if it is short or their first letters differ."""

    def __init__(self, words: Iterable[str]) -> None:
        self._by_start: dict[tuple[str, int], list[str]] = defaultdict(list)
        self._by_rest: dict[str, list[str]] = defaultdict(list)
        for word in words:
            self._by_start[word[0], len(word)].append(word)
            self._by_rest[word[1:]].append(word)

    def __call__(self, typed: str) -> dict[str, int]:
        """Each word with its number of edits."""
        most = 2 if len(typed) >= SHORTEST_FOR_TWO_EDITS else 1
        lengths = range(len(typed) - most, len(typed) + most + 1)
        choices = [word for length in lengths for word in self._by_start.get((typed[0], length), ())]
        rests = (typed, typed[1:], typed[2:], typed[0] + typed[2:])
        others = [word for rest in rests for word in self._by_rest.get(rest, ())]
        return {
            word: int(edits)
            for words, cutoff in ((choices, most), (others, 1))
            for word, edits, _ in process.extract(typed, words, scorer=OSA.distance, score_cutoff=cutoff, limit=None)
            if edits
        }


def slip_probability(meant: str, typed: str, edits: int) -> float:
    """The probability of `typed`, given that someone misspelt `meant`. The two are `edits` edits apart."""
    return _likeliest_edits(meant, typed, edits, 0, 0)


def _likeliest_edits(meant: str, typed: str, edits: int, i: int, j: int) -> float:
    """Each edit's probability is that of its kind, shared among the places and letters that it could involve."""
    while i < len(meant) and j < len(typed) and meant[i] == typed[j]:
        i, j = i + 1, j + 1
    right, wrong = meant[i : i + 1], typed[j : j + 1]
    if not right and not wrong:
        return 1.0
    if not edits:
        return 0.0
    steps = []
    if right:
        steps.append((0.15 if right == meant[i - 1 : i] else 0.04 if right in _VOWELS else 0.025, 1, 0))
    if wrong:
        steps.append((0.02 if wrong == typed[j - 1 : j] else 0.003 if wrong in _VOWELS else 0.0008, 0, 1))
    if right and wrong:
        vowels = right in _VOWELS and wrong in _VOWELS
        steps.append((0.015 if vowels else 0.005 if right + wrong in _CONFUSED else 0.0004, 1, 1))
        if meant[i : i + 2] == typed[j : j + 2][::-1]:
            steps.append((0.015, 2, 2))
    best = max(chance * _likeliest_edits(meant, typed, edits - 1, i + di, j + dj) for chance, di, dj in steps)
    return best if i else best / 5  # People seldom get the first letter wrong.


class LetterModel:
    """A model of letter trigrams, which gives the probability that a new word is spelt in a given way."""

    def __init__(self, words: Sequence[str]) -> None:
        text = "".join(f"  {word}" for word in words) + " "
        self._counts = Counter(text)
        self._counts.update(map("".join, pairwise(text)))
        self._counts.update(map("".join, zip(text, text[1:], text[2:], strict=False)))
        self._counts[""] = len(text)

    def __call__(self, word: str) -> float:
        text = f"  {word} "
        return math.prod(self._last_letter(text[at : at + 3]) for at in range(len(text) - 2))

    def _last_letter(self, letters: str) -> float:
        shorter = self._last_letter(letters[1:]) if len(letters) > 1 else 1 / 30
        return (self._counts[letters] + 10 * shorter) / (self._counts[letters[:-1]] + 10)
