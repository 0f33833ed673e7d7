"""Contract tests for plugin authors. Each `check_…` raises AssertionError, naming the promise that is broken."""

from qrl.testing.contracts import check_backend, check_baseline, check_dataset, check_generator, installed
from qrl.testing.rewards import check_reward, grade
from qrl.testing.samples import CORPUS, ITEMS, JUDGMENTS, ODD_TEXTS, QUERIES
from qrl.testing.suggesters import check_suggester

__all__ = [
    "CORPUS",
    "ITEMS",
    "JUDGMENTS",
    "ODD_TEXTS",
    "QUERIES",
    "check_backend",
    "check_baseline",
    "check_dataset",
    "check_generator",
    "check_reward",
    "check_suggester",
    "grade",
    "installed",
]
