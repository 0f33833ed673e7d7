"""PubMed's XML and MEDLINE files, and the path from any corpus file to a search."""

import json
import zipfile

import pytest

from qrl_plugins.datasets.readers.studies import read_studies
from support import qrl, qrl_json, refusal, task_of
from support.pubmed import article, pubmed_file


def test_updates_revise_and_delete_the_baseline(reviews):
    mirror = reviews.parent / "mirror"
    abstract = (
        "<Abstract><AbstractText>CO<sub>2</sub> rose</AbstractText><AbstractText>in mice</AbstractText></Abstract>"
    )
    cited = (
        '<MeshHeadingList><MeshHeading><DescriptorName MajorTopicYN="N">Asthma</DescriptorName><QualifierName '
        'MajorTopicYN="Y">blood</QualifierName></MeshHeading></MeshHeadingList><CommentsCorrectionsList>'
        "<CommentsCorrections><PMID>9</PMID></CommentsCorrections></CommentsCorrectionsList>"
    )
    book = "<PubmedBookArticle><BookDocument><PMID>5</PMID><Book><BookTitle>Yoga</BookTitle></Book></BookDocument>"
    book += "</PubmedBookArticle>"
    first = article(1, "Yoga <i>in vivo</i> today", more=abstract, citation=cited)
    pubmed_file(mirror / "z-baseline/pubmed26n0001.xml.gz", first, article(2, "Yoga"), article(3, "Yoga"), book)
    pubmed_file(
        mirror / "updates/pubmed26n1335.xml.gz",
        article(2, "Judo"),
        article(4, "Yoga"),
        "<DeleteCitation><PMID>3</PMID><PMID>4</PMID></DeleteCitation>",
    )
    pubmed_file(mirror / "updates/pubmed26n1336.xml.gz", article(4, "Yoga again"))
    (mirror / "updates/pubmed26n1336.xml.gz.md5").write_text("x")
    assert "The index is ready" in qrl("index", reviews, f"data.corpus={mirror}").stdout
    for query, ids in [
        ("yoga", ["5", "4", "1"]),
        ("judo", ["2"]),
        ('"vivo today" AND co2 AND mice AND asthma/blood[majr]', ["1"]),
    ]:
        assert qrl_json("search", reviews, query, f"data.corpus={mirror}")["ids"] == ids


@pytest.mark.parametrize(
    ("printed", "electronic", "date"),
    [
        ("<Year>2005</Year><Month>Mar</Month><Day>7</Day>", "", "2005-03-07"),
        ("<Year>2005</Year><Season>Fall</Season>", "", "2005-10"),
        ("<MedlineDate>1998 Dec-1999 Jan</MedlineDate>", "", "1998-12"),
        ("<MedlineDate>1998-1999</MedlineDate>", "", "1998"),
        ("<MedlineDate>Summer 2001</MedlineDate>", "", "2001-07"),
        ("<MedlineDate>2014 3rd Quarter</MedlineDate>", "", "2014-07"),
        ("<Year>2014</Year><Season>Second Quarter</Season>", "", "2014-04"),
        ("<MedlineDate>2014 Q4</MedlineDate>", "", "2014-10"),
        ("<MedlineDate>2014 2nd Semester</MedlineDate>", "", "2014"),
        ("<MedlineDate>2014 Suppl 2</MedlineDate>", "", "2014"),
        (
            "<Year>2005</Year>",
            "<ArticleDate><Year>2004</Year><Month>11</Month><Day>02</Day></ArticleDate>",
            "2004-11-02",
        ),
    ],
)
def test_pubmeds_dates(tmp_path, printed, electronic, date):
    pubmed_file(path := tmp_path / "one.xml.gz", article(1, "x", printed, electronic))
    assert [record.date for record in read_studies([path])] == [date]


@pytest.mark.parametrize(
    "saved",
    [str, lambda text: "\ufeff\n" + text.replace("\n", "\r\n"), lambda text: text.replace("  - ", " \u2013\xa0")],
)
def test_an_nbib_export(reviews, saved):
    text = (
        "PMID- 7\nDP  - 2011 Jan-Feb\nTI  - Yoga for\n      asthma.\nAB  - It helped.\nMH  - *Asthma/therapy\n"
        "PT  - Randomized Controlled Trial\nLA  - eng\n\nPMID- 8\nTI  - Judo\n"
    )
    (path := reviews.parent / "export.nbib").write_text(saved(text), newline="")
    query = '"yoga for asthma"[ti] AND helped AND asthma[majr] AND randomized controlled trial[pt]'
    query += " AND 2011/01[dp] AND english[la]"
    assert qrl_json("search", reviews, f"{query} OR judo", f"data.corpus={path}")["ids"] == ["8", "7"]


def test_xml_and_medline_give_every_searchable_field_alike(tmp_path):
    more = (
        "<AuthorList><Author><LastName>Doe</LastName><ForeName>Jane A</ForeName><Initials>JA</Initials>"
        "<AffiliationInfo><Affiliation>Oslo</Affiliation></AffiliationInfo></Author>"
        "<Author><CollectiveName>LOTUS Group</CollectiveName></Author></AuthorList><Language>swe</Language>"
        "<DataBankList><DataBank><DataBankName>ISRCTN</DataBankName><AccessionNumberList><AccessionNumber>"
        "ISRCTN123</AccessionNumber></AccessionNumberList></DataBank></DataBankList>"
        "<VernacularTitle>Yoga vid astma</VernacularTitle>"
    )
    concept = "<SupplMeshList><SupplMeshName>Lotus syndrome (type 2)</SupplMeshName></SupplMeshList>"
    own, cited = (f'<ArticleIdList><ArticleId IdType="doi">10.1000/{n}</ArticleId></ArticleIdList>' for n in "AB")
    ids = f"<PubmedData>{own}<ReferenceList><Reference>{cited}</Reference></ReferenceList></PubmedData>"
    whole = article(1, "Yoga", more=more, citation=concept).replace("</PubmedArticle>", f"{ids}</PubmedArticle>")
    pubmed_file(xml := tmp_path / "one.xml.gz", whole)
    (medline := tmp_path / "one.nbib").write_text(
        "PMID- 1\nTI  - Yoga\nLID - e12 [pii]\nLID - 10.1000/A [doi]\nAU  - Doe JA\nFAU - Doe, Jane A\nAD  - Oslo\n"
        "CN  - LOTUS Group\nLA  - swe\nSI  - ISRCTN/ISRCTN123\nTT  - Yoga vid astma\nRN  - Lotus syndrome (type 2)\n"
    )
    for path in (xml, medline):
        (record,) = read_studies([path])
        assert record.fields == {
            "title": "Yoga",
            "text": "",
            "authors": "Doe JA\nDoe, Jane A\nLOTUS Group",
            "affiliations": "Oslo",
            "language": "swe\nswedish",
            "identifiers": "ISRCTN\nISRCTN123",
            "substances": "Lotus syndrome (type 2)",
            "other": "Yoga vid astma",
            "doi": "10.1000/a",
        }


def test_the_older_citation_set_is_read(tmp_path):
    citations = (article(1, "Yoga") + article(2, "Judo")).replace("<PubmedArticle>", "").replace("</PubmedArticle>", "")
    deletion = "<DeleteCitation><PMID>2</PMID></DeleteCitation>"
    (path := tmp_path / "medline16n0001.xml").write_text(
        f"<MedlineCitationSet>{citations}{deletion}</MedlineCitationSet>"
    )
    assert [(record.id, record.text) for record in read_studies([path])] == [("1", "Yoga")]


@pytest.mark.parametrize("between", ["\n", "", "  \n", "      \n", "\ufeff"])
def test_wrapped_medline_values_stay_whole(tmp_path, between):
    (path := tmp_path / "export.nbib").write_text(
        "PMID- 1\nAB  - One. \n      \n      Two.\n\n      Three.\n      \nOT  - lung \n      function\nOT  - yoga\n"
        f"RN  - 0 (inhaled \n      steroid)\n{between}PMID- 2\nTI  - Judo\n"
    )
    first, second = read_studies([path])
    assert [first.fields[name] for name in ("text", "keywords", "substances")] == [
        "One. Two. Three.",
        "lung function\nyoga",
        "inhaled steroid",
    ]
    assert (second.id, second.text) == ("2", "Judo")


def test_the_trials_zip(reviews):
    with zipfile.ZipFile(path := reviews.parent / "ctg-studies.json.zip", "w") as archive:
        for key, posted in (("NCT00000035", "2009-05"), ("NCT02000001", "2020-01-02")):
            modules = {
                "identificationModule": {"nctId": key, "briefTitle": "Yoga"},
                "armsInterventionsModule": {"interventions": [{"name": "MK-3475", "otherNames": ["Keytruda"]}]},
                "statusModule": {"studyFirstPostDateStruct": {"date": posted}},
            }
            archive.writestr(f"35/{key}.json", json.dumps({"protocolSection": modules}))
    assert qrl_json("search", reviews, "keytruda", f"data.corpus={path}")["ids"] == ["NCT02000001", "NCT00000035"]
    assert qrl_json("search", reviews, "2009[dp]", f"data.corpus={path}")["total"] == 1


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xml", "<PubmedArticleSet><Pub", "not valid XML"),
        ("a.xml", "<html/>", "no PubmedArticle"),
        ("a.zip", "x", "not a zip"),
        ("a.nbib", "hello\n", "MEDLINE format"),
        ("a.nbib", "PMID- 1\nTI  - One\n\nTI  - Two\n", "record 2 has no 'PMID- ' line"),
        ("a.ris", "hello\n", "not a RIS file"),
        ("a.txt", "1: Doe J. Yoga. J Yoga. 2020. PMID: 7.\n", "choose the format PubMed"),
        ("a.json", '[{"protocolSection": {', "not valid JSON"),
        ("a.json", '[{"protocolSection": {}}]', "study 1 has no protocolSection.identificationModule.nctId"),
    ],
)
def test_a_damaged_file_names_its_cause(reviews, name, text, cause):
    (path := reviews.parent / name).write_text(text)
    assert cause in refusal("index", reviews, f"data.corpus={path}")


def test_deepretrievals_own_files(reviews, real_data):
    folder = real_data / "deepretrieval"
    task = task_of(reviews, f"data.train={folder}/ctgov_dev.jsonl", f"data.eval={folder}/ctgov_test.parquet")
    assert task.splits.judgments["MLSET005075"] == {"NCT00301808": 1}
    first = task.splits.eval[0]
    assert (first.fields["I"], first.date, task.splits.judgments[first.id]) == (
        "Resveratrol supplementation",
        "2018-07-01",
        {"NCT02030977": 1},
    )


def test_headings_kept_apart_from_the_corpus(reviews):
    (path := reviews.parent / "mesh.jsonl").write_text('{"_id": 500, "mesh": ["Rhinitis, Allergic", "Adult"]}\n')
    assert qrl_json("search", reviews, '"Rhinitis, Allergic"[mh]', f"data.headings={path}")["ids"] == ["500"]
