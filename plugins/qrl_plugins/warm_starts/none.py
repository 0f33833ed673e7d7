"""The `none` warm start."""

from collections.abc import Mapping

from pydantic import Field

from qrl.api import Rewrite, WarmStart, WarmStartJob


class NoWarmStart(WarmStart):
    """RL begins with the model as it is."""

    name = "none"

    epochs: float = Field(0, ge=0, le=0)

    def targets(self, job: WarmStartJob) -> Mapping[str, Rewrite]:
        return {}
