from collections.abc import Sequence
from pathlib import Path

from qrl.cli import display
from qrl.cli.commands.common import answer, opened, sort_arguments
from qrl.core.errors import UserError
from qrl.evaluation.comparison import Evaluation, System, judged
from qrl.evaluation.evaluate import evaluate
from qrl.evaluation.trec import write_trec
from qrl.io.hashing import cache_folder, digest, file_digest
from qrl.runs.folder import Run
from qrl.runs.rewrite_store import Rewriter
from qrl.task.task import Task
from qrl.training import engine


def evaluate_all(arguments: Sequence[str], prompted: bool, trec: Path | None, as_json: bool) -> None:
    sources, overrides = sort_arguments(arguments)
    if not sources:
        raise UserError("name a run or a recipe")
    evaluation = _evaluate(sources[0], overrides, prompted, len(sources) > 1)
    for other in sources[1:]:
        evaluation = evaluation.beside(other, _evaluate(other, overrides, False, True))
    if trec:
        write_trec(evaluation, trec)
    answer(evaluation.summary(), as_json, display.show_evaluation)


def _evaluate(source: str, overrides: Sequence[str], prompted: bool, compared: bool) -> Evaluation:
    with opened(source, overrides) as (task, run):
        if run is None and compared:
            raise UserError(
                f"{source} is not a run folder, and only runs are compared. An override is written key=value"
            )
        others = {"prompted": _prompted(task)} if prompted else {}
        return (
            engine.evaluate_run(task, run, Rewriter(task, run, task.watch), others) if run else evaluate(task, others)
        )


def _prompted(task: Task) -> System:
    """The recipe's untrained model. Its answers are kept in the cache as they come, so that none is paid for twice."""
    recipe, rewrites = task.recipe, {"item": task.given("item")}
    for side in sorted(recipe.trained_sides()):
        model = recipe.model_of(side)
        weights = [file_digest(path) for path in sorted(Path(model).glob("*")) if path.is_file()]
        fixed = recipe.sampler.model_dump_json(exclude=set(recipe.sampler.changeable_on_resume))
        store = Run(cache_folder() / "prompted" / digest([model, weights, fixed]))
        records = task.shown(side, judged(task) if side == "query" else task.items, rewrites["item"])
        rewriter = Rewriter(task, store, task.watch, stores=True)
        rewrites[side] = rewriter.through(store.samples(side), model, side, records, recipe.sampling)
    return System(rewrites["query"], rewrites["item"])
