"""Exporters that write the keywords of items and queries as JSON Lines or CSV."""

import csv
from collections.abc import Iterable, Iterator

from qrl.api import Entry, Exporter, ExportJob, as_spreadsheet_text, write_jsonl


class JsonLines(Exporter):
    """Writes items.jsonl and queries.jsonl, which a recipe can take as its `rewrites`."""

    name = "jsonl"

    def export(self, job: ExportJob) -> None:
        write_jsonl(job.out / "items.jsonl", as_rows(job.items))
        write_jsonl(job.out / "queries.jsonl", as_rows(job.queries))


class Csv(Exporter):
    """Writes items.csv and queries.csv, with a row's keywords in one cell."""

    name = "csv"

    def export(self, job: ExportJob) -> None:
        for name, entries in (("items", job.items), ("queries", job.queries)):
            with (job.out / f"{name}.csv").open("w", encoding="utf-8-sig", newline="") as stream:
                writer = csv.writer(stream, quoting=csv.QUOTE_ALL)
                writer.writerow(["id", "text", "keywords"])
                rows = ((entry.id, entry.text, ", ".join(entry.rewrite)) for entry in entries)
                writer.writerows(map(as_spreadsheet_text, row) for row in rows)


def as_rows(entries: Iterable[Entry]) -> Iterator[dict[str, object]]:
    """Turn entries into the rows of a JSON Lines file."""
    for entry in entries:
        yield {"id": entry.id, "text": entry.text, "keywords": entry.rewrite, "terms": entry.terms}
