"""Which file `qrl init recipe` takes for what, and when it stops."""

from pathlib import Path

import pytest
import yaml

from qrl.recipe.loading import load_recipe
from support import qrl, refusal

MEDLINE = "PMID- 1\nTI  - Diet for gout\n"
ITEMS = "sku,title,price\na,Desk,90\n"


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return list(files)


def topics(*names):
    return write({name: f"P,I,Included studies (PMID)\n{name},diet,1\n" for name in names})


def init(*arguments):
    """Return the new recipe's data section, and what was printed."""
    result = qrl("init", "recipe", *arguments)
    assert result.exit_code == 0, result.stderr
    data = yaml.safe_load(Path("recipe.yaml").read_text())["data"]
    Path("recipe.yaml").unlink()
    return data, result.stdout


@pytest.mark.parametrize(
    "names",
    [
        "retrieval_train.csv retrieval_test.csv",
        "train.csv test.csv dev.csv",
        "trainSet.csv val2.csv",
        "latest_devices.csv hold-out.csv",
        "eval_train.csv eval_valid.csv",
        "train/topics.csv test/topics.csv",
    ],
)
def test_the_training_file_is_known_by_whole_words_in_any_order(names):
    train, held_out, *unused = files = topics(*names.split())
    for order in (files, files[::-1]):
        data, printed = init(*order)
        assert data == {"type": "pico", "train": train, "eval": held_out}
        assert all(f"{name} is unused" in printed for name in unused)


@pytest.mark.parametrize(
    "names", ["a.csv b.csv", "test.csv", "dev.csv test.csv", "train.csv more.csv", "train.csv test1.csv test2.csv"]
)
def test_doubtful_names_stop_it_until_the_user_chooses(names):
    files = topics(*names.split())
    assert "data.train=FILE" in refusal("init", "recipe", *files)
    assert not Path("recipe.yaml").exists()
    data, _ = init(*files, f"data.train={files[0]}", "data.eval=null")
    assert data["train"] == files[0]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"t.csv": "P,I,PMIDs\ncafé,diet,1\n".encode("cp1252"), "r.nbib": MEDLINE}, "not UTF-8"),
        ({"t.csv": "P,I,Refs\ngout,diet,1\n"}, "data.columns.included=NAME"),
        ({"queries.csv": "query,Refs\ngout,1\n", "pubmed-set.txt": MEDLINE}, "review's topics"),
        ({"r.nbib": MEDLINE}, "no review's topics"),
        ({"train.csv": "P,I,PMIDs\ngout,diet,1\n", "test.csv": "Who,What\nacne,soap\n"}, "test.csv: lacks the column"),
    ],
)
def test_a_reviews_files_never_give_a_shops_recipe(files, cause):
    assert cause in refusal("init", "recipe", *write(files))


def test_a_folder_of_a_reviews_files():
    topics("d/train.csv", "d/dev.csv")
    write({"d/pubmed-set.txt": MEDLINE, "d/README.md": "Notes", "d/runs/log.csv": "step\n1\n"})
    data, printed = init("d")
    assert data == {"type": "pico", "train": "d/train.csv", "eval": "d/dev.csv", "corpus": ["d/pubmed-set.txt"]}
    assert "d/README.md is unused" in printed and "d/runs is unused" in printed


@pytest.mark.parametrize(
    "files",
    [
        {"clicks_test.csv": "query,sku\nlamp,a\n", "clicks_train.csv": "query,sku\ndesk,a\n"},
        {
            "queries_test.csv": "qid,query\n2,lamp\n",
            "queries_train.csv": "qid,query\n1,desk\n",
            "test.qrels": "2 0 a 1\n",
            "train.qrels": "1 0 a 1\n",
        },
        {"queries.csv": "id,text\n1,desk\n2,lamp\n", "j.csv": "qid,sku\n1,a\n2,a\n", "dev.txt": "2\n"},
        {"j.csv": "query,sku,split\nlamp,a,test\ndesk,a,train\n"},
    ],
)
def test_a_shops_splits(files):
    assert qrl("init", "recipe", *write(files | {"stock.csv": ITEMS}), "--out", "new/shop.yaml").exit_code == 0
    queries = load_recipe("new/shop.yaml").data.queries()
    assert [[query.text for query in split] for split in (queries.train, queries.eval)] == [["desk"], ["lamp"]]
    assert len(queries.judgments) == 2


def test_evaluation_queries_without_their_judgments_stop_it():
    files = {"q_train.csv": "qid,query\n1,desk\n", "q_test.csv": "qid,query\n2,lamp\n", "train.qrels": "1 0 a 1\n"}
    assert "train.qrels is named for another split" in refusal("init", "recipe", *write(files))


def test_options_settle_the_threshold_and_the_columns_and_all_is_accounted_for():
    ratings = "Term,sku,rating\ndesk,a,1\nlamp,a,2\nrug,a,3\nsofa,a,3\n"
    files = write({"ratings.csv": ratings, "stock.csv": ITEMS, "shops.csv": "town\nLeeds\n"})
    assert "data.columns.KEY=NAME" in refusal("init", "recipe", *files)
    assert "1: 1; 2: 1; 3: 2" in refusal("init", "recipe", *files, "data.columns.query=Term")
    assert "did you mean 'threshold'" in refusal("init", "recipe", *files, "data.columns.query=Term", "data.treshold=2")
    data, printed = init("data.threshold=2", *files, "data.columns.query=Term")
    assert (data["threshold"], data["columns"]) == (2, {"query": "Term"})
    for words in ("shops.csv is unused", "Unused columns: 'price'", "'rating' as grade", "1: 1; 2: 1; 3: 2"):
        assert words in printed


def test_judgments_without_their_queries_stop_it():
    assert "no query was found" in refusal("init", "recipe", *write({"j.csv": "qid,sku\n1,a\n", "stock.csv": ITEMS}))


def test_graded_studies_are_not_taken_for_included_ones():
    files = write({"labels.csv": "query,pmid,grade\ngout,1,2\ngout,2,0\n"})
    assert "lacks the column item_id" in refusal("init", "recipe", *files)
    assert init(*files, "data.columns.item_id=pmid")[0]["type"] == "table"


def test_without_files_it_writes_placeholders():
    assert init()[0]["judgments"] == "judgments.csv"
