import json
import random
import string

import pytest

from qrl.api import Record, Request
from qrl_plugins.search.boolean import postings
from support import open_local, qrl, qrl_json, replace_text

WORDS = ["heart", "hearts", "heat", "attack", "aspirin", "child", "children", "pain", "b12", "the", "android", "note"]


def random_leaf(rng):
    """A term's text, and a function that tests a record for it by scanning."""
    words, kind = rng.choices(WORDS, k=rng.choice([1, 1, 2])), rng.choice(["plain", "plain", "prefix", "title"])
    if kind == "prefix":
        words[-1] = words[-1][:4].ljust(4, "r")

    def holds(record):
        ending = "" if kind == "prefix" else " "
        texts = [record.text] if kind == "title" else record.fields.values()
        return any(f" {' '.join(words)}{ending}" in f" {text.lower()} " for text in texts)

    text = " ".join(words) + ("*" if kind == "prefix" else "")
    text = rng.choice([f'"{text}"', text.replace(" ", "-")])
    return rng.choice([text, text.upper()]) + ("[ti]" if kind == "title" else ""), holds


def random_query(rng, depth):
    if depth == 0 or rng.random() < 0.3:
        return random_leaf(rng)
    operands = [random_query(rng, depth - 1) for _ in range(rng.randint(2, 4))]
    operators = rng.choices(["AND", "OR", "OR", "NOT"], k=len(operands) - 1)

    def holds(record):
        value = operands[0][1](record)
        for operator, (_, test) in zip(operators, operands[1:], strict=True):
            value = {"AND": value and test(record), "OR": value or test(record), "NOT": value and not test(record)}[
                operator
            ]
        return value

    rest = (
        f" {rng.choice([each, each.lower()])} {text}" for each, (text, _) in zip(operators, operands[1:], strict=True)
    )
    return f"({operands[0][0]}{''.join(rest)})", holds


@pytest.mark.parametrize("seed", range(5))
def test_search_equals_a_naive_scan(seed, monkeypatch):
    monkeypatch.setattr(postings, "BLOCK", 64)
    rng = random.Random(seed)
    records = []
    for key in rng.sample(range(1, 5000), 150):
        title, text = (" ".join(rng.choices(WORDS, k=rng.randint(0, size))) for size in (3, 9))
        records.append(
            Record(str(key), title.title(), {"title": title, "text": text}, rng.choice([None, "1999", "2005", "2012"]))
        )
    search, by_relevance = open_local(records, k=20), open_local(records, sort="relevance")
    for _ in range(100):
        (query, holds), date = random_query(rng, 3), rng.choice([None, "2005-01-01", "2000"])
        visible = [each for each in records if not (date and each.date and each.date > date[:4])]
        expected = sorted((each.id for each in visible if holds(each)), key=int, reverse=True)
        for hits in search([Request(Record("q", "", date=date), query)] * 2):
            assert (hits.rejected, hits.total, list(hits.ids)) == (None, len(expected), expected[:20]), query
        (hits,) = by_relevance([Request(Record("q", "", date=date), query)])
        assert sorted(hits.ids) == sorted(expected), query


def test_any_text_is_searched_or_rejected():
    rng = random.Random(0)
    search = open_local([Record("1", "café a b", {"title": "café a b"})])
    pieces = [
        *string.punctuation,
        *' ()"é中\x00\u0301²',
        " AND ",
        " OR ",
        " NOT ",
        "a",
        "b",
        "[ti]",
        "[mh]",
        "[tiab:~1]",
        "cafe*",
        "2010:2020[dp]",
    ]
    queries = ["".join(rng.choices(pieces, k=rng.randint(1, 8))) for _ in range(5000)]
    found = search([Request(Record("q", ""), query) for query in queries])
    assert {(hits.total, hits.rejected is None) for hits in found} == {(0, False), (0, True), (1, True)}


@pytest.mark.parametrize("title", ["Ménière disease", "Me\u0301nie\u0300re disease"])
def test_accents_are_folded_however_they_are_encoded(title):
    queries = ("meniere", "MÉNIÈRE", "me\u0301nie\u0300re")
    found = open_local([Record("1", title, {})])([Request(Record("q", ""), text) for text in queries])
    assert [hits.total for hits in found] == [1, 1, 1]


def test_the_command_gives_the_total_and_the_newest_ids(reviews):
    assert qrl_json("search", reviews, "migraine OR n3", "backend.k=3") == {"total": 5, "ids": ["1000", "500", "3"]}


def test_bm25_mode_ranks_a_bag_of_stems(reviews):
    assert qrl_json("search", reviews, "adult AND (yoga", "backend.mode=bm25") == {"total": 2, "ids": ["500", "1000"]}


STUDIES = [
    Record(
        "1",
        "Colour of heart tissue",
        {"text": "tumour of the left heart", "mesh": "*Asthma/drug therapy\nChild"},
        "2010",
    ),
    Record(
        "2",
        "Color and heart",
        {"text": "heart tumor", "mesh": "Lung Diseases/*blood", "types": "Clinical Trial"},
        "2012-06",
    ),
    Record("3", "Cats", {"text": "a cat", "keywords": "feline", "mesh": "Wounds and Injuries", "authors": "Li X"}),
]
MESH = [
    ("Lung Diseases", "C08.381", "Pulmonary Disease"),
    ("Asthma", "C08.381.495", "Asthma, Bronchial"),
    ("Child", "C08.3810", "Children"),
    ("Study", "V03", "Studies"),
    ("Clinical Trial", "V03.175", "Trial"),
]


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("colo*r", "21"),
        ("cat*[ti]", ""),
        ('"a cat*"', "3"),
        ('"heart tumo*"', "2"),
        ("the tumor of heart", "2"),
        ('"heart tumour"[tiab:~2]', ""),
        ('"heart tumour"[tiab:~3]', "1"),
        ('"tumor heart"[Title/Abstract:~0]', "2"),
        ('"tissue tumour"[tiab:~9]', ""),
        ("feline[tiab] AND feline[ot] AND li x[au]", "3"),
        ("asthma[tiab]", ""),
        ("asthma[tw]", "1"),
        ("lung diseases[mh]", "21"),
        ("pulmonary disease[MeSH Terms:NoExp]", "2"),
        ('"Asthma, Bronchial/dt"[mh]', "1"),
        ("asthma/blood[mh]", ""),
        ("lung diseases/blood[majr]", "2"),
        ("child[majr]", ""),
        ("drug therapy[sh]", "1"),
        ("Wounds and Injuries[mh] OR color", "32"),
        ("study[pt]", "2"),
        ("study[pt:noexp]", ""),
        ("2010[dp]", "1"),
        ("2010/01/02:2012/06/01[pdat]", "2"),
        ('"2011"[Date - Publication] : "3000"[Date - Publication]', "2"),
        ("(heart OR cats)[ti] NOT 1[pmid]", "32"),
        ("heart[unheard of]", "21"),
    ],
)
def test_pubmeds_fields_and_operators(tmp_path, query, ids):
    record = (
        "<DescriptorRecord><DescriptorName><String>{}</String></DescriptorName>"
        "<TreeNumberList><TreeNumber>{}</TreeNumber></TreeNumberList><ConceptList><Concept><TermList><Term>"
        "<String>{}</String></Term></TermList></Concept></ConceptList></DescriptorRecord>"
    )
    (mesh := tmp_path / "desc.xml").write_text(f"<Set>{''.join(record.format(*each) for each in MESH)}</Set>")
    found = open_local(STUDIES, mesh=mesh)([Request(Record("q", ""), query)] * 2)
    assert ["".join(hits.ids) for hits in found] == [ids, ids]


def test_relevance_puts_the_closer_match_first():
    (hits,) = open_local(STUDIES, sort="relevance")([Request(Record("q", ""), "heart OR tissue")])
    assert hits.ids == ["1", "2"]


def test_a_field_that_the_corpus_lacks_warns_and_matches_nothing(reviews):
    result = qrl("search", reviews, "asthma[mh] OR children", "--json")
    assert (result.exit_code, json.loads(result.stdout)["ids"]) == (0, ["1000"])
    assert "the corpus has no [mh] field" in result.stderr


def test_check_names_the_relevant_ids_that_no_query_could_find(reviews, tiny):
    replace_text(reviews.parent / "eval.jsonl", '["99"]', '["99", "77777"]')
    unreachable = qrl_json("check", reviews, f"model={tiny()}")["unreachable"]
    assert list(unreachable.values()) == [["77777"], ["1000"]]
    assert list(qrl_json("check", reviews, f"model={tiny()}", "backend.dates=false")["unreachable"].values())[1] == []


def test_bm25_is_as_good_as_pyserinis_on_nfcorpus(real_data):
    summary = qrl_json("eval", "nfcorpus", f"data.path={real_data}/nfcorpus")
    assert summary["counts"]["scored"] == 323
    assert summary["systems"]["original"]["ndcg@10"] == pytest.approx(0.3218, abs=0.015)
