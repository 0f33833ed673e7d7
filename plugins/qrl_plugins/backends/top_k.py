"""What the backends that fetch the top of a ranking share."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

from pydantic import Discriminator, PositiveInt, Tag

from qrl.api import Backend, InputPath, Rewrite, WeightedTerms

RANKING_BASELINES = ("bm25", "rm3", "spelling", "query_field", "dense", "hybrid")
"""What weighted terms are compared with on a backend that searches the recipe's own corpus."""


FileOrAddress = Annotated[
    Annotated[str, Tag("address")] | Annotated[InputPath, Tag("file")],
    Discriminator(lambda value: "address" if str(value).startswith(("http://", "https://")) else "file"),
]


class TopK(Backend):
    """A backend that runs a query and fetches its first hits."""

    languages: ClassVar[tuple[str, ...]] = ("boolean", "text")

    k: PositiveInt = 3000
    """How many hits to fetch."""
    mesh: FileOrAddress | None = None
    """NLM's descriptor file, such as desc2026.gz, or its address. Strategies draw on it, as does the mirror's [mh]."""

    def metrics(self) -> Sequence[str]:
        cuts = (f"recall@{cut}" for cut in (10, 100, 1000) if cut < self.k)
        return [f"recall@{self.k}", "recall", "precision", "f1", "ndcg@10", "mrr@10", *cuts]


class BooleanOrRanked(TopK):
    """A backend that reads a query either as Boolean logic or as a bag of words."""

    languages: ClassVar[tuple[str, ...]] = ("boolean", "text", "terms")

    mode: Literal["boolean", "bm25"] = "boolean"
    """`bm25` reads the query as a bag of words, and ranks by score. Weighted terms are ranked in either mode."""

    def ranks(self, rewrite: Rewrite) -> bool:
        """Whether the rewrite is ranked as a bag of words, and not matched as Boolean logic."""
        return self.mode == "bm25" or isinstance(rewrite, WeightedTerms)

    def metrics(self) -> Sequence[str]:
        first = ["ndcg@10"] if self.mode == "bm25" else []
        return list(dict.fromkeys([*first, *super().metrics()]))
