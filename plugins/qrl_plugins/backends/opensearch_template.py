"""A user's OpenSearch query template: reading it, filling its slots, and finding the fields that it searches."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from qrl.api import UserError, open_text

# Mustache leaves a value unescaped with {{{name}}} or {{&name}}. Slots fill JSON values here, so all three are alike.
SLOT = re.compile(r"\{\{(\{)?&?\s*(query|terms|text)\s*(?(1)\})\}\}")
_VARIABLE = re.compile(r"\{\{\{?[^{}]+\}\}\}?")
TO_JSON = re.compile(r"\{\{#toJson\}\}\s*(\w+)\s*\{\{/toJson\}\}")
_SLOT_TO_JSON = re.compile(r"\{\{#toJson\}\}\s*(query|terms|text)\s*\{\{/toJson\}\}")
_BARE_NUMBER = re.compile(r'("(?:size|from)"\s*:\s*)(\{\{\w+\}\})')
_STORED_SCRIPT = re.compile(r'\s*\{\s*"script"\s*:')
_OUTPUT_KEYS = ("size", "from", "aggs", "aggregations", "stored_fields")
"""These choose what is returned, which is qrl's to decide, and do not change what matches."""
_COMPOUND_QUERIES = ("bool", "boosting", "constant_score", "dis_max", "function_score", "script_score")
_SUBQUERY_KEYS = ("must", "should", "filter", "must_not", "positive", "negative", "queries", "query")
_FIELD_QUERIES = ("match", "match_phrase", "match_phrase_prefix", "match_bool_prefix", "term", "terms", "prefix")
_SYNTAX_QUERIES = ("query_string", "simple_query_string", "regexp", "wildcard")


class Verbatim(str):
    """A value that was put into a template, and in which nothing is a slot."""

    __slots__ = ()


class Template:
    """A search body with slots. It is parsed before it is filled, so that a rewrite can only ever fill a value."""

    def __init__(self, text: str, name: str, other_slots: bool = False) -> None:
        """With `other_slots`, values may have further Mustache variables, which the cluster will fill."""
        self.name = name
        try:
            source = json.loads(text)["script"]["source"] if _STORED_SCRIPT.match(text) else text
            source = _as_json(source) if isinstance(source, str) else json.dumps(source)
            body = json.loads(source, object_pairs_hook=_without_repeated_keys)
        except (ValueError, KeyError, TypeError) as error:
            hint = ". A Mustache variable must be in quotes or in toJson, and sections cannot be read" * ("{{" in text)
            raise UserError(f"{name} is not valid JSON for a search: {error}{hint}") from error
        if not isinstance(body, dict) or "query" not in body:
            raise UserError(f'{name} should be a search body with a "query"')
        self.body: dict[str, Any] = {key: value for key, value in body.items() if key not in _OUTPUT_KEYS}
        self.output = {key: value for key, value in body.items() if key in _OUTPUT_KEYS}
        if problem := _find_problem(self.body, _VARIABLE if other_slots else SLOT):
            raise UserError(f"{name} {problem}")

    @classmethod
    def read(cls, path: Path, key: str = "backend.template", other_slots: bool = False) -> Self:
        with open_text(path) as stream:
            return cls(stream.read(), f"{key}: {path}", other_slots)

    def fill(self, terms: Sequence[str], text: str) -> dict[str, Any]:
        """Return the body for a rewrite's `terms` and the input's `text`."""
        filled: dict[str, Any] = fill_slots(self.body, terms, text)
        return filled

    def has_query_syntax(self) -> bool:
        """Whether OpenSearch parses the rewrite as a query language, in which the rewrite can make mistakes."""
        return any(holds_rewrite(text) and set(keys) & set(_SYNTAX_QUERIES) for keys, text in _strings(self.body))

    def searched_fields(self) -> list[str | None]:
        """Return the fields that the rewrite is matched against, with None for a clause that does not name them."""
        return list(dict.fromkeys(_searched_fields(self.body["query"])))


def _as_json(source: str) -> str:
    """Put in quotes the Mustache that commonly stands for a whole value."""
    source = TO_JSON.sub(r'"\g<0>"', _SLOT_TO_JSON.sub(r'"{{\1}}"', source))
    return _BARE_NUMBER.sub(r'\1"\2"', source)


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    keys = [key for key, _ in pairs]
    if repeated := [key for key in keys if keys.count(key) > 1]:
        raise ValueError(f"an object has the key '{repeated[0]}' twice")
    return dict(pairs)


def _find_problem(body: dict[str, Any], allowed: re.Pattern[str]) -> str | None:
    for keys, text in _strings(body):
        for unfilled in (*keys, allowed.sub("", text)):
            if "{{" in unfilled:
                return f"has {unfilled!r}, but only values are filled, by {{{{query}}}}, {{{{terms}}}} and {{{{text}}}}"
        is_code = keys[-1] == "script" or keys[-2:] in (("script", "source"), ("script", "inline"))
        if is_code and SLOT.search(text):
            return "has a slot in a script, where the text would run as code; move it to the script's params"
    return None if holds_rewrite(body) else "never uses the rewrite; put {{query}} or {{terms}} in it"


def _strings(node: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield each scalar of a JSON value as text, with the keys that lead to it."""
    if isinstance(node, dict):
        for key, value in node.items():
            yield from _strings(value, (*keys, key))
    elif isinstance(node, list):
        for value in node:
            yield from _strings(value, keys)
    else:
        yield keys, str(node)


def holds_rewrite(node: Any) -> bool:
    return any(slot[2] != "text" for _, text in _strings(node) for slot in SLOT.finditer(text))


def _searched_fields(clause: Any) -> Iterator[str | None]:
    if isinstance(clause, list):
        for item in clause:
            yield from _searched_fields(item)
    elif isinstance(clause, dict) and holds_rewrite(clause):
        for kind, options in clause.items():
            match options:
                case dict() if kind in _COMPOUND_QUERIES:
                    yield from _searched_fields([options.get(key) for key in _SUBQUERY_KEYS])
                case dict() if kind in _FIELD_QUERIES:
                    yield from (field for field, value in options.items() if holds_rewrite(value))
                case {"query": str(text), "fields": [_, *_] as fields} if SLOT.fullmatch(text):
                    yield from (str(field).partition("^")[0] for field in fields)
                case {"query": str(text), "default_field": str(field)} if SLOT.fullmatch(text):
                    yield field
                case _:
                    yield None


def fill_slots(node: Any, terms: Sequence[str], text: str) -> Any:
    return _fill(node, {"query": " ".join(terms), "terms": list(terms), "text": text})


def _fill(node: Any, values: dict[str, Any]) -> Any:
    if isinstance(node, dict):
        return {key: _fill(value, values) for key, value in node.items()}
    if isinstance(node, list):
        return [_fill(value, values) for value in node]
    if not isinstance(node, str) or isinstance(node, Verbatim):
        return node
    if whole := SLOT.fullmatch(node):
        return values[whole[2]]
    # Within a longer string there is no room for a list, so the terms are joined.
    return SLOT.sub(lambda slot: values["query" if slot[2] == "terms" else slot[2]], node)
