"""Writing an evaluation as TREC run files and qrels, which other evaluation programs read."""

import math
from collections.abc import Collection, Iterator
from pathlib import Path
from urllib.parse import quote

from qrl.core.errors import warn
from qrl.core.metrics import needs_irrelevant
from qrl.evaluation.comparison import Evaluation
from qrl.io.outputs import move_in, staging

MANIFEST = ".qrl-trec.json"
GRADE_SCALES = (1, 10, 100, 1_000, 10_000)


def write_trec(evaluation: Evaluation, folder: Path) -> None:
    """Write `qrels.txt` and a `SYSTEM.run` for each system. If one would replace a user's file, none is written."""
    with staging(folder) as scratch:
        files = {"qrels.txt": _qrels(evaluation)}
        files |= {f"{quote(system, safe='')}.run": _run(evaluation, system) for system in evaluation.hits}
        for name, lines in files.items():
            with (scratch / name).open("w", encoding="utf-8") as stream:
                stream.writelines(lines)
        move_in(scratch, folder, MANIFEST, prune=False)


def _qrels(evaluation: Evaluation) -> Iterator[str]:
    judgments = evaluation.task.splits.judgments_of(evaluation.queries)
    irrelevant = evaluation.task.splits.irrelevant if needs_irrelevant(evaluation.values["original"]) else {}
    scale = _whole_scale({grade for grades in judgments.values() for grade in grades.values()})
    if scale > 1:
        warn(f"TREC grades are whole numbers, so those in qrels.txt are multiplied by {scale:,}, which keeps nDCG")
    for query, grades in judgments.items():
        whole = {item: max(1, round(grade * scale)) for item, grade in grades.items()}
        for item, grade in (dict.fromkeys(sorted(irrelevant.get(query, ())), 0) | whole).items():
            yield f"{_column(query)} 0 {_column(item)} {grade}\n"


def _whole_scale(grades: Collection[float]) -> int:
    """The least scale that makes every grade a whole number, or else the largest."""
    exact = (scale for scale in GRADE_SCALES if all(math.isclose(g * scale, round(g * scale)) for g in grades))
    return next(exact, GRADE_SCALES[-1])


def _run(evaluation: Evaluation, system: str) -> Iterator[str]:
    tag = quote(system, safe="")
    for query, hits in zip(evaluation.queries, evaluation.hits[system], strict=True):
        topic, ranking = _column(query.id), hits.ids
        for rank, item in enumerate(ranking, start=1):
            yield f"{topic} Q0 {_column(item)} {rank} {len(ranking) - rank + 1} {tag}\n"


def _column(text: str) -> str:
    """White space separates the columns, so any in an id is percent-encoded."""
    return "".join(quote(character) if character.isspace() else character for character in text)
