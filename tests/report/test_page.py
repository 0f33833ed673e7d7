"""What a report holds for new runs and for older ones, and what it does without. A browser tests how it behaves."""

import shutil

import pytest

from support import qrl, qrl_json, refusal, replace_text
from support.pages import HOSTILE, data_of, report_of


@pytest.fixture
def review(review_run, tmp_path):
    return shutil.copytree(review_run, tmp_path / "run", symlinks=True)


def test_it_needs_no_data_and_blames_the_corpus_for_what_that_lacks(review, review_run):
    replace_text(review / "recipe.yaml", str(review_run.parent), str(review.parent / "gone"))
    page = report_of(review)
    assert "Of 16 relevant studies, 1 is excluded by the topic&#39;s date, and 1 is missing from the corpus." in page
    assert f"mean recall cannot pass {1 - 2 / 14 / 3:.3f}" in page and "Recall against records to screen" in page
    listed, packed = data_of(page)
    assert listed["rows"][0]["parts"][:2] == [["Population", "migraine"], ["Intervention", "yoga"]]
    assert packed["items"]["28"]["title"].endswith(HOSTILE) and "<img" not in page


def test_an_older_run_says_what_it_lacks_and_eval_supplies_that(review):
    whole = report_of(review)
    (review / "findings.json.gz").unlink()
    page = report_of(review)
    assert "this report lacks the studies that were found and missed" in page
    assert "migrain" in data_of(page)[1]["queries"][0]["account"]["services"]["clinicaltrials"]["query"]
    assert qrl_json("eval", review, "--report", review.parent / "full.html")["counts"]["scored"] == 3
    assert (review.parent / "full.html").read_text("utf-8") == whole
    assert "single run folder" in refusal("eval", review, review, "--report", review.parent / "two.html")


def test_a_recipe_that_cannot_be_read_costs_only_the_descriptions(review):
    replace_text(review / "recipe.yaml", "type: workload", "type: uninstalled")
    assert "cannot read the recipe" in qrl("report", review).stderr
    assert len(data_of((review / "report.html").read_text("utf-8"))[1]["queries"][0]["lists"]["missed"]) == 9


def test_it_never_searches_a_live_service(review, serve):
    server = serve(lambda _: {"esearchresult": {"count": "0", "idlist": []}})
    live = f"backend={{type: pubmed, base_url: '{server.url}'}}"
    assert "qrl eval with --report" in refusal("report", review, live)
    assert server.requests == []
