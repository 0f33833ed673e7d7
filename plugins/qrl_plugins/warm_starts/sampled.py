from collections.abc import Mapping

from pydantic import PositiveInt

from qrl.api import Rewrite, Sampling, WarmStart, WarmStartJob


class Sampled(WarmStart):
    """The base model writes its own targets, and the well-formed ones are kept."""

    name = "sampled"

    keywords: PositiveInt = 10
    """Keep the first so many keywords of each."""
    sampling: Sampling = Sampling(temperature=0.7, top_p=0.8, top_k=20)

    def targets(self, job: WarmStartJob) -> Mapping[str, Rewrite]:
        sampled = job.sample(job.inputs, self.sampling)
        return {key: each if isinstance(each, str) else each[: self.keywords] for key, each in sampled.items()}
