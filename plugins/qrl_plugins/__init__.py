"""The built-in plugins. They register through the `qrl` entry point, as anyone's would."""

from qrl.api import (
    Backend,
    Baseline,
    Dataset,
    Exporter,
    Generator,
    Language,
    Observer,
    Policy,
    Reward,
    Sampler,
    Suggester,
    Trainer,
    WarmStart,
    hookimpl,
)
from qrl_plugins.backends.clinicaltrials import ClinicalTrials
from qrl_plugins.backends.keywords import KeywordBackend
from qrl_plugins.backends.local import Local
from qrl_plugins.backends.opensearch import OpenSearch
from qrl_plugins.backends.pubmed import PubMed
from qrl_plugins.backends.pyserini import Pyserini
from qrl_plugins.baselines.bm25 import Bm25, LearnedRanker, TunedBm25
from qrl_plugins.baselines.rare_words import RareWords
from qrl_plugins.datasets.beir import Beir
from qrl_plugins.datasets.pico import Pico
from qrl_plugins.datasets.table import Table
from qrl_plugins.datasets.wands import Wands
from qrl_plugins.exporters.opensearch import OpenSearchFiles
from qrl_plugins.exporters.tables import Csv, JsonLines
from qrl_plugins.generators.boolean import Boolean
from qrl_plugins.generators.keywords import Keywords
from qrl_plugins.generators.text import Text
from qrl_plugins.languages.boolean import BooleanLanguage
from qrl_plugins.languages.keywords import KeywordsLanguage
from qrl_plugins.languages.terms import TermsLanguage
from qrl_plugins.languages.text import TextLanguage
from qrl_plugins.observers.tensorboard import TensorBoard
from qrl_plugins.observers.wandb import WeightsAndBiases
from qrl_plugins.policies.lm import LanguageModel
from qrl_plugins.rewards.f1 import F1
from qrl_plugins.rewards.marginal_f1 import MarginalF1
from qrl_plugins.rewards.ndcg import Ndcg
from qrl_plugins.rewards.screening import Screening
from qrl_plugins.rewards.tiered_rank import TieredRank
from qrl_plugins.rewards.tiered_recall import TieredRecall
from qrl_plugins.rewards.transposed_f1 import TransposedF1
from qrl_plugins.samplers.openai import OpenAI
from qrl_plugins.samplers.torch import TorchSampler
from qrl_plugins.samplers.vllm import Vllm
from qrl_plugins.suggesters.clauses import Clauses
from qrl_plugins.suggesters.index_keywords import IndexKeywords
from qrl_plugins.trainers.torch import TorchTrainer
from qrl_plugins.trainers.verl.trainer import Verl
from qrl_plugins.warm_starts.frequent import Frequent
from qrl_plugins.warm_starts.none import NoWarmStart
from qrl_plugins.warm_starts.sampled import Sampled
from qrl_plugins.warm_starts.searched import Searched
from qrl_plugins.warm_starts.template import Template


@hookimpl
def qrl_datasets() -> list[type[Dataset]]:
    return [Pico, Beir, Wands, Table]


@hookimpl
def qrl_languages() -> list[type[Language]]:
    return [BooleanLanguage, TextLanguage, KeywordsLanguage, TermsLanguage]


@hookimpl
def qrl_generators() -> list[type[Generator]]:
    return [Boolean, Text, Keywords]


@hookimpl
def qrl_backends() -> list[type[Backend]]:
    return [Local, KeywordBackend, PubMed, ClinicalTrials, Pyserini, OpenSearch]


@hookimpl
def qrl_suggesters() -> list[type[Suggester]]:
    return [Clauses, IndexKeywords]


@hookimpl
def qrl_policies() -> list[type[Policy]]:
    return [LanguageModel]


@hookimpl
def qrl_baselines() -> list[type[Baseline]]:
    return [Bm25, TunedBm25, LearnedRanker, RareWords]


@hookimpl
def qrl_rewards() -> list[type[Reward]]:
    return [TieredRecall, TieredRank, Screening, Ndcg, F1, MarginalF1, TransposedF1]


@hookimpl
def qrl_warm_starts() -> list[type[WarmStart]]:
    return [NoWarmStart, Template, Sampled, Frequent, Searched]


@hookimpl
def qrl_trainers() -> list[type[Trainer]]:
    return [TorchTrainer, Verl]


@hookimpl
def qrl_samplers() -> list[type[Sampler]]:
    return [TorchSampler, Vllm, OpenAI]


@hookimpl
def qrl_exporters() -> list[type[Exporter]]:
    return [JsonLines, Csv, OpenSearchFiles]


@hookimpl
def qrl_observers() -> list[type[Observer]]:
    return [TensorBoard, WeightsAndBiases]
