"""Exporters that write the rewrites of items and queries as JSON Lines or CSV."""

import csv
import json
from collections.abc import Iterable, Iterator

from qrl.api import Entry, Exporter, ExportJob, as_spreadsheet_text, write_jsonl


class JsonLines(Exporter):
    """Writes items.jsonl and queries.jsonl, which a recipe can take as its `rewrites`."""

    name = "jsonl"

    def export(self, job: ExportJob) -> None:
        for name, entries in _tables(job):
            write_jsonl(job.out / f"{name}.jsonl", as_rows(entries))


class Csv(Exporter):
    """Writes items.csv and queries.csv, with a row's rewrite in one cell, and any parameters as JSON in another."""

    name = "csv"

    def export(self, job: ExportJob) -> None:
        for name, entries in _tables(job):
            has_params = name == "queries" and any(query.params for query in job.queries)
            header = ["id", "text", "keywords" if job.language == "keywords" else "rewrite"]
            with (job.out / f"{name}.csv").open("w", encoding="utf-8-sig", newline="") as stream:
                writer = csv.writer(stream, quoting=csv.QUOTE_ALL)
                writer.writerow([*header, "params"] if has_params else header)
                for entry in entries:
                    rewrite = entry.rewrite if isinstance(entry.rewrite, str) else ", ".join(entry.rewrite)
                    params = [json.dumps(entry.params, ensure_ascii=False)] if has_params else []
                    writer.writerow(map(as_spreadsheet_text, (entry.id, entry.text, rewrite, *params)))


def _tables(job: ExportJob) -> list[tuple[str, Iterable[Entry]]]:
    tables = {"item": ("items", job.items), "query": ("queries", job.queries)}
    return [table for side, table in tables.items() if side in job.sides]


def as_rows(entries: Iterable[Entry]) -> Iterator[dict[str, object]]:
    """Turn entries into the rows of a JSON Lines file."""
    for entry in entries:
        row: dict[str, object] = {"id": entry.id, "text": entry.text}
        if isinstance(entry.rewrite, str):
            yield row | {"query": entry.rewrite} | ({"params": entry.params} if entry.params else {})
        else:
            yield row | {"keywords": entry.rewrite, "terms": entry.terms}
