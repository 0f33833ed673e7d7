"""The usual names of the columns of queries, items and judgments, and the user's own names for them."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from qrl.api import Columns

Column = Literal[
    "query_id",
    "query",
    "weight",
    "date",
    "answers",
    "split",
    "item_id",
    "title",
    "category",
    "description",
    "grade",
    "clicks",
]
SPLIT = ("split", "data_split", "dataset_split")
_QUERY_ID = ("query_id", "qid", "topic_id")
_QUERY = ("query", "query_text", "search_term", "search", "question")
_ITEM_ID = ("item_id", "product_id", "app_id", "doc_id", "docno", "document_id", "corpus_id", "sku", "product_uid")
_GRADE = ("grade", "relevance", "label", "score", "rating", "rel", "relevant", "judgment", "judgement")
_GRADE_WITH_SCALE = re.compile(r"(relevance|grade|rating|judge?ment)( (score|grade|label|level))?( \d+( to)? \d+)?")

QUERIES: Columns = {
    "query_id": (*_QUERY_ID, "id", "_id"),
    "query": (*_QUERY, "text"),
    "weight": ("weight",),
    "date": (),
    "answers": ("answers", "answer"),
    "split": SPLIT,
}
ITEMS: Columns = {
    "item_id": (*_ITEM_ID, "id", "_id", "pmid"),
    "title": ("title", "name", "product_name", "product_title", "app_name"),
    "category": ("category", "product_class", "genre"),
    "description": ("description", "product_description", "text", "abstract", "contents"),
    "date": (),
}
JUDGMENTS: Columns = {
    "query_id": _QUERY_ID,
    "query": _QUERY,
    "item_id": _ITEM_ID,
    "grade": (*_GRADE, _GRADE_WITH_SCALE),
    "clicks": ("clicks", "click_count"),
    "split": SPLIT,
}


def with_own_names(usual: Columns, own: Mapping[Any, str]) -> Columns:
    """Replace the usual names of columns with the user's. An empty name leaves its column unread.

    An id keeps its usual names after the user's, because the two tables that share it may call it differently.
    """
    taken = {name.casefold() for name in own.values()}
    columns = {}
    for column, names in usual.items():
        keeps_usual = column not in own or (column.endswith("_id") and own[column])
        others = [name for name in names if name not in taken] if keeps_usual else []
        columns[column] = [own[column], *others] if own.get(column) else others
    return columns
