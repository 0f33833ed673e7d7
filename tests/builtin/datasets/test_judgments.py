"""Grades, thresholds and splits in a table of judgments."""

import json

import pytest

from qrl.api import UserError
from qrl_plugins.datasets.beir import Beir
from qrl_plugins.datasets.readers.click_logs import Account, read_log
from qrl_plugins.datasets.table import Table
from support import write_jsonl, write_table


def read(folder, text, **options):
    (folder / "judgments.csv").write_text(text)
    return Table(judgments=folder / "judgments.csv", **options).queries()


def graded(*grades, column="grade"):
    return f"query,sku,{column}\n" + "".join(f"desk,p{number},{grade}\n" for number, grade in enumerate(grades))


def texts(queries):
    return [query.text for query in queries.train], [query.text for query in queries.eval]


def test_a_scale_without_zero_needs_a_threshold(tmp_path):
    text = graded(1, 1, 2.5, "3.0")
    with pytest.raises(UserError, match=r"Pairs by grade: 1: 2; 2\.5: 1; 3: 1\. Set data\.threshold"):
        read(tmp_path, text)
    chosen = read(tmp_path, text, threshold=2)
    assert json.dumps(chosen.judgments) == '{"desk": {"p2": 2.5, "p3": 3}}'
    assert "A grade of 2 or more is relevant, which holds for 2 of 4 pairs" in chosen.sources[1]
    # A run's recipe holds every default, so it says null.
    assert len(read(tmp_path, text, threshold=None).judgments["desk"]) == 4


def test_labels_whose_scale_lacks_zero_need_a_threshold(tmp_path):
    with pytest.raises(UserError, match=r"1 \(bad\): 1; 2 \(fair\): 1"):
        read(tmp_path, graded("Bad", "fair", "good"), grades={"bad": 1, "fair": 2, "good": 3})


@pytest.mark.parametrize(
    ("text", "options", "grades"),
    [
        (graded(0, 1, 2), {}, [1, 2]),
        (graded(-1, 1, 2), {}, [1, 2]),
        (graded(1, 2), {}, [1, 2]),
        (graded(1, 5, 90, column="clicks"), {}, [1, 1, 1]),
        (graded("e", "s", "c"), {"grades": {"e": 1, "s": 0.1, "c": 0.01, "i": 0}}, [1, 0.1, 0.01]),
    ],
)
def test_other_scales_need_none(tmp_path, text, options, grades):
    assert list(read(tmp_path, text, **options).judgments["desk"].values()) == grades


def test_unrated_rows_are_skipped_and_counted(tmp_path):
    queries = read(tmp_path, "query,docid,rating\ndesk,a,2\ndesk,b,N/A\nlamp,a,\nrug,,\n")
    assert (queries.judgments, texts(queries)) == ({"desk": {"a": 2}}, ([], ["desk"]))
    assert queries.notes == {"judgments are unrated, and are skipped": 3}
    rows = [{"query": "desk", "sku": "b"}, {"query": "desk", "sku": "a", "grade": 2}, {"query": "desk", "sku": "c"}]
    assert Table(judgments=write_jsonl(tmp_path / "j.jsonl", rows)).queries().judgments == {"desk": {"a": 2}}


def test_full_width_characters_are_read_as_plain_ones(tmp_path):
    typed = "7,2.5,Test.".translate({code: code + 0xFEE0 for code in b"725.Test"})
    queries = read(tmp_path, f"query,sku,grade,split\nrug,8,1,train\ndesk,{typed}\n")
    assert (queries.judgments["desk"], texts(queries)) == ({"7": 2.5}, (["rug"], ["desk"]))


SPLIT = "query,sku,split\ndesk,a,train\nlamp,a,TEST\nrug,a,train\nrug,b,valid\nsofa,a,train\n"


def test_a_split_column_is_honoured_and_a_query_in_two_splits_is_held_out(tmp_path):
    queries = read(tmp_path, SPLIT)
    assert texts(queries) == (["desk", "sofa"], ["lamp", "rug"])
    assert queries.notes == {"queries are marked both for training and as held out, and are not trained on": 1}


def test_a_held_out_query_is_not_trained_on_when_eval_ids_chooses_others(tmp_path):
    (tmp_path / "ids.txt").write_text("sofa\n")
    assert texts(read(tmp_path, SPLIT, eval_ids=tmp_path / "ids.txt")) == (["desk"], ["sofa"])


@pytest.mark.parametrize("value", ["fold 2", ""])
def test_an_unknown_split_is_refused_unless_the_column_is_switched_off(tmp_path, value):
    text = f"query,sku,split,grade\ndesk,a,train,1\nlamp,a,{value},1\n"
    with pytest.raises(UserError, match=f"judgments.csv:3: the split '{value}'"):
        read(tmp_path, text)
    queries = read(tmp_path, text, columns={"split": ""})
    assert "Unused columns: 'split'" in queries.sources[0] and len(queries.eval) == 1


def test_an_id_between_semicolons_may_have_punctuation(tmp_path):
    assert read(tmp_path, "query;sku\ndesk;oak-desk_1\n").judgments == {"desk": {"oak-desk_1": 1}}


def test_two_queries_with_one_id_are_refused(tmp_path):
    with pytest.raises(UserError, match="the id '1' is already used by the query 'desk'"):
        read(tmp_path, "query_id,query,sku\n1,desk,a\n1,lamp,b\n")


def test_the_items_dates_follow_the_order_that_one_of_them_settles(tmp_path):
    write_table(tmp_path / "items.tsv", "sku title added", [("a", "Desk", "08/09/2004"), ("b", "Rug", "25/01/2012")])
    dataset = Table(queries=tmp_path, items=tmp_path / "items.tsv", columns={"date": "added"})
    assert [item.date for item in dataset.items()] == ["2004-09-08", "2012-01-25"]


def test_a_beir_query_excludes_its_own_id_and_the_unused_split_is_named(tmp_path):
    write_jsonl(tmp_path / "queries.jsonl", [{"_id": key, "text": key} for key in "abc"])
    for key, split in zip("abc", ("train", "dev", "test"), strict=True):
        write_table(tmp_path / f"qrels/{split}.tsv", "query-id corpus-id score", [(key, "d", 1)])
    queries = Beir(path=tmp_path).queries()
    assert [query.excluded for query in (*queries.train, *queries.eval)] == [("a",), ("c",)]
    assert f"Unused files: {tmp_path}/qrels/dev.tsv." in queries.sources


def read_as_log(tmp_path, text):
    (path := tmp_path / "log.csv").write_text(text)
    return read_log(path, {}, Account())


def test_a_ranked_list_is_not_taken_for_clicks(tmp_path):
    with pytest.raises(UserError, match="ranked list or a log"):
        read_as_log(tmp_path, "query,sku,rank\ndesk,a,1\ndesk,b,2\n")


def test_a_products_rating_does_not_overrule_its_clicks(tmp_path):
    assert read_as_log(
        tmp_path, "query,sku,impressions,clicks,rank,rating\ndesk,a,100,0,1,5\ndesk,b,100,30,2,1\n"
    ).has_impressions
