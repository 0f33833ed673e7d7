"""Turning grades, labels and click counts into relevant and irrelevant pairs."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path

from qrl.api import Judgments, Row, UserError, as_id, as_text
from qrl_plugins.datasets.readers.cells import as_number
from qrl_plugins.datasets.readers.records import Account

LABELS: dict[str, float] = {
    "exact": 2,
    "partial": 1,
    "irrelevant": 0,
    "relevant": 1,
    "not relevant": 0,
    "yes": 1,
    "no": 0,
    "true": 1,
    "false": 0,
}
_UNRATED = {"", "-", "?", "n/a", "#n/a", "na", "nan", "null", "unrated", "unjudged"}
_LEVELS_SHOWN = 16


class Tally:
    """Collects judgments. When a pair is repeated, its clicks add up, and the highest of its grades counts."""

    def __init__(self, labels: Mapping[str, float], account: Account) -> None:
        self._labels = {label.casefold(): grade for label, grade in labels.items()}
        self._account = account
        self._grades: dict[str, dict[str, float]] = defaultdict(dict)
        self._labels_met: dict[str, float] = {}
        self._measures: set[str] = set()

    def read_grade(self, row: Row, place: str) -> float | None:
        """Return a row's grade or clicks. A row that nobody has rated gives None, and is counted as skipped."""
        measure = "grade" if "grade" in row else "clicks" if "clicks" in row else ""
        self._measures.add(measure)
        text = as_text(row[measure]) if measure else "1"
        if (grade := self._labels.get(text.casefold())) is not None:
            return self._labels_met.setdefault(text.casefold(), grade)
        if text.isdecimal():
            return int(text)
        if text.casefold() in _UNRATED:
            self._account.notes["judgments are unrated, and are skipped"] += 1
            return None
        if not any(map(str.isdigit, text)):
            raise UserError(
                f"{place}: the label '{text}' should be a number or one of {', '.join(self._labels)}. Give other"
                " labels their numbers in data.grades"
            )
        return as_number(row[measure], place)

    def add(self, query: str, row: Row, grade: float, place: str) -> None:
        """Record the grade of the row's item for a query."""
        self._add(query, as_id(row["item_id"], place), grade)

    def item_ids(self) -> set[str]:
        return {item for grades in self._grades.values() for item in grades}

    def rename(self, ids: Mapping[str, str]) -> None:
        """Give the items the ids that the corpus has for them, and drop those that `ids` lacks."""
        judged, self._grades = self._grades, defaultdict(dict)
        for query, grades in judged.items():
            for item, grade in grades.items():
                if item in ids:
                    self._add(query, ids[item], grade)

    def _add(self, query: str, item: str, grade: float) -> None:
        grades = self._grades[query]
        if item in grades:
            is_clicks = "clicks" in self._measures
            self._account.notes[
                "judgments repeat a pair, " + ("whose clicks add up" if is_clicks else "whose highest grade counts")
            ] += 1
            grade = grade + grades[item] if is_clicks else max(grade, grades[item])
        grades[item] = grade

    def require_evident_threshold(self, path: Path) -> None:
        """Refuse a scale such as 1 to 5, whose lowest grade may mean either irrelevant or slightly relevant.

        Clicks need no threshold, and neither does a scale of labels that has a label for 0.
        """
        counts = self._counts()
        scale = [*counts, *(self._labels.values() if self._labels_met else ())]
        if "grade" in self._measures and len(counts) >= 3 and min(scale) > 0:
            raise UserError(
                f"{path}: no grade is 0, so the grades that mean irrelevant cannot be guessed. Pairs by grade:"
                f" {self._list(counts)}. Set data.threshold to the lowest relevant grade, as in"
                f" data.threshold={_example(counts):g}, or to null if all of them are relevant. If the column counts"
                " clicks, name it in data.columns.clicks"
            )

    def result(self, threshold: float | None = None) -> tuple[Judgments, dict[str, list[str]]]:
        """Return each query's relevant items with their grades, and its other judged items."""
        if {"grade", "clicks"} <= self._measures:
            raise UserError("data: one file of judgments has grades and the other has clicks; give both the same")
        least = math.ulp(0) if threshold is None else threshold
        relevant, others = {}, {}
        for query, grades in self._grades.items():
            if found := {item: self._gain(grade) for item, grade in grades.items() if grade >= least}:
                relevant[query] = found
            others[query] = [item for item, grade in grades.items() if grade < least]
        self._account.sources.append(self._describe(least, threshold))
        return relevant, others

    def _gain(self, grade: float) -> float:
        """A relevant pair's grade must be positive. A whole one is an int, because runs hash the judgments as JSON."""
        if "clicks" in self._measures or grade <= 0:
            return 1
        return int(grade) if grade == int(grade) else grade

    def _counts(self) -> Counter[float]:
        return Counter(grade for grades in self._grades.values() for grade in grades.values())

    def _describe(self, least: float, threshold: float | None) -> str:
        counts = self._counts()
        if self._measures <= {""} and least <= 1:
            return f"The judgments have no grades, so all {counts.total():,} pairs are relevant."
        relevant = sum(count for grade, count in counts.items() if grade >= least)
        rule = "above 0" if threshold is None else f"of {threshold:g} or more"
        measure = "click count" if "clicks" in self._measures else "grade"
        return (
            f"A {measure} {rule} is relevant, which holds for {relevant:,} of {counts.total():,} pairs."
            f" Pairs by {measure}: {self._list(counts) or 'none'}."
        )

    def _list(self, counts: Counter[float]) -> str:
        """List the count of each grade. Where there are too many grades to read, neighbours share an entry."""
        width = math.ceil(len(counts) / _LEVELS_SHOWN)
        entries = []
        for _, group in groupby(enumerate(sorted(counts)), lambda numbered: numbered[0] // width):
            grades = [grade for _, grade in group]
            name = f"{grades[0]:g}" if len(grades) == 1 else f"{grades[0]:g} to {grades[-1]:g}"
            if labels := [label for label, grade in self._labels_met.items() if grade in grades]:
                name += f" ({', '.join(labels)})"
            entries.append(f"{name}: {sum(counts[grade] for grade in grades):,}")
        return "; ".join(entries)


def _example(counts: Counter[float]) -> float:
    """Return the grade nearest to the middle of the scale."""
    middle = (min(counts) + max(counts)) / 2
    return min(counts, key=lambda grade: (abs(grade - middle), -grade))
