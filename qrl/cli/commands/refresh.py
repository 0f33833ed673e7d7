"""`qrl refresh` carries a run's models over to a changed catalogue."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import qrl
from qrl.cli.commands.common import answer
from qrl.display.results import say, show_evaluation
from qrl.workflows import refreshed_folder


def refresh(run: str, overrides: Sequence[str], out: Path | None, as_json: bool) -> None:
    out = out or refreshed_folder(run)
    with redirect_stdout(sys.stderr):
        evaluation = qrl.refresh(run, *overrides, out=out)
    answer(evaluation.summary() | {"run": str(out)}, as_json, show_evaluation)
    if not as_json:
        say(f"The new run is {out}. Export and serve it in place of {run}.")
