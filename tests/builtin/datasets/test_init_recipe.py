"""Which file `qrl init recipe` takes for what, and when it stops."""

from pathlib import Path

import pytest
import yaml

from qrl.recipe.loading import load_recipe
from support import install, qrl, refusal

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


def shop_files(items, judged):
    """Ten queries, each with one relevant item among the `judged`."""
    grades = "".join(f"q{query},{item},{int(not item)}\n" for query in range(10) for item in range(judged))
    stock = "".join(f"{item},Desk\n" for item in range(items))
    return write({"stock.csv": f"sku,title\n{stock}", "grades.csv": f"query,sku,grade\n{grades}"})


def beir_files():
    lines = '{"_id": "1", "text": "desk"}\n'
    return write({"corpus.jsonl": lines, "queries.jsonl": lines, "qrels/test.tsv": "query-id\tcorpus-id\n1\t1\n"})


def method(*arguments):
    """Return each side's policy and generator, and the words that are both printed and in the recipe's comments."""
    result = qrl("init", "recipe", *arguments)
    assert result.exit_code == 0, result.stderr
    text, recipe = Path("recipe.yaml").read_text(), load_recipe("recipe.yaml")
    Path("recipe.yaml").unlink()
    sides = [f"{side.policy.name} {side.generator.name}" for side in recipe.sides.values()]
    assert yaml.safe_load(text).keys() & {"model", "train"} == (set() if "selector" in sides[0] else {"model", "train"})
    return sides, " ".join(line for line in result.stdout.splitlines() if line in text.replace("\n# ", " "))


@pytest.mark.parametrize(
    ("items", "judged", "dense"), [(300, 3, True), (301, 3, False), (2500, 20, True), (2500, 19, False)]
)
def test_a_shop_gets_keywords_if_its_judgments_are_dense_and_terms_otherwise(items, judged, dense):
    files, methods = shop_files(items, judged), {"keywords": ["selector keywords"] * 2, "terms": ["selector terms"]}
    chosen, other = ("keywords", "terms") if dense else ("terms", "keywords")
    sides, said = method(*files)
    assert sides == methods[chosen]
    for words in (f"trains a selector of {chosen}", f"it has {judged}", f"--generator {other}", "--policy lm"):
        assert words in said
    assert method(*files, "--generator", other)[0] == methods[other]


def test_a_language_model_is_written_on_request():
    assert method(*shop_files(3, 1), "--policy", "lm")[0] == ["lm keywords"] * 2
    assert method(*beir_files(), "--policy", "lm")[0] == ["lm text"]
    assert method(*beir_files())[0] == method(*beir_files(), "--policy", "selector")[0] == ["selector terms"]


def test_a_reviews_topics_get_concept_blocks_or_on_request_a_language_model():
    files = topics("topics.csv")
    assert method(*files)[0] == ["selector blocks"]
    assert method(*files, "--policy", "lm")[0] == ["lm boolean"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("recipe --policy selecter", "did you mean 'selector'"),
        ("recipe --generator term", "did you mean 'terms'"),
        ("recipe --policy lm --generator terms", "cannot be given with --policy lm"),
        ("reward mine --policy lm", "only to qrl init recipe"),
    ],
)
def test_a_choice_that_cannot_be_met_writes_nothing(arguments, message):
    assert message in refusal("init", *arguments.split())
    assert not list(Path().iterdir())


def test_another_packages_draft_need_not_know_of_selectors(tmp_path, monkeypatch):
    source = """
from qrl import api

class Notes(api.Dataset):
    name = "notes"

    def queries(self):
        return api.Queries([api.Record("1", "desk")], [], {"1": {"a": 1}})

    def items(self):
        return [api.Record("a", "desk")]

    @classmethod
    def draft(cls, files, options):
        return api.Draft({"type": "notes"}, "backend: keywords\\nsides: {query: {generator: keywords, reward: f1}}")

@api.hookimpl
def qrl_datasets():
    return [Notes]
"""
    install(tmp_path, monkeypatch, "notes_dataset", source)
    assert method("data.type=notes") == (["lm keywords"], "The recipe trains a language model.")
