"""What each command does."""

import json
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

from qrl import display, engine, evaluation
from qrl.errors import TrainingError, UserError, suggest
from qrl.files import as_id, read_jsonl, require
from qrl.forecast import forecast
from qrl.loading import load_recipe, shipped_recipes
from qrl.progress import show_progress
from qrl.recipe import Recipe
from qrl.registry import Registry
from qrl.rewriting import Rewriter
from qrl.run import Run
from qrl.scoring import Scorer
from qrl.task import Task
from qrl.types import FormatError, Record, Request, Score, SideName, Unscorable

_OVERRIDE = re.compile(r"[\w.]+=")


def _answer(value: Any, as_json: bool, show: Callable[[Any], None]) -> None:
    if as_json:
        print(json.dumps(value))
    else:
        show(value)


def _open(source: str, overrides: Sequence[str]) -> tuple[Task, Run | None]:
    """A recipe's task, or a run's. A run no longer needs its base model, so its paths are checked as they are read."""
    run = Run(Path(source))
    if not run.path.is_dir() or (source in shipped_recipes() and not run.manifest.exists()):
        return Task(load_recipe(source, overrides)), None
    run.read_manifest()
    return Task(load_recipe(run.recipe, overrides, check_paths=False)), run


def _split(arguments: Sequence[str], name: str) -> tuple[str, list[str]]:
    """Tell a command's one argument from the overrides around it."""
    plain = [each for each in arguments if not _OVERRIDE.match(each)] or list(arguments[:1])
    if len(plain) > 1:
        raise UserError(f"expected one {name}, but got {len(plain)}; put it in quotes if it has spaces")
    overrides = list(arguments)
    overrides.remove(plain[0])
    return plain[0], overrides


def train(recipe: str, overrides: Sequence[str], out: Path, as_json: bool) -> None:
    with redirect_stdout(sys.stderr):
        registry = Registry()
        task = Task(load_recipe(recipe, overrides, registry))
        with show_progress(task.recipe) as watch:
            summary = engine.train(task, out, registry, watch)
    _answer(summary, as_json, display.show_evaluation)
    if not as_json:
        display.say(f"The best models are in {out / 'models'}.")


def check(recipe: str, overrides: Sequence[str], as_json: bool) -> None:
    with redirect_stdout(sys.stderr):
        task = Task(load_recipe(recipe, overrides))
        task.require_trainable()
        baselines = evaluation.evaluate(task, {}).summary()
        cost = forecast(task)
    sides = task.recipe.sides
    report = {
        "queries": {"train": len(task.train), "validation": len(task.validation), "eval": len(task.eval)},
        "left_out": task.dropped,
        "steps": {name: sides[name].train.total_steps(len(task.inputs(name))) for name in task.recipe.trained_sides()},
        "rounds": task.recipe.rounds,
        "prompts": {name: task.first_prompt(name).messages() for name in task.recipe.trained_sides()},
        "estimate": asdict(cost),
    }
    _answer(report | baselines, as_json, lambda report: display.show_check(report, str(cost)))


def evaluate(source: str, overrides: Sequence[str], as_json: bool) -> None:
    with redirect_stdout(sys.stderr):
        task, run = _open(source, overrides)
        if run is None:
            summary = evaluation.evaluate(task, {}).summary()
        else:
            with show_progress(task.recipe) as watch:
                summary = engine.evaluate_run(task, run, Rewriter(task, run, watch))
    _answer(summary, as_json, display.show_evaluation)


def search(source: str, arguments: Sequence[str], as_json: bool) -> None:
    text, overrides = _split(arguments, "QUERY")
    with redirect_stdout(sys.stderr):
        task, run = _open(source, overrides)
        rewrite = task.recipe.sides["query"].generator.read(text)
        if isinstance(rewrite, FormatError):
            raise UserError(rewrite.reason)
        items = Rewriter(task, run).at(run.best(), "item") if run else task.given("item")
        (hits,) = task.recipe.backend.open(task.corpus("item", items))([Request(Record("", text), rewrite)])
    if isinstance(hits, Unscorable):
        raise TrainingError(f"the search failed: {hits.reason}")
    if hits.rejected:
        raise UserError(hits.rejected)
    _answer({"total": hits.total, "ids": list(hits.ids)}, as_json, display.show_hits)


def score(source: str, arguments: Sequence[str], side: str | None, stage: int | None, as_json: bool) -> None:
    file, overrides = _split(arguments, "FILE")
    with redirect_stdout(sys.stderr):
        task, run = _open(source, overrides)
        pairs = []
        for place, row in read_jsonl(Path(file)):
            if not isinstance(completion := require(row, "completion", place), str):
                raise UserError(f"{place}: 'completion' should be text")
            pairs.append((as_id(require(row, "id", place), place), completion))
        outcomes = (_stage_scorer(task, run, side, stage) if run else _recipe_scorer(task, side, stage))(pairs)
    rows = [
        {"id": key, "reward": outcome.value, "parts": outcome.parts, "format_error": outcome.format_error}
        if isinstance(outcome, Score)
        else {"id": key, "reward": None, "unscorable": outcome.reason}
        for (key, _), outcome in zip(pairs, outcomes, strict=True)
    ]
    if as_json:
        sys.stdout.writelines(json.dumps(row) + "\n" for row in rows)
    else:
        display.show_scores(rows)


def _side(recipe: Recipe, side: str | None) -> SideName:
    for name in recipe.sides:
        if name == side or (side is None and len(recipe.sides) == 1):
            return name
    raise UserError(
        f"--side: {f'there is no side {side!r}' if side else 'name a side'}; {suggest(side or '', recipe.sides)}"
    )


def _recipe_scorer(task: Task, side: str | None, stage: int | None) -> Scorer:
    if stage is not None:
        raise UserError("--stage needs a run folder, and this is a recipe")
    sides, name = task.recipe.sides, _side(task.recipe, side)
    required: list[SideName] = ["item", "query"] if name == "item" else ["item"]
    for other in required:
        if other in sides and sides[other].rewrites is None and not sides[other].frozen:
            raise UserError(f"sides.{other}.rewrites: scoring a recipe loads no model, so it needs this file")
    return Scorer(task, name, {other: task.given(other) for other in required})


def _stage_scorer(task: Task, run: Run, side: str | None, stage: int | None) -> Scorer:
    """The scorer that a stage trained with. For stage 0, that of the warm start's rewrites."""
    stages, finished = task.recipe.stages(), run.finished()
    ready = [number for number in stages if number - 1 in finished]
    if stage is None and len(stages) == 1:
        stage = 1
    if stage not in ready and not (stage == 0 and ready):
        raise UserError(f"--stage: choose a stage that has begun: {', '.join(map(str, ready)) or 'none has yet'}")
    assert stage is not None
    name = _side(task.recipe, side or stages[max(stage, 1)])
    if stage and name != stages[stage]:
        raise UserError(f"--side: stage {stage} trains the {stages[stage]} side, not the {name} side")
    return Scorer(task, name, Rewriter(task, run).frozen(max(stage - 1, 0), name, generate=False))


def plugins(name: str | None, as_json: bool) -> None:
    registry = Registry()
    for entry, cause in registry.broken.items():
        print(f"warning: {entry} failed to load: {cause}", file=sys.stderr)
    everything = [plugin for named in registry.plugins.values() for plugin in named.values()]
    if name is None:
        listing = {
            kind: {key: display.summary(each) for key, each in named.items()}
            for kind, named in registry.plugins.items()
        }
        _answer(listing, as_json, lambda listing: display.show_plugins(listing, shipped_recipes()))
    elif chosen := [plugin for plugin in everything if plugin.name == name]:
        _answer(
            {plugin.kind: plugin.model_json_schema() for plugin in chosen},
            as_json,
            lambda _: display.show_options(chosen),
        )
    else:
        raise UserError(f"no plugin is called '{name}'; {suggest(name, {plugin.name for plugin in everything})}")
