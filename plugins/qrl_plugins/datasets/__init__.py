"""Built-in datasets."""

from qrl.api import Dataset, hookimpl
from qrl_plugins.datasets.beir import Beir
from qrl_plugins.datasets.pico import Pico
from qrl_plugins.datasets.table import Table
from qrl_plugins.datasets.wands import Wands


@hookimpl
def qrl_datasets() -> list[type[Dataset]]:
    return [Pico, Beir, Wands, Table]
