"""Reading ClinicalTrials.gov's JSON: the bulk zip, the website's download, and replies of its API.

A record holds the fields that the service searches for `query.term`, so that a mirror finds what the service finds.
"""

import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from qrl.api import Record, UserError, as_text, file_kind, open_text, read_jsonl, warn
from qrl_plugins.datasets.readers.cells import as_date
from qrl_plugins.datasets.readers.citations import Entry
from qrl_plugins.datasets.readers.export_formats import some_names, zip_members

# Each path starts at a module of the study. Its last part lists the keys to read there.
_PATHS = {
    "title": ["identificationModule.briefTitle,officialTitle"],
    "text": [
        "descriptionModule.briefSummary",
        "conditionsModule.conditions",
        "armsInterventionsModule.interventions.name,otherNames",
        "outcomesModule.primaryOutcomes.measure",
        "outcomesModule.secondaryOutcomes.measure",
        "identificationModule.acronym",
    ],
    "keywords": ["conditionsModule.keywords"],
    "mesh": ["conditionBrowseModule.meshes.term", "interventionBrowseModule.meshes.term"],
    "identifiers": [
        "identificationModule.nctId,nctIdAliases",
        "identificationModule.orgStudyIdInfo.id",
        "identificationModule.secondaryIdInfos.id",
    ],
    "other": [
        "armsInterventionsModule.armGroups.label,type,description",
        "armsInterventionsModule.interventions.type,description",
        "outcomesModule.primaryOutcomes.description",
        "outcomesModule.secondaryOutcomes.description",
        "outcomesModule.otherOutcomes.measure,description",
        "outcomeMeasuresModule.outcomeMeasures.title,description",
        "conditionBrowseModule.ancestors.term",
        "interventionBrowseModule.ancestors.term",
        "eligibilityModule.stdAges",
        "designModule.studyType,phases",
        "designModule.designInfo.allocation,interventionModel,observationalModel,primaryPurpose,timePerspective",
        "designModule.designInfo.maskingInfo.masking,whoMasked",
        "designModule.bioSpec.description",
        "sponsorCollaboratorsModule.leadSponsor.name",
        "sponsorCollaboratorsModule.collaborators.name",
        "sponsorCollaboratorsModule.responsibleParty.investigatorFullName,investigatorTitle,investigatorAffiliation",
        "sponsorCollaboratorsModule.responsibleParty.oldNameTitle,oldOrganization",
        "contactsLocationsModule.overallOfficials.name,affiliation,role",
        "contactsLocationsModule.centralContacts.name",
        "contactsLocationsModule.locations.facility,status,city,state,country",
        "contactsLocationsModule.locations.contacts.name",
    ],
}
_SECTIONS = ("protocolSection", "derivedSection", "resultsSection")


def read_trials(path: Path) -> Iterator[Entry]:
    """Yield the studies of a zip, a JSON file or a JSON Lines file."""
    found = False
    for place, document in _zipped_documents(path) if file_kind(path) == ".zip" else _documents(path):
        studies = document.get("studies", document) if isinstance(document, dict) else document
        for number, study in enumerate(studies if isinstance(studies, list) else [studies], start=1):
            record, found = _record(study, f"{place}, study {number}"), True
            yield record.id, record
    if not found:
        raise UserError(f"{path} holds no studies; download them from ClinicalTrials.gov as JSON or CSV")


def json_members(path: Path, names: list[str]) -> list[str]:
    """Return the names of a zip's JSON files, and warn of its other files."""
    if others := [name for name in names if not name.lower().endswith(".json")]:
        warn(f"{path}: only the JSON files of a zip are read, and not {some_names(others)}")
    return [name for name in names if name.lower().endswith(".json")]


def spell_phases(text: str) -> str:
    """Write the exports' `PHASE2` as two words, which is how the website shows it and how people search for it."""
    return re.sub(r"PHASE(?=\d)", "PHASE ", text)


def _documents(path: Path) -> Iterator[tuple[str, Any]]:
    if file_kind(path) != ".json":
        yield from read_jsonl(path)
        return
    with open_text(path) as stream:
        try:
            document = json.load(stream)
        except json.JSONDecodeError as error:
            raise UserError(f"{path} is not valid JSON: {error}") from error
    yield str(path), document


def _zipped_documents(path: Path) -> Iterator[tuple[str, Any]]:
    place = str(path)
    try:
        with ZipFile(path) as archive:
            for name in json_members(path, zip_members(archive)):
                place = f"{path}:{name}"
                yield place, json.loads(archive.read(name))
    # zipfile raises RuntimeError for a password, and for a compression method that it lacks.
    except (BadZipFile, OSError, RuntimeError, ValueError, zlib.error) as error:
        raise UserError(f"cannot read {place}: {error}") from error


def _record(study: Any, place: str) -> Record:
    sections = [section for name in _SECTIONS for section in _children([study], name) if isinstance(section, dict)]
    modules = {name: module for section in sections for name, module in section.items()}

    def text(*paths: str) -> str:
        return as_text("\n".join(str(value) for path in paths for value in _values(modules, path)))

    if not (key := text("identificationModule.nctId")):
        raise UserError(f"{place} has no protocolSection.identificationModule.nctId")
    fields = {name: text(*paths) for name, paths in _PATHS.items()}
    fields["other"] = spell_phases("\n".join(dict.fromkeys(fields["other"].splitlines())))
    return Record(key, fields["title"], fields, as_date(text("statusModule.studyFirstPostDateStruct.date"), place))


def _values(modules: dict[str, Any], path: str) -> list[Any]:
    """Return every value at a path, through any lists on the way."""
    *steps, last = path.split(".")
    nodes = [modules]
    for step in steps:
        if not (nodes := _children(nodes, step)):
            return []
    return [value for key in last.split(",") for value in _children(nodes, key)]


def _children(nodes: list[Any], key: str) -> list[Any]:
    children = []
    for node in nodes:
        if isinstance(node, dict) and (child := node.get(key)):
            children += child if isinstance(child, list) else [child]
    return children
