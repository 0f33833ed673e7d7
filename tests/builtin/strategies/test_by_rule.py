"""`qrl rewrite RECIPE`, which needs no data and no training."""

import json

import pytest

from qrl_plugins.search.boolean.syntax import parse
from support import qrl, refusal, write_jsonl, write_table
from support.strategies import mesh_xml, rewritten

ASKED = "P: adults with asthma I: yoga C: placebo"


def concepts_of(result):
    return list(dict.fromkeys(source["concept"] for source in result["sources"]))


def test_a_strategy_comes_in_numbered_lines_with_the_source_of_each_term(mesh_file):
    result = rewritten("review", ASKED, f"backend.mesh={mesh_file}")
    assert result["rewrite"] == (
        '("Asthma"[mh] OR asthma*[tiab] OR wheez*[tiab]) AND ("Yoga"[mh] OR yoga[tiab] OR yogic*[tiab])'
    )
    assert concepts_of(result) == ["population: asthma", "intervention: yoga"]
    assert [source["source"] for source in result["sources"]][:3] == [
        "MeSH heading",
        "the question",
        "glossary kind of 'asthma'",
    ]
    assert result["services"]["clinicaltrials"]["query"].startswith("(asthma OR wheeze) AND (yoga OR")
    assert result["notes"] == ["these words of the question are not searched, and are left to screening: adults"]
    printed = qrl("rewrite", "review", ASKED, "--explain").stdout
    assert parse(printed.partition("\n\n")[0]) == parse(result["rewrite"])
    assert "#3 #1 AND #2" in printed and "- yoga[tiab]: the question" in printed


def test_a_recipe_with_data_gives_the_rule_without_reading_it(reviews):
    for name in ("corpus.jsonl", "train.jsonl"):
        (reviews.parent / name).write_text("damaged")
    result = rewritten(reviews, ASKED, "sides.query.generator=blocks")
    assert result["rewrite"] == rewritten("review", ASKED)["rewrite"]
    assert "no rule" in refusal("rewrite", "demo-boolean", ASKED)


def test_a_filter_is_added_only_when_it_is_asked_for():
    plain = rewritten("review", f"{ASKED} S: randomised trials")
    filtered = rewritten("review", ASKED, "sides.query.generator.filter=cochrane-rct")
    assert "random" not in plain["rewrite"]
    assert filtered["rewrite"].startswith(f"{plain['rewrite']} AND ((randomized controlled trial[pt] OR")
    assert "Cochrane" in filtered["sources"][-1]["source"]
    assert filtered["services"]["clinicaltrials"]["query"] == plain["services"]["clinicaltrials"]["query"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            ["Sample: nurses; Phenomenon of interest: burnout; Evaluation: views"],
            ["population: nurses", "intervention: burnout"],
        ),
        (
            ["Population: refugees; Concept: yoga; Context: primary care"],
            ["population: refugees", "intervention: yoga", "context: primary care"],
        ),
        (["Drug: aspirin; Disease: migraine"], ["drug: aspirin", "disease: migraine"]),
        (
            [
                "--field",
                "Index test=ultrasound",
                "--field",
                "Target condition=appendicitis",
                "--field",
                "Reference standard=CT",
            ],
            ["intervention: ultrasound", "condition: appendicitis"],
        ),
    ],
)
def test_other_frames_are_named_concepts(arguments, expected):
    assert concepts_of(rewritten("review", *arguments)) == expected


def test_a_misspelt_part_does_not_become_a_concept():
    assert "no field 'Comparision'" in refusal(
        "rewrite", "review", "--field", "P=asthma", "--field", "Comparision=yoga"
    )


def test_an_exclusion_does_not_become_a_concept():
    assert "leave it out" in refusal("rewrite", "review", "Disease: asthma; Therapy: yoga; Exclude: COPD")


def test_a_line_of_named_concepts_is_a_question_of_its_own(tmp_path):
    (tmp_path / "asked.txt").write_text("P: asthma I: yoga\nCondition: gout; Drug: allopurinol\n")
    assert len(qrl("rewrite", "review", tmp_path / "asked.txt", "--json").stdout.splitlines()) == 2


def test_a_table_may_be_in_another_frame(tmp_path):
    write_table(tmp_path / "asked.tsv", "Population Concept Context", [["refugees", "yoga", "primary care"]])
    assert len(concepts_of(rewritten("review", tmp_path / "asked.tsv"))) == 3


def test_mesh_is_downloaded_once_and_an_error_page_is_not_kept(serve):
    replies = iter([(404, "gone"), "<html>Sign in</html>", mesh_xml()])
    server = serve(lambda request: next(replies))
    arguments = ("rewrite", "review", "P: malaria I: yoga", f"backend.mesh={server.url}/desc.xml")
    assert "404" in refusal(*arguments)
    assert "no DescriptorRecord" in refusal(*arguments)
    assert all("marsh fever" in rewritten(*arguments[1:])["rewrite"] for _ in range(2))
    assert len(server.requests) == 3


@pytest.fixture
def seeded(reviews, mesh_file):
    """The arguments to fit a strategy to the seeds 1 and 2. Only the broader term finds 2, with many other records."""
    titles = [
        "Falciparum malaria in children",
        "Malaria in a child",
        *["Malaria in adults"] * 5,
        *["Child malaria"] * 3,
    ]
    studies = [{"_id": str(n), "title": f"{title}: artesunate"} for n, title in enumerate(titles, start=1)]
    write_jsonl(reviews.parent / "corpus.jsonl", studies)
    (reviews.parent / "seeds.txt").write_text("1\n2\n99\n")
    asked = "P: children with falciparum malaria I: artesunate"
    overrides = ("sides.query.generator=blocks", "backend.k=1", f"backend.mesh={mesh_file}")
    return "rewrite", reviews, asked, *overrides, "--seeds", reviews.parent / "seeds.txt"


def test_seeds_choose_the_strategy_that_finds_most_within_the_budget(seeded):
    wide, narrow = (rewritten(*seeded[1:], "--max-hits", budget) for budget in (20, 4))
    assert (wide["search"]["found"], wide["search"]["total"], wide["search"]["absent"]) == (["1", "2"], 5, ["99"])
    assert (narrow["search"]["found"], narrow["search"]["missed"], narrow["search"]["total"]) == (["1"], ["2"], 1)
    assert "malari*[tiab] OR" not in narrow["rewrite"] and "child*" in wide["rewrite"]
    assert "the seeds were used" in qrl(*seeded).stdout


def test_a_budget_that_nothing_meets_is_said_to_be_missed(serve):
    def esearch(request):
        return {"esearchresult": {"count": "500" if "adult" in request.form["term"] else "900", "idlist": ["1"]}}

    server = serve(esearch)
    backend = json.dumps({"type": "pubmed", "base_url": server.url, "rate": 500, "k": 1})
    result = rewritten("review", ASKED, f"backend={backend}", "--max-hits", 100)
    assert result["search"]["total"] == 500 and "adult*" in result["rewrite"]
    assert "no strategy that was tried has at most 100 hits" in result["notes"][-1]
