import random
import re
import string
from collections import Counter

import pytest

from qrl.api import Record, Request
from qrl_plugins.search.boolean.render import to_essie, to_lucene, to_pubmed
from qrl_plugins.search.boolean.syntax import parse
from qrl_plugins.search.boolean.tree import QueryError
from support import open_local, read_jsonl, refusal


@pytest.mark.parametrize(
    ("query", "pubmed"),
    [
        ("a or b and c", "(a OR b) AND c"),
        ("x OR heart attack", "x OR (heart attack)"),
        ("(a)(b)", "a AND b"),
        ("a AND NOT b not c", "a NOT b NOT c"),
        ("a & b | c", "(a AND b) OR c"),
        ("“a b”\u00a0OR\r\nc\u200b", '"a b" OR c'),
        ("a b [Title / Abstract]", '"a b"[tiab]'),
        ("Me\u0301nie\u0300re[MeSH:NoExp]", "Ménière[mh:noexp]"),
        ("Sensitivity and Specificity[mesh] OR x", '"Sensitivity and Specificity"[mh] OR x'),
        ("asthma and child[mh]", "asthma AND child[mh]"),
        ('"[11C]cocaine"[tiab]', '"[11C]cocaine"[tiab]'),
        ('"a b"[TIAB:~3]', '"a b"[tiab:~3]'),
        ('"2010/1"[pdat] : "2012"[pdat]', "2010/01:2012[dp]"),
        ("123 OR 456", "123 OR 456"),
        ("prevention & control[sh] or x", '"prevention and control"[sh] OR x'),
        ("Burns and Scalds/prevention and control[mh] OR x", '"Burns and Scalds/prevention and control"[mh] OR x'),
        ("prevention and control", "prevention AND control"),
        ("(10.1000/a(20)3-5[doi] OR x)", '"10.1000/a(20)3-5"[doi] OR x'),
        ("11, 22[pmid] AND x", "(11[pmid] OR 22[pmid]) AND x"),
        ("11 22[pmid]", "11[pmid] OR 22[pmid]"),
        ("(smith j OR x[All Fields])[Author - Last]", "smith j[Author - Last] OR x[all]"),
        ("wood AND not AND treated", 'wood AND "not" AND treated'),
        ("(not OR no) AND or", '("not" OR no) AND "or"'),
        ("HIV/AIDS OR 5 mg/kg", "HIV/AIDS OR (5 mg/kg)"),
    ],
)
def test_pasted_queries_are_written_out_with_full_parentheses(query, pubmed):
    assert to_pubmed(parse(query)) == (pubmed, [])


@pytest.mark.parametrize(
    "query",
    [
        *("2020[epdat]", "2019:2020/06[Date - Completion]", "lancet[jour]", "review[ptyp:noexp]", "x[cois]"),
        *("o'brien j[au]", '"o\'brien j"[au]', "smith j[Author - First]", '"a b"[Affiliation:~3]', "medline[sb]"),
        *("10.1016/j.ab.2020.1[doi]", "hepatitis A", "ALL AND children", "TNF-\u03b1[tiab]"),
    ],
)
def test_pubmed_is_sent_these_unchanged(query):
    assert to_pubmed(parse(query)) == (query, [])


@pytest.mark.parametrize("query", ["x[ab]", "heart attack[New Field:~2]", '"a b"[zz]'])
def test_an_unknown_tag_is_passed_on_and_named(query):
    sent, (note,) = to_pubmed(parse(query))
    assert sent == query
    assert "is not a known field tag" in note


@pytest.mark.parametrize(
    ("query", "essie"),
    [
        *((text, text) for text in ("hepatitis A", "type I diabetes", "heart attack", "Crohn's disease", "T-cell")),
        *((text, text) for text in ('"head and neck cancer"', '"ALL"', '"0.9% saline"')),
        ("stroke OR heart attack", "stroke OR (heart attack)"),
        ("relapsed ALL", "relapsed \\ALL"),
        ("heart attack[tiab]", '"heart attack"'),
        ('"[11C]cocaine"', '"11C cocaine"'),
        ("Asthma/drug therapy[mh]", 'Asthma AND "drug therapy"'),
        (
            "what are the effects of vitamin A on the growth of the young child",
            "effects AND vitamin AND A AND growth AND young AND child",
        ),
    ],
)
def test_the_trials_service_is_sent_whole_terms(query, essie):
    assert to_essie(parse(query)).query == essie


def test_each_translation_names_what_it_loses():
    tree = parse('child* OR "heart attack"[ti] AND asthma[mh] NOT "range or"[tiab:~2]')
    essie, losses = to_essie(tree)
    assert essie == (
        '((child OR (AREA[BriefTitle]"heart attack" OR AREA[OfficialTitle]"heart attack")) AND asthma)'
        " AND NOT (\\range AND \\or)"
    )
    assert all(any(part in loss for loss in losses) for part in ("wildcards", "[mh]", "proximity"))
    lucene, losses = to_lucene(tree)
    assert lucene == '((child* OR "heart attack") AND asthma) AND NOT ("range or"~2 OR "or range"~2)'
    assert all(any(part in loss for loss in losses) for part in ("stems", "[ti]", "[mh]"))
    assert to_essie(parse("metastat* AND random*"), "Metastatic cancer").query == "metastatic AND random"
    assert to_essie(parse("2010:2012/02[dp]")).query == "AREA[StudyFirstPostDate]RANGE[2010-01-01,2012-02-29]"
    for query in ("cat*", "a[mh:x]", '"a b"[tw:~2]', '"a bcde*"[ti:~2]'):
        assert len(to_pubmed(parse(query)).losses) == 1


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("", "empty"),
        ("a AND (b OR c", "position 7 is never closed"),
        ("a) OR b", "position 2 closes nothing"),
        ('a "b', "position 3 has no partner"),
        ("a AND", "position 3 needs a word on each side"),
        ("NOT a", "position 1 needs a word on each side"),
        ("a OR OR b", "position 3"),
        ("()", "expected a term"),
        ("...", "no words"),
        ("- NOT a", "position 3 needs a word on each side"),
        ("a OR soon[dp]", "(position 6)"),
        ("asthma.ti,ab.", "position 7 is Ovid syntax"),
        ("heart adj3 attack", "position 7 is Ovid syntax"),
        ("exp Asthma/", "position 1 is Ovid syntax"),
        ("child$ or teen", "position 6 is Ovid syntax"),
        ("a AND #2", "position 7 is a reference to an earlier search"),
        ("asthma\nchild\n1 and 4", "line 3: it refers to #4, and there is no such line"),
        ("(" * 101 + "a" + ")" * 101, "more than 100 deep"),
        ("a AND b OR " * 60 + "c", "more than 100 deep"),
        ("abcd" + "*a" * 250, "too many wildcards"),
        ('"' + "of " * 400 + '"', "more than 1,000 characters"),
        ("child* " * 257, "limit is 256"),
        ("a " * 50_001, "limit is 100,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_query_names_its_cause(reviews, query, cause):
    assert cause in refusal("search", reviews, "--", query)


def test_a_long_flat_query_is_within_the_limits():
    assert len(parse(" OR ".join(["word"] * 10_000)).operands) == 10_000


@pytest.mark.parametrize("seed", range(4))
def test_any_text_is_refused_or_means_the_same_when_written_out(seed):
    rng = random.Random(seed)
    pieces = [
        *string.punctuation,
        *'  ()""é中\x00\u0301²\n“\uff06\uff08\u338f',
        " AND ",
        " or ",
        " NOT ",
        "\uff2f\uff32",
        *("\ud800", "\u03b2", "中_", "'s", " the ", " a ", "not", "ALL", "10.1000/", "/prevention & control"),
        *("[au]", "[pmid]", "[sh]", "[doi]", "[epdat]", "[unknown]", "[all]"),
    ]
    pieces += ["heart", "heart ", " attack", "hear*", "[ti]", "[mh:noexp]", "[tiab:~2]", "2010", "[dp]"] * 3
    search = open_local(
        [Record(str(n), text, {"authors": text}, "2010") for n, text in enumerate(["heart", "attack", "heart attack"])]
    )
    parsed = 0
    for _ in range(2500):
        query = "".join(rng.choices(pieces, k=rng.randint(1, 7)))
        try:
            tree = parse(query)
        except QueryError:
            continue
        parsed += 1
        for render in (to_pubmed, to_essie, to_lucene):
            try:
                assert render(tree).query.encode(), query
            except QueryError as error:
                assert render is to_lucene and re.search("dates|proximity", str(error)), query
        assert not re.search(r"[][]", re.sub(r"(AREA|RANGE)\[.*?]", "", to_essie(tree).query)), query
        typed, written = search([Request(Record("q", ""), text) for text in (query, to_pubmed(tree).query)])
        # A final / or $ reads as Ovid's once a space follows it.
        assert (typed.rejected, typed.ids) == (written.rejected, written.ids) or "Ovid" in written.rejected, query
    assert parsed > 300


def test_real_strategies_run_or_name_their_fault(real_data):
    search, outcomes = open_local([Record("1", "lung cancer", {})]), Counter()
    for row in read_jsonl(real_data / "boolean_queries.jsonl"):
        (hits,) = search([Request(Record("q", ""), row["query"])])
        outcomes[row["syntax"], hits.rejected is None] += 1
        assert hits.rejected is None or "position" in hits.rejected, row["id"]
    assert outcomes["pubmed", True] == 110
    assert outcomes["ovid-or-other", True] <= 1
