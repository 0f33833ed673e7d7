"""Scoring a system on the validation queries, to choose a checkpoint or a stage."""

from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from qrl.core.errors import Outage
from qrl.core.types import Record, Unscorable
from qrl.evaluation.retrieval import System, measure_hits, retrieve, rewards
from qrl.recipe.schema import REWARD
from qrl.task.task import Task

TRIES = 3


def validate(task: Task, system: System, metrics: Sequence[str]) -> dict[str, float]:
    """The mean of each metric, by the queries' weights. The first is replaced by `reward` if nothing is judged."""
    queries, judged = task.splits.validation, task.splits.with_relevant(task.splits.validation)
    scores = {}
    if queries and (REWARD in metrics or not judged):
        scores[REWARD] = fmean(_answer_all(lambda asked: rewards(task, asked, system), queries))
    if judged and (names := [name for name in metrics if name != REWARD]):
        found = _answer_all(lambda asked: retrieve(task, asked, system), judged)
        weights = [query.weight for query in judged]
        for name, values in measure_hits(task, names, judged, found).items():
            scores[name] = float(np.average(values, weights=weights if any(weights) else None))
    return scores


def _answer_all[Answer](
    ask: Callable[[Sequence[Record]], Sequence[Answer | Unscorable]], queries: Sequence[Record]
) -> list[Answer]:
    """Ask again for the queries that a service failed on. A score that left some out would not compare with others."""
    answers: dict[str, Answer] = {}
    for _ in range(TRIES):
        waiting = [query for query in queries if query.id not in answers]
        for query, answer in zip(waiting, ask(waiting), strict=True):
            if isinstance(answer, Unscorable):
                reason = answer.reason
            else:
                answers[query.id] = answer
        if len(answers) == len(queries):
            return [answers[query.id] for query in queries]
    raise Outage(f"validation failed {TRIES} times ({reason}). Run the same command when the service is back")
