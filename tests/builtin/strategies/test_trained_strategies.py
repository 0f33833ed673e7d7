"""Training either policy to write strategies."""

import math
import shutil

import pytest

import qrl as library
from qrl.api import FormatError, Hits
from qrl.core.metrics import check_metric, measure
from qrl.inference.rule import Rule
from qrl_plugins.generators.blocks import Blocks
from qrl_plugins.languages.blocks import BlocksLanguage
from qrl_plugins.search.strategy.thesaurus import Thesaurus
from support import qrl, qrl_json, read_jsonl, task_of, train, write_jsonl
from support.strategies import offers, question, rewritten

RECIPE = """
data: {type: pico, train: train.jsonl, eval: eval.jsonl, corpus: corpus.jsonl}
backend: {type: local, mode: boolean, mesh: desc.xml}
validation: 0
train: {steps: 80, batch_size: 8}
sides:
  query: {policy: selector, generator: blocks, reward: workload}
"""
DRUGS = [f"{first}{second}umab" for first in ("bel", "dor", "fex", "kal") for second in ("ab", "iz", "ol")]


@pytest.fixture
def recipe(tmp_path, mesh_file):
    """Each review is of children with falciparum malaria, and its study says neither "children" nor "falciparum"."""
    folder = tmp_path / "data"
    folder.mkdir()
    studies = [{"_id": str(n), "title": f"{drug} for malaria"} for n, drug in enumerate(DRUGS, start=1)]
    topics = [
        {"id": drug, "pico": {"P": "Children with falciparum malaria", "I": drug}, "publication_pmids": [str(n)]}
        for n, drug in enumerate(DRUGS, start=1)
    ]
    for name, rows in {"corpus": studies, "train": topics[:8], "eval": topics[8:]}.items():
        write_jsonl(folder / f"{name}.jsonl", rows)
    write_jsonl(
        folder / "headings.jsonl", [{"_id": one["_id"], "mesh": ["Malaria, Falciparum", "Child"]} for one in studies]
    )
    shutil.copy(mesh_file, folder)
    (folder / "recipe.yaml").write_text(RECIPE)
    return folder / "recipe.yaml"


def test_a_selector_learns_to_widen_and_then_needs_no_data(recipe, tmp_path, monkeypatch):
    run = tmp_path / "run"
    printed = qrl("train", recipe, "--out", run).stdout
    systems = qrl_json("eval", run)["systems"]
    assert (systems["start"]["recall"], systems["trained"]["recall"]) == (0, 1)
    assert systems["trained"]["workload"] == pytest.approx(1 - 0.05 * math.log(1 + 1 / 20))
    assert "recall after screening" in printed
    shutil.rmtree(recipe.parent)
    monkeypatch.setenv("QRL_CACHE", str(tmp_path / "empty"))
    (result,) = library.load(run).rewrite([{"P": "Children with falciparum malaria", "I": "unheardofmab"}])
    assert "malari*[tiab]" in result.rewrite and result.rewrite.endswith("AND (unheardofmab[tiab])")
    assert '"Malaria, Falciparum"[mh]' in result.services["pubmed"]["query"]
    assert "broader than 'falciparum malaria'" in {source.source for source in result.sources}


def test_training_is_the_same_whether_or_not_the_included_studies_have_headings(recipe, tmp_path):
    for name, overrides in {"plain": [], "indexed": [f"data.headings={recipe.parent}/headings.jsonl"]}.items():
        systems = train(recipe, tmp_path / name, "train.steps=10", *overrides)["systems"]
    assert systems["start"]["recall"] == 1, "the headings find the studies"
    plain, indexed = (
        next((tmp_path / name).glob("stages/1/query/*/selector.safetensors")) for name in ("plain", "indexed")
    )
    assert plain.read_bytes() == indexed.read_bytes()


def test_without_headings_a_strategy_finds_the_same_unindexed_records(recipe):
    titles = ["thyroid surgery, drain", "surgery of the thyroid, wound drains", "wound drain after hip surgery"]
    write_jsonl(recipe.parent / "corpus.jsonl", [{"_id": str(n), "title": text} for n, text in enumerate(titles)])
    parts = [offer.part for offer in offers("Kidney or thyroid surgery|Wound drains or drain", Thesaurus())]
    parts.append('population+: (("Hip"[mh] OR hip[tiab]) AND knee[tiab])')
    language = BlocksLanguage()
    whole, in_training = language.join(parts), language.join(list(map(language.in_training, parts)))
    assert "[mh]" not in in_training
    assert (
        qrl_json("search", recipe, in_training) == qrl_json("search", recipe, whole) == {"total": 2, "ids": ["1", "0"]}
    )


def test_a_language_model_is_taught_the_rule_which_stands_in_for_unusable_output(recipe, tmp_path, tiny):
    overrides = ["sides.query.policy=lm", f"model={tiny()}", "train={steps: 1, batch_size: 2, group_size: 2}"]
    train(recipe, tmp_path / "run", *overrides, "sides.query.generator.max_new_tokens=4")
    targets = read_jsonl(next((tmp_path / "run").rglob("targets*.jsonl")))
    asked = f"P: Children with falciparum malaria I: {DRUGS[0]}"
    by_rule = rewritten(recipe, asked)["rewrite"]
    assert targets[0]["query"] == by_rule
    result = rewritten(tmp_path / "run", asked)
    assert result["fallback"] and result["rewrite"] == by_rule


def test_a_strategy_that_loses_a_required_concept_is_not_given(recipe):
    with task_of(recipe) as task:
        rule, asked = Rule(task), question("Asthma|Yoga")
        for lossy in ("(asthma*[tiab])", "(asthma*[tiab] OR yoga[tiab])"):
            assert "no block for" in rule.result(asked, lossy).fallback
        result = rule.result(asked, "(asthma*[tiab] OR cough[tiab]) AND (yoga[tiab])")
        assert result.fallback is None and "language model" in result.sources[1].source


def test_a_completion_has_a_block_on_each_line():
    generator = Blocks(filter="systematic-reviews")
    strategy = generator.parse('asthma*[tiab] OR "Asthma"[mh]\n\nyoga[tiab]\n')
    assert strategy == '(asthma*[tiab] OR "Asthma"[mh]) AND (yoga[tiab]) AND (systematic[sb])'
    assert generator.parse(generator.write(strategy)) == strategy
    assert all(isinstance(generator.parse(text), FormatError) for text in ("", "a) OR (b", "asthma NOT child"))


def test_workload_is_recall_less_the_cost_of_all_hits(recipe):
    values = measure(["workload", "workload(cost=0.1)"], [Hits(["a", "x"], total=180)], [{"a": 1, "b": 1}])
    assert [float(one[0]) for one in values.values()] == pytest.approx([0.5 - c * math.log(10) for c in (0.05, 0.1)])
    assert qrl_json("eval", recipe, "sides.query.reward={type: workload, cost: 0.1}")["metric"] == "workload(cost=0.1)"
    with pytest.raises(ValueError, match="takes no rank"):
        check_metric("workload@10")
