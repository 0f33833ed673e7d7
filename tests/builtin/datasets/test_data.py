import gzip
import math

import pytest

from qrl.api import Hits
from qrl.evaluation.metrics import measure
from support import qrl_json, read_jsonl, refusal, replace_text, task_of, write_jsonl, write_table


def contents(task):
    return task.queries, task.judgments, task.items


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
        ("query.csv", "light", '"light', "check the quotes"),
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


def test_the_three_splits_are_disjoint_and_seeded(shop):
    def splits(*overrides):
        task = task_of(shop, *overrides)
        return [[query.id for query in split] for split in (task.train, task.validation, task.eval)]

    train, validation, held_out = splits("validation=0.25")
    assert (len(validation), sorted(map(int, train + validation)), held_out) == (2, list(range(8)), ["8", "9", "10"])
    assert splits("validation=2") == [train, validation, held_out] != splits("validation=2", "seed=1")
    assert splits("validation=0")[1] == []
    assert splits("data.eval_ids=null")[2] == splits("data.eval_ids=null", "seed=1")[2] != []


def test_a_training_query_that_repeats_an_evaluation_query_is_left_out(shop):
    replace_text(shop.parent / "shop/query.csv", "work table", "RED  Desk")
    task = task_of(shop)
    assert "4" not in {query.id for query in task.train}
    assert task.dropped["repeat an evaluation query"] == 1


def test_query_class_is_never_an_input(shop):
    assert "LEAKED" in (shop.parent / "shop/query.csv").read_text()
    assert "LEAKED" not in repr(task_of(shop).queries)


def test_a_pair_labelled_twice_keeps_its_higher_grade(shop):
    write_table(
        shop.parent / "shop/label.csv",
        "query_id product_id label",
        [(0, 1, "Exact"), (0, 1, "Irrelevant"), (0, 1, "Partial")],
    )
    assert task_of(shop).judgments == {"0": {"1": 2}}


def test_a_rewrites_file_is_checked(shop):
    path = shop.parent / "items.jsonl"
    for rows, cause in [
        ([{"id": 0, "keywords": [1]}], "items.jsonl:1: 'keywords' should be a list of text"),
        ([{"id": 0, "words": []}], "'keywords' is missing"),
        ([{"id": "sku-1", "keywords": []}], "no line of"),
        ([*read_jsonl(path), {"id": 0, "keywords": ["other"]}], "items.jsonl:13: '0' already has a different rewrite"),
    ]:
        write_jsonl(path, rows)
        assert cause in refusal("eval", shop)


def test_metrics_of_a_cut_ranking_and_of_no_hits():
    names = ["precision", "recall", "f1", "recall@1", "ndcg@10"]
    values = measure(names, [Hits(["x", "a"], total=10), Hits()], [{"a": 2, "b": 1}, {"a": 1}])
    ndcg = (2 / math.log2(3)) / (2 + 1 / math.log2(3))
    assert [list(values[name]) for name in names] == [pytest.approx([each, 0]) for each in (0.1, 0.5, 2 / 12, 0, ndcg)]


def test_baselines_on_real_wands(real_data):
    wands = real_data / "wands"
    summary = qrl_json("eval", "wands-cpu", f"data.path={wands}", f"data.eval_ids={wands}/dev_ids.txt")
    assert summary["counts"]["scored"] == 50
    assert summary["systems"]["bm25"]["f1"] >= 0.40
    assert summary["systems"]["bm25_tuned"]["f1"] >= 0.57


def test_baselines_on_the_real_pico_pool(real_data):
    files = {"train": "train.jsonl", "eval": "dev.jsonl", "corpus": "corpus.jsonl.gz"}
    systems = qrl_json("eval", "pico-cpu", *(f"data.{key}={real_data}/pico/{name}" for key, name in files.items()))[
        "systems"
    ]
    recall = [systems[name]["recall@100"] for name in ("original", "rare_words", "bm25")]
    assert recall == pytest.approx([0, 0.29, 0.66], abs=0.025)
