"""Resaved and faulty files of the `wands` and `pico` datasets."""

import gzip

import pytest

from support import qrl_json, refusal, replace_text, task_of, write_table


def contents(task):
    return task.splits.by_id, task.splits.judgments, task.items.all


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\t", ","),
        lambda text: text.replace("\t", ";"),
        lambda text: "Exported in March\n\n" + text + "\n\t\t\n",
        lambda text: (
            text.replace("query_id", "Query ID").replace("product_id", "PRODUCT_ID").replace("Exact", "exact ")
        ),
    ],
)
def test_a_resaved_table_gives_the_same_data(shop, resave):
    clean = contents(task_of(shop))
    for path in (shop.parent / "shop").glob("*.csv"):
        path.write_text(resave(path.read_text()), newline="")
    assert contents(task_of(shop)) == clean


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("label.csv", "Partial", "Maybe", "label.csv:2: the label 'Maybe'"),
        ("label.csv", "product_id", "thing", "lacks the column item_id or product_id"),
        ("query.csv", "1\tlight", "0\tlight", "query.csv:3: the id '0' is already used"),
        ("query.csv", "light", "light\tbulb", "query.csv:3: 4 cells for 3 columns"),
        ("query.csv", "1\tlight\tLEAKED", "Total", "query.csv:3: the row ends before its query"),
        ("eval.txt", "9", "99", "names '99'"),
    ],
)
def test_a_bad_table_names_its_cause(shop, file, old, new, cause):
    replace_text(shop.parent / "shop" / file, old, new)
    assert cause in refusal("eval", shop)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2010/01/31", "01/02/2010", "train.jsonl:2: the date '01/02/2010' could be 2010-01-02 or 2010-02-01"),
        ('"pico"', '"topic"', "train.jsonl:1: lacks the column pico.P"),
        ('["1000"]', "[1.5]", "train.jsonl:3: expected an id"),
        ('"new"', '"e1"', "the id 'e1' is already used"),
        ('"old",', '"old"', "train.jsonl:2: Expecting"),
    ],
)
def test_a_bad_topic_names_its_line(reviews, old, new, cause):
    replace_text(reviews.parent / "train.jsonl", old, new)
    assert cause in refusal("eval", reviews)


def test_a_gzipped_corpus_and_a_cut_off_one(reviews):
    packed = reviews.parent / "corpus.jsonl.gz"
    packed.write_bytes(gzip.compress((reviews.parent / "corpus.jsonl").read_bytes()))
    assert qrl_json("search", reviews, "yoga", f"data.corpus={packed}")["total"] == 2
    packed.write_bytes(packed.read_bytes()[:-200])
    assert "cannot read" in refusal("search", reviews, "yoga", f"data.corpus={packed}")


def test_a_changed_corpus_rebuilds_the_index(reviews):
    assert qrl_json("search", reviews, "yoga")["total"] == 2
    replace_text(reviews.parent / "corpus.jsonl", "Yoga for", "Judo for")
    assert qrl_json("search", reviews, "yoga")["total"] == 1


def test_query_class_is_never_an_input(shop):
    assert "LEAKED" in (shop.parent / "shop/query.csv").read_text()
    assert "LEAKED" not in repr(task_of(shop).splits.by_id)


def test_a_pair_labelled_twice_keeps_its_higher_grade(shop):
    write_table(
        shop.parent / "shop/label.csv",
        "query_id product_id label",
        [(0, 1, "Exact"), (0, 1, "Irrelevant"), (0, 1, "Partial")],
    )
    assert task_of(shop).splits.judgments == {"0": {"1": 2}}
