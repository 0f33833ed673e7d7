"""The public API: everything that a plugin needs."""

from qrl.core.errors import Outage, TrainingError, UserError, suggest, warn
from qrl.core.jobs import Entry, Estimate, ExportJob, RewardContext, RlJob, SftJob, WarmStartJob
from qrl.core.options import InputPath, Options, invalid
from qrl.core.settings import Lengths, Lora, Sampling, Training
from qrl.core.types import (
    Complete,
    Corpus,
    Event,
    Feedback,
    FormatError,
    Hits,
    Judgments,
    Outcome,
    Prompt,
    Queries,
    Record,
    Request,
    RewardFn,
    Rewrite,
    Sample,
    Score,
    Search,
    SideName,
    Truncated,
    Unscorable,
    fill,
    normalize,
)
from qrl.evaluation.metrics import f_measure
from qrl.hooks.backend import Backend
from qrl.hooks.dataset import Dataset, Draft
from qrl.hooks.generator import Example, Generator
from qrl.hooks.output import Exporter, Observer
from qrl.hooks.registry import hookimpl
from qrl.hooks.reward import Reward
from qrl.hooks.training import Sampler, Trainer, WarmStart
from qrl.io.cells import as_id, as_text, require
from qrl.io.files import open_bytes, open_text, read_jsonl, read_xml
from qrl.io.hashing import cache_folder, derive_seed, digest
from qrl.io.http import Retry, Service, ServiceOptions
from qrl.io.tables import Columns, MissingColumn, Required, Row, SemicolonCell, column_names, file_kind, read_table
from qrl.io.writing import atomic, built_once, remove, write_json, write_jsonl

__all__ = [
    "Backend",
    "Columns",
    "Complete",
    "Corpus",
    "Dataset",
    "Draft",
    "Entry",
    "Estimate",
    "Event",
    "Example",
    "ExportJob",
    "Exporter",
    "Feedback",
    "FormatError",
    "Generator",
    "Hits",
    "InputPath",
    "Judgments",
    "Lengths",
    "Lora",
    "MissingColumn",
    "Observer",
    "Options",
    "Outage",
    "Outcome",
    "Prompt",
    "Queries",
    "Record",
    "Request",
    "Required",
    "Retry",
    "Reward",
    "RewardContext",
    "RewardFn",
    "Rewrite",
    "RlJob",
    "Row",
    "Sample",
    "Sampler",
    "Sampling",
    "Score",
    "Search",
    "SemicolonCell",
    "Service",
    "ServiceOptions",
    "SftJob",
    "SideName",
    "Trainer",
    "Training",
    "TrainingError",
    "Truncated",
    "Unscorable",
    "UserError",
    "WarmStart",
    "WarmStartJob",
    "as_id",
    "as_text",
    "atomic",
    "built_once",
    "cache_folder",
    "column_names",
    "derive_seed",
    "digest",
    "f_measure",
    "file_kind",
    "fill",
    "hookimpl",
    "invalid",
    "normalize",
    "open_bytes",
    "open_text",
    "read_jsonl",
    "read_table",
    "read_xml",
    "remove",
    "require",
    "suggest",
    "warn",
    "write_json",
    "write_jsonl",
]
