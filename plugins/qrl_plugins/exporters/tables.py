"""Exporters that write the keywords of items and queries as JSON Lines or CSV."""

import csv
from collections.abc import Iterable, Iterator

from qrl.api import Entry, Exporter, ExportJob, write_jsonl

_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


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
                writer.writerows(map(_as_text, (entry.id, entry.text, ", ".join(entry.rewrite))) for entry in entries)


def as_rows(entries: Iterable[Entry]) -> Iterator[dict[str, object]]:
    """Turn entries into the rows of a JSON Lines file."""
    for entry in entries:
        yield {"id": entry.id, "text": entry.text, "keywords": entry.rewrite, "terms": entry.terms}


def _as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from reading the cell as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r")) else cell
