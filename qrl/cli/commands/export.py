from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from qrl.cli.commands.common import answer, opened
from qrl.cli.display import say
from qrl.core.errors import UserError, blaming
from qrl.core.jobs import Entry, ExportJob
from qrl.inference.model import Model
from qrl.io.outputs import move_in


def export(source: str, overrides: Sequence[str], out: Path | None, form: str | None, as_json: bool) -> None:
    overrides = [*([f"exporter={form}"] if form else []), *overrides]
    with opened(source, overrides) as (task, run):
        recipe, counts = task.recipe, {"items": 0, "queries": len(task.queries), "malformed": 0}
        if run is None or "item" not in recipe.sides:
            raise UserError(f"{source} is not a run with an item side, so it has no keywords to export")

        def items() -> Iterator[Entry]:
            if "item" in recipe.trained_sides():
                model = Model(source, *overrides, side="item")
                model.watch = task.watch
                for result in model.stream(task.read_items()):
                    counts["items"] += 1
                    counts["malformed"] += result.fallback is not None
                    yield Entry(result.id, result.input, result.rewrite, result.terms)
            else:
                terms, given = recipe.backend.open_terms(), task.given("item")
                for counts["items"], item in enumerate(task.items, start=1):
                    yield Entry(item.id, item.text, *terms(item, given.get(item.id, ())))

        out = out or run.path / "export"
        out.mkdir(parents=True, exist_ok=True)
        results = Model(source, *overrides).stream(task.queries.values())
        queries = [Entry(each.id, each.input, each.rewrite, each.terms) for each in results]
        with TemporaryDirectory(dir=out, prefix=".") as scratch, blaming("exporter", recipe.exporter.name):
            recipe.exporter.export(ExportJob(Path(scratch), items(), queries))
            files = move_in(Path(scratch), out)
    answer(
        counts | {"files": [str(out / name) for name in files]},
        as_json,
        lambda _: say(
            f"Wrote {', '.join(files)} to {out}: {counts['items']:,} items and {counts['queries']:,} queries."
            + f" {counts['malformed']:,} items had malformed output, and have only their title."
            * bool(counts["malformed"])
        ),
    )
