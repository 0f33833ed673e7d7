"""`qrl report`: a run's result, explained on one HTML page."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from qrl.core.errors import UserError
from qrl.display.results import say
from qrl.evaluation.comparison import Evaluation
from qrl.io.hashing import digest
from qrl.io.outputs import require_page_writable, write_page
from qrl.report.page import render_report
from qrl.report.subject import Subject
from qrl.runs.folder import Run
from qrl.workflows import evaluating

REPORT = "report.html"


def report(source: str, overrides: Sequence[str], out: Path | None) -> None:
    """Write the page. Without overrides, a finished run is reported from its folder alone, without data or models."""
    run = Run(Path(source))
    run.read_manifest()
    path = destination(run, overrides, out)
    if not overrides and (subject := Subject.stored(run)):
        write_page(path, render_report(subject))
    else:
        _refuse_live_search(run, overrides)
        evaluate_and_report(run, overrides, path)
    say(f"Wrote {path}.")


def evaluate_and_report(run: Run, overrides: Sequence[str], path: Path, prompted: bool = False) -> Evaluation:
    with redirect_stdout(sys.stderr), evaluating(run.path, overrides, prompted) as (models, evaluation):
        assert models
        write_page(path, render_report(Subject.of(models, evaluation, overrides)))
    return evaluation


def _refuse_live_search(run: Run, overrides: Sequence[str]) -> None:
    """Suggesters search the backend that the run was trained with, whichever one an override names."""
    for backend in (run.read_recipe(overrides).backend, run.read_recipe().backend):
        if backend.calls_service():
            raise UserError(
                f"this report needs a new evaluation, which may search the live service '{backend.name}', and"
                " qrl report never does. To ask for that, use qrl eval with --report FILE"
            )


def destination(run: Run, overrides: Sequence[str], out: Path | None) -> Path:
    """Where the page goes. A file in the way is refused now, since an evaluation may be long."""
    path = _path(run, overrides, out)
    require_page_writable(path)
    return path


def _path(run: Run, overrides: Sequence[str], out: Path | None) -> Path:
    """A page with overrides is named after them in the run's folder, so that it never replaces the run's report."""
    out, folder = out or run.path, run.path.resolve()
    if out.is_dir():
        return out / (f"report-{digest(overrides)[:8]}.html" if overrides and out.resolve() == folder else REPORT)
    if overrides and out.resolve() == folder / REPORT:
        raise UserError(f"{out} is for the run's own report; with overrides, choose another --out or leave it out")
    if out.resolve().is_relative_to(folder) and out.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{out} is inside the run, where a report's name must end in .html; choose another --out")
    return out
