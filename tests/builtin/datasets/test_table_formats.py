"""Quotes, merged cells and unused parts of a table, in the reader that every dataset shares."""

import csv
import warnings

import openpyxl
import pytest

from qrl.api import UserError, read_table

COLUMNS = {"id": ["id"], "title": ["title"], "text": ["text"]}


def cells(path):
    return [tuple(row.values()) for _, row in read_table(path, COLUMNS, ["id", "title"])]


@pytest.mark.parametrize(
    "rows",
    [
        [("1", '"Slow" cookers', "a"), ("2", "Pans", "b")],
        [("1", '"Slow cookers', "a"), ("2", "Pans", "b"), ("3", 'Lids, 12"', "c")],
        [("x", "Pots", '"never closed'), ("y", "Pans", "b")],
        [("x", "Pots", '"open'), ("y", "Pans", 'shut"')],
        [("1", '"Slow cookers', 'of 12"'), ("2", "Pans", "b")],
    ],
)
def test_a_stray_quote_between_tabs_is_text(tmp_path, rows):
    (path := tmp_path / "t.tsv").write_text("id\ttitle\ttext\n" + "".join("\t".join(row) + "\n" for row in rows))
    assert cells(path) == rows


@pytest.mark.parametrize("delimiter", "\t,;")
def test_a_spreadsheets_quotes_are_removed(tmp_path, delimiter):
    rows = [("1", '"Slow" cookers', "one\n\ntwo,\t2; three"), ("2", 'Lids\n12"', "x" * 200_000), ("3", "Pans", "")]
    with (path := tmp_path / "t.csv").open("w", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows([COLUMNS, *rows])
    limit = csv.field_size_limit()
    assert cells(path) == rows
    assert csv.field_size_limit() == limit < 200_000


@pytest.mark.parametrize("last", ['3,Lids of 12",c', "3,Lids,c"])
def test_a_quote_that_swallows_rows_between_commas_is_refused(tmp_path, last):
    (path := tmp_path / "t.csv").write_text(f'id,title,text\n1,"Slow cookers,a\n2,Pans,b\n{last}\n')
    with pytest.raises(UserError, match=r"t\.csv:2: .*check the quotes"):
        cells(path)


def test_a_merged_cell_fills_its_rows_and_unused_parts_are_named(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Stock"], ["id", "title", "text", None, "Price"], ["a", "Pots", "one", "?"], [None, None, "two"]):
        book.active.append(row)
    for merged in ("A1:C1", "A3:A4", "B3:B4"):
        book.active.merge_cells(merged)
    book.create_sheet("Notes").append(["Ask the supplier"])
    book.save(path := tmp_path / "t.xlsx")
    rows = read_table(path, COLUMNS, ["id"])
    with warnings.catch_warnings(action="error"):
        assert [tuple(row.values()) for _, row in rows] == [("a", "Pots", "one"), ("a", "Pots", "two")]
    for words in ("'title' as title", "Unused columns: 'Price'", "Unused sheets: 'Notes'", "Column 4", "line 2"):
        assert words in rows.describe("items")


@pytest.mark.parametrize("mark", "|~")
def test_a_feed_may_separate_its_columns_by_bars_or_tildes(tmp_path, mark):
    (path := tmp_path / "feed.txt").write_text(f'id{mark}title\n1{mark}Desk, 48" wide; oak\n')
    assert [(row["id"], row["title"]) for _, row in read_table(path, COLUMNS, ["id"])] == [("1", 'Desk, 48" wide; oak')]
