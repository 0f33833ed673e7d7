"""A saved model is the one that was trained, and a model folder that is not whole is refused by name."""

import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

from qrl.api import Lengths, Lora, Sampling, UserError
from qrl.rl import Chat, merge_adapters, open_sampler, save_model
from qrl.rl.lm.network import Network
from support import reference


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("saver", ["torch", "peft", "verl"])
@pytest.mark.parametrize("modules", [["lm_head"], ["embed_tokens"], ["lm_head", "embed_tokens"], ["up_proj"]], ids=str)
def test_adapters_on_a_tied_model_are_saved_as_they_were_trained(tiny, tmp_path, modules, saver):
    source, lora, out = tiny(tie_word_embeddings=True), Lora(rank=2, alpha=2, modules=modules), tmp_path / "out"
    network, chat = Network(source, reference.hardware(), trains=True, lora=lora), Chat(source, Lengths())
    for weight in network.weights.values():
        weight.normal_(std=0.3)
    if saver == "torch":
        save_model(source, lora, network.weights, chat, out)
    else:
        network.adapters.save_pretrained(tmp_path)
        if saver == "verl":  # Its merger renames the keys in this way.
            state = {key.replace(".default.weight", ".weight"): w for key, w in network.adapters.state_dict().items()}
            save_file({key: state[key] for key in state if "lora_" in key}, tmp_path / "adapter_model.safetensors")
        merge_adapters(source, tmp_path, chat, out)

    network.model.set_attn_implementation("sdpa")
    saved, tokens = reference.stock(out), torch.tensor([[10, 11, 12, 10]])
    reference.assert_same(saved(tokens).logits, network.model(tokens).logits)
    assert (saved(tokens).logits - reference.stock(source)(tokens).logits).abs().max() > 0.01
    assert saved.config.tie_word_embeddings == (modules == ["up_proj"])


def opened(folder):
    return open_sampler(str(folder), Lengths(), Sampling(), reference.hardware())


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_file_that_is_cut_short_is_named(tiny, tmp_path, share):
    for source in Path(tiny()).iterdir():
        path = shutil.copytree(tiny(), tmp_path / source.name) / source.name
        path.write_bytes(source.read_bytes()[: int(share * source.stat().st_size)])
        with pytest.raises(UserError, match=f"{path} is (damaged|empty)"):
            opened(path.parent)


def test_the_weights_of_another_model_are_refused(tiny, tmp_path):
    folder = shutil.copytree(tiny(), tmp_path / "model")
    for other in (tiny("gpt2", None), tiny(intermediate_size=24)):
        shutil.copy(Path(other, "model.safetensors"), folder)
        with pytest.raises(UserError, match=rf"model\.safetensors in '{folder}': the weights are not those of"):
            opened(folder)
