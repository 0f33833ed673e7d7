"""`qrl eval`."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import qrl
from qrl.cli.commands.common import answer, sort_arguments
from qrl.cli.commands.report import destination, evaluate_and_report
from qrl.core.errors import UserError
from qrl.display.results import say, show_evaluation
from qrl.evaluation.comparison import Evaluation
from qrl.evaluation.trec import write_trec
from qrl.workflows import run_folder


def evaluate(arguments: Sequence[str], prompted: bool, trec: Path | None, report: Path | None, as_json: bool) -> None:
    sources, overrides = sort_arguments(arguments)
    if not sources:
        raise UserError("name a run or a recipe")
    first, *others = sources
    if others and (recipes := [source for source in sources if run_folder(source) is None]):
        raise UserError(
            f"{recipes[0]} is not a run folder, and only runs are compared. An override is written key=value"
        )
    with redirect_stdout(sys.stderr):
        if report:
            evaluation = _evaluate_with_report(sources, overrides, prompted, report)
        else:
            evaluation = qrl.evaluate(first, *overrides, prompted=prompted)
        for other in others:
            # Only the first run's baselines are shown, so the others' are not computed.
            evaluation = evaluation.with_run(other, qrl.evaluate(other, *overrides, "baselines=[]"))
    if trec:
        write_trec(evaluation, trec)
    answer(evaluation.summary(), as_json, show_evaluation)


def _evaluate_with_report(sources: Sequence[str], overrides: Sequence[str], prompted: bool, out: Path) -> Evaluation:
    if len(sources) > 1 or not (run := run_folder(sources[0])):
        raise UserError("--report describes one run, so name a single run folder")
    path = destination(run, overrides, out)
    evaluation = evaluate_and_report(run, overrides, path, prompted)
    say(f"Wrote {path}.")
    return evaluation
