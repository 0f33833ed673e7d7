"""Suggestions in the prompt, and the warm start that searches among them."""

from qrl.api import Record
from qrl_plugins.search.keywords.catalogue import Catalogue
from qrl_plugins.search.keywords.ranker import Ranker
from support import answer, qrl_json, read_jsonl, rewards, task_of, train


def test_the_searched_warm_start_picks_what_the_reward_likes(shop, tiny):
    options = [
        "sides.query.rewrites=null",
        "sides.query.warm_start=searched",
        "sides.item.frozen=true",
        "train.steps=0",
    ]
    train(shop, shop.parent / "run", f"model={tiny()}", *options)
    targets = [row["keywords"] for row in read_jsonl(shop.parent / "run/stages/0/query/targets.jsonl")]
    assert targets == [["desk"], ["lamp"], ["sofa"], ["rug"]] * 2


def test_feedback_shows_the_index_and_follows_it_from_stage_to_stage(shop, tiny):
    task = task_of(shop, "sides.query.generator.feedback=2")
    assert task.shown("query", task.train[:1], task.given("item"))[0].fields["feedback"] == "desk: 3"
    summary = train(shop, shop.parent / "run", f"model={tiny()}", "sides.query.generator.feedback=2", "rounds=2")
    assert "guided" in summary["systems"]
    assert all((shop.parent / f"run/stages/{stage}/query/rewrites.jsonl").exists() for stage in range(5))
    assert qrl_json("eval", shop.parent / "run") == summary


def test_a_training_querys_suggestions_do_not_come_from_its_own_judgments():
    items = [Record(str(n), f"{kind} {n}") for n, kind in enumerate(["desk", "lamp"] * 4)]
    train = [Record("a", "desk"), Record("b", "lamp")]

    def features(wanted):
        ranker = Ranker(Catalogue(items), train, {"a": dict.fromkeys(wanted, 1), "b": {"1": 1}})
        return ranker._features(["desk"])[1].tolist()

    assert features("0") == features("246")


def test_a_run_on_the_mirror_is_scored_on_pubmed(reviews, tiny, serve):
    options = ["sides.query.generator={type: boolean, feedback: 2, max_new_tokens: 4}", "train.steps=0"]
    train(reviews, run := reviews.parent / "run", f"model={tiny()}", "sides.query.warm_start.type=searched", *options)
    server = serve(lambda _: {"esearchresult": {"count": "1", "idlist": ["500"]}})
    systems = qrl_json("eval", run, "backend=pubmed", f"backend.base_url={server.url}", "backend.rate=500")["systems"]
    assert (list(systems), systems["guided"]["recall@3000"]) == (["original", "guided", "start", "trained"], 0.5)


def test_suggested_clauses_keep_to_the_date_and_the_hits_asked_for(reviews):
    task = task_of(reviews, "sides.query.generator={type: boolean, feedback: 2}")
    (old,) = task.shown("query", [task.queries["old"]], {})
    assert old.fields["feedback"].endswith(": 1")
    assert rewards(reviews, "query", [("old", answer(task.recipe.sides["query"].generator.follow(old)))]) == [5]
