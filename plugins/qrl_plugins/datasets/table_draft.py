"""Drafting a recipe for the `table` dataset: which file holds the queries, the items and the judgments."""

from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

from qrl.api import Columns, Dataset, Draft, Queries, Required, UserError, read_table
from qrl_plugins.datasets.file_roles import (
    assign_splits,
    choose_eval_ids,
    files_in,
    found_columns,
    given_paths,
    is_table,
    lists_split_ids,
    may_be_data,
    name_words,
    named_splits,
    own_columns,
)
from qrl_plugins.datasets.methods import KEYWORDS, SELECTED_KEYWORDS, SELECTED_TERMS
from qrl_plugins.datasets.readers.columns import ITEMS, JUDGMENTS, QUERIES, with_own_names
from qrl_plugins.datasets.readers.feeds import feed_format
from qrl_plugins.datasets.readers.judgments import JUDGED_PAIR, is_trec
from qrl_plugins.datasets.readers.studies import corpus_kind

_ROLES: dict[str, tuple[Columns, Required, tuple[str, ...]]] = {
    "judgments": (JUDGMENTS, JUDGED_PAIR, ("judg", "label", "qrel", "click", "rating", "relev", "grade")),
    "queries": (QUERIES, ["query"], ("quer", "search", "topic", "question")),
    "items": (ITEMS, ["item_id", ("title", "description")], ("item", "product", "catalog", "apps", "corpus", "doc")),
}
"""For each role: its usual columns, the required ones, and how the words of its files' names tend to begin."""
_HELD_OUT_OPTIONS = {"eval", "eval_judgments", "eval_ids"}
_HINTS = {
    "items": "items: FILE    the catalogue, which every backend but a search service needs",
    "threshold": "threshold: 1    the lowest grade, or number of clicks, that is relevant; by default any above 0",
    "columns": "columns: {query: Search term, item_id: SKU, title: Name, grade: Rating}",
}
_SPLIT_HINT = "Unless a split column says otherwise, a tenth of the queries is held out. Or add eval_ids: FILE."
_MANY_JUDGMENTS = 20
_ITEMS_PER_JUDGMENT = 100


def draft_table(files: Sequence[Path], options: Mapping[str, Any]) -> Draft:
    """Give each file its role. With no files at all, the recipe has placeholders."""
    given = given_paths(options, (*_ROLES, *_HELD_OUT_OPTIONS))
    if not files and not given:
        return _draft({role: f"{role}.csv" for role in reversed(_ROLES)}, options, [])
    own_names = own_columns(options)
    columns = {role: with_own_names(usual, own_names) for role, (usual, _, _) in _ROLES.items()}
    found: dict[str | None, list[Path]] = {role: [] for role in (*_ROLES, "eval_ids", None)}
    for path in (inner for outer in files for inner in (files_in(outer) if outer.is_dir() else [outer])):
        if path.resolve() not in given:
            found[_role(path, columns, own_names)].append(path)

    if not found["judgments"] and "judgments" not in options:
        seen = "".join(f" {path} holds {role}." for role in ("queries", "items") for path in found[role])
        raise UserError(
            f"none of the files holds judgments, which pair a query with an item, or a review's topics.{seen} If a"
            " table has its own names for the columns, give them, as in data.columns.query=NAME"
            " data.columns.item_id=NAME"
        )
    data: dict[str, Any] = {}
    sources = [f"{path} is unused: it is no table of queries, items or judgments." for path in found[None]]
    for role, keys in (("queries", ("queries", "eval")), ("judgments", ("judgments", "eval_judgments"))):
        if found[role]:
            chosen, sentences = assign_splits(found[role], role, keys, options)
            data |= chosen
            sources += sentences
    _require_matching_splits(data, options)
    chosen, sentences = choose_eval_ids(found["eval_ids"], not {*data, *options} & _HELD_OUT_OPTIONS)
    data |= chosen
    sources += sentences
    if "items" in options:
        sources += [f"{path} is unused: data.items names another file." for path in found["items"]]
    elif len(found["items"]) > 1:
        listed = " and ".join(map(str, found["items"]))
        raise UserError(f"{listed} each hold items. Join them into one table, or choose with data.items=FILE")
    elif found["items"]:
        data = {"items": found["items"][0], **data}
    elif unplaced := list(filter(is_table, found[None])):
        _explain(unplaced[0], "items", columns)
    else:
        sources.append("None of the files holds the items. Give data.items, unless the backend is a search service.")
    return _draft(data, options, sources)


def _draft(data: Mapping[str, Any], options: Mapping[str, Any], sources: Sequence[str]) -> Draft:
    keys = {*data, *options}
    hints = [hint for key, hint in _HINTS.items() if key not in keys]
    if not keys & {*_HELD_OUT_OPTIONS, "eval_share"}:
        hints.append(_SPLIT_HINT)
    selectors = {"keywords": SELECTED_KEYWORDS, "terms": SELECTED_TERMS}
    return Draft({"type": "table", **data}, KEYWORDS, hints, sources, selectors, _choose_generator)


def _choose_generator(dataset: Dataset, queries: Queries) -> tuple[str, str]:
    """Keywords are scored by F1, which counts every unjudged hit as wrong, so they need dense judgments."""
    counts = [len(queries.judgments.get(q.id, ())) + len(queries.irrelevant.get(q.id, ())) for q in queries.train]
    typical = fmean([count for count in counts if count] or [0])
    most_items = int(typical * _ITEMS_PER_JUDGMENT)
    is_dense = typical >= _MANY_JUDGMENTS or next(islice(dataset.items(), most_items, None), None) is None
    return "keywords" if is_dense else "terms", (
        f"Keywords are chosen if the average training query has judgments for {_MANY_JUDGMENTS} items, or for one item"
        f" in {_ITEMS_PER_JUDGMENT}, and terms otherwise. Here it has {typical:,.1f}."
    )


def _role(path: Path, columns: Mapping[str, Columns], own_names: Mapping[str, str]) -> str | None:
    """Tell a file's role from its columns, and from its name only where the columns fit two roles."""
    if not may_be_data(path):
        return None
    if kind := corpus_kind(path):
        raise UserError(f"{path} holds studies ({kind}), which the dataset 'table' cannot read; use data.type=pico")
    if is_trec(path):
        return "judgments"
    fits = {role: found_columns(path, columns[role], required) for role, (_, required, _) in _ROLES.items()}
    words = name_words(path)
    named = [role for role, (_, _, starts) in _ROLES.items() if any(word.startswith(starts) for word in words)]
    if fits["judgments"]:
        return "judgments"
    if feed_format(path, own_names):
        return "items"
    if named == ["judgments"] and not fits["items"]:
        _explain(path, "judgments", columns)
    if fits["queries"] and fits["items"]:
        # A table of just `id` and `text` could be either.
        if fits["queries"]["query"] != fits["items"].get("description"):
            return "queries"
        if "title" in fits["items"] or fits["items"]["item_id"] != fits["queries"].get("query_id"):
            return "items"
        if named not in (["queries"], ["items"]):
            raise UserError(f"{path} could hold queries or items; choose with data.queries=FILE or data.items=FILE")
        return named[0]
    if fits["queries"] or fits["items"]:
        return "queries" if fits["queries"] else "items"
    if lists_split_ids(path):
        return "eval_ids"
    if named or named_splits(path):
        _explain(path, named[0] if named else "judgments", columns)
    return None


def _explain(path: Path, role: str, columns: Mapping[str, Columns]) -> None:
    """Raise the error that says why a file cannot be read in the role that it seems to have."""
    try:
        next(read_table(path, columns[role], _ROLES[role][1]), None)
    except UserError as error:
        raise UserError(
            f"{error}. To read it as the {role}, give its names for them, as in data.columns.KEY=NAME, where KEY is"
            f" one of {', '.join(columns[role])}. Otherwise leave the file out"
        ) from error


def _require_matching_splits(data: Mapping[str, Path], options: Mapping[str, Any]) -> None:
    """Refuse evaluation queries whose judgments, by the files' names, were not given."""
    if "eval" not in data or "eval_judgments" in options:
        return
    judgments = data.get("eval_judgments") or data.get("judgments")
    splits, wanted = named_splits(judgments) if judgments else set(), named_splits(data["eval"])
    if splits and wanted and not splits & wanted:
        raise UserError(
            f"{data['eval']} would be the evaluation queries, but {judgments} is named for another split. Add"
            " their judgments, or choose with data.eval=FILE data.eval_judgments=FILE"
        )
