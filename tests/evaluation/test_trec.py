"""TREC run files and qrels."""

import math
from types import SimpleNamespace

import ir_measures
import pytest

from qrl.api import Hits, Record
from qrl.evaluation.trec import write_trec
from support import qrl_json, refusal


def test_trec_files_give_the_same_metrics_in_ir_measures(run):
    summary = qrl_json("eval", run, "--trec", run.parent / "trec")
    qrels = list(ir_measures.read_trec_qrels(str(run.parent / "trec/qrels.txt")))
    names = {
        "f1": ir_measures.SetF,
        "precision": ir_measures.SetP,
        "recall": ir_measures.SetR,
        "ndcg@10": ir_measures.nDCG @ 10,
        "mrr@10": ir_measures.RR @ 10,
        "precision@10": ir_measures.P @ 10,
    }
    for system, values in summary["systems"].items():
        ranking = list(ir_measures.read_trec_run(str(run.parent / f"trec/{system}.run")))
        for name, theirs in names.items():
            assert values[name] == pytest.approx(theirs.calc_aggregate(qrels, ranking))


@pytest.mark.parametrize("name", ["qrels.txt", "original.run"])
def test_a_users_file_stops_all_output_and_earlier_output_is_replaced(shop, name):
    (folder := shop.parent / "trec").mkdir()
    (folder / name).write_text("mine")
    assert f"{name} exists" in refusal("eval", shop, "--trec", folder)
    assert [path.read_text() for path in folder.iterdir()] == ["mine"]
    (folder / name).unlink()
    qrl_json("eval", shop, "--trec", folder)
    first = (folder / name).read_text()
    (shop.parent / "shop/eval.txt").write_text("0\n1\n")
    qrl_json("eval", shop, "--trec", folder)
    assert (folder / name).read_text() != first


def test_fractional_grades_are_scaled_to_whole_ones_and_irrelevant_items_are_listed(tmp_path):
    task = SimpleNamespace(judgments_of=lambda _: {"q 1": {"a": 1.0, "b": 0.01}}, irrelevant={"q 1": {"c"}})
    hits, values = {"original": [Hits(["b", "c"])]}, {"original": {"judged@10": [1.0]}}
    write_trec(
        SimpleNamespace(task=SimpleNamespace(splits=task), queries=[Record("q 1", "")], hits=hits, values=values),
        tmp_path,
    )
    assert (tmp_path / "qrels.txt").read_text() == "q%201 0 c 0\nq%201 0 a 100\nq%201 0 b 1\n"
    qrels = ir_measures.read_trec_qrels(str(tmp_path / "qrels.txt"))
    ndcg = (ir_measures.nDCG @ 10).calc_aggregate(qrels, ir_measures.read_trec_run(str(tmp_path / "original.run")))
    assert ndcg == pytest.approx(0.01 / (1 + 0.01 / math.log2(3)))
