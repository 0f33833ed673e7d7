"""Which charts a log gives, and how they are drawn."""

import re

from qrl.report.drawing import Chart
from qrl.report.training_charts import MAX_POINTS, training_charts


def labels(chart):
    return re.findall(r"<text[^>]*>([^<]*)</text>", chart.svg())


def test_charts_group_any_plugins_figures_by_the_shape_of_their_names():
    stage = {"query/nouns": 0.2, "query/verbs": 0.8, "query/letters": 40, "p@5": 0.1, "map@9": 0.3, "success@9": 0.4}
    parts = {"reward/own/band_1": 0.5, "reward/own/band_2": 0.5, "reward/own/sure": 1, "reward/own/cost": 7}
    step = {"reward": 2.0, "reward/format": 1, "reward/own": 0.5, "reward/other": 0.5, **parts, "tied": float("nan")}
    rows = [
        {**stage, "stage": 0, "side": "", "phase": "validation", "step": 0},
        {**step, "stage": 1, "side": "query", "phase": "rl", "step": 1},
    ]
    main, further = (
        {chart.title: list(chart.lines) for chart in charts} for charts in training_charts(rows, "success@9")
    )
    assert main == {"Validation": ["success@9", "map@9"], "Mean reward, query side": ["reward", "own", "other"]}
    assert further == {
        "Rewrites, query side": ["nouns", "verbs"],
        "Rewrites: letters, query side": ["letters"],
        "Parts of own: share at each band, query side": ["band 1", "band 2"],
        "Parts of own, query side": ["sure"],
        "Parts of own: cost, query side": ["cost"],
    }


def test_steps_and_validations_are_numbered_through_a_sides_stages():
    rows = []
    for stage in (1, 3):
        place = {"stage": stage, "side": "query"}
        rows += [place | {"phase": "rl", "step": step, "reward": stage} for step in range(1, 1501)]
        rows.append(place | {"phase": "validation", "step": 1500, "score": stage / 10})
    (reward,), (validation,) = training_charts(rows, "f1")
    assert [y for _, y in reward.lines["reward"]] == [1] * (MAX_POINTS // 2) + [3] * (MAX_POINTS // 2)
    assert (reward.dividers, validation.lines) == ([1500.5], {"score": [(1500, 0.1), (3000, 0.3)]})


def test_one_point_has_a_marker_and_a_scale():
    chart = Chart("One", "stage", {"f1": [(0, 0.4)]})
    assert re.search(r"<use [^>]*stroke: var\(--line-0\)", chart.svg())
    assert labels(chart) == ["0", "stage", "0", "0.1", "0.2", "0.3", "0.4", "0.5"]


def test_ticks_differ_and_are_written_out():
    for low, high in ((99.6, 100.4), (1e-6, 5e-6), (1e6, 9e6)):
        ticks = labels(Chart("Narrow", "x", {"y": [(1, low), (2, high)]}))[3:]
        assert len(set(ticks)) == len(ticks) > 2 and all(re.fullmatch(r"[\d,.]+", tick) for tick in ticks)


def test_equal_lines_stay_apart_and_names_stay_text():
    points = [(step, 0.5) for step in range(40)]
    svg = Chart('"><b>', "$x$ <i>", {"first": points, "second": points}).svg()
    first, second = (re.search(rf'style="([^"]*--line-{n}[^"]*)"', svg)[1] for n in (0, 1))
    assert "dasharray" in second and "dasharray" not in first
    assert "<b>" not in svg and "$x$ &lt;i&gt;" in svg
