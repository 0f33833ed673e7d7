"""Models with random weights in the shapes of real ones, so that a benchmark needs no download."""

from pathlib import Path
from typing import Any

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, PreTrainedTokenizerFast

DATA = Path(__file__).resolve().parent.parent / "configs/data"
TEMPLATE = "{% for m in messages %}<start>{{ m.role }}\n{{ m.content }}<end>{% endfor %}<start>assistant\n"


def shape(family: str, vocabulary: int, hidden: int, inner: int, layers: int, heads: int, key_heads: int, **more: Any):
    sizes = {"vocab_size": vocabulary, "hidden_size": hidden, "intermediate_size": inner, "num_hidden_layers": layers}
    return {"model_type": family, **sizes, "num_attention_heads": heads, "num_key_value_heads": key_heads, **more}


SHAPES = {
    "Qwen/Qwen3-1.7B": shape("qwen3", 151936, 2048, 6144, 28, 16, 8, head_dim=128),
    "Qwen/Qwen2.5-3B-Instruct": shape("qwen2", 151936, 2048, 11008, 36, 16, 2),
    "Qwen/Qwen3-4B-Instruct-2507": shape("qwen3", 151936, 2560, 9728, 36, 32, 8, head_dim=128),
    "medium": shape("qwen3", 32768, 2048, 6144, 4, 16, 8, head_dim=128),
    "tiny": shape("qwen3", 2048, 64, 128, 2, 4, 2, head_dim=16),
}
MINILM = shape("bert", 30522, 384, 1536, 6, 12, 12)


def save_tokenizer(folder: Path) -> None:
    """A byte-level tokenizer that has learnt the words of the demos. A model's further tokens decode to nothing."""
    learnt = ByteLevelBPETokenizer()
    files = [str(DATA / name) for name in ("shop/product.csv", "shop/query.csv", "reviews/train.jsonl")]
    learnt.train(files, vocab_size=2048, special_tokens=["<end>", "<start>"], show_progress=False)
    PreTrainedTokenizerFast(
        tokenizer_object=learnt._tokenizer, eos_token="<end>", pad_token="<end>", chat_template=TEMPLATE
    ).save_pretrained(folder)


def config_of(settings: dict[str, Any]) -> Any:
    return AutoConfig.for_model(**settings, tie_word_embeddings=True, eos_token_id=0, pad_token_id=0, bos_token_id=1)


def language_model(folder: Path, settings: dict[str, Any]) -> str:
    """Write a causal model into `folder`, unless it is there. A GPU draws the weights much sooner."""
    if not folder.exists():
        save_tokenizer(folder)
        torch.manual_seed(0)
        with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
            model = AutoModelForCausalLM.from_config(config_of(settings), dtype=torch.bfloat16)
        model.save_pretrained(folder)
    return str(folder)


def encoder(folder: Path) -> str:
    """Write a sentence encoder of all-MiniLM-L6-v2's shape into `folder`."""
    save_tokenizer(folder)
    torch.manual_seed(0)
    AutoModel.from_config(config_of(MINILM)).save_pretrained(folder)
    return str(folder)
