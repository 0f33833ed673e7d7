"""Check gradients and race TRL on a GPU, with a random-weight model of Qwen3-1.7B's shape. It needs no download.

With --tiny it runs the same code on a small model, on whichever device there is.
"""

import argparse
import json
import random
import sys
import tempfile
from typing import Any

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast, Qwen3Config

import train_speed
from qrl.core.settings import Sampling
from qrl.rl import choose_hardware
from qrl.rl.lm.network import Network
from workloads import WORDS

QWEN3_1_7B = {
    "vocab_size": 151936,
    "hidden_size": 2048,
    "intermediate_size": 6144,
    "num_hidden_layers": 28,
    "head_dim": 128,
}
TINY = {"vocab_size": 512, "hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "head_dim": 8}
TEMPLATE = "{% for m in messages %}<start> {{ m.role }} {{ m.content }} <end> {% endfor %}<start> assistant"
# The largest relative error of the gradient, and mean error of a log-probability, against fp32 one sample at a time.
TOLERANCE = {"fp32": 1e-3, "bf16": 0.1}


def make_model(folder: str, shape: dict[str, Any]) -> None:
    words = ["<end>", "<start>", "<unknown>", *WORDS.split()]
    words += [f"w{n}" for n in range(shape["vocab_size"] - len(words))]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, unk_token="<unknown>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token="<end>", pad_token="<end>", chat_template=TEMPLATE
    ).save_pretrained(folder)
    torch.manual_seed(0)
    config = Qwen3Config(
        **shape, num_attention_heads=16, num_key_value_heads=8, tie_word_embeddings=True, eos_token_id=0
    )
    AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)


def check_gradients(folder: str, precision: str) -> dict[str, Any]:
    hardware, rng = choose_hardware(precision=precision), random.Random(0)
    network = Network(folder, hardware, trains=True)
    prompts = [(5,) * 40 + tuple(rng.choices(range(3, 500), k=rng.randint(10, 60))) for _ in range(4)]
    completions = network.sample(prompts, range(4), 4, 24, Sampling(temperature=0.8), tuple(range(0, 152_000, 20)))
    pairs = [(prompts[row // 4], drawn.tokens) for row, drawn in enumerate(completions)]
    ours = network.logprobs(pairs, 0.8)
    weights = torch.randn_like(ours)
    (ours @ weights).backward()

    model, pieces = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).to(hardware.device), []
    for prompt, completion in pairs:
        logits = model(torch.tensor([prompt + completion], device=hardware.device)).logits[0, len(prompt) - 1 : -1]
        pieces.append((logits / 0.8).log_softmax(-1)[range(len(completion)), completion])
    plain = torch.cat(pieces)
    (plain @ weights).backward()

    both = list(zip(network.model.parameters(), model.parameters(), strict=True))
    gap, size = sum((a.grad - b.grad).square().sum() for a, b in both), sum(b.grad.square().sum() for _, b in both)
    sampled = plain.new_tensor([value for drawn in completions for value in drawn.logprobs])
    errors = {
        "gradient": float(gap / size) ** 0.5,
        "logprobs": (ours - plain).abs().mean().item(),
        "sampler": (sampled - plain).abs().mean().item(),
    }
    return {
        "hardware": str(hardware),
        **errors,
        "passed": network.shares and max(errors.values()) < TOLERANCE[precision],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--tune", nargs="+", default=["32", "64"], metavar="N", help="TRL's micro-batch sizes to try")
    options = parser.parse_args()
    if not options.tiny and not torch.cuda.is_available():
        parser.error("torch sees no GPU; --tiny tries this script without one")
    with tempfile.TemporaryDirectory() as folder:
        train_speed.apart(make_model, folder, TINY if options.tiny else QWEN3_1_7B)
        gradients = [train_speed.apart(check_gradients, folder, precision) for precision in TOLERANCE]
        print(*gradients, sep="\n", file=sys.stderr)
        race = ["--model", folder, "--cases", "short", "long", "--tune", *options.tune]
        if options.json:
            race.append("--json")
        cases = train_speed.run(train_speed.parse(race))
    if options.json:
        print(json.dumps({"gradients": gradients, "cases": cases}))
    return 0 if all(check["passed"] for check in gradients) else 1


if __name__ == "__main__":
    sys.exit(main())
