"""Suggestions in a language model's prompt, and the warm start that searches among them."""

import shutil

import pytest

from qrl import load
from qrl.task import suggesters
from qrl.task.sides import Sides
from qrl_plugins.backends.local import Local
from qrl_plugins.suggesters.index_keywords import IndexKeywords
from support import (
    answer,
    offering,
    qrl,
    qrl_json,
    read_jsonl,
    refusal,
    replace_text,
    rewards,
    task_of,
    train,
    write_jsonl,
)

FEEDBACK = "sides.query.generator.feedback=2"


def suggested(recipe, key, *overrides, plugins=()):
    """The suggestions of one query, with their hits."""
    with task_of(recipe, FEEDBACK, *overrides, plugins=plugins) as task:
        (best,) = Sides(task).context("query").best_candidates([task.splits.by_id[key]])
    return {candidate.text: candidate.numbers["hits"] for candidate in best}


def test_the_searched_warm_start_picks_what_the_reward_likes(shop, tiny):
    options = ["sides.query.rewrites=null", "sides.query.warm_start=searched", "sides.item.frozen=true"]
    train(shop, shop.parent / "run", f"model={tiny()}", *options, "train.steps=0")
    targets = [row["keywords"] for row in read_jsonl(shop.parent / "run/stages/0/query/targets.jsonl")]
    assert targets == [["desk"], ["lamp"], ["sofa"], ["rug"]] * 2


def test_keyword_suggestions_follow_the_backends_stemming_and_blocked_words(shop):
    keywords = [["desks"], ["desk"], ["desk", "table"]]
    write_jsonl(shop.parent / "items.jsonl", [{"id": n, "keywords": words} for n, words in enumerate(keywords)])
    frozen = "sides.item.frozen=true"
    assert suggested(shop, "0", frozen) == {"desk": 2, "desks": 1}
    assert list(suggested(shop, "0", frozen, "backend.stem=true").values()) == [3]
    assert suggested(shop, "0", frozen, "backend.blocked=[desk]") == {"table": 1}


def test_a_training_querys_suggestions_do_not_depend_on_its_own_judgments(shop):
    """Only the ranker's few coefficients are fitted to all the queries, so they are held fixed here."""
    from qrl_plugins.search.keywords.catalogue import Catalogue
    from qrl_plugins.search.keywords.ranker import Ranker

    task = task_of(shop)
    catalogue, queries, judgments = Catalogue.build(task.items.all), task.splits.train, task.splits.training_judgments
    before = Ranker.fit(catalogue, queries, judgments).state()
    changed = Ranker.fit(catalogue, queries, {**judgments, "0": {"1": 1, "7": 1}}).state()
    rankers = Ranker.from_state(before), Ranker.from_state(changed | {"coefficients": before["coefficients"]})
    own, other = (
        [ranker.probabilities(query)[1].tolist() for ranker in rankers] for query in (queries[0], task.splits.eval[0])
    )
    assert own[0] == own[1] != [] and other[0] != other[1]


def test_suggested_clauses_keep_to_the_backends_dates(reviews):
    (clause,) = (dated := suggested(reviews, "old"))
    assert dated[clause] == 1 and rewards(reviews, "query", [("old", answer(clause))]) == [5]
    assert max(suggested(reviews, "old", "backend.dates=false").values()) == 2


def test_clauses_are_suggested_through_a_backend_that_can_only_search(reviews):
    asked = []

    class Plain(Local):
        name = "plain"

        def open(self, corpus):
            search = super().open(corpus)
            return lambda requests: asked.extend(requests) or search(requests)

    found = suggested(reviews, "new", "backend.type=plain", plugins=[offering("backend", Plain)])
    assert 0 < len(asked) < 40 and rewards(reviews, "query", [("new", answer(next(iter(found))))]) == [6]


def test_a_run_fits_its_suggester_once_and_then_needs_no_data(shop, tiny, monkeypatch):
    fit, fits, run = IndexKeywords.fit, [], shop.parent / "run"
    monkeypatch.setattr(IndexKeywords, "fit", lambda self, job: fits.append(job) or fit(self, job))
    (blocked := shop.parent / "shop/blocked.txt").write_text("sofa")
    options = [f"model={tiny()}", FEEDBACK, f"backend.blocked={blocked}"]
    train(shop, run, *options)
    summary = train(shop, run, *options, "rounds=2")
    assert "guided" in summary["systems"] and qrl_json("eval", run) == summary
    assert all((run / f"stages/{stage}/query/rewrites.jsonl").exists() for stage in range(5))

    def prompts():
        side = (model := load(run)).models.context(model.stage, "query")
        return [model.recipe.sides["query"].policy.prompt(side, model.read(text)) for text in ("red desk", "the", "?")]

    before, rewritten = prompts(), qrl_json("rewrite", run, "red desk")
    assert before[0].fields["feedback"]
    replace_text(shop.parent / "shop/product.csv", "desk", "bench")
    assert prompts() == before
    shutil.rmtree(shop.parent / "shop")
    (shop.parent / "items.jsonl").unlink()
    assert (prompts(), qrl_json("rewrite", run, "red desk"), len(fits)) == (before, rewritten, 1)
    assert qrl("report", run).exit_code == 0


@pytest.fixture
def review_run(reviews, tiny):
    options = ["sides.query.generator={type: boolean, feedback: 2, max_new_tokens: 4}", "train.steps=0"]
    run = reviews.parent / "run"
    return lambda: train(reviews, run, f"model={tiny()}", "sides.query.warm_start.type=searched", *options) and run


def test_a_run_on_the_mirror_is_scored_on_pubmed(review_run, serve):
    server = serve(lambda _: {"esearchresult": {"count": "1", "idlist": ["500"]}})
    options = ["backend=pubmed", f"backend.base_url={server.url}", "backend.rate=500"]
    systems = qrl_json("eval", review_run(), *options)["systems"]
    assert (list(systems), systems["guided"]["recall@3000"]) == (["original", "guided", "start", "trained"], 0.5)
    assert len(server.requests) <= 8


def test_a_large_mirror_is_referred_to_by_its_hash(review_run, monkeypatch, tmp_path):
    monkeypatch.setattr(suggesters, "LARGEST_SNAPSHOT", 10)
    run = review_run()
    expected = qrl_json("rewrite", run, "migraine and yoga")
    moved = (run.parent / "corpus.jsonl").rename(run.parent / "moved.jsonl")
    assert qrl_json("rewrite", run, "migraine and yoga") == expected
    monkeypatch.setenv("QRL_CACHE", str(tmp_path / "empty"))
    assert "too large to copy" in refusal("rewrite", run, "migraine and yoga")
    changed = write_jsonl(run.parent / "changed.jsonl", [{"_id": "1", "title": "yoga"}])
    assert "has changed" in refusal("rewrite", run, "migraine and yoga", f"data.corpus={changed}")
    assert qrl_json("rewrite", run, "migraine and yoga", f"data.corpus={moved}") == expected
