from collections.abc import Sequence
from typing import ClassVar

from pydantic import PositiveInt

from qrl.api import Backend


class TopK(Backend):
    """A backend that runs a query and fetches its first hits."""

    languages: ClassVar[tuple[str, ...]] = ("boolean", "text")

    k: PositiveInt = 3000
    """How many hits to fetch."""

    def metrics(self) -> Sequence[str]:
        cuts = (f"recall@{cut}" for cut in (10, 100, 1000) if cut < self.k)
        names = [f"recall@{self.k}", "recall", "precision", "f1", "ndcg@10", "mrr@10", *cuts]
        return list(dict.fromkeys(["ndcg@10", *names])) if getattr(self, "mode", "") == "bm25" else names
