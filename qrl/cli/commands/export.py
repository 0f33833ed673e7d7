"""`qrl export` writes the rewrites of a run's items and queries as files for a search engine."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path

from qrl.cli.commands.common import answer, opened
from qrl.core.errors import UserError
from qrl.display.results import say
from qrl.hooks.registry import Registry
from qrl.inference import export as exporting
from qrl.inference.bundle_export import BUNDLE, write_bundle
from qrl.runs.folder import is_bundle
from qrl.runs.models import RunModels


def export(
    source: str, overrides: Sequence[str], out: Path | None, form: str | None, queries: Path | None, as_json: bool
) -> None:
    if form == BUNDLE:
        if queries:
            raise UserError("--queries: a bundle holds models and no table of rewrites, so it takes no queries")
        _export_bundle(source, overrides, out, as_json)
        return
    if form:
        _require_known_format(form)
    with opened(source, [f"exporter={form}", *overrides] if form else overrides) as (task, run):
        if run is None:
            raise UserError(f"{source} is not a run, so it has nothing to export; train it first")
        # All formats share the default folder, so programs that export one after another must not be refused there.
        is_default, out = out is None, out or run.path / "export"
        models = RunModels(task, run, "cache", reads_data=False)
        done = exporting.export(models, out, queries, sets_aside=is_default and not is_bundle(out))
        exporting.warn_unless_better(run, task.recipe.backend)
    text = f"Wrote {', '.join(done.files)} to {out}: {done.items:,} items and {done.queries:,} queries."
    if done.malformed:
        text += f" {done.malformed:,} items had malformed output, and have only their title."
    answer(asdict(done) | {"files": [str(out / name) for name in done.files]}, as_json, lambda _: say(text))


def _require_known_format(form: str) -> None:
    """A value with a colon names a local plugin or gives options, and the recipe checks it."""
    with redirect_stdout(sys.stderr):  # A plugin may print as it loads.
        registry = Registry()
    if ":" not in form and form not in registry.plugins["exporter"]:
        raise UserError(f"--format: unknown format '{form}'; {registry.hint('exporter', form, [BUNDLE])}")


def _export_bundle(source: str, overrides: Sequence[str], out: Path | None, as_json: bool) -> None:
    if any(override.startswith(("data.items=", "data.path=", "data.corpus=")) for override in overrides):
        raise UserError("a bundle holds the catalogue that its run knows; for another, call qrl refresh first")
    with opened(source, overrides) as (task, run):
        if run is None:
            raise UserError(f"{source} is not a run, so it has nothing to export; train it first")
        out = out or run.path / "bundle"
        paths = [out / name for name in write_bundle(RunModels(task, run, "cache", reads_data=False), out)]
        exporting.warn_unless_better(run, task.recipe.backend)
    size = sum(path.stat().st_size for path in paths)
    text = f"Wrote a bundle of {size / 1e6:,.0f} MB to {out}."
    answer({"files": list(map(str, paths)), "bytes": size}, as_json, lambda _: say(text))
