"""The public API: everything that a plugin needs."""

from qrl.core.errors import Outage, TrainingError, UserError, blaming, suggest, warn
from qrl.core.explanations import Explanation, Source
from qrl.core.groups import GroupHits, GroupRanking, GroupRequest, GroupReward, GroupSample, GroupScore
from qrl.core.jobs import Entry, Estimate, ExportJob, RewardContext, RlJob, SftJob
from qrl.core.lines import Combination, Line
from qrl.core.metrics import HIT_COST, f_measure, workload
from qrl.core.options import InputPath, Options, invalid
from qrl.core.scores import Scores
from qrl.core.settings import Lengths, Lora, Sampling, Training
from qrl.core.terms import WeightedTerms
from qrl.core.types import (
    Candidate,
    Complete,
    Corpus,
    Event,
    FormatError,
    Group,
    Hits,
    Judgments,
    Part,
    PartEntry,
    Prompt,
    Queries,
    Record,
    Request,
    RewardFn,
    Rewrite,
    RewriteFn,
    Sample,
    Score,
    Search,
    SideName,
    Suggest,
    Truncated,
    Unscorable,
    Watch,
    fill,
    normalize,
)
from qrl.encoding.encoder import DEFAULT_ENCODER, Encoder
from qrl.encoding.static import StaticEncoder
from qrl.encoding.vectors import Vectors
from qrl.hooks.backend import Backend
from qrl.hooks.baseline import Baseline, BaselineJob
from qrl.hooks.dataset import Dataset, Draft, Presentation
from qrl.hooks.generator import Generator
from qrl.hooks.language import Language
from qrl.hooks.output import Exporter, Observer
from qrl.hooks.policy import ChosenPart, Cost, Policy, Preferences, SideContext, StageJob, StartJob, Workload, input_key
from qrl.hooks.registry import hookimpl
from qrl.hooks.reward import Reward
from qrl.hooks.searcher import Ranking, Reporting, Searcher, SeedChecking
from qrl.hooks.suggester import Annotating, Explaining, FitJob, Revising, Suggester, SuggesterContext, Suggestions
from qrl.hooks.training import Sampler, Trainer, WarmStart, WarmStartJob
from qrl.io.arrays import load_state, save_state
from qrl.io.cells import as_id, as_spreadsheet_text, as_text
from qrl.io.files import open_bytes, open_text, read_jsonl, read_xml
from qrl.io.hashing import cache_folder, derive_seed, digest, file_digest
from qrl.io.http import Retry, Service, ServiceOptions
from qrl.io.saved_rewrites import rewrites_digest
from qrl.io.strings import Strings, positions_in
from qrl.io.tables import Columns, MissingColumn, Required, Row, SemicolonCell, file_kind, read_table
from qrl.io.workers import in_workers, share_counts, worker_count
from qrl.io.writing import atomic, built_once, remove, write_json, write_jsonl

__all__ = [
    "DEFAULT_ENCODER",
    "HIT_COST",
    "Annotating",
    "Backend",
    "Baseline",
    "BaselineJob",
    "Candidate",
    "ChosenPart",
    "Columns",
    "Combination",
    "Complete",
    "Corpus",
    "Cost",
    "Dataset",
    "Draft",
    "Encoder",
    "Entry",
    "Estimate",
    "Event",
    "Explaining",
    "Explanation",
    "ExportJob",
    "Exporter",
    "FitJob",
    "FormatError",
    "Generator",
    "Group",
    "GroupHits",
    "GroupRanking",
    "GroupRequest",
    "GroupReward",
    "GroupSample",
    "GroupScore",
    "Hits",
    "InputPath",
    "Judgments",
    "Language",
    "Lengths",
    "Line",
    "Lora",
    "MissingColumn",
    "Observer",
    "Options",
    "Outage",
    "Part",
    "PartEntry",
    "Policy",
    "Preferences",
    "Presentation",
    "Prompt",
    "Queries",
    "Ranking",
    "Record",
    "Reporting",
    "Request",
    "Required",
    "Retry",
    "Revising",
    "Reward",
    "RewardContext",
    "RewardFn",
    "Rewrite",
    "RewriteFn",
    "RlJob",
    "Row",
    "Sample",
    "Sampler",
    "Sampling",
    "Score",
    "Scores",
    "Search",
    "Searcher",
    "SeedChecking",
    "SemicolonCell",
    "Service",
    "ServiceOptions",
    "SftJob",
    "SideContext",
    "SideName",
    "Source",
    "StageJob",
    "StartJob",
    "StaticEncoder",
    "Strings",
    "Suggest",
    "Suggester",
    "SuggesterContext",
    "Suggestions",
    "Trainer",
    "Training",
    "TrainingError",
    "Truncated",
    "Unscorable",
    "UserError",
    "Vectors",
    "WarmStart",
    "WarmStartJob",
    "Watch",
    "WeightedTerms",
    "Workload",
    "as_id",
    "as_spreadsheet_text",
    "as_text",
    "atomic",
    "blaming",
    "built_once",
    "cache_folder",
    "derive_seed",
    "digest",
    "f_measure",
    "file_digest",
    "file_kind",
    "fill",
    "hookimpl",
    "in_workers",
    "input_key",
    "invalid",
    "load_state",
    "normalize",
    "open_bytes",
    "open_text",
    "positions_in",
    "read_jsonl",
    "read_table",
    "read_xml",
    "remove",
    "rewrites_digest",
    "save_state",
    "share_counts",
    "suggest",
    "warn",
    "worker_count",
    "workload",
    "write_json",
    "write_jsonl",
]
