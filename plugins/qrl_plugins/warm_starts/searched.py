"""The `searched` warm start."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence

from pydantic import Field, PositiveInt

from qrl.api import Record, Rewrite, TrainingError, Unscorable, WarmStart, WarmStartJob, derive_seed


class Searched(WarmStart):
    """Builds each query's target greedily against the reward, one keyword or clause at a time."""

    name = "searched"
    languages = ("keywords", "boolean")
    sides = ("query",)

    parts: PositiveInt = 6
    """The most keywords or clauses in a target."""
    candidates: PositiveInt = 60
    """Without feedback in the prompt, how many of the relevant items' commonest keywords to choose among."""
    spare: float = Field(0, ge=0, le=1)
    """The chance of adding a part that leaves the reward as it is. This gives RL longer rewrites to explore."""

    def targets(self, job: WarmStartJob) -> Mapping[str, Rewrite]:
        return {
            query.id: self._search(job, query, offered) for query in job.inputs if (offered := self._offer(job, query))
        }

    def _offer(self, job: WarmStartJob, query: Record) -> list[str]:
        """A model can only learn to choose among suggestions if its targets are among them."""
        if job.language == "boolean" or job.shows_suggestions:
            return list(job.suggest(query))
        counts = Counter(word for item in job.judgments[query.id] for word in job.items.rewrites.get(item, ()))
        return [word for word, _ in counts.most_common(self.candidates)]

    def _search(self, job: WarmStartJob, query: Record, offered: Sequence[str]) -> Rewrite:
        chosen: list[str] = []
        reached, chance = -float("inf"), random.Random(derive_seed(query.text))
        while len(chosen) < self.parts and (left := [part for part in offered if part not in chosen]):
            values = []
            for outcome in job.reward([(query.id, job.join([*chosen, part])) for part in left]):
                if isinstance(outcome, Unscorable):
                    raise TrainingError(f"cannot search for warm-start targets: {outcome.reason}")
                values.append(outcome.value)
            if max(values) < reached or (max(values) == reached and chance.random() >= self.spare):
                break
            reached = max(values)
            chosen.append(left[values.index(reached)])
        return job.join(sorted(chosen, key=offered.index))
