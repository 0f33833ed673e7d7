"""Review topics: their columns, their labels and their studies' ids."""

import pytest

from qrl.api import UserError
from qrl_plugins.datasets.pico import Pico
from qrl_plugins.datasets.readers.study_ids import read_study_ids
from support import write_jsonl


def read(folder, text, **options):
    (folder / "topics.csv").write_text(text)
    return Pico(train=folder / "topics.csv", **options).queries()


def studies(queries):
    return {topic.fields["P"]: list(queries.judgments[topic.id]) for topic in (*queries.train, *queries.eval)}


@pytest.mark.parametrize(
    ("cell", "ids", "unreadable"),
    [
        ("101; 2000, s7", "101 2000 s7", []),
        ("['NCT01234567', 'nct07654321']", "NCT01234567 NCT07654321", []),
        ("PMID: 123", "123", []),
        ("PMID21000001.", "21000001", []),
        ("Okafor 2011 (PMID 21000001)", "21000001", []),
        ("Okafor 2011 [21000001]; Lund 1999 (9000002)", "21000001 9000002", []),
        ("Okafor (2011; PMID 21000001)", "21000001", []),
        ("PMIDs 21000001, 21000002 and 21000003", "21000001 21000002 21000003", []),
        ("Okafor A. Gout. Lancet. 2011;377(9):1201-1210. doi: 10.5555/A(11)6-8. PMID: 21000001.", "21000001", []),
        ("Okafor A. Trials. 2019;2019:8394725, p. 1201", "", ["Okafor A. Trials. 2019;2019:8394725, p. 1201"]),
        ("Okafor 2011 (PMID 21000001), Lund 1999", "21000001", ["Lund 1999"]),
        ("Okafor, 2011\n21000001", "21000001", ["Okafor, 2011"]),
        ("Okafor; 2011", "", ["Okafor", "2011"]),
        ("21000001, 2011", "21000001", ["2011"]),
        ("101; 102; Lund 1999", "101 102", ["Lund 1999"]),
        ("https://pubmed.ncbi.nlm.nih.gov/21000001/ www.ncbi.nlm.nih.gov/pubmed/77", "21000001 77", []),
        ("https://clinicaltrials.gov/study/NCT01234567?rank=12345678", "NCT01234567", []),
        ("(https://doi.org/10.5555/AB.21000001).", "doi:10.5555/ab.21000001", []),
        ("10.5555/(SICI)1<2::AID>3.0.CO;2-8; 10.5555/b", "doi:10.5555/(sici)1<2::aid>3.0.co;2-8 doi:10.5555/b", []),
        ("PMC1234567; ISRCTN 12345678; none", "", ["PMC1234567", "ISRCTN 12345678", "none"]),
        ("https://example.org/21000001", "", ["https://example.org/21000001"]),
        (["PMID: 5", 6, "own-id", "Lund 1999"], "5 6 own-id", ["Lund 1999"]),
    ],
)
def test_study_ids_as_people_type_them(cell, ids, unreadable):
    found = read_study_ids(cell, "here")
    assert (found.ids, found.unreadable) == (ids.split(), unreadable)


@pytest.mark.parametrize("cell", ["21,000,001", "2.1E+07"])
def test_an_id_that_a_spreadsheet_formatted_is_refused(cell):
    with pytest.raises(UserError, match="here: "):
        read_study_ids(cell, "here")


def test_a_doi_stands_for_the_corpus_record_and_the_rest_are_named(tmp_path, caplog):
    corpus = write_jsonl(tmp_path / "corpus.jsonl", [{"_id": "7", "title": "Gout", "doi": "10.5555/ab"}])
    queries = read(tmp_path, "P,PMIDs\ngout,doi:10.5555/AB\nacne,10.5555/gone; Lund 1999\n", corpus=corpus)
    assert studies(queries) == {"gout": ["7"], "acne": ["doi:10.5555/gone"]}
    assert "'Lund 1999' (line 3)" in caplog.text and "10.5555/gone" in caplog.text
    assert sorted(queries.notes.values()) == [1, 1]


def test_the_corpus_is_not_read_without_a_doi(tmp_path):
    (tmp_path / "corpus.jsonl").write_text("broken")
    assert studies(read(tmp_path, "P,PMIDs\ngout,7\n", corpus=tmp_path / "corpus.jsonl")) == {"gout": ["7"]}


@pytest.mark.parametrize(
    "header",
    [
        "Patient/problem,Intervention or exposure,Comparator(s),Primary outcome,Included studies (PMID),Last searched",
        "Types of participants,I (intervention),Control arm,Outcome measures,PMIDs of included trials,Search end date",
        "P,I,C,O,Included references,Date of last search",
    ],
)
def test_other_column_names_are_read_and_the_rest_listed(tmp_path, header):
    text = f"Number of included studies,Excluded PMIDs,{header}\n1,8,gout,diet,none,pain,7,2001-01-25\n"
    queries = read(tmp_path, text)
    [topic] = queries.eval
    assert (topic.text, topic.date, studies(queries)) == ("gout diet none pain", "2001-01-25", {"gout": ["7"]})
    assert "Unused columns: 'Number of included studies', 'Excluded PMIDs'." in queries.sources[0]


def test_the_reviews_own_pmid_is_not_an_included_study(tmp_path):
    assert studies(read(tmp_path, "PMID,P,Included PMIDs\n9,gout,7\n")) == {"gout": ["7"]}
    assert studies(read(tmp_path, "PMID,P,Refs\n9,gout,7\n", columns={"included": "Refs"})) == {"gout": ["7"]}


@pytest.mark.parametrize(
    "text",
    [
        "id,P,PMID\nr1,gout,1\n,,2\nr2,acne,3\n",
        "id,P,PMID\nr1,gout,1\nr2,acne,3\nr1,,2\n",
        "P,PMID\ngout,1\n,2\nacne,3\n",
        "P,PMID,Included\ngout,1,yes\ngout,2,yes\ngout,4,no\nacne,3,yes\n",
    ],
)
def test_studies_may_have_a_row_each(tmp_path, text):
    assert studies(read(tmp_path, text)) == {"gout": ["1", "2"], "acne": ["3"]}


def test_topics_follow_their_split_column(tmp_path):
    queries = read(tmp_path, "P,PMID,Split\ngout,1,Test\nacne,2,train\nflu,3,val\n")
    assert ([topic.text for topic in queries.train], [topic.text for topic in queries.eval]) == (
        ["acne"],
        ["gout", "flu"],
    )


@pytest.mark.parametrize(
    ("typed", "parts"),
    [
        ("adults with gout", "P=adults with gout"),
        (
            "P: children with Down syndrome I: vitamin D C: placebo",
            "P=children with Down syndrome|I=vitamin D|C=placebo",
        ),
        ("Patients: gout Intervention: diet Comparator(s): none Primary outcome: pain", "P=gout|I=diet|C=none|O=pain"),
        ("population: gout, intervention: diet", "P=gout|I=diet"),
        ("p: gout i: diet", "P=gout|I=diet"),
        ("P: gout\n  E: beer; O: flares", "P=gout|I=beer|O=flares"),
        ("P: gout C: none I: diet", "P=gout|I=diet|C=none"),
        ("P: gout I: diet S: cohorts T: a year", "P=gout|I=diet|S=cohorts|T=a year"),
        ("P: hepatitis C: genotype 3 I: tablets", "P=hepatitis C: genotype 3|I=tablets"),
        ("P: colds I: vitamin C: 1 g O: days ill", "P=colds|I=vitamin C: 1 g|O=days ill"),
        ("P: influenza C: severe I: rest C: none", "P=influenza C: severe|I=rest|C=none"),
        ("P: diabetes type I: adults I: pumps", "P=diabetes type I: adults|I=pumps"),
        ("P: cancer at any stage I: yoga", "P=cancer at any stage|I=yoga"),
        ("P: diabetes I: glucose control: tight", "P=diabetes|I=glucose control: tight"),
        ("P: gout\nO: Primary outcome: pain", "P=gout|O=Primary outcome: pain"),
    ],
)
def test_each_labelled_part_goes_to_its_field(tmp_path, typed, parts):
    fields = Pico(train=tmp_path).query(typed).fields
    assert "|".join(f"{letter}={text}" for letter, text in fields.items() if text) == parts


def test_a_text_file_has_a_question_on_each_line_or_a_part_on_each(tmp_path):
    (path := tmp_path / "questions.txt").write_text("P: gout I: diet\nI: yoga\n\nP: acne\nI: soap\nO: spots\nflu\n")
    questions = [(question.id, question.text) for question in Pico(train=tmp_path).read_queries(path)]
    assert questions == [("1", "gout diet"), ("2", "yoga"), ("4", "acne soap spots"), ("7", "flu")]
