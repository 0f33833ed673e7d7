"""The mirror finds what PubMed would, and names what it cannot do."""

import pytest

from qrl.api import Corpus, Record, Request, UserError, cache_folder
from qrl_plugins.generators.boolean import Boolean
from qrl_plugins.search.boolean import building, store
from qrl_plugins.search.boolean.mesh import Mesh
from support import open_local

CITATIONS = [
    Record(
        "1",
        "TNF-\u03b1 and NF-\u03baB after a \u03b2-blocker",
        {
            "mesh": "Asthma/*prevention & control\nNF-kappa B",
            "authors": "Okafor JA\nOkafor Jane A\nLindqvist PB\nLindqvist Per B\nQuokka Study Group",
            "journal": "Made-up Letters",
            "language": "eng\nenglish",
            "doi": "10.1000/ab(20)1",
            "affiliations": "University of Erewhon",
            "identifiers": "NCT01234567",
            "other": "Wombat Foundation",
        },
        "2016-10",
    ),
    Record(
        "2",
        "TNF-alpha and a beta-blocker in type 1 diabetes",
        {"mesh": "Asthma/therapy/diagnostic imaging", "authors": "Lindqvist P\nOkafor J", "doi": "10.1000/ab(20)1.7"},
    ),
    Record("3", "Vitamin A in children with Down syndrome", {"mesh": "Aspirin/toxicity"}),
    Record("4", "Vitamin D in children with ALL", {"text": "Untreated or not treated"}),
    Record("55555", "The WHO", {}),
]


def found(query, **options):
    (hits,) = open_local(CITATIONS, **options)([Request(Record("q", ""), query)])
    assert hits.rejected is None
    return hits


@pytest.mark.parametrize(
    ("ids", "queries"),
    [
        ("1 2", ["TNF-alpha[tiab]", "TNF-\u03b1[tiab]", '"beta blocker"[ti]', "\u0392-block*", '"\u03b2 tnf"[ti:~9]']),
        ("1", ["NF-kappaB", '"NF-\u03ba B"[mh]']),
        ("1", ['"Asthma/prevention and control"[Mesh]', "asthma/Prevention AND Control[majr]", "asthma/pc[mh]"]),
        ("1", ["prevention and control[sh]", "prevention & control [Subheading]", '"prevention and control"[tw]']),
        ("1 2", ["therapy[sh]", "asthma/th[mh]"]),
        ("2", ["therapy[sh:noexp]", "asthma/therapy[mh:noexp]", "diagnosis[sh]", "us[sh]"]),
        ("3", ["adverse effects[sh] NOT therapeutic use[sh]"]),
        ("1 2", ["okafor j[au]", "okafor[auth]", "okafor j"]),
        ("2", ['"okafor j"[au]', "okafor j[lastau]", "lindqvist[1au]"]),
        ("1", ["okafor j[Author - First]", "lindqvist p[lastau]", "okafor jane[fau]", "quokka[cn]"]),
        ("1", ["10.1000/AB(20)1[doi]", '"10.1000/ab(20)1"[aid]', "erewhon[ad]", "NCT01234567[si]", "wombat[gr]"]),
        ("1 2", ['"10.1000/ab(20)1*"[lid]', "10.1000/ab(20)1", "1 2[pmid]"]),
        ("1", ["erewhon wombat NCT01234567 quokka english letters 2016"]),
        ("", ["(erewhon OR wombat OR NCT01234567 OR 1000)[tiab]", "type 2 diabetes", "x[mh] OR x[sb]"]),
        ("55555", ["55555", "the who"]),
        ("3", ["vitamin A", "vitamin a", "what is the Down syndrome"]),
        ("4", ["vitamin d", "children with ALL"]),
    ],
)
def test_each_spelling_finds_the_same_records(ids, queries):
    assert {query: sorted(found(query).ids) for query in queries} == dict.fromkeys(queries, ids.split())


@pytest.mark.parametrize(
    ("query", "note"),
    [
        ("medline[Filter]", "the mirror cannot search [Filter]"),
        ("x[nm]", "the corpus has no [nm] field"),
        ("x[gr]", "the mirror searches all the minor fields for [gr]"),
        ("2016[epdat]", "only publication dates, and uses them for [epdat]"),
        ("prevention[sh]", "not a current MeSH subheading"),
    ],
)
def test_the_mirror_names_what_it_cannot_do(query, note):
    (message,) = found(query).notes
    assert note in message


@pytest.mark.parametrize(
    ("text", "ids"),
    [("Vitamin A", "3"), ("What is ALL?", "4"), ("not treated", "4"), ("or", "4"), ("the who", "55555")],
)
def test_the_original_query_requires_every_meaningful_word(text, ids):
    assert found(Boolean().original(Record("q", text))).ids == ids.split()


def test_ranking_keeps_short_words_and_spells_out_greek():
    best = [found(query, mode="bm25").ids[0] for query in ("vitamin a", "vitamin d", "down", "ALL", "the who")]
    assert best == ["3", "4", "3", "4", "55555"]
    assert [found(query, mode="bm25").total for query in ("\u03b1", "alpha", "erewhon wombat")] == [2, 2, 0]


def test_an_index_of_format_1_is_rebuilt():
    stale = cache_folder() / "indexes" / "boolean-1-stale"
    stale.mkdir(parents=True)
    folder = building.locate(Corpus(lambda: CITATIONS, lambda: "stale"))
    assert folder != stale
    assert len(store.Store(folder).ids) == len(CITATIONS)


def test_the_mesh_file_is_read_to_its_end_only_when_a_heading_is_needed(tmp_path):
    (path := tmp_path / "desc.xml").write_text("<Set><DescriptorRecord/><DescriptorRecord>")
    mesh = Mesh(path)
    with pytest.raises(UserError, match="not valid XML"):
        mesh.headings("asthma", explode=True)
    path.write_text("<Set/>")
    with pytest.raises(UserError, match="has no DescriptorRecord"):
        Mesh(path)
