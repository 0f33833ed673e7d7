"""The report, as a reader uses it."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from qrl.runs.findings import read_findings, save_findings
from qrl.runs.folder import Run
from support import read_jsonl, write_jsonl
from support.pages import HOSTILE, beyond_the_screen, report_of

pytestmark = pytest.mark.programs


@pytest.fixture
def read(visit):
    def open_report(run, **options):
        report_of(run)
        return visit((run / "report.html").as_uri(), **options)

    return open_report


def ids(page):
    return [text.removeprefix("id ") for text in page.locator("tr.query .id").all_inner_texts()]


def unfold(page, query):
    page.locator("tr.query", has=page.get_by_text(f"id {query}", exact=True)).locator(".opener").press("Enter")
    page.wait_for_selector(".detail .columns")


def test_a_reviewer_sees_why_each_study_is_missed_and_copies_the_query(read, review_run):
    page = read(review_run)
    row = page.locator("tr.query", has_text="9 of 14")
    assert row.locator(".part").all_inner_texts()[:2] == ["Population: migraine", "Intervention: yoga"]
    unfold(page, "yoga")
    missed = page.locator(".missed li")
    expect(missed).to_have_count(9)
    expect(missed.filter(has_text="Tablets for migraine")).to_contain_text("Not matched: lost by #2")
    expect(missed.filter(has_text="Yoga for migraine 23")).to_contain_text("Matched, but past the cut-off of 5")
    expect(missed.filter(has_text="id 99")).to_contain_text("Missing from the corpus")
    expect(missed.get_by_text("Something else")).to_have_attribute(
        "href", "https://clinicaltrials.gov/study/NCT00000010"
    )
    assert page.locator(".found .title").first.inner_text() == f"Yoga for migraine {HOSTILE}"
    services = read_findings(Run(review_run))["queries"][0]["account"]["services"]
    for name, title in {"pubmed": "PubMed", "clinicaltrials": "ClinicalTrials.gov"}.items():
        page.get_by_label(f"Copy: For {title}").click()
        assert page.evaluate("navigator.clipboard.readText()") == services[name]["query"]
    assert page.title() == "run · qrl report"


def test_search_reads_whole_beginnings_of_words_and_survives_back(read, review_run):
    page = read(review_run)
    searches = {
        "meniere": ["ear"],
        "MIGR yog": ["yoga", "later"],
        "graine": [],
        "population": [],
        "tiab": [],
        '"migr"': [],
        "“migr”": [],
    }
    for typed, expected in searches.items():
        page.fill("#search", typed)
        assert ids(page) == expected, typed
    page.fill("#search", "meniere")
    unfold(page, "ear")
    page.goto("about:blank")
    page.go_back()
    expect(page.locator(".detail")).to_contain_text("Betahistine for Ménière disease")
    assert (page.input_value("#search"), page.inner_text("#count")) == ("meniere", "1 of 3")


def test_an_engineer_sorts_queries_and_sees_products_with_their_keywords(read, keywords_run):
    page = read(keywords_run)
    expect(page.locator("#answer")).to_contain_text("1 is missing from the catalogue")
    scores = {row["id"]: row["values"]["trained"] for row in read_jsonl(keywords_run / "eval.jsonl")}
    assert ids(page) == sorted(scores, key=scores.get)
    page.get_by_role("button", name="f1").press("Enter")
    assert ids(page) == sorted(scores, key=scores.get, reverse=True)
    expect(page.get_by_role("button", name="f1")).to_be_focused()
    page.select_option("#show", "unreachable")
    assert ids(page) == ["8"]
    unfold(page, "8")
    expect(page.locator(".weights tr", has_text="red desk")).to_contain_text("its own words")
    lamp = page.locator(".wrong li", has_text="red lamp 3")
    expect(lamp).to_contain_text("judged not relevant")
    assert lamp.locator("mark").all_inner_texts() == ["red"]
    expect(page.locator("section.found")).to_contain_text("</script><img src=x")
    page.select_option("#show", "all")
    page.fill("#search", "script")
    expect(page.locator(".opener")).to_contain_text("big sofa </script><img src=x")
    assert page.locator("img").count() == 0


def test_stored_text_stays_text_and_only_web_addresses_are_links(read, keywords_run, tmp_path):
    run = Run(shutil.copytree(keywords_run, tmp_path / "<b>run", symlinks=True))
    findings, script = read_findings(run), "javascript:document.title='x'"
    account = {
        "text": HOSTILE,
        "terms": [{"text": HOSTILE, "weight": 1, "sources": [HOSTILE]}],
        "services": {HOSTILE: {"query": HOSTILE, "link": script, "notes": [HOSTILE]}},
    }
    lists = {"missed": [{"id": HOSTILE, "kind": "unmatched", "reason": HOSTILE}], "found": [], "wrong": []}
    findings["queries"][0] |= {"account": account, "lists": lists, "matching": [HOSTILE], "parts": [[HOSTILE, HOSTILE]]}
    save_findings(run, findings | {"items": {HOSTILE: {"title": HOSTILE, "link": script, "keywords": [HOSTILE]}}})
    page = read(run.path)
    unfold(page, "8")
    for place in (".part", ".weights code", ".query-text", ".missed .title", ".missed .facts", ".missed mark"):
        assert HOSTILE in page.inner_text(place), place
    assert (page.locator("img, .detail a").count(), page.title()) == (0, "<b>run · qrl report")


@pytest.mark.parametrize("fixture", ["review_run", "keywords_run", "terms_run", "run"])
def test_it_fits_a_phone_in_the_dark(read, request, fixture):
    page = read(request.getfixturevalue(fixture), width=390, color_scheme="dark")
    unfold(page, ids(page)[0])
    page.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")
    assert beyond_the_screen(page) == []
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 28)")
    expect(page.locator("figure text").first).to_have_css("fill", "rgb(158, 171, 182)")


def test_a_language_models_older_run_has_its_charts_and_rewrites(read, run):
    (run / "findings.json.gz").unlink()
    page = read(run)
    titles = set(page.locator("figcaption").all_text_contents())
    assert {
        "Validation",
        "Rewrites: vocabulary, item side",
        "Mean reward, item side",
        "Warm start, query side",
    } <= titles
    unfold(page, "8")
    rewrite = read_jsonl(run / "eval.jsonl")[0]["rewrites"]["trained"]
    assert page.inner_text(".query-text") == ", ".join(rewrite)
    expect(page.locator("#lacking")).to_be_visible()


def test_ten_thousand_queries_come_a_page_at_a_time(read, keywords_run, tmp_path):
    run = Run(shutil.copytree(keywords_run, tmp_path / "run", symlinks=True))
    findings, summary, rows = read_findings(run), json.loads(run.evaluation.read_text()), read_jsonl(run.details)
    write_jsonl(run.details, [rows[n % 2] | {"id": f"<i>{n}", "text": f"query n{n}"} for n in range(10_000)])
    run.evaluation.write_text(json.dumps(summary | {"counts": summary["counts"] | {"scored": 10_000}}))
    del findings["details"]
    save_findings(run, findings | {"queries": findings["queries"] * 5_000})
    page = read(run.path)
    page.select_option("#sort", "text descending")
    page.click("#next")
    assert ids(page) == [f"<i>{n}" for n in range(9_974, 9_949, -1)] and page.inner_text("#page") == "Page 2 of 400"
    page.fill("#search", "n999")
    assert page.inner_text("#count") == "11 of 10,000"
    unfold(page, "<i>9998")
    expect(page.locator(".missed")).to_contain_text("id 77")
