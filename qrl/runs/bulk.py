"""Rewriting a stream of any length with a run's best model, a shard at a time."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from itertools import islice
from pathlib import Path

from qrl.core.errors import UserError
from qrl.recipe.schema import Recipe
from qrl.runs.rewrite_store import as_rewrite, generate, input_hashes, open_model, read_rows, rewritten_in
from qrl.runs.folder import Run
from qrl.core.types import Event, FormatError, Record, Rewrite, SideName

SHARD = 4096
_FIND = "SELECT row FROM rewrites WHERE key = ?"


@contextmanager
def _open_store(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=60)) as connection:
            connection.execute("CREATE TABLE IF NOT EXISTS rewrites (key TEXT PRIMARY KEY, row TEXT) WITHOUT ROWID")
            yield connection
    except sqlite3.Error as error:
        raise UserError(f"cannot keep rewrites in {path}: {error}") from error


def stream(
    recipe: Recipe, run: Run, side: SideName, records: Iterable[Record], watch: Callable[[Event], None] = lambda _: None
) -> Iterator[tuple[Record, Rewrite | FormatError]]:
    """An input that reads as in training, or in an earlier stream, keeps its rewrite. New ones are saved at once."""
    best = run.best()
    trained = read_rows(run.rewrites(rewritten_in(recipe, run, best, side), side))
    remaining, done = iter(records), 0
    with ExitStack() as stack:
        model = str(run.model_at(best, side))
        complete = cache(lambda: stack.enter_context(open_model(recipe, model, side, recipe.sampling)))

        store = cache(lambda: stack.enter_context(_open_store(run.bulk(best, side))))
        while shard := list(islice(remaining, SHARD)):
            hashes, rows = input_hashes(recipe, side, shard, recipe.sampling), {}
            for key, value in hashes.items():
                if trained.get(key, {}).get("input") == value:
                    rows[key] = trained[key]
                elif saved := store().execute(_FIND, [f"{side} {value} {key}"]).fetchone():
                    rows[key] = json.loads(saved[0])
            missing = [record for record in shard if record.id not in rows]
            for chunk in generate(recipe, complete(), side, missing) if missing else ():
                with store() as transaction:
                    made = ((f"{side} {hashes[key]} {key}", json.dumps(row)) for key, row in chunk.items())
                    transaction.executemany("INSERT OR REPLACE INTO rewrites VALUES (?, ?)", made)
                rows |= chunk
                watch(Event("read", side=side, step=done + len(rows)))
            done += len(shard)
            yield from ((record, as_rewrite(rows[record.id])) for record in shard)
