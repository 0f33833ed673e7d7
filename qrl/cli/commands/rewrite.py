"""`qrl rewrite` rewrites one input, or a file of them, with a run's or a bundle's model, or by a recipe's rule."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from qrl.cli.commands.common import one_argument, opened, sort_arguments
from qrl.core.errors import UserError
from qrl.core.types import Record
from qrl.display.results import printable, warn
from qrl.hooks.language import Language
from qrl.inference.model import Model
from qrl.inference.rewriter import LONGEST_INPUT, Input, Result, Rewriter
from qrl.inference.rule import Rule
from qrl.inference.seed_search import Choice
from qrl.runs.folder import is_bundle
from qrl.runs.models import RunModels

_FILE_NAME = re.compile(r"\S+\.(txt|csv|tsv|jsonl|xlsx|parquet)(\.gz)?", re.IGNORECASE)


def rewrite(
    source: str,
    arguments: Sequence[str],
    fields: Sequence[str],
    side: str,
    explain: bool,
    seed_file: Path | None,
    max_hits: int | None,
    as_json: bool,
) -> None:
    if fields and sort_arguments(arguments)[0]:
        raise UserError("give a text, a file or --field, and only one of them")
    text, overrides = ("", list(arguments)) if fields else one_argument(arguments, "TEXT or FILE")
    out, is_file = sys.stdout, _is_file(text)
    if is_file and side == "item":
        raise UserError("for a file of items, use qrl export on the run, with the data key that names the catalogue")
    if is_file and seed_file:
        raise UserError("--seeds lists the studies of one question, so give that question and not a file")
    with _rewriter(source, overrides, side) as model:
        data, language = model.recipe.data, model.recipe.sides[model.side].language
        records = _checked(list(data.read_queries(Path(text))), text) if is_file else [model.read(_given(text, fields))]
        answers: Iterable[tuple[Result, Choice | None]]
        if seed_file or max_hits:
            seeds = data.read_seeds(seed_file) if seed_file else []
            answers = (model.fit_to_seeds(record, seeds, max_hits) for record in records)
        else:
            answers = ((result, None) for result in (model.stream if is_file else model.rewrite_records)(records))
        for result, choice in answers:
            shown = json.dumps(_as_json(result, choice)) if as_json else _as_text(result, language, is_file, explain)
            print(shown, file=out)


@contextmanager
def _rewriter(source: str, overrides: Sequence[str], side: str) -> Iterator[Rewriter]:
    if is_bundle(Path(source).expanduser()):
        with redirect_stdout(sys.stderr), (model := Model.open(source, overrides, side)).models.task:
            yield model
        return
    with opened(source, overrides) as (task, run):
        if run is None and side != "query":
            raise UserError(f"{source} is not a run folder, and only queries have a rule")
        yield Model(RunModels(task, run, "cache", reads_data=False), side) if run else Rule(task)


def _is_file(text: str) -> bool:
    return bool(_FILE_NAME.fullmatch(text)) or ("." in text and os.path.isfile(text))  # noqa: PTH113


def _given(text: str, fields: Sequence[str]) -> Input:
    if bad := [field for field in fields if "=" not in field]:
        raise UserError(f"--field: write '{bad[0]}' as NAME=TEXT")
    return dict(field.split("=", 1) for field in fields) or text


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


def _as_json(result: Result, choice: Choice | None) -> dict[str, object]:
    chosen = {"search": {key: value for key, value in asdict(choice).items() if key != "rewrite"}} if choice else {}
    return asdict(result) | chosen


def _as_text(result: Result, language: Language, labelled: bool, explain: bool) -> str:
    if result.fallback:
        stand_in = "the rule's strategy is given" if result.sources else "the input is searched as it is"
        warn(f"output for '{result.input[:60]}' is unusable ({result.fallback}), so {stand_in}")
    lines = [f"{result.id}: {result.input}"] if labelled else []
    if result.sources:
        lines += [*(f"#{line.number} {line.text}" for line in language.lines(result.rewrite)), ""]
    for concept, sources in groupby(result.sources if explain else (), key=lambda source: source.concept):
        lines += [concept, *(f"- {source.term}: {source.source}" for source in sources), ""]
    for name, service in result.services.items():
        lines += [f"{name}: {service['query']}", service["link"], *(f"note: {note}" for note in service["notes"])]
    if not result.services:
        lines.append(language.show(result.rewrite or tuple(result.terms)))
    lines += [f"note: {note}" for note in result.notes]
    return "\n".join(map(printable, lines)) + ("\n" if labelled else "")
