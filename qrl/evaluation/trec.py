"""An evaluation as TREC run files and qrels."""

from pathlib import Path
from urllib.parse import quote

from qrl.evaluation.comparison import Evaluation
from qrl.io.writing import write_text


def write_trec(evaluation: Evaluation, folder: Path) -> None:
    """White space separates the columns, so any in an id is percent-encoded."""

    def word(text: str) -> str:
        return "".join(quote(each) if each.isspace() else each for each in text)

    judgments = evaluation.task.judgments_of(evaluation.queries)
    lines = (
        f"{word(query)} 0 {word(item)} {grade}\n" for query in judgments for item, grade in judgments[query].items()
    )
    write_text(folder / "qrels.txt", "".join(lines))
    for name, found in evaluation.hits.items():
        tag = quote(name, safe="")
        lines = (
            f"{word(query.id)} Q0 {word(item)} {rank} {len(hits.ids) - rank + 1} {tag}\n"
            for query, hits in zip(evaluation.queries, found, strict=True)
            for rank, item in enumerate(hits.ids, start=1)
        )
        write_text(folder / f"{tag}.run", "".join(lines))
