"""What a run stores about the items that each evaluation query found and missed."""

import json
import shutil
from types import SimpleNamespace

import pytest

from qrl.api import Hits, Record
from qrl.evaluation.fates import Fate, FateTracer
from qrl.evaluation.listing import read_titles
from qrl.evaluation.retrieval import System
from qrl.runs import findings
from qrl.runs.findings import read_findings
from qrl.runs.folder import Run
from qrl.workflows import open_task
from qrl_plugins.datasets.readers.study_ids import study_link
from support import read_jsonl
from support.pages import train_review


def first_query(run):
    return read_findings(Run(run))["queries"][0]


def fates(entries):
    return {entry["id"]: (entry["kind"], entry.get("rank") or entry.get("reason")) for entry in entries}


def test_each_missed_study_has_its_reason(review_run):
    stored = read_findings(Run(review_run))
    topic, later, _ = stored["queries"]
    assert fates(topic["lists"]["found"]) == {str(29 - rank): ("found", rank) for rank in range(1, 6)}
    assert fates(topic["lists"]["missed"]) == {
        "23": ("past_cutoff", 6),
        "22": ("past_cutoff", None),
        "21": ("past_cutoff", None),
        "11": ("unmatched", "lost by #1"),
        "12": ("unmatched", "lost by #2"),
        "13": ("unmatched", "lost by #2"),
        "NCT00000010": ("unmatched", "lost by #1, #2"),
        "30": ("unreachable", "are excluded by their query's date"),
        "99": ("unreachable", "are missing from the corpus"),
    }
    assert fates(later["lists"]["found"]) == {"30": ("found", 1)}, "a date hides a study only from its own topic"
    assert stored["items"]["13"] == {"title": "Tablets for migraine", "link": "https://pubmed.ncbi.nlm.nih.gov/13/"}
    assert [line["concept"] for line in topic["account"]["lines"]] == [
        "population: migraine",
        "intervention: yoga",
        None,
    ]


def test_no_block_is_blamed_where_nothing_was_searched_or_there_is_only_one(review_run):
    with open_task(review_run, [], progress=False) as (task, _):
        topic = task.splits.by_id["yoga"]

        def fate(rewrites, hits):
            return FateTracer(task, [topic], System(rewrites, {}), None)(topic, hits)["13"]

        assert fate({}, Hits()) == fate({"yoga": "yoga AND"}, Hits(rejected="no operand")) == Fate("unsearched")
        assert fate({"yoga": "yoga OR (rest AND migraine)"}, Hits()) == Fate("unmatched")
        assert fate({"yoga": "migraine AND (yoga OR rest)"}, Hits()) == Fate("unmatched", reason="lost by #2")


def test_the_screening_curve_agrees_with_the_metrics(review_run):
    systems = json.loads((review_run / "eval.json").read_text())["systems"]
    for name, curve in read_findings(Run(review_run))["screening"].items():
        assert (dict(curve)[5], curve[-1][1]) == pytest.approx((systems[name]["recall@5"], systems[name]["recall"]))


def test_products_have_their_keywords_and_a_query_has_its_sources(keywords_run):
    stored = read_findings(Run(keywords_run))
    query, details = stored["queries"][0], read_jsonl(keywords_run / "eval.jsonl")[0]
    assert {term["text"] for term in query["account"]["terms"]} == set(details["rewrites"]["trained"])
    assert all(0.5 < term["weight"] <= 1 and term["sources"] == ["its own words"] for term in query["account"]["terms"])
    assert query["account"]["notes"] == ["the input's own text counts as a keyword too"]
    assert fates(query["lists"]["missed"]) == {"77": ("unreachable", "are missing from the corpus")}
    wrong = {entry["id"]: entry["kind"] for entry in query["lists"]["wrong"]}
    assert wrong == {"3": "irrelevant", **dict.fromkeys(["5", "7", "9", "11"], "unjudged")}
    assert query["wrong"] + query["found"]["trained"] == details["hits"]["trained"]
    assert query["matching"] == ["desk", "red", "red desk"] and "lamp" in stored["items"]["3"]["keywords"]


def test_a_ranking_tells_what_is_too_far_down_from_what_does_not_match(terms_run):
    query = first_query(terms_run)
    assert query["fates"] == {"found": 1, "past_cutoff": 2, "unreachable": 1}
    assert [(term["text"], term["weight"]) for term in query["account"]["terms"]] == [("red", 1), ("desk", 1)]
    assert "notes" not in query["account"]


def test_a_live_service_is_asked_nothing_more_and_long_lists_are_cut(tmp_path, serve, monkeypatch):
    server = serve(lambda _: {"esearchresult": {"count": "50", "idlist": ["28", "5"]}})
    monkeypatch.setenv("NCBI_EMAIL", "me@example.org")
    monkeypatch.setitem(findings.MOST_LISTED, "missed", 4)
    run = train_review(tmp_path, f"backend={{type: pubmed, base_url: '{server.url}', rate: 500}}")
    topic = first_query(run)
    assert (topic["fates"], len(topic["lists"]["missed"])) == ({"found": 1, "unfetched": 13}, 4)
    assert {request.path for request in server.requests} == {"/esearch.fcgi"}
    assert not any("[pmid]" in request.form["term"] or "[uid]" in request.form["term"] for request in server.requests)


def test_an_item_without_a_title_is_shown_by_the_start_of_its_text():
    items = [Record("1", "", {"title": "", "abstract": "wording " * 100}), Record("2", "", {"abstract": "字" * 200})]
    assert read_titles(SimpleNamespace(read=lambda: items)) == {"1": "wording " * 19 + "…", "2": "字" * 160 + " …"}


def test_findings_that_are_stale_or_damaged_are_not_used(review_run, tmp_path, caplog):
    run = Run(shutil.copytree(review_run, tmp_path / "run", symlinks=True))
    run.details.write_text(run.details.read_text().replace("migraine", "headache"))
    assert read_findings(run) is None and not caplog.text
    run.findings.write_bytes(run.findings.read_bytes()[:-20])
    assert read_findings(run) is None and "is damaged" in caplog.text


@pytest.mark.parametrize(
    ("study", "link"),
    [
        ("NCT01234567", "https://clinicaltrials.gov/study/NCT01234567"),
        ('doi:10.1002/a<b>#"c', "https://doi.org/10.1002/a%3Cb%3E%23%22c"),
        ("javascript:alert(1)", None),
        ("12\n", None),
    ],
)
def test_only_a_known_kind_of_id_has_a_link(study, link):
    assert study_link(study) == link
