"""The sentence encoder, its cache and its progress."""

import json
import shutil

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel

from qrl.api import Encoder, Record, UserError
from qrl.encoding import encoder
from qrl.encoding.bert import Bert
from qrl.encoding.linear import ROW_MULTIPLE, linear
from qrl.encoding.network import SentenceNetwork
from support.encoder import make_encoder

TEXTS = [f"{'oak ' * (n % 4)}desk {n}" for n in range(10)]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("QRL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(encoder, "SHARD", 4)
    return tmp_path / "cache"


@pytest.fixture
def computed(monkeypatch):
    """The texts that have reached the network."""
    texts, embed = [], SentenceNetwork.embed
    monkeypatch.setattr(SentenceNetwork, "embed", lambda self, new, role: texts.extend(new) or embed(self, new, role))
    return texts


def embed(model, texts=TEXTS, role="query", **options):
    return Encoder(str(model), **options).texts(texts, role, total=len(texts)).floats()


@pytest.mark.parametrize("pooling", ["mean", "cls", "lasttoken"])
def test_embeddings_are_the_stock_models_with_its_pooling_and_prompts(tiny_encoder, tmp_path, pooling):
    folder = shutil.copytree(tiny_encoder, tmp_path / "model")
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode": pooling}))
    (folder / "config_sentence_transformers.json").write_text(json.dumps({"prompts": {"query": "find "}}))
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)

    @torch.no_grad()
    def stock(text):
        states = model(torch.tensor([tokenizer.encode(text)])).last_hidden_state[0]
        pooled = {"mean": states.mean(0), "cls": states[0], "lasttoken": states[-1]}[pooling]
        return (pooled / pooled.norm()).numpy()

    for role, prefix in (("query", "find "), ("document", "")):
        assert embed(folder, role=role) == pytest.approx(np.array([stock(prefix + text) for text in TEXTS]), abs=0.004)


@pytest.mark.parametrize("engine", [torch.backends.quantized.engine, "qnnpack"])
def test_bert_gives_the_stock_models_states(engine, monkeypatch):
    monkeypatch.setattr(torch.backends.quantized, "engine", engine)
    torch.manual_seed(0)
    shape = {"hidden_size": 48, "intermediate_size": 80, "num_hidden_layers": 3, "num_attention_heads": 4}
    stock, ids = BertModel(BertConfig(vocab_size=50, **shape)).eval(), torch.randint(50, (5, 9))
    with torch.no_grad():
        for weight in stock.parameters():
            weight.copy_((weight + 0.2 * torch.randn_like(weight)).half())
        ours = Bert(stock.config.to_dict(), stock.state_dict(), torch.device("cpu"))
        torch.testing.assert_close(ours(ids), stock(ids).last_hidden_state, atol=1e-4, rtol=1e-4)


def test_a_product_does_not_depend_on_its_batch():
    torch.manual_seed(0)
    multiply, rows = linear(torch.randn(40, 600), torch.randn(40)), torch.randn(300, 600)
    whole = multiply(rows)
    for count in range(ROW_MULTIPLE, len(rows), ROW_MULTIPLE):
        assert torch.equal(multiply(rows[:count]), whole[:count])


def test_an_encoder_that_is_no_plain_bert_runs_on_transformers(tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"hidden_act": "tanh"}))
    Encoder(str(folder)).save(tmp_path / "copy")
    with torch.no_grad():
        ids = torch.tensor([AutoTokenizer.from_pretrained(folder).encode(TEXTS[3])])
        stock = torch.nn.functional.normalize(AutoModel.from_pretrained(folder)(ids).last_hidden_state.mean(1))
    for model in (folder, tmp_path / "copy"):
        network = SentenceNetwork(str(model), "cpu", 128, is_copy=model != folder)
        assert network.embed(TEXTS, "query")[3] == pytest.approx(stock[0].numpy(), abs=1e-6)


def test_a_copy_cuts_a_long_text_as_its_source_does(tiny_encoder, tmp_path):
    Encoder(tiny_encoder).save(tmp_path / "copy")
    for limit in (5, 10_000):
        texts, options = ["oak desk with a lamp " * 90], {"max_tokens": limit, "caches": False}
        assert (embed(tmp_path / "copy", texts, **options) == embed(tiny_encoder, texts, **options)).all()


def test_any_text_gives_a_unit_vector(tiny_encoder):
    texts = ["", " ", "红色", "\x00", "\ud83d", "desk " * 10_000]
    assert np.linalg.norm(embed(tiny_encoder, texts, max_tokens=10_000), axis=1) == pytest.approx(1, abs=0.01)
    assert embed(tiny_encoder, []).shape == (0, 32)


def test_a_document_is_its_title_and_then_its_fields(tiny_encoder):
    record = Record("1", "oak desk", {"title": "oak desk", "description": "two drawers"})
    expected = embed(tiny_encoder, ["oak desk two drawers"], "document")
    assert (Encoder(tiny_encoder).documents([record]).floats() == expected).all()


def test_only_new_texts_are_computed(tiny_encoder, computed):
    first = embed(tiny_encoder)
    assert (embed(tiny_encoder, ["lamp", "lamp", *TEXTS[::-1]])[:1:-1] == first).all()
    assert computed == [*TEXTS, "lamp"]


def test_the_cache_is_never_stale(tiny_encoder, tmp_path, computed):
    folder = shutil.copytree(tiny_encoder, tmp_path / "model")
    embed(folder)
    embed(folder, role="document")
    embed(folder, max_tokens=3)
    embed(make_encoder(folder, seed=1))
    assert computed == TEXTS * 4


def test_a_saved_copy_shares_the_cache_and_needs_no_source(tiny_encoder, tmp_path, computed):
    source = shutil.copytree(tiny_encoder, tmp_path / "source")
    expected = embed(source)
    Encoder(str(source)).save(tmp_path / "copy")
    shutil.rmtree(source)
    assert (embed(tmp_path / "copy") == expected).all() and computed == TEXTS
    assert (embed(tmp_path / "copy", caches=False) == expected).all()


def test_an_interrupted_encoding_goes_on_from_the_progress_that_it_showed(tiny_encoder, computed):
    def interrupt(event):
        if event.step == 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        embed(tiny_encoder, watch=interrupt)
    assert computed == TEXTS[:8]
    events = []
    resumed = embed(tiny_encoder, watch=events.append)
    assert computed == TEXTS and [(event.step, event.total) for event in events] == [(4, 10), (8, 10), (10, 10)]
    assert (resumed == embed(tiny_encoder, caches=False)).all()


def test_nothing_is_written_without_the_cache(tiny_encoder, cache):
    embed(tiny_encoder, caches=False)
    assert not cache.exists()


def test_a_damaged_cache_costs_only_a_warning(tiny_encoder, cache, caplog):
    expected = embed(tiny_encoder)
    (file,) = cache.rglob("*.sqlite")
    file.write_text("This is no database.")
    assert (embed(tiny_encoder) == expected).all()
    assert caplog.text.count(str(file)) == 1


def test_a_folder_that_is_no_model_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"cannot load .* as an encoder"):
        embed(tmp_path)
