"""The `sampled` warm start."""

from collections.abc import Mapping

from pydantic import PositiveInt

from qrl.api import Rewrite, Sampling, WarmStart, WarmStartJob


class Sampled(WarmStart):
    """The base model writes its own targets, and the well-formed ones are kept."""

    name = "sampled"

    keywords: PositiveInt = 10
    """For keywords, how many to keep of each sample."""
    sampling: Sampling = Sampling(temperature=0.7, top_p=0.8, top_k=20)

    def targets(self, job: WarmStartJob) -> Mapping[str, Rewrite]:
        sampled = job.sample(job.inputs, self.sampling)
        length = self.keywords if job.language == "keywords" else None
        return {key: rewrite[:length] for key, rewrite in sampled.items()}
