"""`qrl report`: a run's result, explained on one HTML page."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from qrl.core.errors import UserError
from qrl.display.results import say
from qrl.io.hashing import digest
from qrl.io.outputs import require_page_writable, write_page
from qrl.report.page import render_report
from qrl.report.subject import Subject
from qrl.runs.folder import Run
from qrl.runs.models import RunModels
from qrl.workflows import open_task

REPORT = "report.html"


def report(source: str, overrides: Sequence[str], out: Path | None) -> None:
    """Write the page. Without overrides, a finished run is reported from its folder alone, without data or models."""
    run = Run(Path(source))
    run.read_manifest()
    path = _destination(run, overrides, out)
    require_page_writable(path)  # A refusal should come before an evaluation, which may be long.
    subject = (None if overrides else Subject.stored(run)) or _evaluate(run, overrides)
    write_page(path, render_report(subject))
    say(f"Wrote {path}.")


def _evaluate(run: Run, overrides: Sequence[str]) -> Subject:
    with redirect_stdout(sys.stderr), open_task(run.path, overrides) as (task, _):
        return Subject.evaluated(RunModels(task, run), overrides)


def _destination(run: Run, overrides: Sequence[str], out: Path | None) -> Path:
    """A page with overrides is named after them in the run's folder, so that it never replaces the run's report."""
    out, folder = out or run.path, run.path.resolve()
    if out.is_dir():
        return out / (f"report-{digest(overrides)[:8]}.html" if overrides and out.resolve() == folder else REPORT)
    if overrides and out.resolve() == folder / REPORT:
        raise UserError(f"{out} is for the run's own report; with overrides, choose another --out or leave it out")
    if out.resolve().is_relative_to(folder) and out.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{out} is inside the run, where a report's name must end in .html; choose another --out")
    return out
