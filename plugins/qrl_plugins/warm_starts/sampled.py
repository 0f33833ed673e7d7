"""The `sampled` warm start."""

from collections.abc import Mapping, Set

from pydantic import PositiveInt

from qrl.api import Record, Rewrite, Sampling, WarmStart, WarmStartJob
from qrl_plugins.search.keywords.junk import is_junk, searchable_stems, searched_stems


class Sampled(WarmStart):
    """The base model writes its own targets, and the well-formed ones are kept."""

    name = "sampled"

    keywords: PositiveInt = 10
    """For keywords, how many to keep of each sample."""
    clean: bool = False
    """For keywords, leave out junk, as `clean_keywords` sees it without judgments."""
    sampling: Sampling = Sampling(temperature=0.7, top_p=0.8, top_k=20)

    def targets(self, job: WarmStartJob) -> Mapping[str, Rewrite]:
        sampled = job.sample(job.inputs, self.sampling)
        if job.language != "keywords":
            return sampled
        searched = searched_stems(job.queries) if self.clean else set()
        return {one.id: self._kept(one, sampled[one.id], searched) for one in job.inputs if one.id in sampled}

    def _kept(self, record: Record, keywords: Rewrite, searched: Set[str]) -> Rewrite:
        if self.clean:
            known = searchable_stems(record, searched)
            keywords = tuple(keyword for keyword in keywords if not is_junk(keyword, known, [record]))
        return keywords[: self.keywords]
