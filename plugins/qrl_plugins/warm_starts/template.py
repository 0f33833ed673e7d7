from collections.abc import Mapping

from pydantic import PositiveInt

from qrl.api import Rewrite, UserError, WarmStart, WarmStartJob, suggest
from qrl_plugins.search.rare_words import FIELDS, rare_word_queries


class Template(WarmStart):
    """Teaches the format without labels: each field's rarest words ORed, and the fields ANDed."""

    name = "template"
    languages = ("boolean",)
    sides = ("query",)

    fields: list[str] | None = None
    """By default P and I, or the whole text of an input that lacks them."""
    words: PositiveInt = 2
    """How many words each field gives."""

    def targets(self, job: WarmStartJob) -> Mapping[str, Rewrite]:
        known = {name for record in job.inputs for name in record.fields}
        for name in self.fields or ():
            if name not in known:
                raise UserError(f"sides.{job.side}.warm_start.fields: no field '{name}'; {suggest(name, known)}")
        return rare_word_queries(job.inputs, job.search(), self.fields or FIELDS, self.words)
