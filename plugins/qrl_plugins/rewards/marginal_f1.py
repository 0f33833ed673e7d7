import math
from collections import Counter

from pydantic import PositiveFloat

from qrl.api import Grade, Request, Reward, Sample, Stage, TrainingError, Unscorable, f_measure


class MarginalF1(Reward):
    """CoGR's item reward: how the training queries' summed F1 changes if this item alone takes these keywords."""

    name = "marginal_f1"
    languages = ("keywords",)
    sides = ("item",)
    format_penalty = -1.0

    beta: PositiveFloat = 1.0
    """Above 1, recall counts for more than precision."""

    def prepare(self, stage: Stage) -> Grade:
        judgments = stage.judgments
        reference = stage.search([Request(item, stage.rewrites.get(item.id, ())) for item in stage.inputs])
        before: dict[str, frozenset[str]] = {}
        retrieved: Counter[str] = Counter()
        found: Counter[str] = Counter()
        for item, hits in zip(stage.inputs, reference, strict=True):
            if isinstance(hits, Unscorable):
                raise TrainingError(f"cannot count what the queries retrieve: {hits.reason}")
            before[item.id] = frozenset(hits.members)
            retrieved.update(hits.members)
            found.update(query for query in hits.members if item.id in judgments[query])

        def change(query: str, step: int, relevant: bool) -> float:
            hit, size = found[query], len(judgments[query])
            after = f_measure(hit + step * relevant, retrieved[query] + step, size, self.beta)
            return after - f_measure(hit, retrieved[query], size, self.beta)

        def grade(sample: Sample) -> float:
            old = before[sample.record.id]
            moved = old.symmetric_difference(sample.hits.members)
            # fsum gives the same result in whatever order the set is read.
            return math.fsum(change(query, -1 if query in old else 1, query in sample.relevant) for query in moved)

        return lambda samples: [grade(sample) for sample in samples]
