"""`qrl search` with lines, seeds and a record, on the mirror, the live services and a backend with no abilities."""

import csv
import json
import re
from datetime import date

import pytest
from markdown_it import MarkdownIt

from qrl.api import Record, Request
from qrl.inference.known_studies import seeds_found
from qrl_plugins.backends import local_checks
from qrl_plugins.backends.pubmed import PubMedSearch
from support import open_local, qrl, qrl_json, refusal, task_of, write_jsonl

TITLES = {
    "11": "Steroids for asthma",
    "12": "Yoga for asthma",
    "13": "Steroids for eczema",
    "14": "Steroids for asthma in mice",
    "15": "=Rest | <b>and</b> *sleep*",
    **{str(number): "Budesonide for wheeze" for number in range(20, 40)},
}
STUDIES = [Record(key, title, {"doi": f"10.1000/{key}"}, "2010") for key, title in TITLES.items()]
QUERY = "(asthma OR wheeze) AND (steroids OR budesonide) NOT mice"
OUTCOMES = ["found", "lost by #2", "lost by #1", "excluded by NOT #3", "lost by #1, #2", "not in the database searched"]
PLAIN_BACKEND = """
from qrl.api import Backend
from qrl_plugins.backends.local import Local

class Plain(Backend):
    name = "plain"
    languages = ("boolean",)
    k: int = 100

    def open(self, corpus):
        return Local(k=self.k).open(corpus).__call__
"""


@pytest.fixture
def recipe(reviews, monkeypatch):
    monkeypatch.setenv("QRL_CACHE", str(reviews.parent / "cache"))
    monkeypatch.chdir(reviews.parent)
    rows = [{"_id": study.id, "title": study.text, "year": 2010, **study.fields} for study in STUDIES]
    write_jsonl(reviews.parent / "corpus.jsonl", rows)
    (reviews.parent / "seeds.txt").write_text("11\n12\n13\n14\n15\n99\n")
    return reviews


@pytest.fixture
def pubmed(serve):
    """ESearch and ESummary, answered from the studies."""
    search = open_local(STUDIES)

    def respond(request):
        if request.path == "/esummary.fcgi":
            entries = {
                key: {"title": TITLES[key], "articleids": [{"idtype": "doi", "value": f"10.1000/{key}"}]}
                for key in request.form["id"].split(",")
            }
            return {"result": {"uids": list(entries), **entries}}
        (hits,) = search([Request(Record("", ""), request.form["term"])])
        return {"esearchresult": {"count": str(hits.total), "idlist": hits.ids[: int(request.form["retmax"])]}}

    return serve(respond)


@pytest.fixture
def trials(serve):
    """The trials API, answered from the studies."""
    search = open_local(STUDIES)

    def respond(request):
        form = request.form
        ids = search([Request(Record("", ""), form["query.term"])])[0].ids if "query.term" in form else TITLES
        modules = [{"nctId": f"NCT{key:0>8}", "briefTitle": TITLES[key]} for key in ids]
        modules = [module for module in modules if module["nctId"] in form.get("filter.ids", module["nctId"])]
        page = [{"protocolSection": {"identificationModule": module}} for module in modules[: int(form["pageSize"])]]
        return {"studies": page, "totalCount": len(modules)}

    return serve(respond)


def live(server, kind="pubmed"):
    return "backend=" + json.dumps({"type": kind, "base_url": server.url, "rate": 500, "retries": 0, "k": 2})


def checked(recipe, query, *overrides):
    return qrl_json("search", recipe, query, "--seeds", "seeds.txt", *overrides)


def column(result, key):
    return [seed[key] for seed in result["seeds"]]


def assert_checked(result):
    assert [line["total"] for line in result["lines"]] == [23, 23, 1, 21]
    assert column(result, "outcome") == OUTCOMES
    assert column(result, "lost_by") == [[], [2], [1], [3], [1, 2], []]
    assert column(result, "title")[:4] == list(TITLES.values())[:4]


def test_the_mirror_finds_seeds_beyond_k_and_blames_the_right_lines(recipe):
    result = checked(recipe, QUERY, "backend.k=2")
    assert_checked(result)
    assert (result["total"], result["ids"]) == (21, ["39", "38"])
    assert (result["found"], result["missed"]) == (["11"], ["12", "13", "14", "15", "99"])
    assert result["lines"][0]["found"] == ["11", "12", "14"]


def test_pubmed_is_asked_twice_for_each_line_and_twice_for_the_seeds(recipe, pubmed):
    assert_checked(checked(recipe, QUERY, live(pubmed)))
    assert len(pubmed.requests) == 10
    assert_checked(checked(recipe, QUERY, live(pubmed)))
    assert len(pubmed.requests) == 10


def test_many_seeds_are_sent_in_several_requests(recipe, pubmed, monkeypatch):
    monkeypatch.setattr(PubMedSearch, "ids_per_request", 2)
    assert_checked(checked(recipe, QUERY, live(pubmed)))
    assert max(sent.form.get("term", "").count("[pmid]") for sent in pubmed.requests) == 2


def test_the_trials_service_is_asked_only_about_nct_numbers(recipe, trials):
    (recipe.parent / "seeds.txt").write_text("".join(f"NCT{key:0>8}\n" for key in range(11, 16)) + "11679464")
    result = checked(recipe, QUERY, live(trials, "clinicaltrials"))
    assert_checked(result)
    assert result["lines"][-1]["sent"] == "((asthma OR wheeze) AND (steroids OR budesonide)) AND NOT mice"
    assert len(trials.requests) == 9 and "11679464" not in str([sent.form for sent in trials.requests])


@pytest.mark.parametrize("is_live", [False, True])
def test_a_doi_is_looked_up_and_a_study_counts_once(recipe, pubmed, is_live):
    (recipe.parent / "seeds.txt").write_text("10.1000/11\n12\n10.1000/12\n10.1000/99\nNCT00000011")
    result = checked(recipe, QUERY, *[live(pubmed)] * is_live)
    assert (result["found"], result["missed"]) == (["doi:10.1000/11"], ["12", "doi:10.1000/99", "NCT00000011"])
    assert column(result, "title") == [TITLES["11"], TITLES["12"], "", ""]


@pytest.mark.parametrize(
    ("strategy", "outcomes"),
    [
        (
            "1 asthma\n2 wheeze\n3 1 or 2\n4 steroids\n5 3 and 4\n6 5 not mice",
            ["found", "lost by #4", "lost by #3", "excluded by NOT mice in #6", "lost by #3, #4"],
        ),
        (
            "#1 asthma\n#2 yoga\n#3 mice\n#4 #1 AND (#2 OR steroids) NOT (#3 OR #2)",
            ["found", "excluded by NOT #2", "lost by #1", "excluded by NOT #3", "lost by #1, #2, steroids in #4"],
        ),
        ("(asthma AND yoga) OR eczema", ["lost by #1, #2", "found", "found", "lost by #1, #2", "lost by #1, #2"]),
        ("steroids OR yoga", ["found", "found", "found", "found", "lost by #1"]),
    ],
)
def test_a_missed_study_names_the_blocks_that_lose_it(recipe, strategy, outcomes):
    (recipe.parent / "strategy.txt").write_text(strategy, newline="\r\n")
    assert column(checked(recipe, "strategy.txt"), "outcome")[:5] == outcomes


def test_a_failure_is_never_shown_as_a_missed_study(recipe, pubmed):
    respond = pubmed.respond
    for reply, code in ((503, ""), 1), ({"esearchresult": {"ERROR": "Invalid query"}}, 2):
        pubmed.respond = lambda sent, reply=reply: reply if ") AND (11" in sent.form.get("term", "") else respond(sent)
        result = qrl("search", recipe, QUERY, "--seeds", "seeds.txt", "--record", "record.md", live(pubmed))
        assert (result.exit_code, result.stdout, (recipe.parent / "record.md").exists()) == (code, "", False)


def test_the_check_goes_on_without_titles(recipe, pubmed, monkeypatch):
    respond = pubmed.respond
    pubmed.respond = lambda sent: (503, "") if "id" in sent.form else respond(sent)
    monkeypatch.setattr(local_checks, "MOST_READ_FOR_TITLES", 10)
    for overrides, warning in ([live(pubmed)], "PubMed gave no titles"), ([], "too large to read for titles"):
        result = qrl("search", recipe, QUERY, "--seeds", "seeds.txt", *overrides)
        assert warning in result.stderr and "finds 1 of 6" in result.stdout


def test_a_backend_without_abilities_blames_only_what_it_has_seen(recipe):
    (recipe.parent / "plain.py").write_text(PLAIN_BACKEND)
    assert_checked(checked(recipe, QUERY, "backend={type: plain.py:Plain}"))
    result = qrl("search", recipe, QUERY, "--seeds", "seeds.txt", "backend={type: plain.py:Plain, k: 2}", "--json")
    assert column(json.loads(result.stdout), "status") == [*["unfetched"] * 3, "lost", "unfetched", "absent"]
    assert "raise its k" in result.stderr


def test_other_data_has_seeds_too(shop):
    (seeds := shop.parent / "seeds.csv").write_text("product_id\n0\n3\n77\n")
    result = qrl_json("search", shop, "desk", "--seeds", seeds)
    assert (column(result, "status"), column(result, "title")[1]) == (["found", "lost", "absent"], "red lamp 3")


def test_seeds_are_found_for_a_batch_of_rewrites_up_to_the_querys_date(recipe):
    with task_of(recipe, "backend.k=1") as task:
        arguments = ["asthma", "steroids", "(("], ["11", "doi:10.1000/12", "99"]
        assert seeds_found(task.searcher("item"), Record("", ""), *arguments) == [
            {"11", "doi:10.1000/12"},
            {"11"},
            set(),
        ]
        assert seeds_found(task.searcher("item"), Record("", "", date="2009"), *arguments) == [set()] * 3


def test_the_printed_check_has_lines_titles_and_warnings(recipe):
    result = qrl("search", recipe, "#1 asthma\n#2 unused\n#3 #1 NOT yoga", "--seeds", "seeds.txt")
    assert re.search(r"#1 +3 +3 of 5 +asthma", result.stdout)
    assert re.search(r"12 +excluded by NOT yoga in #3 +Yoga for asthma", result.stdout)
    assert "does not use #2" in result.stderr
    assert qrl_json("search", recipe, "yoga AND asthma", "--lines")["lines"][2]["text"] == "#1 AND #2"
    assert "cannot read missing.txt" in refusal("search", recipe, "missing.txt")


def test_a_markdown_record_keeps_its_text_as_text(recipe):
    strategy = "#1 asthma* | `x` | <i>y\n#2 #1 AND 2000:2020[dp]"
    assert qrl_json("search", recipe, strategy, "--seeds", "seeds.txt", "--record", "record.md")["total"] == 3
    tokens = MarkdownIt().enable("table").parse((recipe.parent / "record.md").read_text())
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {part.type for parts in inline for part in parts} == {"text", "code_inline"}
    cells = ["".join(part.content for part in parts) for parts in inline]
    assert {"asthma* | `x` | <i>y", TITLES["15"], "2000:2020[dp] in line #2", "lost by #1"} <= set(cells)
    assert cells[cells.index("Searched") + 1].startswith(
        "A local mirror, not the live database: 25 records from corpus"
    )


def test_a_csv_record_has_no_formulas(recipe):
    qrl_json("search", recipe, "+asthma AND yoga", "--seeds", "seeds.txt", "--record", "record.csv")
    rows = list(csv.reader((recipe.parent / "record.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert ["#1", "'+asthma", "3", "3"] in rows and ["15", f"'{TITLES['15']}", "lost by #1, #2"] in rows


def test_a_record_asks_the_service_again_and_holds_no_key(recipe, pubmed, monkeypatch):
    monkeypatch.setenv("NCBI_API_KEY", "0123456789abcdef")
    assert qrl_json("search", recipe, "asthma", live(pubmed))["total"] == 3
    pubmed.respond = lambda _: {"esearchresult": {"count": "4321", "idlist": ["1"]}}
    days = [date.today()]
    qrl_json("search", recipe, "asthma", live(pubmed), "--record", "record.md")
    record = (recipe.parent / "record.md").read_text()
    assert "| #1 | `asthma` | 4,321 |" in record and "PubMed" in record and "0123456789abcdef" not in record
    assert any(f"{day}, at" in record for day in [*days, date.today()])


def test_a_record_replaces_no_file_and_is_refused_before_any_search(recipe, pubmed):
    (kept := recipe.parent / "notes.md").write_text("mine")
    assert "notes.md exists" in refusal("search", recipe, "asthma", live(pubmed), "--record", "notes.md")
    assert ".md or .csv" in refusal("search", recipe, "asthma", live(pubmed), "--record", "record.pdf")
    assert (kept.read_text(), pubmed.requests) == ("mine", [])
