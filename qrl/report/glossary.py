"""Plain words for the systems and the metrics."""

import inspect

from qrl.core.metrics import HIT_COST, is_workload
from qrl.hooks.dataset import Presentation
from qrl.report.subject import Subject

_OWN_SYSTEMS = {
    "trained": (
        "the trained rewriter",
        "What reinforcement learning (RL) made, and what you would ship.",
    ),
    "start": ("the rewriter before RL", "The same rewriter before RL: its starting rule, or its warm start."),
    "guided": ("the best rule without RL", "The best fixed rule over the same candidate terms. It needs no RL."),
    "original": ("the {query} as typed", "The {query} as it was typed, searched without any rewriting."),
    "prompted": ("the untrained model", "The recipe's language model, given only its prompt."),
}

_METRICS = {
    "recall": "the share of the relevant {items} that are among {hits}",
    "precision": "the share of {hits} that are relevant",
    "f1": "a balance of recall and precision: high only if {hits} have most of the relevant {items} and few others",
    "ndcg": "how near {hits} come to the ideal order, with the most relevant {items} first",
    "mrr": "how early in {hits} the first relevant {item} comes: 1 if it is first, 0.5 if second, and so on",
    "map": "the precision at each relevant {item} in {hits}, averaged, with 0 for one that is missed",
    "judged": "the share of {hits} that anyone has judged",
    "success": "whether any relevant {item} is among {hits}",
    "bpref": "how seldom {items} that were judged not relevant come before relevant ones",
}


def is_baseline(system: str) -> bool:
    return system not in _OWN_SYSTEMS


def name_system(subject: Subject, system: str) -> str:
    """The system as a sentence calls it, with its name between backticks."""
    if is_baseline(system):
        return f"the baseline `{system}`"
    words = _OWN_SYSTEMS[system][0].format(query=subject.presentation.query)
    return words if system == "trained" else f"{words} (`{system}`)"


def describe_system(subject: Subject, system: str) -> str:
    """A baseline is described by the first paragraph of its plugin's docstring, and any options that were set."""
    if system == "trained" and subject.kept_start:
        return "What you would ship. It is the same as `start`, since no stage of RL has improved on that."
    if not is_baseline(system):
        return _OWN_SYSTEMS[system][1].format(query=subject.presentation.query)
    if not (baseline := subject.recipe.chosen_baselines().get(system) if subject.recipe else None):
        return "A baseline, which needs no RL."
    description = inspect.cleandoc(type(baseline).__doc__ or "").partition("\n\n")[0]
    options = baseline.model_dump(mode="json", exclude_defaults=True)
    settings = "".join(
        f" Option `{key}: {options[key]}`. {field.description or ''}"
        for key, field in type(baseline).model_fields.items()
        if key in options
    )
    return f"Baseline. {description}{settings}".strip()


def describe_metric(metric: str, presentation: Presentation) -> str:
    """A phrase that completes "The metric is …"."""
    if metric.startswith("weighted_"):
        plain = metric.removeprefix("weighted_")
        return f"{plain} with each {presentation.query} counted by its weight, such as its traffic"
    if metric == "reward":
        return "the reward that training maximised, since there are no judgments to score by"
    if is_workload(metric):
        cost = metric.partition("=")[2].rstrip(")") or HIT_COST
        return (
            f"the share of the relevant {presentation.items} that a search finds, less a cost for the hits that someone"
            f" must screen: recall \N{MINUS SIGN} {cost} ln(1 + hits / 20)"
        )
    family, _, cutoff = metric.partition("@")
    if family not in _METRICS:
        return "the measure of that name in the library ir-measures"
    hits = f"the first {int(cutoff):,} hits" if cutoff else "the hits"
    return _METRICS[family].format(hits=hits, item=presentation.item, items=presentation.items) + ", from 0 to 1"
