"""The built-in plugins. They register through the `qrl` entry point, as anyone's would."""

from qrl_plugins.backends import qrl_backends
from qrl_plugins.baselines import qrl_baselines
from qrl_plugins.datasets import qrl_datasets
from qrl_plugins.exporters import qrl_exporters
from qrl_plugins.generators import qrl_generators
from qrl_plugins.languages import qrl_languages
from qrl_plugins.observers import qrl_observers
from qrl_plugins.policies import qrl_policies
from qrl_plugins.rewards import qrl_rewards
from qrl_plugins.samplers import qrl_samplers
from qrl_plugins.suggesters import qrl_suggesters
from qrl_plugins.trainers import qrl_trainers
from qrl_plugins.warm_starts import qrl_warm_starts

__all__ = [
    "qrl_backends",
    "qrl_baselines",
    "qrl_datasets",
    "qrl_exporters",
    "qrl_generators",
    "qrl_languages",
    "qrl_observers",
    "qrl_policies",
    "qrl_rewards",
    "qrl_samplers",
    "qrl_suggesters",
    "qrl_trainers",
    "qrl_warm_starts",
]
