"""Any text is rewritten or refused plainly, and one input's trouble stays its own."""

import gc
import random

import pandas
import pytest

from qrl import load
from qrl.api import Truncated, UserError
from qrl.rl import allocator
from qrl_plugins.samplers.torch import TorchSampler
from support import qrl, qrl_json, replace_text, train

PIECES = [
    "the",
    "?",
    "desk",
    "yoga",
    "AND",
    "NOT",
    "(",
    '"',
    "*",
    "[ti]",
    " ",
    "\n",
    "\x00",
    "é",
    "中",
    "😀",
    "\ud800",
    "P:",
    "{text}",
    "3/4",
    ",",
]


def texts(count):
    rng = random.Random(0)
    return ["the", "?", *("".join(rng.choices(PIECES, k=rng.randint(1, 6))) for _ in range(count))]


@pytest.mark.parametrize("recipe", ["shop", "reviews"])
def test_any_text_is_rewritten_or_refused_plainly(recipe, request, tiny):
    path = request.getfixturevalue(recipe)
    options = ["generator.feedback=2", "generator.max_new_tokens=2", "warm_start.epochs=0"]
    train(path, run := path.parent / "run", f"model={tiny()}", "train.steps=0", *(f"sides.query.{o}" for o in options))
    model, accepted = load(run), []
    for text in texts(150):
        try:
            accepted.append(model.read(text))
        except UserError as error:
            assert "empty" in str(error)
    assert len(accepted) > 120
    assert [result.input for result in model.rewrite_records(accepted)] == [record.text for record in accepted]


def test_queries_without_a_content_word_pass_through_every_command(shop, tiny):
    for old, new in (("light", "the"), ("carpet", "?"), ("big couch", "to the"), ("red desk", "!")):
        replace_text(shop.parent / "shop/query.csv", old, new)
    options, run = [f"model={tiny()}", "sides.query.generator.feedback=2"], shop.parent / "run"
    for command in (["check", shop, *options], ["train", shop, "--out", run, *options], ["eval", run], ["export", run]):
        assert qrl(*command).exit_code == 0


def test_a_data_frame_is_rewritten_by_its_rows(run):
    model, queries = load(run), ["red desk", "lamp"]
    expected = model.rewrite(queries)
    for frame in (
        pandas.DataFrame({"searches": queries}, index=[5, 9]),
        pandas.DataFrame({"query": queries, "traffic": [3, 1]}),
        pandas.Series(queries),
    ):
        assert [(result.input, result.rewrite) for result in model.rewrite(frame)] == [
            (result.input, result.rewrite) for result in expected
        ]
    with pytest.raises(UserError, match="its fields are a, b"):
        model.rewrite(pandas.DataFrame({"a": queries, "b": queries}))


def test_a_keyword_that_the_token_limit_cut_off_is_dropped(run, monkeypatch):
    answers = [
        Truncated("oak desk, writing ta"),
        Truncated("oak desk, table,"),
        "oak desk, writing ta",
        Truncated("oa"),
    ]
    monkeypatch.setattr(TorchSampler, "open", lambda *_: lambda prompts, seeds: answers[: len(prompts)])
    rewrites = [result.rewrite for result in load(run, side="item").rewrite(["a", "b", "c", "d"])]
    assert rewrites == [("oak desk",), ("oak desk", "table"), ("oak desk", "writing ta"), ()]


def test_loading_leaves_the_hosts_allocator_and_collector_alone(run, monkeypatch):
    for owner, name in ((gc, "disable"), (gc, "freeze"), (allocator.ctypes, "CDLL")):
        monkeypatch.setattr(owner, name, lambda *_, name=name: pytest.fail(f"{name} was called"))
    assert load(run).rewrite(["lamp"])[0].input == "lamp"


def test_search_uses_the_rewrites_that_index_made(run, monkeypatch):
    products = run.parent / "shop/product.csv"
    products.write_text(products.read_text() + "99\tstool\tHome\tnew\n")
    qrl_json("index", run)
    monkeypatch.setattr(TorchSampler, "open", lambda *_: pytest.fail("the model was loaded again"))
    assert qrl_json("search", run, "stool")["ids"] == ["99"]
