"""The `template` warm start."""

from collections.abc import Mapping, Sequence

from pydantic import PositiveInt

from qrl.api import Record, Rewrite, UserError, WarmStart, WarmStartJob, normalize, suggest
from qrl_plugins.search.phrases import words_and_pairs
from qrl_plugins.search.rare_words import FIELDS, rare_word_queries
from qrl_plugins.search.words import WORD, content_words


class Template(WarmStart):
    """Teaches the format without labels, by a rule for each kind of rewrite."""

    name = "template"
    languages = ("boolean", "keywords", "terms", "text")

    fields: list[str] | None = None
    """Boolean: whose rarest words to take, by default P and I. Keywords: which to take whole, by default category."""
    words: PositiveInt = 2
    """Boolean: how many words each field gives."""
    keywords: PositiveInt = 16
    """Keywords: the most to keep."""

    def targets(self, job: WarmStartJob) -> Mapping[str, Rewrite]:
        known = {name for record in job.inputs for name in record.fields}
        for name in self.fields or ():
            if name not in known:
                raise UserError(f"sides.{job.side}.warm_start.fields: no field '{name}'; {suggest(name, known)}")
        if job.language == "boolean":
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
