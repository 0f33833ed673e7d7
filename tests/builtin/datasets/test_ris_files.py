"""RIS as each database writes it, and the id that each record gets."""

import pytest

from qrl.api import UserError
from qrl_plugins.datasets.readers.studies import read_studies


def ris(*records):
    """Write records given as `TI Yoga|PY 2020`."""
    lines = [line for record in records for line in ("TY JOUR", *record.split("|"), "ER ")]
    return "".join(f"{line[:2]}  - {line[3:]}\n" for line in lines)


def read(folder, *texts):
    paths = [folder / f"{number}.ris" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text, newline="")
    return list(read_studies(paths))


@pytest.mark.parametrize(
    ("tags", "key"),
    [
        ("DB Embase|DB Medline|U2 L2001234567|C5 31000001", "31000001"),
        ("DB Embase|U2 L2001234567|DO 10.1000/a", "L2001234567"),
        ("DB Embase|AN 2001234567|PM 31000001 [https://www.ncbi.nlm.nih.gov/pubmed/?term=31000001]", "31000001"),
        ("DB Embase|ID 2001234567", "2001234567"),
        ("DB Embase|AN 36000001", "embase:36000001"),
        ("DB Ovid MEDLINE(R)|ID 31000001|DO 10.1000/a", "31000001"),
        ("DB Scopus|C2 31000001", "31000001"),
        ("DB Scopus|UR https://www.scopus.com/inward/record.uri?eid=2-s2.0-85000000001&x=1", "2-s2.0-85000000001"),
        ("AN WOS:000400000000001|DO 10.1000/a", "WOS:000400000000001"),
        ("AN CN-01000001|C3 PUBMED 31000001,EMBASE 620000001", "31000001"),
        ("ID CN-01000001|C3 EMBASE 620000001", "CN-01000001"),
        ("DP PubMed|L2 http://www.ncbi.nlm.nih.gov/pubmed/31000001", "31000001"),
        ("N1 PMID: 31000001|ID 5", "31000001"),
        ("N1 Comment in: Lancet; PMID: 99|DO https://doi.org/10.1000/A|ID 5", "10.1000/a"),
        ("AN 31000001|C2 6000001|ID 5", "31000001"),
        ("ID 5", "5"),
    ],
)
def test_a_record_gets_its_pmid_or_else_the_best_other_id(tmp_path, tags, key):
    assert [record.id for record in read(tmp_path, ris(f"TI Yoga|{tags}"))] == [key]


def test_different_studies_that_share_a_doi_or_a_number_stay_apart(tmp_path, caplog):
    first = ris("TI Yoga|DO 10.1000/suppl", "TI Judo|DO 10.1000/suppl", "TI Chess|ID 1")
    records = read(tmp_path, first, ris("TI Golf|ID 1"))
    assert sorted(record.text for record in records) == ["Chess", "Golf", "Judo", "Yoga"]
    assert "3 of 3 records have no PMID" in caplog.text


@pytest.mark.parametrize(
    "saved",
    [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.replace("  - ", " - ")],
)
def test_every_line_of_a_record_is_kept(tmp_path, saved):
    text = (
        "Record #1 of 1\nProvider: A publisher\n\nTY  - JOUR\nT1  - Yoga and CO<inf>2</inf>\nin asthma\nAB  - One.\n\n"
        "Two.\nAB  - Three.\nKW  - lung function\nbreathing; rest\nA1  - Doe, Jane A.\nA1  - Roe, R.-B.\nLA  - en\n"
        "JF  - J Yoga\nAD  - Oslo\nM3  - Article\nDO  - 10.1000/A\nER  - \nLink to the full text\n"
    )
    (record,) = read(tmp_path, saved(text))
    assert record.fields == {
        "title": "Yoga and CO2 in asthma",
        "text": "One. Two. Three.",
        "keywords": "lung function\nbreathing\nrest",
        "authors": "Doe JA\nDoe, Jane A.\nRoe RB\nRoe, R.-B.",
        "language": "en\nenglish",
        "journal": "J Yoga",
        "affiliations": "Oslo",
        "types": "Article",
        "doi": "10.1000/a",
    }


@pytest.mark.parametrize(
    ("tags", "date"),
    [
        ("Y1 2019//", "2019"),
        ("PY 2019/05/07/", "2019-05-07"),
        ("PY 2019/05//Spring issue", "2019-05"),
        ("PY 2019|DA 2019/05//", "2019-05"),
        ("PY 2019|DA MAY 7", "2019-05-07"),
        ("PY 2019|DA 2021/01/01", "2019"),
        ("Y2 2024/01/01", None),
    ],
)
def test_dates(tmp_path, tags, date):
    assert read(tmp_path, ris(f"TI Yoga|AN 1|{tags}"))[0].date == date


def test_a_record_without_its_last_line_is_neither_merged_nor_dropped(tmp_path, caplog):
    records = read(tmp_path, ris("TI Yoga|AN 1", "TI Judo|AN 2").replace("ER  - \n", ""))
    assert [(record.id, record.text) for record in records] == [("1", "Yoga"), ("2", "Judo")]
    assert "cut short" in caplog.text


def test_a_record_without_its_first_line_is_refused(tmp_path):
    with pytest.raises(UserError, match="ris:4: this record does not begin"):
        read(tmp_path, ris("TI Yoga") + "TI  - Judo\nER  - \n")
