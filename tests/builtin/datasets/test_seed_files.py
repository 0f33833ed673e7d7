"""Lists of known studies, as people type and save them."""

import openpyxl
import pytest

from qrl.api import UserError
from qrl_plugins.datasets.pico import Pico

SEEDS = ["11679464", "NCT01234567", "doi:10.1000/j.1"]


@pytest.fixture
def data(tmp_path):
    (tmp_path / "topics.csv").touch()
    return Pico(train=tmp_path / "topics.csv")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.txt", "11679464\nNCT01234567\n10.1000/j.1\n"),
        ("list", "\ufeffPMID\r\n11679464\r\n\r\nnct01234567\r\nhttps://doi.org/10.1000/J.1\r\n11679464"),
        ("line.txt", "11679464; NCT01234567; doi:10.1000/j.1"),
        ("cited.txt", "1. Smith 2004 (PMID 11679464)\n2) NCT 01234567\n3. Roe R. Yoga. BMJ 2010;3:1-9. 10.1000/j.1."),
        ("numbered.txt", "1. 11679464\n2. NCT01234567\n3. 10.1000/j.1"),
        ("saved.txt", "1: Doe J. Yoga. doi: 10.1000/z.\nPMID: 11679464.\n\n2: NCT01234567\n\n3: doi: 10.1000/j.1"),
        ("bare.csv", '"11679464"\nNCT01234567\n10.1000/j.1\n'),
        ("mixed.csv", "Seed\n11679464\nNCT01234567\n10.1000/j.1\n"),
        ("rows.csv", "ID;PubMed ID;NCT number;DOI\n1;11679464.0;;10.1000/z\n2;n/a;NCT01234567;\n3;;;10.1000/j.1\n"),
    ],
)
def test_ids_are_read_as_they_were_typed(data, tmp_path, caplog, name, text):
    (tmp_path / name).write_text(text)
    assert (data.read_seeds(tmp_path / name), caplog.text) == (SEEDS, "")


@pytest.mark.parametrize("header", [[], [["Known studies"], ["PMID"]]])
def test_a_workbooks_column_is_read_with_or_without_a_header(data, tmp_path, header):
    book = openpyxl.Workbook()
    for row in [*header, [11679464], ["NCT01234567"], ["10.1000/j.1"]]:
        book.active.append(row)
    book.save(tmp_path / "seeds.xlsx")
    assert data.read_seeds(tmp_path / "seeds.xlsx") == SEEDS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("seeds.csv", "Title,PMID,DOI\nYoga,11679464,\nRest,,10.1000/j.1\n"),
        (
            "seeds.ris",
            "TY  - JOUR\nID  - 1\nTI  - Yoga\nUR  - https://pubmed.ncbi.nlm.nih.gov/11679464/\nER  - \n"
            "TY  - JOUR\nID  - 2\nDB  - Embase\nAN  - 2001234567\nTI  - Rest\nDO  - 10.1000/j.1\nER  - \n",
        ),
    ],
)
def test_titles_come_with_the_ids(data, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert data.read_titled_seeds(tmp_path / name) == {"11679464": "Yoga", "doi:10.1000/j.1": "Rest"}


def test_pubmeds_own_format_is_read(data, tmp_path):
    (tmp_path / "seeds.nbib").write_text("PMID- 11679464\nTI  - Yoga\nLID - 10.1000/z [doi]\n")
    assert data.read_titled_seeds(tmp_path / "seeds.nbib") == {"11679464": "Yoga"}


def test_a_references_own_number_is_not_taken_for_a_pmid(data, tmp_path):
    (tmp_path / "seeds.ris").write_text("TY  - JOUR\nID  - 7\nTI  - Yoga\nER  - \n")
    assert data.read_seeds(tmp_path / "seeds.ris")[0].startswith("ris-")


def test_a_study_without_an_id_is_named(data, tmp_path, caplog):
    (path := tmp_path / "seeds.txt").write_text("11679464\nJones et al. 2010\n")
    assert data.read_seeds(path) == ["11679464"]
    assert "'Jones et al. 2010'" in caplog.text
    path.write_text("Jones et al. 2010\n")
    with pytest.raises(UserError, match="has no PMID, NCT number or DOI"):
        data.read_seeds(path)
