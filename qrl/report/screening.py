"""For reviews: recall against the records that must be screened."""

from qrl.core.metrics import cutoff_of, is_workload
from qrl.report.drawing import Chart, Series
from qrl.report.subject import Subject


def recall_at_depths(subject: Subject) -> Series:
    """Each system's recall at the depths that the summary has, with `trained` first. It is empty for other runs."""
    if not (subject.presentation.screened or is_workload(subject.metric)):
        return {}
    systems = subject.summary["systems"]
    depths = sorted((cutoff_of(name) or 0, name) for name in systems["trained"] if name.startswith("recall@"))
    names = sorted(subject.scores, key=lambda name: name != "trained") if depths else []
    return {name: [(depth, systems[name][metric]) for depth, metric in depths] for name in names}


def screening_chart(subject: Subject) -> Chart | None:
    """A run that stored no curves is drawn through the few depths of its summary."""
    curves = (subject.findings or {}).get("screening") or recall_at_depths(subject)
    if not curves:
        return None
    caption = (
        f"The mean share of a {subject.presentation.query}'s relevant {subject.presentation.items} that you have seen"
        " after screening so many records, in the order of the search. A line goes flat where the hits run out."
    )
    lines = dict(sorted(curves.items(), key=lambda curve: (curve[0] != "trained", -subject.mean(curve[0]))))
    return Chart("Recall against records to screen", "records screened", lines, caption, logarithmic=True)
