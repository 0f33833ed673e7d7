"""The `template` warm start."""

from collections.abc import Mapping, Sequence

from pydantic import Field, PositiveInt

from qrl.api import Record, Rewrite, UserError, WarmStart, WarmStartJob, normalize, suggest
from qrl_plugins.search.phrases import words_and_pairs
from qrl_plugins.search.rare_words import FIELDS, SLOT, fill_form, rare_word_queries
from qrl_plugins.search.words import WORD, content_words


class Template(WarmStart):
    """Teaches the format without labels, by a rule for each kind of rewrite."""

    name = "template"
    languages = ("boolean", "keywords", "terms", "text")

    fields: list[str] | None = None
    """Boolean: whose rarest words to take, by default P and I. Keywords: which to take whole, by default category."""
    form: str | None = Field(None, pattern=r"\{\w[^{}]*\}")
    """Boolean: a query with slots for the rarest words of some fields, such as `{P} AND {I C}[ti] AND random*`."""
    words: PositiveInt = 2
    """Boolean: how many words each field or slot gives."""
    keywords: PositiveInt = 16
    """Keywords: the most to keep."""

    def targets(self, job: WarmStartJob) -> Mapping[str, Rewrite]:
        known = {name for record in job.inputs for name in record.fields}
        in_form = [name for names, _ in SLOT.findall(self.form or "") for name in names.split()]
        for key, names in {"fields": self.fields or [], "form": in_form}.items():
            if name := next((name for name in names if name not in known), None):
                raise UserError(f"sides.{job.side}.warm_start.{key}: no field '{name}'; {suggest(name, known)}")
        if job.language == "boolean":
            if self.form:
                return fill_form(self.form, job.inputs, job.search(), self.words)
            return rare_word_queries(job.inputs, job.search(), self.fields or FIELDS, self.words)
        if job.language == "text":
            return {record.id: record.text for record in job.inputs}
        if job.language == "terms":
            return {record.id: job.join(content_words(record.text)) for record in job.inputs}
        fields = ["category"] if self.fields is None else self.fields
        return {record.id: _phrases(record, fields)[: self.keywords] for record in job.inputs}


def _phrases(record: Record, fields: Sequence[str]) -> tuple[str, ...]:
    """The fields, then each word of the text and each pair of neighbours, in the order in which they are read."""
    found = [" ".join(WORD.findall(normalize(record.fields.get(name, "")))) for name in fields]
    found += words_and_pairs(record.text)
    return tuple(dict.fromkeys(filter(None, found)))
