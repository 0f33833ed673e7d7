"""TREC run files and qrels."""

import ir_measures
import pytest

from support import qrl_json


def test_trec_files_give_the_same_metrics_in_ir_measures(run):
    summary = qrl_json("eval", run, "--trec", run.parent / "trec")
    qrels = list(ir_measures.read_trec_qrels(str(run.parent / "trec/qrels.txt")))
    names = {
        "f1": "SetF",
        "precision": "SetP",
        "recall": "SetR",
        "ndcg@10": "nDCG@10",
        "mrr@10": "RR@10",
        "precision@10": "P@10",
    }
    for system, values in summary["systems"].items():
        ranking = list(ir_measures.read_trec_run(str(run.parent / f"trec/{system}.run")))
        for name, theirs in names.items():
            assert values[name] == pytest.approx(ir_measures.parse_measure(theirs).calc_aggregate(qrels, ranking))
