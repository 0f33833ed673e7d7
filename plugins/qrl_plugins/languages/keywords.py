"""Sets of keywords."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from qrl.api import Language, Rewrite, normalize

_LENGTHS = {1: "one_word", 2: "two_words", 3: "three_or_more_words"}


class KeywordsLanguage(Language):
    """A tuple of keywords, each of which is matched as a whole phrase."""

    name = "keywords"
    json_key = "keywords"
    feedback_suggester = "index_keywords"
    selector_suggesters = {"query": ("words", "spelling", "result_keywords"), "item": ("words", "shopper_words")}

    def from_json(self, value: object) -> Rewrite:
        if isinstance(value, list) and all(isinstance(keyword, str) for keyword in value):
            return tuple(value)
        if not isinstance(value, str):
            raise ValueError("a list of text")
        return value

    def join(self, parts: Sequence[str]) -> Rewrite:
        return tuple(parts)

    def as_parts(self, candidate: str) -> Sequence[str]:
        return [normalize(candidate.replace(",", " "))]

    def statistics(self, rewrites: Iterable[Rewrite]) -> Mapping[str, float]:
        """The number of distinct keywords, and the share of the keywords that has each length."""
        keywords = [keyword for rewrite in rewrites for keyword in rewrite]
        lengths = Counter(min(len(keyword.split()), 3) for keyword in keywords)
        shares = {name: lengths[length] / max(1, len(keywords)) for length, name in _LENGTHS.items()}
        return {"vocabulary": len(set(keywords)), **shares}
