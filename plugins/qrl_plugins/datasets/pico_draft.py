"""Drafting a recipe for the `pico` dataset: which files hold the topics, and which the studies."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from qrl.api import Columns, Draft, UserError, read_table
from qrl_plugins.datasets.file_roles import (
    assign_splits,
    choose_eval_ids,
    files_in,
    found_columns,
    given_paths,
    is_table,
    lists_split_ids,
    may_be_data,
    named_splits,
    own_columns,
)
from qrl_plugins.datasets.methods import LIVE_BLOCKS, LIVE_BOOLEAN, LOCAL_BLOCKS, LOCAL_BOOLEAN
from qrl_plugins.datasets.readers.columns import JUDGMENTS, with_own_names
from qrl_plugins.datasets.readers.judgments import JUDGED_PAIR
from qrl_plugins.datasets.readers.studies import STUDIES, corpus_kind, study_files
from qrl_plugins.datasets.readers.topics import HEADINGS, QUESTION, TOPICS

_ROWS_SAMPLED = 50


def draft_pico(files: Sequence[Path], options: Mapping[str, Any]) -> Draft | None:
    """Return a draft if any file is a review's, and raise if they are a review's but make no whole recipe."""
    columns = with_own_names(TOPICS, own_columns(options))
    given = given_paths(options, ("train", "eval", "corpus", "headings", "eval_ids"))
    paths = [path for path in _opened(files, columns) if path.resolve() not in given]
    topics = [path for path in paths if _holds_topics(path, columns)]
    is_chosen = options.get("type") == "pico" or options.keys() & {"train", "corpus"}
    if not topics and not is_chosen and not any(map(corpus_kind, paths)):
        return None
    judged = [path for path in topics if "included" in found_columns(path, columns, [QUESTION])]
    for path in topics:
        if path not in judged and (named_splits(path) or not (judged or "train" in options)):
            _explain(path, columns)
    if not judged and "train" not in options:
        for path in paths:
            if is_table(path) and not _holds_studies(path):
                _explain(path, columns)
        raise UserError("these files hold studies but no review's topics; add a table of P, I, C, O and included PMIDs")

    data, sources = assign_splits(judged, "topics", ("train", "eval"), options)
    id_lists = list(filter(lists_split_ids, paths))
    chosen, sentences = choose_eval_ids(id_lists, not {*data, *options} & {"eval", "eval_ids"})
    data |= chosen
    sources += sentences
    for path in paths:
        if path in judged or path in id_lists:
            continue
        if path not in topics and "corpus" not in options and _holds_studies(path):
            data.setdefault("corpus", []).append(path)
        elif "headings" not in {*data, *options} and is_table(path) and found_columns(path, HEADINGS, list(HEADINGS)):
            data["headings"] = path
        elif may_be_data(path) and named_splits(path):
            _explain(path, columns)
        else:
            reason = "its topics have no included studies" if path in topics else "it is neither topics nor the corpus"
            sources.append(f"{path} is unused: {reason}.")
    study_files(data.get("corpus", []))  # Listing the corpus warns of the files and columns that it leaves unread.
    hints = []
    if not {*data, *options} & {"eval", "eval_ids", "eval_share"}:
        hints.append("Unless a split column says otherwise, a tenth of the topics is held out. Or add eval: FILE.")
    train = Path(str(options.get("train") or data.get("train"))).expanduser()
    has_corpus = bool(data.get("corpus") or options.get("corpus"))
    methods = (LOCAL_BOOLEAN, LOCAL_BLOCKS) if has_corpus else (LIVE_BOOLEAN, LIVE_BLOCKS)
    for_model, for_selector = map(_for_trials if _includes_trials(train, columns) else str, methods)
    return Draft({"type": "pico", **data}, for_model, hints, sources, {"blocks": for_selector})


def _opened(files: Sequence[Path], columns: Columns) -> Iterator[Path]:
    """Replace a folder by its contents if there are topics among them. Any other folder may be a corpus."""
    for path in files:
        if path.is_dir() and _has_topics_inside(path, columns):
            yield from _opened(files_in(path), columns)
        else:
            yield path


def _has_topics_inside(folder: Path, columns: Columns) -> bool:
    for path in files_in(folder):
        # Whoever reads this folder's files will report the ones that are unreadable.
        with suppress(UserError):
            if _holds_topics(path, columns):
                return True
    return False


def _holds_topics(path: Path, columns: Columns) -> bool:
    """Whether a file is a table of review questions. A shop's table may also have a `query` and a `label`."""
    if not is_table(path) or corpus_kind(path) or not (found := found_columns(path, columns, [QUESTION])):
        return False
    if "P" in found and "I" in found:
        return True
    if "included" not in found or found_columns(path, JUDGMENTS, JUDGED_PAIR):
        return False
    if "P" in found or "I" in found:
        return True
    # A whole question beside a column of grades is a judgment, unless it has the labels of DeepRetrieval's files.
    if "input" in found and not found_columns(path, JUDGMENTS, ["grade"]):
        return True
    return any("P:" in str(row.get("input")) for _, row in islice(read_table(path, columns, [QUESTION]), 1))


def _holds_studies(path: Path) -> bool:
    if corpus_kind(path):
        return True
    if path.is_dir():
        return any(map(_holds_studies, files_in(path)))
    return is_table(path) and bool(found_columns(path, STUDIES, ["id", ("title", "text")]))


def _explain(path: Path, columns: Columns) -> None:
    """Raise the error that says why a file cannot be read as topics."""
    try:
        next(read_table(path, columns, [QUESTION, "included"]), None)
    except UserError as error:
        raise UserError(
            f"{error}. To read it as a review's topics, give its names for them, as in data.columns.P=NAME"
            " data.columns.included=NAME"
        ) from error


def _includes_trials(train: Path, columns: Columns) -> bool:
    """Whether most of the first topics include NCT numbers, and not PMIDs."""
    cells = [str(row["included"]).upper() for _, row in islice(read_table(train, columns, ["included"]), _ROWS_SAMPLED)]
    return 2 * sum("NCT" in cell for cell in cells) > len(cells)


def _for_trials(method: str) -> str:
    """The method for ClinicalTrials.gov, which is searched without a date limit."""
    return re.sub(r"(type: local.*)\}", r"\1, dates: false}", method).replace("type: pubmed", "type: clinicaltrials")
