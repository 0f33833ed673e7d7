"""The usual names of the columns of queries, items and judgments."""

from typing import Literal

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
_QUERY_ID, QUERY = ("query_id", "qid", "topic_id"), ("query", "query_text", "search_term", "search", "question")
_ITEM_ID = ("item_id", "product_id", "app_id", "doc_id", "docno", "document_id", "corpus_id", "sku")
QUERIES = {
    "query_id": (*_QUERY_ID, "id"),
    "query": (*QUERY, "text"),
    "weight": ("weight",),
    "date": (),
    "answers": ("answers", "answer"),
    "split": ("split",),
}
ITEMS = {
    "item_id": (*_ITEM_ID, "id", "_id"),
    "title": ("title", "name", "product_name", "product_title", "app_name"),
    "category": ("category", "product_class", "genre"),
    "description": ("description", "product_description", "text", "abstract", "contents"),
    "date": (),
}
JUDGMENTS = {
    "query_id": _QUERY_ID,
    "query": QUERY,
    "item_id": _ITEM_ID,
    "grade": ("grade", "relevance", "label", "score", "rating", "rel", "relevant", "judgment", "judgement"),
    "clicks": ("clicks", "click_count"),
}
