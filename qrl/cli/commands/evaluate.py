"""`qrl eval`."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import qrl
from qrl.cli.commands.common import answer, sort_arguments
from qrl.core.errors import UserError
from qrl.display.results import show_evaluation
from qrl.evaluation.trec import write_trec
from qrl.workflows import run_folder


def evaluate(arguments: Sequence[str], prompted: bool, trec: Path | None, as_json: bool) -> None:
    sources, overrides = sort_arguments(arguments)
    if not sources:
        raise UserError("name a run or a recipe")
    first, *others = sources
    if others and (recipes := [source for source in sources if run_folder(source) is None]):
        raise UserError(
            f"{recipes[0]} is not a run folder, and only runs are compared. An override is written key=value"
        )
    with redirect_stdout(sys.stderr):
        evaluation = qrl.evaluate(first, *overrides, prompted=prompted)
        for other in others:
            # Only the first run's baselines are shown, so the others' are not computed.
            evaluation = evaluation.with_run(other, qrl.evaluate(other, *overrides, "baselines=[]"))
    if trec:
        write_trec(evaluation, trec)
    answer(evaluation.summary(), as_json, show_evaluation)
