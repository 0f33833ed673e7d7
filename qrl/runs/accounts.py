"""Accounts of rewrites, for the report and the server's page: each term's weight and source, or a strategy's blocks."""

from collections.abc import Mapping, Sequence
from typing import Any

from qrl.core.explanations import Explanation
from qrl.core.terms import WeightedTerms
from qrl.core.types import FormatError, Record, Rewrite, SideName
from qrl.evaluation.blame import several_blocks
from qrl.hooks.language import Language
from qrl.hooks.policy import ChosenPart
from qrl.runs.models import RunModels

Account = dict[str, Any]
"""A rewrite as JSON values: its `text`, and any `terms`, `lines`, `sources`, `services` and `notes`."""
_OWN_TEXT = Explanation(notes=["the input's own text counts as a keyword too"])


def explain_rewrites(
    models: RunModels, stage: int, side: SideName, records: Sequence[Record], rewrites: Sequence[Rewrite]
) -> list[Account]:
    """Account for the rewrites that the side's model made at the end of `stage`."""
    recipe, settings = models.task.recipe, models.task.recipe.sides[side]
    pairs = list(zip(records, rewrites, strict=True))
    if side not in recipe.trained_sides():
        return [account_of(settings.language, *pair) for pair in pairs]
    context = models.context(stage, side)
    if settings.generator.has_rule:
        return [account_of(settings.language, *pair, explanation=context.explain(*pair)) for pair in pairs]
    chosen = settings.policy.chosen_parts(context, str(models.run.model_at(stage, side)), records)
    labels = {name: suggester.label or name for name, suggester in recipe.suggesters_of(side).items()}
    index_terms = recipe.backend.open_terms()
    return [
        account_of(
            settings.language,
            record,
            rewrite,
            explanation=_OWN_TEXT if index_terms(record, ())[1] else None,
            parts=parts,
            labels=labels,
        )
        for (record, rewrite), parts in zip(pairs, chosen, strict=True)
    ]


def account_of(
    language: Language,
    record: Record,
    rewrite: Rewrite,
    *,
    explanation: Explanation | None = None,
    parts: Sequence[ChosenPart] = (),
    labels: Mapping[str, str] = {},
) -> Account:
    """All that the rewrite itself shows, with whatever its suggesters or its policy have said of it."""
    explanation = explanation or Explanation()
    links, lines = language.service_links(record, rewrite), several_blocks(language.lines(rewrite))
    faults = [f"{explanation.fault}, so qrl rewrite and qrl serve would not use it"] if explanation.fault else []
    account = {
        "text": language.show(rewrite),
        "terms": _terms(language, rewrite, parts, labels),
        "lines": [
            {"number": line.number, "text": line.text, "concept": _concept(line.text, explanation)} for line in lines
        ],
        "sources": [vars(source) for source in explanation.sources],
        "services": {} if isinstance(links, FormatError) else links,
        "notes": [*explanation.notes, *faults],
    }
    return {key: value for key, value in account.items() if value or key == "text"}


def _terms(
    language: Language, rewrite: Rewrite, parts: Sequence[ChosenPart], labels: Mapping[str, str]
) -> list[dict[str, Any]]:
    """The rewrite decides which terms are listed, since a chosen part may have been blocked."""
    chosen = {part.text: part for part in parts}
    weights: list[tuple[str, float | None]] = []
    if not isinstance(rewrite, str):
        weights += [(text, chosen[text].weight if text in chosen else None) for text in rewrite]
    elif language.weighted:
        weights += WeightedTerms(rewrite).terms
    return [
        {
            "text": text,
            "weight": weight and round(weight, 2),
            "sources": [label for name, label in labels.items() if text in chosen and name in chosen[text].suggesters],
        }
        for text, weight in sorted(weights, key=lambda term: -(term[1] or 0))
    ]


def _concept(line: str, explanation: Explanation) -> str | None:
    """The concept whose term opens a line of a strategy."""
    opening = (source for source in explanation.sources if line.lstrip("(").startswith(source.term.lstrip("(")))
    return next((source.concept for source in opening), None)


def labelled_parts(labels: Mapping[str, str], record: Record) -> list[tuple[str, str]]:
    """A query's fields with their labels. A question that was typed as one text is all in one field, and has none."""
    parts = [(labels.get(name, name), text) for name, text in record.fields.items() if text]
    return parts if labels and len(parts) > 1 else []
