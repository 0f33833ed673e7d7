"""Comparing, reporting, rewriting, serving and exporting."""

import csv
import json
import shutil

import pytest
from fastapi.testclient import TestClient

from qrl import load
from qrl.inference.server import make_app
from qrl.rl.lm.chat import Chat
from qrl.runs import rewrite_store
from support import answer, qrl, qrl_json, read_jsonl, refusal, replace_text, train
from support.loopback import in_turn


@pytest.fixture
def prompted(monkeypatch):
    """The text of each input that reaches a model."""
    encode, seen = Chat.encode, []
    monkeypatch.setattr(Chat, "encode", lambda self, prompt: seen.append(prompt.fields["text"]) or encode(self, prompt))
    return seen


def test_each_stage_logs_its_validation_and_its_keywords(run):
    rows = [row for row in read_jsonl(run / "metrics.jsonl") if not row["side"]]
    assert [row["stage"] for row in rows] == [0, 1, 2, 3, 4]
    assert {"f1", "precision", "mrr@10", "f1@1000"} <= set(rows[0])
    assert (rows[0]["item/vocabulary"], rows[0]["item/one_word"]) == (5, 1)


def test_runs_are_compared_only_on_the_same_queries(run, shop):
    other = train(shop, shop.parent / "other", "train.steps=0", "sides.query.warm_start.epochs=0")
    summary = qrl_json("eval", run, shop.parent / "other")
    assert summary["systems"][str(shop.parent / "other")] == other["systems"]["trained"]
    assert "RL did not help" in qrl("eval", shop.parent / "other").stdout
    train(shop, shop.parent / "third", "train.steps=0", "data.eval_ids=null")
    assert "other evaluation queries" in refusal("eval", run, shop.parent / "third")


def test_the_command_the_api_and_the_server_agree_without_the_data(run):
    (expected,) = (row["rewrites"]["trained"] for row in read_jsonl(run / "eval.jsonl") if row["text"] == "red desk")
    shutil.rmtree(run.parent / "shop")
    (file := run.parent / "new.txt").write_text("\ufeffred desk\r\n\r\nlamp\r\n")
    with TestClient(make_app(load(run)), base_url="http://localhost") as client:
        served = client.post("/rewrite", json={"text": "red desk"}).json()["results"]
    for results in (qrl_json("rewrite", run, "red desk"), qrl_json("rewrite", run, file), served):
        assert (results[0]["rewrite"], results[0]["terms"]) == (expected, [*expected, "red desk"])
    assert list(load(run).rewrite(["red desk"])[0].rewrite) == expected
    assert "cannot read" in refusal("rewrite", run, "absent.csv")
    assert qrl("report", run).exit_code == 0


def test_a_medical_rewrite_has_both_services_and_marks_a_fallback(reviews, tiny):
    options = ["sides.query.warm_start=none", "sides.query.generator.max_new_tokens=4", "train.steps=0"]
    train(reviews, run := reviews.parent / "run", f"model={tiny()}", *options)
    (labelled,), (fields,) = (
        qrl_json("rewrite", run, "P: adults I: yoga & judo"),
        qrl_json("rewrite", run, "--field", "P=adults", "--field", "intervention=yoga & judo"),
    )
    assert labelled == fields and "expected the tags" in fields["fallback"]
    shown = qrl("rewrite", run, "adults who do yoga").stdout
    assert (
        "https://pubmed.ncbi.nlm.nih.gov/?term=adults+AND+yoga" in shown
        and "https://clinicaltrials.gov/search?term=" in shown
    )
    assert [row["id"] for row in qrl_json("rewrite", run, reviews.parent / "eval.jsonl")] == ["e1", "e2"]
    assert "choose from P, I" in refusal("rewrite", run, "--field", "Q=x")


def test_export_redoes_only_new_and_changed_items_and_resumes(run, prompted, monkeypatch):
    assert qrl_json("export", run)["items"] == 12 and prompted.count("blue desk 0") == 0
    products = run.parent / "shop/product.csv"
    replace_text(products, "blue desk 0", "green desk 0")
    products.write_text(products.read_text() + "".join(f"{n}\tstool {n}\tHome\tnew\n" for n in range(12, 20)))
    monkeypatch.setattr(rewrite_store, "SHARD", 4)
    before, encode = (run / "export/items.jsonl").read_text(), Chat.encode

    def interrupted(chat, prompt):
        if prompt.fields["text"] == "stool 16":
            raise KeyboardInterrupt
        return encode(chat, prompt)

    prompted.clear()
    with monkeypatch.context() as patch:
        patch.setattr(Chat, "encode", interrupted)
        assert qrl("export", run).exit_code == 130
    assert (run / "export/items.jsonl").read_text() == before
    assert qrl_json("export", run)["items"] == 20
    assert prompted == ["green desk 0", *(f"stool {n}" for n in range(12, 20))]


def test_exports_hold_no_formula_or_blocked_keyword_and_spare_other_files(run):
    replace_text(run.parent / "shop/product.csv", "blue desk 0", "=1+1")
    (out := run.parent / "out").mkdir()
    (out / "items.jsonl").write_text("mine")
    assert "no export wrote it" in refusal("export", run, "--out", out)
    qrl_json("export", run, "--out", out, "--format", "csv")
    rows = list(csv.reader((out / "items.csv").read_text("utf-8-sig").splitlines()))
    assert rows[1][:2] == ["0", "'=1+1"] and any("lamp" in row[2] for row in rows)
    assert (out / "items.jsonl").read_text() == "mine"
    qrl_json("export", run, "--format", "opensearch", "backend.blocked=[lamps]", "exporter.documents_per_file=7")
    lines = [line for path in sorted(run.glob("export/bulk-*")) for line in read_jsonl(path)]
    assert [list(line) for line in lines] == [["update"], ["doc"]] * 12 and "lamp" not in json.dumps(lines)


def test_a_prompted_baseline_goes_on_after_an_outage_and_keeps_its_key(reviews, serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    good = {"choices": [{"message": {"content": answer("yoga")}}]}
    complete = in_turn(good, (500, "sk-secret"), good)
    server = serve(lambda request: complete(request) if request.json else (404, ""))
    options = [
        "--prompted",
        "model=gpt-4o",
        f"sampler={{type: openai, base_url: '{server.url}/v1', retries: 0, chunk: 1, rate: 500}}",
    ]
    failed = qrl("eval", reviews, *options)
    assert failed.exit_code == 1 and "sk-secret" not in failed.output
    assert qrl_json("eval", reviews, *options)["systems"]["prompted"]["recall@100"] == 0.5
    assert [
        (sent.path, sent.json["model"], sent.headers["Authorization"]) for sent in server.requests if sent.json
    ] == [("/v1/chat/completions", "gpt-4o", "Bearer sk-secret")] * 3


def test_a_server_of_another_model_is_refused(run, serve):
    server = serve(lambda _: {"data": [{"id": "other"}]})
    assert "serves other, not" in refusal("rewrite", run, "desk", f"sampler={{type: openai, base_url: '{server.url}'}}")
