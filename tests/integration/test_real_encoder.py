"""A selector with all-MiniLM-L6-v2, which is downloaded on first use."""

import re

import pytest

from qrl import load
from qrl.api import DEFAULT_ENCODER, Encoder
from qrl.recipe.loading import shipped_recipes
from support import qrl_json

pytestmark = pytest.mark.programs


def test_the_demo_finds_products_by_meaning(tmp_path):
    words = Encoder(DEFAULT_ENCODER).texts(["couch", "sofa", "coach"], "query")
    _, synonym, lookalike = words[:1].dot(words)[0]
    assert synonym > lookalike + 0.2

    systems = qrl_json("train", "demo-selector", "rounds=1", "--out", tmp_path / "run")["systems"]
    assert systems["trained"]["f1"] > max(systems["start"]["f1"], systems["ranker"]["f1"]) + 0.2
    assert "sofa" in " ".join(load(tmp_path / "run").rewrite(["settee"])[0].rewrite)


def test_a_static_encoder_knows_words_that_it_was_not_fitted_to():
    shop, encoder = shipped_recipes()["demo-selector"].parent / "data/shop", Encoder(DEFAULT_ENCODER)
    texts = sorted(set(re.findall("[a-z]+", (shop / "product.csv").read_text().lower())) - {"couch", "carpet"})
    static = encoder.distil(texts, [encoder.texts(texts, "query")])
    kinds = static.texts(["sofa", "rug", "lamp", "desk", "mirror", "curtain"])
    assert static.texts(["couch", "carpet"]).dot(kinds).argmax(axis=1).tolist() == [0, 1]


def test_a_ranked_search_gains_words_for_a_synonym_and_none_for_nonsense(tmp_path):
    shop = shipped_recipes()["demo-selector"].parent / "data/shop"
    qrl_json(
        "train", "ranked-selector", f"data={{type: wands, path: {shop}}}", "baselines=[]", "--out", tmp_path / "run"
    )
    synonym, nonsense = (dict(result.rewrite.terms) for result in load(tmp_path / "run").rewrite(["couch", "asdfgh"]))
    assert "sofa" in synonym and nonsense == {"asdfgh": 1}
