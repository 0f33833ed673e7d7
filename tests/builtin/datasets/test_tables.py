"""The `table` dataset in every file format, and topics in spreadsheets."""

import csv
import datetime
import gzip
import json

import openpyxl
import pyarrow
import pytest
from pyarrow import parquet

from qrl_plugins.datasets import wands
from support import qrl, qrl_json, refusal, replace_text, task_of

TABLES = {
    "queries": [
        ["Query ID", "Query", "Weight"],
        *([n, text, 1 + n % 2] for n, text in enumerate(["oak desk", "lamp, red", "café", "rug"], 1)),
    ],
    "items": [
        ["SKU", "Name", "Description"],
        ["007", "Desk", "of oak;\nsolid"],
        ["8", 'Lamp 12"', ""],
        ["9", "Rug", "wool"],
    ],
    "judgments": [["query_id", "sku", "Rating"], [1, 7, 5], [1, 8, 2], [2, 8, 3], [3, 9, 1], [4, 9, 4]],
}
RECIPE = """
model: no/such-model
data: {type: table, queries: queries.END, items: items.END, judgments: judgments.END, threshold: 3, eval_ids: eval.txt}
backend: keywords
validation: 0
sides:
  query: {generator: keywords, reward: f1}
"""


def save(path, rows):
    objects = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        book.active.append(["Notes"])
        sheet = book.create_sheet("data")
        for row in (["Exported in March"], [], *rows):
            sheet.append(row)
        book.save(path)
    elif path.suffix == ".parquet":
        parquet.write_table(pyarrow.Table.from_pylist(objects), path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in objects))
    elif path.suffix == ".json":
        path.write_text(json.dumps(objects, indent=2))
    else:
        with (gzip.open if path.suffix == ".gz" else open)(path, "wt", newline="", encoding="utf-8-sig") as stream:
            csv.writer(stream, delimiter={".tsv": "\t", ".txt": ";"}.get(path.suffix, ",")).writerows(rows)
    return path


def recipe(folder, end="csv", **tables):
    for name, rows in (TABLES | tables).items():
        save(folder / f"{name}.{end}", rows)
    (folder / "eval.txt").write_text("4\n")
    (folder / "recipe.yaml").write_text(RECIPE.replace("END", end))
    return folder / "recipe.yaml"


@pytest.mark.parametrize("end", ["csv", "tsv", "txt", "csv.gz", "xlsx", "jsonl", "json", "parquet"])
def test_every_format_gives_the_same_data(tmp_path, end):
    task = task_of(recipe(tmp_path, end))
    assert task.splits.judgments == {"1": {"007": 5}, "2": {"8": 3}, "4": {"9": 4}}
    assert [(query.id, query.text, query.weight) for query in task.splits.train] == [
        ("1", "oak desk", 4 / 3),
        ("2", "lamp, red", 2 / 3),
    ]
    assert [(item.id, item.text, item.fields["description"]) for item in task.items.all] == [
        tuple(row) for row in TABLES["items"][1:]
    ]


def test_more_columns_become_fields(tmp_path):
    path = recipe(tmp_path, items=[["sku", "name", "Brand name"], [9, "Rug", "Orbi"]])
    assert task_of(path, "data.fields=[brand name]").items.all[0].fields == {"title": "Rug", "brand_name": "Orbi"}
    assert "have a column 'brnd'" in refusal("eval", path, "data.fields=[brnd]")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_trec_qrels(tmp_path, newline):
    (tmp_path / "qrels").write_text("1 0 007 5\n\n4\tQ0\t9\t3\n4 0 8 -1\n", newline=newline)
    assert task_of(recipe(tmp_path), f"data.judgments={tmp_path}/qrels").splits.judgments == {
        "1": {"007": 5},
        "4": {"9": 3},
    }


def test_a_click_log_alone_adds_up_and_splits_by_wording(tmp_path):
    log = [
        ["search", "item", "clicks"],
        *([text, 8, 2] for n in range(20) for text in (f"Lamp {n}", f" lamp  {n}")),
        ["rug", 9, 2],
    ]
    task = task_of(
        recipe(tmp_path, judgments=log), "data.queries=null", "data.eval_ids=null", "data.columns.item_id=item"
    )
    assert (
        len(task.splits.by_id),
        task.splits.judgments["lamp 3"],
        "rug" in task.splits.judgments,
        len(task.splits.eval),
    ) == (
        21,
        {"8": 1},
        False,
        2,
    )


def test_check_counts_what_is_wrong_with_the_data(tmp_path, tiny):
    queries = [*TABLES["queries"], TABLES["queries"][1], [5, "RUG", 1]]
    judgments = [*TABLES["judgments"], [1, 7, 4], [77, 8, 5], [1, "gone", 5]]
    shown = qrl("check", recipe(tmp_path, queries=queries, judgments=judgments), f"model={tiny()}").stdout
    for line in (
        "1 queries are repeats",
        "1 judgments repeat a pair",
        "1 judgments name an unknown query",
        "1 relevant ids are missing from the corpus, and count as missed: gone",
        "1 that repeat an evaluation query",
        "1 that have nothing relevant",
    ):
        assert line in shown


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("items", "007", "1.23457E+11", "items.csv:2: a spreadsheet has rounded the id"),
        ("queries", "desk,2", 'desk,"1,500"', "queries.csv:2: the comma in '1,500'"),
        ("items", "007", "-", "items.csv:2: expected an id"),
        ("queries", "desk,2", "desk,-2", "queries.csv:2: the weight -2 is negative"),
        ("judgments", "1,7,5", "1,7,good", "judgments.csv:2: the label 'good'"),
        ("judgments", "Rating", "Verdict", "judgments.csv: none of query_id, sku, Verdict is known as the grade"),
        ("items", "SKU", "Code", "It has Code, Name, Description"),
    ],
)
def test_an_ambiguous_table_names_its_place_and_cause(tmp_path, file, old, new, cause):
    path = recipe(tmp_path)
    replace_text(tmp_path / f"{file}.csv", old, new)
    assert cause in refusal("eval", path)


@pytest.mark.parametrize(
    ("typed", "weight"), [("1,5", 1.5), ("1.234,5", 1234.5), ("1.234.567", 1234567), ("1 500", 1500), ("1.500", None)]
)
def test_numbers_between_semicolons(tmp_path, typed, weight):
    path = recipe(tmp_path, "txt", queries=[["id", "query", "weight"], [1, "desk", typed], [4, "rug", 1]])
    if weight is None:
        assert "queries.txt:2: the point in '1.500' could mark thousands" in refusal("eval", path)
    else:
        assert task_of(path).recipe.data.queries().train[0].weight == weight


def test_unjudged_hits_are_counted_apart_from_irrelevant_ones(tmp_path):
    items = [["id", "title"], [7, "Desk"], [8, "rug"], [9, "rug"], [10, "rug"], [11, "rug"]]
    summary = qrl_json("eval", recipe(tmp_path, items=items, judgments=[*TABLES["judgments"], [4, 8, 1]]))
    assert (summary["systems"]["original"]["precision"], summary["unjudged"]["original"]) == (0.25, 0.5)


@pytest.mark.parametrize(
    "dates",
    [
        ("2010-09-08", "2005/1/25"),
        ("08/09/2010", "25/01/2005"),
        ("9/8/10", "1/25/05"),
        ("8 Sep 2010", "January 25, 2005"),
        ("40429", "20050125"),
        (datetime.date(2010, 9, 8), datetime.datetime(2005, 1, 25, 9)),
    ],
)
def test_topics_in_a_spreadsheet(reviews, dates):
    rows = [
        ["Population", "Intervention", "Included PMIDs", "Search date"],
        ["adults", "yoga", "PMID: 500; 1000", dates[0]],
        ["children", "judo", 500, dates[1]],
    ]
    task = task_of(reviews, f"data.train={save(reviews.parent / 'topics.xlsx', rows)}")
    assert [(topic.fields["I"], topic.date, list(task.splits.judgments[topic.id])) for topic in task.splits.train] == [
        ("yoga", "2010-09-08", ["500", "1000"]),
        ("judo", "2005-01-25", ["500"]),
    ]


def test_wands_is_downloaded_once_and_its_rows_are_counted(shop, serve, monkeypatch):
    server = serve(lambda request: (shop.parent / f"shop{request.path}").read_text())
    options = ["data.path=null", f"data.download={server.url}"]
    assert "has 11 rows, and WANDS has 480" in refusal("eval", shop, *options)
    monkeypatch.setattr(wands, "ROWS", {"query.csv": 11, "product.csv": 12, "label.csv": 31})
    assert qrl_json("eval", shop, *options) == qrl_json("eval", shop)
    assert len(server.requests) == 4


def test_init_writes_a_recipe_that_checks_and_overwrites_nothing(tmp_path, reviews, tiny_encoder, quick_fits):
    recipe(tmp_path)
    for kind, files in {
        "table": ["items.csv", "judgments.csv", "queries.csv"],
        "pico": ["corpus.jsonl", "eval.jsonl", "train.jsonl"],
    }.items():
        command = ["init", "recipe", *(tmp_path / name for name in files), "--out", tmp_path / f"new/{kind}.yaml"]
        if kind == "table":
            command.append("data.threshold=1")
        assert qrl(*command).exit_code == 0
        assert qrl_json("check", tmp_path / f"new/{kind}.yaml", f"model={tiny_encoder}")["queries"]["train"] == 3
        assert "exists" in refusal(*command)
