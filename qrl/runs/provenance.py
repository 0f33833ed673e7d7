"""Tracking which queries a model or a file of rewrites has learnt from, so that none is later taken for held out.

A run lists its queries in its manifest. Its models and exports can be copied elsewhere, so each also carries the
queries' hashes in a file of its own.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from qrl.core.errors import UserError, warn
from qrl.core.types import Record
from qrl.io.hashing import digest
from qrl.io.saved import read_json
from qrl.io.writing import write_json
from qrl.recipe.schema import Recipe
from qrl.runs.folder import Run
from qrl.task.splits import Splits, wording

PROVENANCE = "qrl_provenance.json"


def _hashes(wordings: Iterable[str]) -> frozenset[str]:
    return frozenset(digest([text])[:16] for text in wordings)


@dataclass(frozen=True)
class Provenance:
    """Hashes of the queries that were trained on, and of those that chose a checkpoint."""

    trained: frozenset[str] = frozenset()
    validated: frozenset[str] = frozenset()

    def __or__(self, other: "Provenance") -> "Provenance":
        return Provenance(self.trained | other.trained, self.validated | other.validated)

    def count_trained(self, queries: Iterable[Record]) -> int:
        return sum(bool(_hashes([wording(query)]) & self.trained) for query in queries)

    def count_seen(self, queries: Iterable[Record]) -> int:
        return Provenance(self.trained | self.validated).count_trained(queries)

    def as_json(self) -> dict[str, list[str]]:
        return {"trained": sorted(self.trained), "validated": sorted(self.validated)}

    def save(self, folder: Path) -> None:
        write_json(folder / PROVENANCE, self.as_json())


def of_splits(splits: Splits) -> Provenance:
    return Provenance(_hashes(map(wording, splits.train)), _hashes(map(wording, splits.validation)))


def of_run(run: Run) -> Provenance:
    manifest = run.read_manifest()
    saved = manifest.get("provenance", {})
    trained = _hashes(manifest["trained_on"]).union(saved.get("trained", ()))
    return Provenance(trained, frozenset(saved.get("validated", ())))


def of_path(path: Path) -> Provenance:
    """The provenance of a model folder or a file of rewrites. It is empty if qrl did not make that."""
    path = path.resolve()
    if (beside := (path if path.is_dir() else path.parent) / PROVENANCE).is_file():
        saved = read_json(beside, "trained", "validated")
        return Provenance(frozenset(saved["trained"]), frozenset(saved["validated"]))
    for folder in path.parents:
        run = Run(folder)
        if run.manifest.is_file() and run.stage(0).is_dir():
            return of_run(run)
    return Provenance()


def sources(recipe: Recipe) -> Iterator[tuple[str, Provenance]]:
    """The provenance of each thing that the recipe takes from another run, by its key."""
    if recipe.start_from:
        yield "start_from", of_path(recipe.start_from)
    for name, side in recipe.sides.items():
        if side.rewrites:
            yield f"sides.{name}.rewrites", of_path(side.rewrites)
        if name in recipe.trained_sides() and (folder := Path(recipe.model_of(name))).is_absolute():
            yield f"sides.{name}.model" if side.model else "model", of_path(folder)


def inherited(recipe: Recipe) -> Provenance:
    total = Provenance()
    for _, provenance in sources(recipe):
        total |= provenance
    return total


def refuse_leaks(recipe: Recipe, splits: Splits) -> None:
    """Refuse to build on another run that has seen this one's held-out queries."""
    for key, provenance in dict(sources(recipe)).items():
        if leaked := provenance.count_seen(splits.eval):
            raise UserError(f"{key}: that run trained on {leaked} of these evaluation queries; evaluate on others")
        if leaked := provenance.count_trained(splits.validation):
            remedy = "use that run's seed and validation, or validation=0"
            problem = f"{key}: that run trained on {leaked} of these validation queries; {remedy}"
            if key == "start_from":
                raise UserError(problem)
            warn(problem)
