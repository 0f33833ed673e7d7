"""The `frequent` warm start."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal

from pydantic import PositiveInt

from qrl.api import Rewrite, WarmStart, WarmStartJob, normalize


class Frequent(WarmStart):
    """CoGR's query targets: the most frequent keywords of a training query's relevant items."""

    name = "frequent"
    languages = ("keywords",)
    sides = ("query",)

    keywords: PositiveInt = 15
    source: Literal["targets", "index"] = "targets"
    """Count the item side's warm-start targets, as the paper does, or what its model then put in the index."""

    def targets(self, job: WarmStartJob) -> Mapping[str, Rewrite]:
        keywords = {**job.items.rewrites, **(job.item_targets if self.source == "targets" else {})}
        titles = {item.id: normalize(item.text) for item in job.items.read()}
        targets = {}
        for query in job.inputs:
            relevant = sorted(job.judgments[query.id].keys() & titles.keys())
            # An item without keywords can still be reached by its title.
            counts = Counter(
                word for item in relevant for word in keywords.get(item) or (titles[item],) if "," not in word
            )
            if counts:
                targets[query.id] = tuple(word for word, _ in counts.most_common(self.keywords))
        return targets
