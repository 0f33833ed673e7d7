"""The `rule` warm start."""

from collections.abc import Mapping

from qrl.api import Rewrite, WarmStart, WarmStartJob


class Rule(WarmStart):
    """Teaches the strategies that `qrl rewrite RECIPE` gives, which need no labels."""

    name = "rule"
    languages = ("blocks",)
    sides = ("query",)

    def targets(self, job: WarmStartJob) -> Mapping[str, Rewrite]:
        return dict(zip((record.id for record in job.inputs), job.by_rule(job.inputs), strict=True))
