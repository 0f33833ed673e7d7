"""A corpus of several files: which are read, which record wins, and what the user is told."""

import pytest

from qrl.api import UserError
from qrl_plugins.datasets.readers.studies import corpus_kind, read_studies, study_files
from support import qrl

PUBMED_CSV = "PMID,Title,Authors,Citation,Journal/Book,Publication Year,DOI\n"
PUBMED_CSV += '{},Short,"Doe JA, van Roe R, Poe E.",J Yoga. 2020,J Yoga,2020,10.1000/A\n'
STUDIES = {
    "pubmed-yoga-set.txt": "PMID- 1\nTI  - Yoga\n",
    "more/SECOND.NBIB": "PMID- 2\nTI  - Yoga\n",
    "more/deeper/ovid.cgi": "1.\nTY  - JOUR\nAN  - 3\nT1  - Yoga\nER  - \n",
    "csv-yoga-set.CSV": PUBMED_CSV.format(4),
    "table.txt": "pmid\ttitle\n5\tYoga\n",
    "trials.json": '[{"protocolSection": {"identificationModule": {"nctId": "NCT00000006"}}}]',
}
OTHERS = {
    "summary-yoga-set.txt": "1: Doe J. Yoga. J Yoga. 2020. PMID:\n7.\n",
    "abstract-yoga-set.txt": "1. J Yoga. 2020.\n\nYoga.\n\nPMID: 7 [Indexed for MEDLINE]\n",
    "library.bib": "@article{doe, title={Yoga}}",
    "more/notes.md": "Searched on Monday",
    "log.csv": "day,hits\nMonday,4\n",
    "empty.jsonl": "",
    "desc.xml": "<DescriptorRecordSet/>",
    ".old/first.nbib": "PMID- 9\nTI  - Yoga\n",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_every_file_is_read_or_named(tmp_path, caplog):
    folder = write(tmp_path / "corpus", STUDIES | OTHERS)
    (folder / "linked").symlink_to(write(tmp_path / "elsewhere", {"far.nbib": "PMID- 8\nTI  - Yoga\n"}))
    (folder / "more/loop").symlink_to(folder)
    (folder / "paper.pdf").write_bytes(b"%PDF\xff\x00")
    files = study_files([folder])
    for name in (*OTHERS, "paper.pdf"):
        assert name.removesuffix("/first.nbib") in caplog.text
    assert sorted(record.id for record in read_studies(files)) == ["1", "2", "3", "4", "5", "8", "NCT00000006"]


def test_the_warnings_come_again_when_the_index_is_cached(reviews):
    folder = write(reviews.parent / "corpus", {"a.csv": "pmid,title,Notes\n1,Yoga,good\n", "notes.md": "Monday"})
    for _ in range(2):
        result = qrl("search", reviews, "yoga", f"data.corpus={folder}")
        assert result.exit_code == 0
        assert (result.stderr.count("notes.md"), result.stderr.count("not searched: Notes")) == (1, 1)


def test_a_folder_without_studies_is_refused_with_what_it_holds(tmp_path):
    with pytest.raises(UserError, match=r"no file of studies.*library\.bib \(BibTeX; export it as RIS\)"):
        study_files([write(tmp_path, OTHERS)])


@pytest.mark.parametrize(
    ("name", "content"),
    [("b.xml.gz", b"cut"), ("b.zip", b"cut"), ("b.txt", b"PMID- 2\nTI  - Caf\xe9\n"), ("b.jsonl", b'{"_id": ')],
)
def test_a_damaged_file_of_studies_is_not_skipped(tmp_path, name, content):
    (write(tmp_path, {"a.nbib": "PMID- 1\nTI  - Yoga\n"}) / name).write_bytes(content)
    with pytest.raises(UserError, match=name):
        list(read_studies(study_files([tmp_path])))


def test_the_fullest_and_latest_record_wins_and_the_rest_are_counted(tmp_path, caplog):
    files = {
        "a.nbib": "PMID- 1\nTI  - Old\n\nPMID- 1\nTI  - Full\n",
        "b.ris": "TY  - JOUR\nPM  - 1\nTI  - Copy\nER  - \n",
        "c.csv": PUBMED_CSV.format(1),
    }
    assert [record.text for record in read_studies(study_files([write(tmp_path, files)]))] == ["Full"]
    assert "(3 of them, such as 1 in" in caplog.text


def test_pubmeds_csv(tmp_path, caplog):
    (record,) = read_studies(study_files([write(tmp_path, {"a.csv": PUBMED_CSV.format(1)})]))
    assert (record.date, record.fields["journal"], record.fields["doi"]) == ("2020", "J Yoga", "10.1000/a")
    assert record.fields["authors"].splitlines() == ["Doe JA", "van Roe R", "Poe E"]
    assert "has no abstracts" in caplog.text


def test_a_tables_dates_settle_their_own_order(tmp_path):
    rows = "pmid,title,date,year\n1,a,02/03/2001,\n2,b,30/04/2002,\n3,c,,2003\n4,d,2004 Jan-Feb,\n"
    path = write(tmp_path, {"a.csv": rows}) / "a.csv"
    assert [record.date for record in read_studies([path])] == ["2001-03-02", "2002-04-30", "2003", "2004-01"]
    path.write_text(rows.replace("30/04", "03/04"))
    with pytest.raises(UserError, match="could be 2001-02-03 or 2001-03-02"):
        list(read_studies([path]))


def test_a_column_of_pmids_is_read_as_typed(tmp_path):
    path = write(tmp_path, {"a.csv": "PMID,title\nPMID: 11,a\n\uff11\uff12,b\n"}) / "a.csv"
    assert [record.id for record in read_studies([path])] == ["11", "12"]
    path.write_text("PMID,title\n11,a\nn/a,b\n")
    with pytest.raises(UserError, match="csv:3: 'n/a' is not a PMID"):
        list(read_studies([path]))


def test_exports_are_known_by_their_content(tmp_path):
    write(tmp_path, STUDIES | OTHERS)
    assert [corpus_kind(tmp_path / name) for name in (*STUDIES, "log.csv", "absent.ris", "more/deeper")] == [
        *("MEDLINE", "MEDLINE", "RIS", "PubMed CSV", None, "ClinicalTrials.gov export"),
        *(None, None, "RIS"),
    ]
