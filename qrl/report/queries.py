"""The data behind the report's list of queries.

What the list shows, sorts and searches is plain JSON. The rest is packed, and the browser unpacks it on first use.
"""

import base64
import gzip
import json
from dataclasses import asdict

from qrl.core.types import Record, Rewrite
from qrl.hooks.language import Language
from qrl.io.saved import from_saved
from qrl.report.cautions import reason_in_words
from qrl.report.subject import Row, Subject
from qrl.report.tables import fate_labels
from qrl.runs.accounts import Account, account_of

MOST_TRANSLATED = 500
"""Writing a strategy for each service takes milliseconds. If a run has not stored them, only its worst get that."""


def listed(subject: Subject) -> Row:
    """The list's settings, and a row for each query."""
    findings = subject.findings["queries"] if subject.findings else [None] * len(subject.details)
    return {
        "metric": subject.metric,
        "systems": list(subject.scores),
        "words": asdict(subject.presentation),
        "judged": subject.is_judged,
        "examined": subject.findings is not None,
        "weighted": _language(subject).weighted,
        "fates": fate_labels(subject),
        "reasons": {reason: reason_in_words(subject, reason) for reason in subject.unreachable},
        "rows": [_row(subject, *pair) for pair in zip(subject.details, findings, strict=True)],
    }


def _row(subject: Subject, details: Row, findings: Row | None) -> Row:
    row = {
        "id": details["id"],
        "text": details["text"],
        "rewrite": _shown(subject, details["rewrites"]["trained"]),
        "scores": [round(details["values"][name], 9) for name in subject.scores],
        "hits": details["hits"]["trained"],
    }
    if not findings:
        return row
    fates, account = findings["fates"], findings["account"]
    return row | {
        "rewrite": account and account["text"],  # This one lacks any blocked keyword.
        "text": None if findings["parts"] else details["text"],
        "parts": findings["parts"],
        "novel": findings["novel"],
        "relevant": sum(fates.values()),
        "found": fates.get("found", 0),
        "unreachable": fates.get("unreachable", 0),
        "wrong": findings["wrong"],
    }


def packed(subject: Subject) -> str:
    """All else about each query, and the items that the queries list, as JSON in gzip in base64."""
    findings = subject.findings or {"queries": _without_findings(subject), "items": {}}
    queries = [
        {
            **row,
            "hits": details["hits"],
            "rewrites": {name: _shown(subject, text) for name, text in details["rewrites"].items()},
        }
        for details, row in zip(subject.details, findings["queries"], strict=True)
    ]
    content = json.dumps({"queries": queries, "items": findings["items"]}, separators=(",", ":"))
    return base64.b64encode(gzip.compress(content.encode(), compresslevel=6, mtime=0)).decode()


def _without_findings(subject: Subject) -> list[Row]:
    """An earlier version stored only the rewrites, and the ids that RL gained and lost."""
    language = _language(subject)
    worst = set(subject.scores["trained"].argsort(kind="stable")[:MOST_TRANSLATED].tolist())

    def account(place: int, row: Row) -> Account | None:
        if (saved := row["rewrites"]["trained"]) is None:
            return None
        reading = language if place in worst or language.weighted else Language()
        return account_of(reading, Record("", row["text"]), _rewrite(saved))

    def entries(items: list[str]) -> list[Row]:
        return [{"id": item, "link": subject.recipe and subject.recipe.data.item_link(item)} for item in items]

    return [
        {"account": account(place, row), "lists": {"lost": entries(row["lost"]), "gained": entries(row["gained"])}}
        for place, row in enumerate(subject.details)
    ]


def _language(subject: Subject) -> Language:
    return subject.recipe.sides["query"].language if subject.recipe else Language()


def _shown(subject: Subject, rewrite: Rewrite | list[str] | None) -> str | None:
    return None if rewrite is None else _language(subject).show(_rewrite(rewrite))


def _rewrite(saved: Rewrite | list[str]) -> Rewrite:
    return from_saved(saved) if isinstance(saved, list) else saved
