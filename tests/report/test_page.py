"""What a report holds for new runs and for older ones, and what it does without. A browser tests how it behaves."""

import shutil

import pytest

from support import qrl, replace_text, train
from support.pages import HOSTILE, data_of, report_of, train_review, write_review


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


def test_an_older_run_says_what_it_lacks_and_training_again_supplies_that(review, review_run):
    whole = report_of(review)
    (review / "findings.json.gz").unlink()
    page = report_of(review)
    assert "this report lacks the studies that were found and missed" in page
    assert "migrain" in data_of(page)[1]["queries"][0]["account"]["services"]["clinicaltrials"]["query"]
    train(review_run.parent / "review.yaml", review)
    assert report_of(review) == whole


def test_a_fault_in_the_findings_costs_neither_the_training_nor_the_report(tmp_path, monkeypatch):
    monkeypatch.setattr("qrl_plugins.datasets.pico.study_link", lambda study: {}[study])
    trained = qrl("train", write_review(tmp_path), "--out", run := tmp_path / "run")
    assert trained.exit_code == 0 and "will not list what each query found and missed: KeyError" in trained.stderr
    monkeypatch.undo()
    assert 'id="lacking"' in report_of(run)
    monkeypatch.setattr("qrl.runs.findings.screening_curves", lambda _: 1 / 0)
    assert qrl("report", run, "backend.k=5", "--out", page := tmp_path / "page.html").exit_code == 0
    assert 'id="lacking"' in page.read_text("utf-8")


def test_a_recipe_that_cannot_be_read_costs_only_the_descriptions(review):
    replace_text(review / "recipe.yaml", "type: workload", "type: uninstalled")
    assert "cannot read the recipe" in qrl("report", review).stderr
    assert len(data_of((review / "report.html").read_text("utf-8"))[1]["queries"][0]["lists"]["missed"]) == 9


def test_a_live_service_is_searched_only_for_a_new_evaluation(tmp_path, serve, monkeypatch):
    server = serve(lambda _: {"esearchresult": {"count": "1", "idlist": ["40"]}})
    monkeypatch.setenv("NCBI_EMAIL", "me@example.org")
    run = train_review(tmp_path, f"backend={{type: pubmed, base_url: '{server.url}', rate: 500}}")
    server.requests.clear()
    stored = report_of(run)
    assert server.requests == []
    assert qrl("report", run, "backend.k=5", "--out", tmp_path / "page.html").exit_code == 0
    assert server.requests and "backend.k=5" in (tmp_path / "page.html").read_text("utf-8")
    (run / "eval.json").unlink()  # An unfinished run has none.
    assert report_of(run) == stored
