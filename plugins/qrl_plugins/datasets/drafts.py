"""What `qrl init recipe` proposes for each kind of data."""

from collections.abc import Sequence
from pathlib import Path

from qrl.api import Columns, Draft, Required, UserError, read_table
from qrl_plugins.datasets.readers.columns import ITEMS, JUDGMENTS, QUERIES, QUERY

LOCAL_BOOLEAN = """\
# A mirror on this machine. Recall is counted among the newest k hits.
backend: {type: local, k: 100}

sides:
  query:
    # The prompt shows three clauses that the mirror suggests, with their hits.
    generator: {type: boolean, feedback: 3}
    # Or screening, which also pays for fewer records to read.
    reward: tiered_recall
    warm_start: {type: searched, spare: 0.5}
"""
LIVE_BOOLEAN = """\
# No corpus was given, so every search goes to the service, at a few a second. A local mirror is far faster.
backend: {type: SERVICE, k: 3000}

sides:
  query:
    generator: boolean
    # Or screening, which also pays for fewer records to read.
    reward: tiered_recall
"""
TEXT = """\
backend: {type: local, mode: bm25, k: 100}

sides:
  query: {generator: text, reward: ndcg}
"""
KEYWORDS = """\
# An item is retrieved when it shares a keyword with the query. Add blocked: FILE for words that must never be used.
backend: {type: keywords, stem: true}

sides:
  query:
    # The prompt shows four keywords of the query's search results, with their hits.
    generator: {type: keywords, max_new_tokens: 24, feedback: 4}
    reward: f1
    warm_start: {type: searched, epochs: 3, batch_size: 8}
  item:
    generator: {type: keywords, max_new_tokens: 56, max_prompt_tokens: 160, examples: []}
    reward: marginal_f1
    # It begins with each item's category, title words and pairs of them.
    warm_start: {type: template, epochs: 1, limit: 1000}
    train: {steps: 15, learning_rate: 5.0e-6}
"""
_PARTS: dict[str, tuple[Columns, Required, tuple[str, ...]]] = {
    "judgments": (JUDGMENTS, [("query_id", "query"), "item_id"], ("judg", "label", "qrel", "click", "rating", "relev")),
    "queries": ({**QUERIES, "query": QUERY}, ["query"], ("quer", "search", "topic")),
    "items": (ITEMS, ["item_id", ("title", "description")], ("item", "product", "catalog", "app", "corpus", "doc")),
}


def table_draft(files: Sequence[Path]) -> Draft:
    """A file's part is told by its columns, or else by its name."""
    left = [each for path in files for each in (sorted(path.glob("*.*")) if path.is_dir() else [path])]
    data: dict[str, object] = {"type": "table"}
    hints = ["threshold: 1    the least grade, or number of clicks, that is relevant; by default any above 0"]
    for key, (columns, required, words) in _PARTS.items():
        known = next((path for path in left if first_row(path, columns, required)), None)
        if path := known or named_like(left, *words):
            left.remove(path)
            data[key] = path
            if not known and "qrel" not in path.name:
                hints.append(f"Under columns, say what {path.name!r} calls these: {', '.join(columns)}")
        elif key != "queries" or not files:
            data[key] = f"{key}.csv"
            hints += [f"No file was found for {key}, so give its path above"] * bool(files)
    hints.append("columns: {query: Search term, item_id: SKU, title: Name, grade: Rating}")
    hints.append("A tenth of the queries is held out for evaluation. Or add eval_ids: FILE.")
    return Draft(data, KEYWORDS, hints)


def first_row(path: Path, columns: Columns, required: Required) -> dict[str, object] | None:
    """None unless the file is a table with the columns."""
    try:
        return next((row for _, row in read_table(path, columns, required)), None)
    except UserError:
        return None


def named_like(files: Sequence[Path], *words: str) -> Path | None:
    return next((path for path in files if any(word in path.name.lower() for word in words)), None)
