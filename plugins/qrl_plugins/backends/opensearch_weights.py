"""Searching for weighted terms with a user's OpenSearch template.

Each `match` or `multi_match` of the rewrite becomes a `should` of one boosted copy for each term. A document's score
for that clause is then the weighted sum of its scores for the terms.
"""

from collections.abc import Iterator
from typing import Any

from qrl.api import UserError, WeightedTerms
from qrl_plugins.backends.opensearch_template import SLOT, Template, fill_slots, holds_rewrite

_BY_WORD = ("best_fields", "most_fields", "cross_fields")
"""The types of `multi_match` that match each word alone."""
_UNSCORED = ("filter", "must_not", "negative")


def require_weighable(template: Template) -> None:
    """Refuse a template in which weights would have no effect, or whose meaning they would change."""
    for problem in _problems(template.body):
        raise UserError(f"backend.template: {template.path} cannot take weighted terms, since {problem}")


def fill_weighted(node: Any, rewrite: WeightedTerms, text: str) -> Any:
    """Fill a part of a template that `require_weighable` has accepted."""
    if _match_options(node) is not None:
        copies = [{"bool": {"must": fill_slots(node, [word], text), "boost": weight}} for word, weight in rewrite.terms]
        return {"bool": {"should": copies}}
    if isinstance(node, dict):
        return {key: fill_weighted(value, rewrite, text) for key, value in node.items()}
    if isinstance(node, list):
        return [fill_weighted(value, rewrite, text) for value in node]
    return fill_slots(node, [], text)


def _match_options(node: Any) -> dict[str, Any] | None:
    """The options of a `match` or `multi_match` for the rewrite and nothing else. None for anything else."""
    match node:
        case {"match": dict(fields)} if len(fields) == 1:
            (value,) = fields.values()
            options = value if isinstance(value, dict) else {"query": value}
        case {"multi_match": dict(options)}:
            pass
        case _:
            return None
    slot = SLOT.fullmatch(str(options.get("query")))
    return options if slot and slot[2] == "query" else None


def _uses(node: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], dict[str, Any] | None]]:
    """Each use of the rewrite: the keys that lead to it, and its options if it is in a `match` or `multi_match`."""
    if (options := _match_options(node)) is not None:
        yield keys, options
    elif isinstance(node, dict):
        for key, value in node.items():
            yield from _uses(value, (*keys, key))
    elif isinstance(node, list):
        for value in node:
            yield from _uses(value, keys)
    elif holds_rewrite(node):
        yield keys, None


def _problems(body: dict[str, Any]) -> Iterator[str]:
    uses = list(_uses(body))
    for keys, options in uses:
        place = ".".join(keys)
        if options is None:
            yield f"{place} is not a match or multi_match of {{{{query}}}} alone; make it one, or use {{{{text}}}}"
        elif options.get("type", _BY_WORD[0]) not in _BY_WORD:
            yield f"{place} has the type {options['type']}, and terms have no order; use {{{{text}}}} there"
        elif str(options.get("operator", "or")).lower() != "or" or str(options.get("minimum_should_match", 1)) != "1":
            yield f"{place} requires several words, and any one term is a match; use {{{{text}}}} there"
    if not any(keys[0] in ("query", "rescore") and set(keys).isdisjoint(_UNSCORED) for keys, _ in uses):
        yield "it only filters by {{query}}, so weights would change nothing"
    order = body.get("sort") or "_score"
    first = order[0] if isinstance(order, list) else order
    if (next(iter(first), None) if isinstance(first, dict) else first) != "_score":
        yield "it does not sort by _score first, so weights would not decide the ranking"
