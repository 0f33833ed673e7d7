"""`qrl train`."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import qrl
from qrl.cli.commands.common import answer
from qrl.display.results import say, show_evaluation
from qrl.workflows import default_folder


def train(recipe: str, overrides: Sequence[str], out: Path | None, as_json: bool) -> None:
    out = out or default_folder(recipe)
    with redirect_stdout(sys.stderr):
        evaluation = qrl.train(recipe, *overrides, out=out)
    answer(evaluation.summary(), as_json, show_evaluation)
    if not as_json:
        say(f"The best models are in {out / 'models'}.")
