"""Progress in a log and on a terminal."""

import pytest

from qrl.api import Event
from qrl.display import progress
from qrl.recipe.loading import load_recipe


@pytest.fixture
def show(shop, monkeypatch, capsys):
    """Shows events that come a given number of seconds apart, and returns standard error."""

    def show_events(events, seconds):
        now = 0.0
        monkeypatch.setattr(progress, "monotonic", lambda: now)
        with progress.show_progress(load_recipe(shop)) as watch:
            for event in events:
                now += seconds
                watch(event)
        return capsys.readouterr().err

    return show_events


def steps(total, seconds):
    metrics = {"reward": 0.5, "seconds": seconds}
    return [Event("rl", 2, "item", step, total, metrics, "desk → [bold]{table}\x1b") for step in range(1, total + 1)]


def test_a_log_gets_a_plain_line_every_few_seconds_and_at_the_end(show):
    assert show(steps(20, 1), 1).splitlines() == [
        "Stage 2/2, item side: 16/20, reward 0.500, 00:04 left",
        "  desk → [bold]{table}",
        "Stage 2/2, item side: 20/20, reward 0.500, took 00:20",
        "  desk → [bold]{table}",
    ]


def test_text_titles_a_pass_of_reading_or_rewriting(show):
    events = [
        Event("read", step=1000, total=1000),
        Event("read", step=5, text="Indexing"),
        Event("rewrite", side="item", total=2),
        Event("rewrite", side="query", total=2, text="Encoding queries"),
    ]
    assert show(events, 20).splitlines() == [
        "Read 1,000 records",
        "Indexing: 5 records",
        "Rewriting item inputs: 0/2",
        "Encoding queries: 0/2",
    ]
    assert show([], 0) == ""


def test_a_terminal_is_redrawn_about_ten_times_a_second(show, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    drawn = show(steps(200, 0.01), 0.01)
    assert 15 <= drawn.count("Stage 2/2, item side") <= 25
    assert drawn.count("desk → [bold]{table}") >= 15 and "200/200" in drawn
