"""ClinicalTrials.gov's bulk download: a zip with one JSON file for each study."""

import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from qrl.api import Record, UserError
from qrl_plugins.datasets.readers.cells import as_date

_FIELDS = {
    "title": ("identificationModule.briefTitle", "identificationModule.officialTitle"),
    "text": (
        "descriptionModule.briefSummary",
        "conditionsModule.conditions",
        "armsInterventionsModule.interventions.name",
        "armsInterventionsModule.interventions.otherNames",
        "outcomesModule.primaryOutcomes.measure",
        "outcomesModule.secondaryOutcomes.measure",
    ),
    "keywords": ("conditionsModule.keywords",),
    "mesh": ("conditionBrowseModule.meshes.term", "interventionBrowseModule.meshes.term"),
}


def read_trials(path: Path) -> Iterator[tuple[str, Record | None]]:
    place = str(path)
    try:
        with ZipFile(path) as archive:
            for name in archive.namelist():
                if name.endswith(".json") and not Path(name).name.startswith("."):
                    place = f"{path}:{name}"
                    record = _study(json.loads(archive.read(name)), place)
                    yield record.id, record
    except (BadZipFile, OSError, ValueError, zlib.error) as error:
        raise UserError(f"cannot read {place}: {error}") from error


def _study(study: Any, place: str) -> Record:
    sections = [*_find(study, ["protocolSection"]), *_find(study, ["derivedSection"])]

    def text(*paths: str) -> str:
        return "\n".join(str(value) for path in paths for value in _find(sections, path.split(".")))

    if not (key := text("identificationModule.nctId")):
        raise UserError(f"{place} has no protocolSection.identificationModule.nctId")
    fields = {name: text(*paths) for name, paths in _FIELDS.items()}
    return Record(key, fields["title"], fields, as_date(text("statusModule.studyFirstPostDateStruct.date"), place))


def _find(node: Any, path: list[str]) -> Iterator[Any]:
    """Every value at `path`, through any lists on the way."""
    if isinstance(node, list):
        for each in node:
            yield from _find(each, path)
    elif not path:
        yield from filter(None, [node])
    elif isinstance(node, dict):
        yield from _find(node.get(path[0]), path[1:])
