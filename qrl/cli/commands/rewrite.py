"""`qrl rewrite` rewrites one input, or a file of them, with a run's best model."""

import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from qrl.cli.commands.common import one_argument, opened, sort_arguments
from qrl.core.errors import UserError
from qrl.core.types import Record
from qrl.display.results import printable, warn
from qrl.hooks.language import Language
from qrl.inference.model import LONGEST_INPUT, Model, Result
from qrl.runs.models import RunModels

_FILE_NAME = re.compile(r"\S+\.(txt|csv|tsv|jsonl|xlsx|parquet)(\.gz)?", re.IGNORECASE)


def rewrite(source: str, arguments: Sequence[str], fields: Sequence[str], side: str, as_json: bool) -> None:
    if fields and sort_arguments(arguments)[0]:
        raise UserError("give a text, a file or --field, and only one of them")
    text, overrides = ("", list(arguments)) if fields else one_argument(arguments, "TEXT or FILE")
    out = sys.stdout
    with opened(source, overrides) as (task, run):
        if run is None:
            raise UserError(f"{source} is not a run folder")
        model = Model(RunModels(task, run, "cache", reads_data=False), side)
        language, labelled = task.recipe.sides[model.side].language, _is_file(text)
        for result in _results(model, text, fields):
            print(json.dumps(asdict(result)) if as_json else _as_text(result, language, labelled), file=out)


def _is_file(text: str) -> bool:
    return bool(_FILE_NAME.fullmatch(text)) or ("." in text and os.path.isfile(text))  # noqa: PTH113


def _results(model: Model, text: str, fields: Sequence[str]) -> Iterator[Result]:
    if fields:
        if bad := [field for field in fields if "=" not in field]:
            raise UserError(f"--field: write '{bad[0]}' as NAME=TEXT")
        return iter(model.rewrite([dict(field.split("=", 1) for field in fields)]))
    if not _is_file(text):
        return iter(model.rewrite([text]))
    if model.side == "item":
        raise UserError("for a file of items, use qrl export with the data key that names the catalogue")
    return model.stream(_checked(list(model.recipe.data.read_queries(Path(text))), text))


def _checked(records: list[Record], file: str) -> list[Record]:
    seen: dict[str, Record] = {}
    for record in records:
        if not record.text or seen.setdefault(record.id, record) != record:
            raise UserError(
                f"{file}: the input '{record.id}' {'is given twice, differently' if record.text else 'is empty'}"
            )
        if len(record.text) > LONGEST_INPUT:
            raise UserError(f"{file}: the input '{record.id}' has more than the limit of {LONGEST_INPUT:,} characters")
    return records


def _as_text(result: Result, language: Language, labelled: bool) -> str:
    if result.fallback:
        warn(f"output for '{result.input[:60]}' is unusable ({result.fallback}), so the input is searched as it is")
    lines = [f"{result.id}: {result.input}"] if labelled else []
    for name, service in result.services.items():
        lines += [f"{name}: {service['query']}", service["link"], *(f"note: {note}" for note in service["notes"])]
    if not result.services:
        lines.append(language.show(result.rewrite or tuple(result.terms)))
    return "\n".join(map(printable, lines)) + ("\n" if labelled else "")
