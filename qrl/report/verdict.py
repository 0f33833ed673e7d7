"""The answer with which a report opens. It calls a difference clear only if its 95% interval excludes zero."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from qrl.display.results import decimal_places, excludes_zero
from qrl.report.glossary import is_baseline, name_system
from qrl.report.subject import Subject

Outcome = Literal["better", "worse", "noise", "same"]
WORDS: Mapping[Outcome, str] = {
    "better": "clearly better",
    "worse": "clearly worse",
    "noise": "within noise",
    "same": "the same",
}
_REPLIES: Mapping[Outcome, str] = {
    "better": "Yes.",
    "worse": "No, it is worse.",
    "noise": "Not clearly.",
    "same": "No, it scores the same.",
}


class Answer(NamedTuple):
    """One of a reader's questions, with a short reply and the sentences that support it."""

    question: str
    reply: str
    outcome: Outcome
    reasons: Sequence[str]


def outcome_of(paired: Mapping[str, Any]) -> Outcome:
    if excludes_zero(*paired["interval"]):
        return "better" if paired["mean"] > 0 else "worse"
    return "noise" if paired["wins"] or paired["losses"] else "same"


def close_to_best(subject: Subject) -> list[str]:
    """The systems that the highest scorer does not clearly beat."""
    best, *others = subject.scores
    return [name for name in others if outcome_of(subject.compare(best, name)) != "better"]


def headline(subject: Subject) -> str:
    best, close = next(iter(subject.scores)), close_to_best(subject)
    if not any(subject.compare(best, name)["wins"] for name in subject.scores):
        return "No system is best: they all score the same."
    leader = _capitalised(name_system(subject, best))
    if best == "trained" and not close:
        return f"{leader} is the best system, clearly ahead of every other."
    if best == "trained":
        return f"{leader} scores highest, but its lead over {_listing(subject, close)} is within noise."
    return {
        "better": f"{leader} scores highest, and is clearly better than the trained rewriter.",
        "same": f"{leader} and the trained rewriter share the highest score.",
    }.get(
        outcome_of(subject.compare(best, "trained")),
        f"{leader} scores highest, but its lead over the trained rewriter is within noise.",
    )


def answers(subject: Subject) -> Iterator[Answer]:
    yield _on_training(subject)
    if strongest := next(filter(is_baseline, subject.scores), None):
        yield _against(subject, strongest, "Does it beat the strongest baseline?")
    typed = _against(subject, "original", "Is it better than no rewriting?")
    if subject.summary["median_hits"]["original"] == 0:
        note = f"As typed, most {subject.presentation.queries} find nothing here, so that is easy to beat."
        typed = typed._replace(reasons=[*typed.reasons, note])
    yield typed


def _on_training(subject: Subject) -> Answer:
    """RL has helped only if it beats both its own start and the best rule over the same candidates."""
    outcomes = {
        name: outcome_of(subject.compare("trained", name)) for name in ("start", "guided") if name in subject.scores
    }
    reasons = [_difference(subject, name) for name in outcomes]
    start, guided = outcomes["start"], outcomes.get("guided", "better")
    if subject.summary.get("stages", {}).get("best") == 0:
        reasons.insert(0, "No stage of RL validated better than the start, so `trained` is `start`.")
    outcome: Outcome
    if start == "better" and guided == "worse":
        reply, outcome = "Over the start, yes, but a rule without RL does better.", guided
    elif start == "better" and guided != "better":
        reply, outcome = "Over the start, yes. Over a rule without RL, not clearly.", guided
    else:
        reply, outcome = (
            {"worse": "No, it did harm.", "same": "No, nothing changed."}.get(start, _REPLIES[start]),
            start,
        )
    return Answer("Did training help?", reply, outcome, reasons)


def _against(subject: Subject, system: str, question: str) -> Answer:
    outcome = outcome_of(subject.compare("trained", system))
    return Answer(question, _REPLIES[outcome], outcome, [_difference(subject, system)])


def _difference(subject: Subject, against: str) -> str:
    paired, other = subject.compare("trained", against), name_system(subject, against)
    outcome, places = outcome_of(paired), decimal_places(*paired["interval"])
    if outcome == "same":
        return f"The trained rewriter scores the same as {other} on every {subject.presentation.query}."
    opening = (
        f"The difference from {other} is within noise"
        if outcome == "noise"
        else f"The trained rewriter is {WORDS[outcome]} than {other}"
    )
    weighing = ""
    if outcome != "noise" and paired["mean"] * (paired["wins"] - paired["losses"]) <= 0:
        weighing = f", but its {'gains' if outcome == 'better' else 'losses'} are larger"
    return (
        f"{opening}: {subject.mean('trained'):.{places}f} against {subject.mean(against):.{places}f}. It does better on"
        f" {subject.count_queries(paired['wins'])} and worse on {paired['losses']:,}{weighing}."
    )


def _listing(subject: Subject, systems: Sequence[str]) -> str:
    if len(systems) == 1:
        return name_system(subject, systems[0])
    return f"{', '.join(f'`{name}`' for name in systems[:-1])} and `{systems[-1]}`"


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
