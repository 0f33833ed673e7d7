"""Putting the report together."""

from qrl.display.results import secondary_metrics
from qrl.report import cautions, queries, tables, verdict
from qrl.report.drawing import draw_differences
from qrl.report.glossary import describe_metric
from qrl.report.screening import recall_at_depths, screening_chart
from qrl.report.subject import Subject, read_log
from qrl.report.training_charts import training_charts
from qrl.web.rendering import render_page


def render_report(subject: Subject) -> str:
    """The whole page. The same subject always gives the same text."""
    metric, differences = subject.metric, list(tables.differences(subject))
    main_charts, further_charts = training_charts(read_log(subject.run.metrics), metric)
    metrics = [metric, *secondary_metrics(subject.summary)]
    return render_page(
        "report",
        title=subject.run.path.resolve().name,
        subject=subject,
        words=subject.presentation,
        headline=verdict.headline(subject),
        answers=list(verdict.answers(subject)),
        warnings=list(cautions.warnings(subject)),
        notes=list(cautions.notes(subject)),
        metrics={name: describe_metric(name, subject.presentation) for name in metrics},
        systems=list(tables.systems(subject)),
        differences=differences,
        differences_chart=draw_differences("Gain of the trained rewriter", f"gain in {metric}", differences),
        fates=tables.fates(subject),
        screening_chart=screening_chart(subject),
        recall_at_depths=recall_at_depths(subject),
        main_charts=main_charts,
        further_charts=further_charts,
        most_translated=queries.MOST_TRANSLATED,
        listed=queries.listed(subject),
        packed=queries.packed(subject),
    )
