"""Where `qrl report` writes, what it says, and how it treats a damaged run."""

import json
from pathlib import Path

import pytest

from support import qrl, refusal

pytestmark = pytest.mark.usefixtures("undrawn_charts")


def page_of(run, *arguments):
    result = qrl("report", run, *arguments)
    assert result.exit_code == 0, result.output
    return Path(result.stdout.strip().removeprefix("Wrote ").removesuffix(".")).read_text("utf-8")


def test_a_folder_gets_the_report_inside_it_and_the_runs_files_are_refused(run):
    page = page_of(run)
    for folder in (run, run.parent / "shop"):
        assert page_of(run, "--out", folder) == page == (folder / "report.html").read_text("utf-8")
    (run.parent / "link.html").symlink_to(run / "report.html")
    for taken in (run.parent / "shop/product.csv", run.parent / "link.html"):
        assert "no qrl report wrote it" in refusal("report", run, "--out", taken)
    (run / "rollouts.jsonl").unlink()
    for own in ("run.json", "rollouts.jsonl"):
        assert "inside the run" in refusal("report", run, "--out", run / own)
    assert "is not a folder" in refusal("report", run, "--out", run.parent / "shop/product.csv/report.html")


def test_overrides_are_named_on_a_page_of_their_own(run):
    own, override = page_of(run), "backend.blocked=[<b>]"
    assert "<code>backend.blocked=[&lt;b&gt;]</code>" in page_of(run, override)
    assert "run's own report" in refusal("report", run, override, "--out", run / "report.html")
    assert (run / "report.html").read_text("utf-8") == own and "overrides" not in own


@pytest.mark.parametrize(("name", "kept"), [("eval.json", 0.5), ("eval.jsonl", 0.8), ("eval.jsonl", 0)])
def test_a_truncated_evaluation_is_computed_again(run, name, kept):
    whole, content = page_of(run), (run / name).read_bytes()
    (run / name).write_bytes(content[: int(len(content) * kept)])
    assert "evaluated again" in qrl("report", run).stderr
    assert (run / "report.html").read_text("utf-8") == whole


def test_a_cut_last_line_of_the_log_is_normal_and_an_earlier_one_is_named(run):
    whole, log = page_of(run), (run / "metrics.jsonl").read_text()
    (run / "metrics.jsonl").write_text(log + '{"stage": 5, "si')
    assert qrl("report", run).stderr == ""
    (run / "metrics.jsonl").write_text('{"stage": 0, "si\n' + log)
    assert "metrics.jsonl:1 is damaged" in qrl("report", run).stderr
    assert (run / "report.html").read_text("utf-8") == whole


def test_stored_statistics_from_another_procedure_are_computed_again(run):
    whole, summary = page_of(run), json.loads((run / "eval.json").read_text())
    summary.pop("metric", None)
    for paired in summary["comparisons"]:
        paired |= {"interval": [0.123, 0.456], "p": 0.06}
    (run / "eval.json").write_text(json.dumps(summary))
    assert page_of(run) == whole
