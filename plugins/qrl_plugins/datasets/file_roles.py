"""How `qrl init recipe` looks at files: which columns they have, and which split their names give."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from qrl.api import Columns, MissingColumn, Required, UserError, file_kind, open_text, read_table
from qrl_plugins.datasets.splitting import SPLIT_WORDS

_TABLE_KINDS = (
    ".csv",
    ".tsv",
    ".tab",
    ".txt",
    ".jsonl",
    ".ndjson",
    ".json",
    ".parquet",
    ".xlsx",
    ".xlsm",
    ".xls",
    ".ods",
)
_NO_DATA_KINDS = (".md", ".rst", ".pdf", ".doc", ".docx", ".html", ".png", ".jpg", ".py", ".ipynb", ".yaml", ".yml")


def files_in(folder: Path) -> list[Path]:
    """Return what a folder holds, without hidden files and the lock files of open workbooks."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))


def may_be_data(path: Path) -> bool:
    """Whether a path could be a file of data, rather than a folder, a document or a program."""
    is_notice = name_words(path) & {"readme", "license", "licence"}
    return path.is_file() and file_kind(path) not in _NO_DATA_KINDS and not is_notice


def is_table(path: Path) -> bool:
    return may_be_data(path) and file_kind(path) in _TABLE_KINDS


def lists_split_ids(path: Path) -> bool:
    """Whether a file is a list of one split's query ids, such as dev_ids.txt."""
    if not (is_table(path) and named_splits(path) and file_kind(path) in (".txt", ".csv", ".tsv")):
        return False
    with open_text(path) as stream:
        return bool(re.fullmatch(r"(?:[\w.:/-]+\r?\n)*[\w.:/-]*\s*", stream.read(2000)))


def found_columns(path: Path, columns: Columns, required: Required) -> dict[str, str]:
    """Return a table's name for each wanted column, or nothing if it lacks a required one.

    A file that cannot be read at all raises its error, since any guess about it could be wrong.
    """
    table = read_table(path, columns, required)
    try:
        next(table, None)
    except MissingColumn:
        return {}
    return table.used()


def name_words(path: Path) -> set[str]:
    """Return the lower-case words of a file's name, split at punctuation, digits and camel case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", path.name).lower()
    spaced = re.sub(r"(hold|held)[ _-]out", r"\1out", spaced)
    return set(re.findall(r"[^\W\d_]+", spaced))


def named_splits(path: Path) -> set[str]:
    """Return the splits (train, dev or test) that whole words of a name mention."""
    words = (re.sub(r"(?:set|data|split|quer(?:y|ies)|topics|qrels)$", "", word) for word in name_words(path))
    return {SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS}


def choose_eval_ids(lists: Sequence[Path], is_needed: bool) -> tuple[dict[str, Path], list[str]]:
    """Choose `eval_ids` from lists of ids, unless something else gives the evaluation queries."""
    held_out = [path for path in lists if is_needed and "train" not in named_splits(path)]
    if len(held_out) > 1:
        raise UserError(
            f"{' and '.join(map(str, held_out))} both list held-out queries, and a recipe takes one list. Join them,"
            " or choose with data.eval_ids=FILE and accept that the other's queries are trained on"
        )
    unused = [
        f"{path} is unused: these ids do not choose the evaluation queries." for path in lists if path not in held_out
    ]
    return {"eval_ids": held_out[0]} if held_out else {}, unused


def own_columns(options: Mapping[str, Any]) -> dict[str, str]:
    """Return the command line's `data.columns`. The recipe's own validation reports a value of the wrong type."""
    columns = options.get("columns")
    return {column: str(name or "") for column, name in columns.items()} if isinstance(columns, dict) else {}


def given_paths(options: Mapping[str, Any], keys: Iterable[str]) -> set[Path]:
    """Return the files to which the command line has already given a part."""
    values = (options[key] if isinstance(options[key], list) else [options[key]] for key in keys if options.get(key))
    return {Path(str(value)).expanduser().resolve() for listed in values for value in listed}


def assign_splits(
    files: Sequence[Path], what: str, keys: tuple[str, str], options: Mapping[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """Choose the training file and the evaluation file from tables of one kind, by their names.

    `keys` are the two options that take them. Returns the options that the command line has not set, and sentences
    about the choice. Raises if the names leave any doubt about which file may be trained on.
    """
    train_key, eval_key = keys
    by_split: dict[str | None, list[Path]] = {}
    for path, split in _splits_of(files).items():
        by_split.setdefault(split, []).append(path)
    remedy = f"Say which is which, as in data.{train_key}=FILE data.{eval_key}=FILE"
    chosen, sentences = {}, []
    if train_key not in options:
        candidates = [*by_split.get("train", ()), *by_split.get(None, ())]
        if len(candidates) > 1:
            listed = " and ".join(map(str, candidates))
            raise UserError(f"{listed} hold {what}, and the names do not single out one to train on. {remedy}")
        if not candidates:
            listed = " and ".join(map(str, files or [options[eval_key]]))
            raise UserError(
                f"the only {what} are in {listed}, which by name {'are' if files[1:] else 'is'} held out from"
                f" training. Add the training file, or choose one to train on with data.{train_key}=FILE"
            )
        chosen[train_key] = candidates[0]
    if eval_key not in options and (candidates := by_split.get("test") or by_split.get("dev") or []):
        if len(candidates) > 1:
            listed = " and ".join(map(str, candidates))
            raise UserError(f"{listed} hold {what}, and the names do not single out one to evaluate on. {remedy}")
        chosen[eval_key] = candidates[0]
        sentences.append(f"{candidates[0]} is held out for evaluation, because of its name.")
    for path in files:
        if path not in chosen.values():
            sentences.append(f"{path} is unused: a recipe takes one file of {what} to train on and one to evaluate on.")
    return chosen, sentences


def _splits_of(files: Sequence[Path]) -> dict[Path, str | None]:
    """Return the one split that each file's name gives, or else that its folder's name gives."""
    named = {path: named_splits(path) for path in files}
    folders = {path: path.resolve().parent for path in files}
    # A word in every name, as in eval_train.csv and eval_dev.csv, does not tell the files apart.
    shared = set.intersection(*named.values()) if len(files) > 1 else set()
    splits = {}
    for path, found in named.items():
        found = found - shared or found
        if not found and len(set(folders.values())) > 1:
            found = named_splits(folders[path])
        if found == {"dev", "test"}:
            found = {"test"}
        splits[path] = min(found) if len(found) == 1 else None
    return splits
