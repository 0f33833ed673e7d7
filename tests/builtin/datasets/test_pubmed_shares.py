"""PubMed's XML gives the same records and the same errors however it is cut up between workers."""

import gzip
from xml.etree import ElementTree

import loky
import pytest

from qrl.api import UserError
from qrl.io import workers
from qrl_plugins.datasets.readers import pubmed_cutting
from qrl_plugins.datasets.readers.pubmed_files import read_pubmed_xml
from qrl_plugins.datasets.readers.studies import read_studies
from support.pubmed import HEAD, article, deletion, pubmed_file

OWN_ID = '<ArticleIdList><ArticleId IdType="doi">10.1000/own</ArticleId></ArticleIdList>'
CITED = f"<Reference><Citation>A work</Citation>{OWN_ID.replace('own', 'cited')}</Reference>"
DATA = f"<PubmedData>{OWN_ID}<ReferenceList>{CITED}<ReferenceList>{CITED}</ReferenceList></ReferenceList></PubmedData>"
ARTICLES = [article(n, f"Yoga {n}", data=DATA) + "\n" for n in range(1, 61)]


@pytest.fixture(autouse=True)
def _small_documents(monkeypatch):
    monkeypatch.setattr(pubmed_cutting, "DOCUMENT_BYTES", 700)


def in_shares(path, shares):
    return [entry for share in range(shares) for entry in read_pubmed_xml(path, share, shares)]


@pytest.mark.parametrize("shares", [1, 2, 7])
@pytest.mark.parametrize(
    "odd",
    [
        "",
        f"<!-- {''.join(ARTICLES[:20])} <ReferenceList> -->",
        article(99, f"<![CDATA[{'<PubmedArticle> <ReferenceList> and ' * 200}]]>"),
        "<PubmedBookArticle><BookDocument><PMID>99</PMID></BookDocument></PubmedBookArticle>" * 50,
    ],
    ids=["plain", "comment", "cdata", "books"],
)
def test_shares_hold_every_entry_once_and_in_order(tmp_path, shares, odd):
    path = pubmed_file(tmp_path / "a.xml", *ARTICLES[:30], odd, *ARTICLES[30:], deletion(3))
    tree, entries = ElementTree.parse(path), in_shares(path, shares)
    assert [key for key, _ in entries] == [pmid.text for pmid in tree.iter("PMID")]
    titles = [" ".join(title.text.split()) for title in tree.iter("ArticleTitle")]
    assert [record.text for _, record in entries if record and record.text] == titles
    assert {record.fields["doi"] for key, record in entries if record and key != "99"} == {"10.1000/own"}
    assert shares == 1 or 0 < len(read_pubmed_xml(path, shares - 1, shares)) < len(entries)


def test_every_share_has_the_files_encoding_and_a_wrapped_set_is_read_whole(tmp_path):
    records = "".join(ARTICLES).replace("Yoga", "Ménière")
    latin, wrapped = tmp_path / "latin.xml", tmp_path / "wrapped.xml"
    text = f'<?xml version="1.0" encoding="ISO-8859-1"?><PubmedArticleSet>{records}</PubmedArticleSet>'
    latin.write_text(text, encoding="latin-1")
    wrapped.write_text(f"<Export><PubmedArticleSet>{records}</PubmedArticleSet></Export>", encoding="utf-8")
    for path in (latin, wrapped):
        assert [record.text for _, record in in_shares(path, 3)] == [f"Ménière {n}" for n in range(1, 61)]


def test_inline_markup_and_odd_spaces_leave_one_line(tmp_path):
    title = " <i>In</i> <b>vi<!-- a note -->vo</b>\n CO<sub>2</sub>&#160;&amp;&#x2009;more "
    ((_, record),) = read_pubmed_xml(pubmed_file(tmp_path / "a.xml", article(1, title)))
    assert record.text == "In vivo CO2 & more"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (article(7, "<i>Yoga"), "is not valid XML: mismatched tag: line 51, column"),
        (article(7, "&nbsp;"), "is not valid XML: undefined entity &nbsp;: line 51, column"),
        (article("", "Yoga"), "record 51 has no PMID"),
    ],
)
def test_a_fault_is_placed_in_the_whole_file(tmp_path, fault, message):
    with pytest.raises(UserError, match=message):
        in_shares(pubmed_file(tmp_path / "a.xml", *ARTICLES[:50], fault, *ARTICLES[50:]), 3)


@pytest.mark.parametrize("entity", ['"private"', 'SYSTEM "secret.txt"'])
def test_entities_are_neither_expanded_nor_fetched(tmp_path, monkeypatch, entity):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret.txt").write_text("private")
    head = f"<!DOCTYPE PubmedArticleSet [<!ENTITY x {entity}>]>"
    with pytest.raises(UserError, match="declares entities"):
        read_pubmed_xml(pubmed_file(tmp_path / "a.xml", article(1, "&x;"), head=head))


def test_the_dtd_is_not_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "absent.dtd").write_text("not a DTD <<")
    assert len(read_pubmed_xml(pubmed_file(tmp_path / "a.xml", *ARTICLES, head=HEAD))) == 60


def test_workers_read_what_one_process_does_and_report_damage(tmp_path, monkeypatch):
    files = [
        pubmed_file(tmp_path / "1.xml", *ARTICLES * 5, article(2, "Judo")),
        pubmed_file(tmp_path / "2.xml.gz", article(1, "Revised"), deletion(3)),
    ]
    alone = list(read_studies(files))
    assert [record.text for record in alone[:3]] == ["Revised", "Judo", "Yoga 4"]
    monkeypatch.setattr(workers, "SHARE_BYTES", 1000)
    monkeypatch.setattr(loky, "cpu_count", lambda: 2)
    assert list(read_studies(files)) == alone
    (cut := tmp_path / "3.xml.gz").write_bytes(gzip.compress(files[0].read_bytes())[:-20])
    with pytest.raises(UserError, match=r"cannot read .*3\.xml\.gz: Compressed file ended"):
        list(read_studies([cut, *files]))
