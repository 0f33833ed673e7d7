"""Where an export is written, and what it says."""

import csv
import json
import shutil

import pytest

from qrl.api import Entry, ExportJob, Record
from qrl_plugins.exporters.opensearch import OpenSearchFiles
from support import qrl, qrl_json, read_jsonl, refusal, train, write_jsonl


@pytest.fixture
def run(keywords_run, tmp_path):
    return shutil.copytree(keywords_run, tmp_path / "run", symlinks=True)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("first", "second"), [("csv", "opensearch"), ("jsonl", "bundle"), ("bundle", "jsonl")])
def test_a_folder_with_another_formats_export_is_refused(run, tmp_path, first, second):
    qrl_json("export", run, "--format", first, "--out", tmp_path / "out")
    before = contents(tmp_path)
    assert f"in the format '{first}'" in refusal("export", run, "--format", second, "--out", tmp_path / "out")
    assert contents(tmp_path) == before


def test_without_out_another_formats_export_is_set_aside(run):
    qrl_json("export", run)
    tables = contents(run / "export")
    result = qrl("export", run, "--format", "opensearch")
    assert result.exit_code == 0 and "earlier-jsonl-export" in result.stderr
    assert contents(run / "earlier-jsonl-export") == tables
    search = contents(run / "export")
    assert "template.json" in search and "items.jsonl" not in search
    qrl_json("export", run)
    assert (contents(run / "export"), contents(run / "earlier-opensearch-export")) == (tables, search)


def test_a_table_of_queries_has_the_same_params_in_csv(terms_run, tmp_path):
    run = shutil.copytree(terms_run, tmp_path / "run", symlinks=True)
    (frequent := tmp_path / "frequent.txt").write_text('24" désk, red\nlamp\n', "utf-8")
    for form in ("jsonl", "csv"):
        qrl_json("export", run, "--format", form, "--queries", frequent, "--out", tmp_path / form)
    with (tmp_path / "csv/queries.csv").open(encoding="utf-8-sig", newline="") as stream:
        params = [json.loads(row["params"]) for row in csv.DictReader(stream)]
    assert len(params) == 2 and params == [row["params"] for row in read_jsonl(tmp_path / "jsonl/queries.jsonl")]


def test_the_warning_counts_queries_by_their_weights(terms_run, tmp_path):
    shop = shutil.copytree(terms_run.parent / "shop", tmp_path / "shop")
    header, *lines = (shop / "query.csv").read_text().splitlines()
    weighted = [f"{header}\tweight", *(f"{line}\t{2**number}" for number, line in enumerate(lines))]
    (shop / "query.csv").write_text("\n".join(weighted))
    train(terms_run.parent / "shop.yaml", run := tmp_path / "run", f"data.path={shop}")
    trained = json.loads((run / "eval.json").read_text())["systems"]["trained"]
    assert trained["weighted_ndcg@1"] != pytest.approx(trained["ndcg@1"], abs=0.001)
    assert f"scored {trained['weighted_ndcg@1']:.3f}" in qrl("export", run).stderr

    def row(trained, original, weight):
        values = {"trained": trained, "original": original}
        return {"values": values, "weighted_values": {name: value * weight for name, value in values.items()}}

    write_jsonl(run / "eval.jsonl", [row(1, 0, 0.5)] * 20 + [row(0, 1, 11)])
    assert "not clearly better" in qrl("export", run).stderr
    write_jsonl(run / "eval.jsonl", [row(1, 0, 2), row(0, 1, 0)] * 10)
    assert "not clearly better" not in qrl("export", run).stderr


def test_a_mistyped_format_is_told_of_bundles_too(keywords_run):
    hint = "did you mean 'bundle'? (choose from bundle, csv, jsonl, opensearch)"
    assert hint in refusal("export", keywords_run, "--format", "bundel")


def test_of_an_items_terms_with_one_stem_only_the_heaviest_is_exported(tmp_path):
    item = Entry("1", "sofa", "couch^0.25 couches^0.1 love-seat^0.8 seat^0.05", ())
    OpenSearchFiles().export(
        ExportJob(tmp_path, [item], [], ["item"], "terms", None, lambda: [Record("1", "Grey 2.5-seat sofa")])
    )
    terms = read_jsonl(tmp_path / "bulk-0001.ndjson")[1]["doc"]["qrl_terms"]
    assert terms.items() >= {"w5": "couch", "w10": "", "w20": "couch", "w40": "", "w80": "love-seat"}.items()
    assert terms["stated"] == "qrl grey 2.5"
