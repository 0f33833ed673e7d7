"""The built-in plugins. They register through the `qrl` entry point, as anyone's would."""

from qrl.api import Backend, Dataset, Generator, Observer, Reward, Sampler, Trainer, WarmStart, hookimpl
from qrl_plugins.backends.keywords import KeywordBackend
from qrl_plugins.backends.local import Local
from qrl_plugins.datasets.pico import Pico
from qrl_plugins.datasets.wands import Wands
from qrl_plugins.generators.boolean import Boolean
from qrl_plugins.generators.keywords import Keywords
from qrl_plugins.observers.tensorboard import TensorBoard
from qrl_plugins.observers.wandb import WeightsAndBiases
from qrl_plugins.rewards.f1 import F1
from qrl_plugins.rewards.marginal_f1 import MarginalF1
from qrl_plugins.rewards.tiered_recall import TieredRecall
from qrl_plugins.samplers.torch import TorchSampler
from qrl_plugins.trainers.torch import TorchTrainer
from qrl_plugins.warm_starts.frequent import Frequent
from qrl_plugins.warm_starts.none import NoWarmStart
from qrl_plugins.warm_starts.sampled import Sampled
from qrl_plugins.warm_starts.template import Template


@hookimpl
def qrl_datasets() -> list[type[Dataset]]:
    return [Pico, Wands]


@hookimpl
def qrl_generators() -> list[type[Generator]]:
    return [Boolean, Keywords]


@hookimpl
def qrl_backends() -> list[type[Backend]]:
    return [Local, KeywordBackend]


@hookimpl
def qrl_rewards() -> list[type[Reward]]:
    return [TieredRecall, F1, MarginalF1]


@hookimpl
def qrl_warm_starts() -> list[type[WarmStart]]:
    return [NoWarmStart, Template, Sampled, Frequent]


@hookimpl
def qrl_trainers() -> list[type[Trainer]]:
    return [TorchTrainer]


@hookimpl
def qrl_samplers() -> list[type[Sampler]]:
    return [TorchSampler]


@hookimpl
def qrl_observers() -> list[type[Observer]]:
    return [TensorBoard, WeightsAndBiases]
