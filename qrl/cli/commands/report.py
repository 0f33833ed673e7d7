"""`qrl report`: a run's scores, training charts and rewrites as one HTML page."""

import json
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

import qrl
from qrl.cli.charts import charts
from qrl.cli.templating import render
from qrl.core.errors import UserError, warn
from qrl.display.results import evaluation_notes, primary_metric, say, system_rows
from qrl.evaluation.statistics import compare, interval
from qrl.io.files import read_jsonl
from qrl.io.hashing import digest
from qrl.io.outputs import require_page_writable, write_page
from qrl.runs.folder import Run

REPORT = "report.html"

Row = dict[str, Any]


def report(source: str, overrides: Sequence[str], out: Path | None) -> None:
    """Write the page. Without overrides, a finished run is reported from its folder alone, without data or models."""
    run = Run(Path(source))
    run.read_manifest()
    path = _destination(run, overrides, out)
    require_page_writable(path)  # A refusal should come before an evaluation, which may be long.
    summary, details = (None if overrides else _read_evaluation(run)) or _evaluate(run, overrides)
    header, *rows = system_rows(summary)
    metric = primary_metric(summary)
    page = render(
        "report.html",
        title=run.path.resolve().name,
        overrides=overrides,
        header=header,
        rows=rows,
        notes=evaluation_notes(summary),
        metric=metric,
        charts=charts(_read_log(run.metrics), metric),
        details=sorted(details, key=lambda query: query["values"]["start"] - query["values"]["trained"]),
    )
    write_page(path, page)
    say(f"Wrote {path}.")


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


def _evaluate(run: Run, overrides: Sequence[str]) -> tuple[Row, list[Row]]:
    with redirect_stdout(sys.stderr):
        evaluation = qrl.evaluate(run.path, *overrides)
        return evaluation.summary(), list(evaluation.details())


def _read_evaluation(run: Run) -> tuple[Row, list[Row]] | None:
    """Read the summary and the details that training stored. Return None if they are missing or damaged."""
    if not run.evaluation.exists():
        return None
    try:
        summary, details = json.loads(run.evaluation.read_bytes()), [row for _, row in read_jsonl(run.details)]
        if len(details) == summary["counts"]["scored"]:
            _refresh_statistics(summary, details)
            return summary, details
    except (UserError, ValueError, KeyError, TypeError):
        pass
    warn(f"{run.evaluation} or {run.details.name} is damaged, so the run is evaluated again")
    return None


def _refresh_statistics(summary: Row, details: Sequence[Row]) -> None:
    """Compute the page's intervals and tests from each query's score, so that they equal those of `qrl eval`.

    The version of qrl that stored the summary may have used another procedure.
    """
    scores = {system: np.array([query["values"][system] for query in details]) for system in summary["systems"]}
    for system, values in scores.items():
        summary["intervals"][system][primary_metric(summary)] = interval(values)
    for paired in summary["comparisons"]:
        paired |= compare(scores[paired["system"]], scores[paired["against"]])


def _read_log(path: Path) -> list[Row]:
    """Read the log of metrics. A crash may cut its last line short, so only a damaged earlier line is warned of."""
    rows = []
    lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
    for number, line in enumerate(lines, start=1):
        try:
            row = json.loads(line)
        except ValueError:
            row = None
        if isinstance(row, dict) and {"stage", "side", "phase"} <= row.keys():
            rows.append(row)
        elif line.endswith(b"\n") and line.strip():
            warn(f"{path}:{number} is damaged, and the charts leave it out")
    return rows
