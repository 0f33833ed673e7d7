import json
from collections.abc import Sequence
from pathlib import Path

from qrl.cli.charts import charts
from qrl.cli.commands.common import opened
from qrl.cli.display import evaluation_notes, say, system_rows
from qrl.cli.templating import render
from qrl.io.files import read_jsonl
from qrl.io.writing import write_text
from qrl.runs.folder import Run
from qrl.runs.rewrite_store import Rewriter
from qrl.training import engine


def report(source: str, overrides: Sequence[str], out: Path | None) -> None:
    """A finished run is reported from its folder alone."""
    run = Run(Path(source))
    run.read_manifest()
    if run.evaluation.exists() and not overrides:
        summary, details = json.loads(run.evaluation.read_bytes()), [row for _, row in read_jsonl(run.details)]
    else:
        with opened(source, overrides) as (task, _):
            evaluation = engine.evaluate_run(task, run, Rewriter(task, run, task.watch))
        summary, details = evaluation.summary(), list(evaluation.details())
    header, *rows = system_rows(summary)
    page = render(
        "report.html",
        title=run.path.resolve().name,
        header=header,
        rows=rows,
        notes=evaluation_notes(summary),
        metric=summary["rl_gain"]["metric"],
        charts=charts([row for _, row in read_jsonl(run.metrics)] if run.metrics.exists() else []),
        details=sorted(details, key=lambda each: each["values"]["start"] - each["values"]["trained"]),
    )
    write_text(out := out or run.path / "report.html", page)
    say(f"Wrote {out}.")
