"""The contract of suggesters."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

import numpy as np

from qrl.core.types import (
    Judgments,
    Record,
    Suggest,
)
from qrl.encoding.encoder import Encoder, Role
from qrl.hooks.backend import Backend
from qrl.hooks.policy import DEFAULT_SUGGESTIONS
from qrl.hooks.suggester import Annotating, FitJob, Suggester, SuggesterContext
from qrl.task.searchers import OpenBackend
from qrl.testing.contracts import check_options
from qrl.testing.samples import (
    ODD_QUERIES,
    SEARCHES,
    SHOP,
    WANTED,
    SharedWords,
    corpus_of,
)


def check_suggester(
    suggester: Suggester, backend: Backend | None = None, encoder: Encoder | None = None, language: str | None = None
) -> None:
    """Check that an input's candidates and annotations depend neither on its batch nor on its own judgments.

    The default `backend` finds the records that share a word with the query, and `language` defaults to the first
    that the suggester names. The default `encoder` is downloaded only if the suggester uses it.
    """
    check_options(suggester)
    backend, encoder = backend or SharedWords(), encoder or Encoder(caches=False)
    language = language or (suggester.languages or backend.languages)[0]
    for side in suggester.sides:
        job = FitJob(side, language, corpus_of(SHOP), SEARCHES, WANTED, encoder, Path())
        inputs = [*(SEARCHES if side == "query" else SHOP), *ODD_QUERIES]
        if suggester.cross_fitted:
            job = replace(job, rewarding=[query.id for query in SEARCHES[::3]])
            inputs = [replace(item, in_training=True) for item in inputs]
        with _fitted(suggester, job, backend) as asker:
            together = asker.ask(inputs)
        with _fitted(suggester, job, backend) as asker:
            for record, expected in reversed(list(zip(inputs, together, strict=True))):
                assert _alike(asker.ask([record])[0], expected), (
                    f"the answer for '{record.text}' must not depend on its batch, on earlier calls or on chance"
                )
        for record, expected in zip(inputs[:3], together, strict=False):
            with _fitted(suggester, replace(job, judgments=_rejudged(job, record.id)), backend) as asker:
                assert _alike(asker.ask([record])[0], expected), (
                    f"the answer for '{record.text}' must not depend on its own judgments"
                )


_Answer = dict[tuple[object, ...], float]
"""Every number that a suggester gives for one input, by the candidate and the name that it belongs to."""


class _Asker:
    """Puts batches to an opened suggester as the engine does, and checks the form of its answers."""

    def __init__(self) -> None:
        self.suggest: Suggest = lambda records: []
        self.batch: Sequence[Record] = ()

    def ask(self, records: Sequence[Record]) -> list[_Answer]:
        self.batch = records
        offered = [list(candidates) for candidates in self.suggest(records)]
        assert len(offered) == len(records), f"it answered for {len(offered)} of {len(records)} inputs"
        answers: list[_Answer] = [{} for _ in records]
        for answer, candidates in zip(answers, offered, strict=True):
            for rank, (text, score, numbers, required, _) in enumerate(candidates):
                assert isinstance(text, str) and -1e-6 <= score <= 1 + 1e-6, (
                    "a candidate is a text with a score from 0 to 1"
                )
                answer[rank, text, required] = score
                answer |= {(rank, text, name): value for name, value in numbers.items()}
        if isinstance(self.suggest, Annotating):
            texts = [[*(candidate.text for candidate in candidates), "desk", "unheard"] for candidates in offered]
            for answer, asked, arrays in zip(answers, texts, self.suggest.annotate(records, texts), strict=True):
                for name, values in arrays.items():
                    assert len(values) == len(asked), f"the annotation '{name}' must have a value for each text"
                    answer |= {(name, position): value for position, value in enumerate(values)}
        assert all(math.isfinite(value) for answer in answers for value in answer.values()), "numbers must be finite"
        return answers


class _AbsentEncoder(Encoder):
    def _embed(self, texts: Sequence[str], role: Role) -> NoReturn:
        raise AssertionError("a suggester with `encodes = False` must not use the encoder once it is open")


@contextmanager
def _fitted(suggester: Suggester, job: FitJob, backend: Backend) -> Iterator[_Asker]:
    """Fit a suggester, then open it after its folder has moved, as the folder of a run may."""
    corpus, asker = job.items if job.side == "query" else corpus_of(job.queries), _Asker()
    with TemporaryDirectory() as parent, closing(OpenBackend(backend, corpus)) as search:
        (folder := Path(parent, "fitted")).mkdir()
        suggester.fit(replace(job, folder=folder, built={}))
        context = SuggesterContext(
            side=job.side,
            language=job.language,
            folder=folder.rename(folder.with_name("moved")),
            corpus=corpus,
            search=search,
            encoder=job.encoder if suggester.encodes else _AbsentEncoder(),
            count=DEFAULT_SUGGESTIONS,
            earlier=lambda: [{} for _ in asker.batch],
        )
        asker.suggest = suggester.open(context)
        yield asker


def _rejudged(job: FitJob, key: str) -> Judgments:
    """The judgments with those of one input inverted. If some queries give the rewards, only theirs are."""

    def is_inverted(query: str, item: str) -> bool:
        return key == (query if job.side == "query" else item) and query in (job.rewarding or WANTED)

    return {
        query: {item.id: 1 for item in SHOP if (item.id in wanted) != is_inverted(query, item.id)}
        for query, wanted in WANTED.items()
    }


def _alike(first: _Answer, second: _Answer) -> bool:
    """The tolerance allows for an encoder, whose rounding varies with the size of the batch."""
    return first.keys() == second.keys() and np.allclose([*first.values()], [second[key] for key in first], atol=5e-3)
