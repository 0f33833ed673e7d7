import csv
from collections.abc import Iterable, Iterator

from qrl.api import Entry, Exporter, ExportJob, write_jsonl

_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


class JsonLines(Exporter):
    """items.jsonl and queries.jsonl, which a recipe can take as its `rewrites`."""

    name = "jsonl"

    def export(self, job: ExportJob) -> None:
        write_jsonl(job.out / "items.jsonl", as_rows(job.items))
        write_jsonl(job.out / "queries.jsonl", as_rows(job.queries))


class Csv(Exporter):
    """items.csv and queries.csv, with the keywords of each in one cell."""

    name = "csv"

    def export(self, job: ExportJob) -> None:
        for name, entries in (("items", job.items), ("queries", job.queries)):
            with (job.out / f"{name}.csv").open("w", encoding="utf-8-sig", newline="") as stream:
                writer = csv.writer(stream, quoting=csv.QUOTE_ALL)
                writer.writerow(["id", "text", "keywords"])
                writer.writerows(map(_as_text, (each.id, each.text, ", ".join(each.rewrite))) for each in entries)


def as_rows(entries: Iterable[Entry]) -> Iterator[dict[str, object]]:
    for each in entries:
        yield {"id": each.id, "text": each.text, "keywords": each.rewrite, "terms": each.terms}


def _as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from reading the cell as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA) or cell.startswith(("\t", "\r")) else cell
