"""ClinicalTrials.gov's exports, in each of the shapes that its website and its API give."""

import json
import zipfile

import pytest

from qrl_plugins.datasets.readers.studies import read_studies, study_files


def study(key):
    return {
        "protocolSection": {
            "identificationModule": {"nctId": key, "briefTitle": "Yoga", "acronym": "LOTUS"},
            "statusModule": {"studyFirstPostDateStruct": {"date": "2015-06-07"}},
            "designModule": {"phases": ["PHASE2"], "designInfo": {"maskingInfo": {"masking": "DOUBLE"}}},
            "armsInterventionsModule": {"armGroups": [{"label": "Sham"}], "interventions": [{"description": "Daily"}]},
            "eligibilityModule": {"stdAges": ["CHILD"], "eligibilityCriteria": "No smokers"},
            "contactsLocationsModule": {"locations": [{"city": "Oslo"}, {"city": "Oslo"}]},
        },
        "derivedSection": {"conditionBrowseModule": {"meshes": [{"term": "Asthma"}], "ancestors": [{"term": "Lung"}]}},
        "resultsSection": {"outcomeMeasuresModule": {"outcomeMeasures": [{"title": "Wheeze"}]}},
    }


ONE, TWO = study("NCT00000001"), study("NCT00000002")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("download.json", json.dumps([ONE, TWO], indent=2)),
        ("reply.JSON", json.dumps({"totalCount": 2, "studies": [ONE, TWO]})),
        ("lines.jsonl", f"{json.dumps(ONE)}\n{json.dumps(TWO)}\n"),
    ],
    ids=["list", "reply", "lines"],
)
def test_a_record_has_the_fields_that_the_service_searches(tmp_path, name, text):
    (path := tmp_path / name).write_text(text)
    first, second = read_studies([path])
    assert (first.id, second.id, first.date) == ("NCT00000001", "NCT00000002", "2015-06-07")
    assert (first.text, first.fields["text"], first.fields["mesh"]) == ("Yoga", "LOTUS", "Asthma")
    assert sorted(first.fields["other"].splitlines()) == [
        *("CHILD", "DOUBLE", "Daily", "Lung", "Oslo", "PHASE 2", "Sham", "Wheeze")
    ]


def test_a_zip_may_hold_a_list_and_its_other_files_are_named(tmp_path, caplog):
    with zipfile.ZipFile(path := tmp_path / "studies.ZIP", "w") as archive:
        archive.writestr("ALL.JSON", json.dumps([ONE, TWO]))
        archive.writestr("__MACOSX/._ALL.JSON", "not JSON")
        archive.writestr("NCT00000003.xml", "<clinical_study/>")
    files = study_files([path])
    assert caplog.text.strip().endswith("and not NCT00000003.xml")
    assert [record.id for record in read_studies(files)] == ["NCT00000001", "NCT00000002"]


def test_the_csv_download(tmp_path, caplog):
    (path := tmp_path / "ctg-studies.csv").write_text(
        "NCT Number,Study Title,Conditions,Interventions,Phases,Study Design,Other IDs,Start Date,First Posted\n"
        "NCT00000001,Yoga,Asthma|Cough,BEHAVIORAL: Hatha,PHASE2,Allocation: RANDOMIZED|Masking: NONE,"
        "Y-1,2014,2015-06-07\n"
    )
    (record,) = read_studies(study_files([path]))
    assert (record.id, record.date) == ("NCT00000001", "2015-06-07")
    assert record.fields == {
        "title": "Yoga",
        "text": "Asthma\nCough\nBEHAVIORAL: Hatha",
        "identifiers": "Y-1",
        "other": "PHASE 2\nRANDOMIZED\nNONE",
    }
    assert "not searched: Start Date" in caplog.text
