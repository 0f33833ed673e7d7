"""The `tiered_rank` reward."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field, PositiveInt

from qrl.api import Reward, RewardContext, RewardFn, Sample, Score, UserError, normalize
from qrl_plugins.search.words import WORD


class TieredRank(Reward):
    """DeepRetrieval's reward for questions: a step function of the rank of the first good hit."""

    name = "tiered_rank"
    format_reward = 1.0
    format_penalty = -4.0

    by: Literal["judgments", "answers"] = "judgments"
    """A good hit is a relevant one, or one whose text holds one of the query's answer strings."""
    tiers: dict[PositiveInt, float] = Field({5: 5, 20: 4, 50: 2, 100: 1, 1000: 0.5, 3000: 0.1}, min_length=1)
    """The last rank of each tier, and its reward."""
    below: float = -3.5
    """The reward when no good hit is within the last tier."""

    def needs_judgments(self) -> bool:
        return self.by == "judgments"

    def prepare(self, stage: RewardContext) -> RewardFn:
        if self.by == "answers" and not any(record.answers for record in stage.inputs):
            raise UserError("sides.query.reward.by: no training query has answers")
        return lambda samples: [self._score(sample) for sample in samples]

    def _score(self, sample: Sample) -> Score:
        rank = next((rank for rank, good in enumerate(self._marks(sample), start=1) if good), None)
        tier = min((last for last in self.tiers if rank and rank <= last), default=None)
        parts = {f"tier_{last}": float(last == tier) for last in self.tiers}
        return Score(self.below if tier is None else self.tiers[tier], parts)

    def _marks(self, sample: Sample) -> Iterator[bool]:
        if self.by == "judgments":
            return (key in sample.relevant for key in sample.hits.ids)
        answers = [words for words in map(_words, sample.record.answers) if words.strip()]
        texts = (_words(" ".join([hit.text, *hit.fields.values()])) for hit in sample.top(max(self.tiers)))
        return (any(answer in text for answer in answers) for text in texts)


def _words(text: str) -> str:
    return f" {' '.join(WORD.findall(normalize(text)))} "
