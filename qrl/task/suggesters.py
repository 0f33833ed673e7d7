"""Fitting one side's suggesters once, and opening them over the frozen other side."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from qrl.core.errors import TrainingError, UserError, blaming
from qrl.core.types import Candidate, Corpus, Record, Rewrites, SideName, Suggest
from qrl.hooks.backend import Backend
from qrl.hooks.policy import DEFAULT_SUGGESTIONS, Suggestions
from qrl.hooks.suggester import FitJob, Suggester, SuggesterContext
from qrl.io.writing import atomic
from qrl.task.snapshot import Snapshot, save_snapshot
from qrl.task.task import OTHER, Task

LARGEST_SNAPSHOT = 200_000_000
"""A corpus whose files have more bytes than this is referred to by its hash, and not copied into the run."""
CACHED_CANDIDATES = 300_000


def fit_suggesters(task: Task, side: SideName, folder: Path, *, standalone: bool) -> None:
    """Save each suggester's state in `folder`. A `standalone` folder also gets a copy of the searched corpus."""
    recipe, splits = task.recipe, task.splits
    language = recipe.sides[side].generator.language
    with atomic(folder) as scratch:
        scratch.mkdir()
        for name, suggester in recipe.suggesters_of(side).items():
            suggester.require_installed()
            state = scratch / name
            state.mkdir()
            with blaming("suggester", name):
                suggester.fit(
                    FitJob(side, language, task.corpus("item"), splits.train, splits.training_judgments, state)
                )
            for key, path in suggester.paths().items():
                copy = _kept_file(scratch, name, key, path)
                copy.parent.mkdir(parents=True)
                (shutil.copytree if path.is_dir() else shutil.copyfile)(path, copy)
        fixed = side == "query" and "item" not in recipe.trained_sides()
        corpus = task.corpus(OTHER[side], task.initial_rewrites("item") if fixed else {})
        small = side == "item" or sum(path.stat().st_size for path in recipe.data.item_files()) <= LARGEST_SNAPSHOT
        save_snapshot(scratch, corpus, copy_records=standalone and small)


def _kept_file(folder: Path, suggester: str, option: str, original: Path) -> Path:
    """Where a run keeps its copy of a file that a suggester's option names."""
    return folder / "files" / f"{suggester}.{option}" / original.name


class FittedSuggesters:
    """The suggesters whose state is in `folder`. They search the corpus as it was when they were fitted.

    With `reads_data`, the task's own corpus stands in for the saved copy if the two are equal, so that they share an
    index. Without it, the data files are left alone.
    """

    def __init__(self, task: Task, side: SideName, folder: Path, backend: Backend, *, reads_data: bool) -> None:
        self._task, self._side, self._folder, self._backend = task, side, folder, backend
        self._reads_data = reads_data

    @cached_property
    def corpus(self) -> Corpus:
        """The records that they search. It has rewrites only if the recipe gave the items fixed ones."""
        current = self._task.corpus(OTHER[self._side])
        snapshot = Snapshot(self._folder, current)
        if self._reads_data and current.fingerprint() == snapshot.fingerprint:
            return replace(current, rewrites=snapshot.rewrites)
        return snapshot.corpus()

    def open(self, rewrites: Rewrites | None) -> Callable[[Sequence[Record]], list[Suggestions]]:
        """Return the function that gives inputs their suggestions, with the corpus frozen at `rewrites`."""
        generator = self._task.recipe.sides[self._side].generator
        corpus = self.corpus if rewrites is None else replace(self.corpus, rewrites=rewrites)
        search, opened = self._task.searchers.over(self._backend, corpus), {}
        for name, suggester in self._task.recipe.suggesters_of(self._side).items():
            count = generator.feedback or DEFAULT_SUGGESTIONS
            context = SuggesterContext(self._side, generator.language, self._folder / name, corpus, search, count)
            with blaming("suggester", name):
                opened[name] = self._with_kept_files(name, suggester).open(context)
        return _Cache(opened)

    def _with_kept_files(self, name: str, suggester: Suggester) -> Suggester:
        if not (self._folder / name).is_dir():
            raise UserError(
                f"the run was not trained with the suggester '{name}', so {self._folder} has no state for it"
            )
        kept = {key: _kept_file(self._folder, name, key, path).parent for key, path in suggester.paths().items()}
        return suggester.with_paths({key: copy for key, parent in kept.items() for copy in parent.glob("*")})


class _Cache:
    """Asks every suggester about a batch of inputs. Recent answers are kept, since a stage asks for them repeatedly."""

    def __init__(self, suggesters: dict[str, Suggest]) -> None:
        self._suggesters = suggesters
        self._known: dict[tuple[object, ...], Suggestions] = {}
        self._size = 0

    def __call__(self, records: Sequence[Record]) -> list[Suggestions]:
        if self._size > CACHED_CANDIDATES:
            self._known, self._size = {}, 0
        keys = [(record.text, record.date, record.excluded, *record.fields.items()) for record in records]
        missing = {key: record for key, record in zip(keys, records, strict=True) if key not in self._known}
        if missing:
            answers = {name: self._ask(name, list(missing.values())) for name in self._suggesters}
            for row, key in enumerate(missing):
                self._known[key] = {name: candidates[row] for name, candidates in answers.items()}
                self._size += 1 + sum(map(len, self._known[key].values()))
        return [self._known[key] for key in keys]

    def _ask(self, name: str, records: Sequence[Record]) -> list[Sequence[Candidate]]:
        with blaming("suggester", name):
            answers = list(self._suggesters[name](records))
        if len(answers) != len(records):
            raise TrainingError(f"the suggester '{name}' answered for {len(answers)} of {len(records)} inputs")
        return answers
