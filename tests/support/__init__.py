"""Helpers that several test modules share."""

import csv
import json
from importlib.util import find_spec
from pathlib import Path

from typer.testing import CliRunner

from qrl.api import Corpus, Reward, Unscorable, digest, hookimpl
from qrl.cli import app
from qrl.hooks.registry import KINDS, Registry
from qrl.recipe.loading import load_recipe
from qrl.task.task import Task
from qrl.training import engine
from qrl_plugins.backends.local import Local

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHATML = (
    "{% for each in messages %}<|im_start|>{{ each.role }}\n{{ each.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
SHOP_RECIPE = """
model: no/such-model
data: {type: wands, path: shop, eval_ids: shop/eval.txt}
backend: keywords
validation: 0
train: {steps: 2, batch_size: 4, group_size: 4, learning_rate: 1e-3}
sides:
  query:
    generator: {type: keywords, max_new_tokens: 8}
    reward: f1
    rewrites: queries.jsonl
    warm_start: {epochs: 30, learning_rate: 1e-2}
  item:
    generator: {type: keywords, max_new_tokens: 8, examples: []}
    reward: marginal_f1
    rewrites: items.jsonl
    warm_start: {epochs: 20, learning_rate: 1e-2}
"""
PICO_RECIPE = """
model: no/such-model
data: {type: pico, train: train.jsonl, eval: eval.jsonl, corpus: corpus.jsonl}
backend: {type: local, k: 100}
validation: 0
sides:
  query: {generator: boolean, reward: tiered_recall}
"""


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def steps(run):
    return [row for row in read_jsonl(run / "metrics.jsonl") if row["phase"] == "rl"]


def logs(run):
    rows = read_jsonl(run / "metrics.jsonl") + read_jsonl(run / "rollouts.jsonl")
    return [{key: value for key, value in row.items() if not key.startswith("seconds")} for row in rows]


def answer(query):
    return f"<think></think><answer>{json.dumps({'query': query})}</answer>"


def open_local(records, **options):
    return Local(**options).open(Corpus(lambda: records, lambda: digest([repr(records)])))


def write_table(path, header, rows):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="") as stream:
        csv.writer(stream, delimiter="\t", lineterminator="\n").writerows([header.split(), *rows])


def write_shop(folder):
    """A recipe with two sides. Queries 0 to 7 are for training, and 8 to 10 for evaluation."""
    kinds = ["desk", "lamp", "sofa", "rug"]
    products = [
        (n, f"{'red' if n % 2 else 'blue'} {kinds[n // 3]} {n}", "Home", f"a {kinds[n // 3]}") for n in range(12)
    ]
    texts = [
        "desk",
        "light",
        "couch",
        "rug",
        "work table",
        "lamp",
        "sofa",
        "carpet",
        "red desk",
        "big couch",
        "unicorn",
    ]
    wanted = [0, 1, 2, 3, 0, 1, 2, 3, 0, 2]
    labels = [
        (query, n, "Exact" if n % 3 else "Partial")
        for query, kind in enumerate(wanted)
        for n in range(3 * kind, 3 * kind + 3)
    ]
    write_table(folder / "shop/product.csv", "product_id product_name product_class product_description", products)
    write_table(folder / "shop/query.csv", "query_id query query_class", [(*row, "LEAKED") for row in enumerate(texts)])
    write_table(folder / "shop/label.csv", "query_id product_id label", [*labels, (10, 0, "Irrelevant")])
    (folder / "shop/eval.txt").write_text("8\n9\n10\n")
    write_jsonl(folder / "items.jsonl", [{"id": n, "keywords": [kinds[n // 3], "home"]} for n in range(12)])
    write_jsonl(folder / "queries.jsonl", [{"id": n, "keywords": [kinds[kind]]} for n, kind in enumerate(wanted)])
    (folder / "shop.yaml").write_text(SHOP_RECIPE)
    return folder / "shop.yaml"


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def qrl(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def qrl_json(*arguments):
    result = qrl(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return (
        [json.loads(line) for line in result.stdout.splitlines()]
        if arguments[0] in ("score", "rewrite")
        else json.loads(result.stdout)
    )


def refusal(*arguments):
    result = qrl(*arguments)
    assert (result.exit_code, result.stdout) == (2, ""), result.output
    return result.stderr


def rewards(recipe, side, pairs, *overrides):
    file = write_jsonl(recipe.parent / "completions.jsonl", [{"id": key, "completion": text} for key, text in pairs])
    return [row["reward"] for row in qrl_json("score", recipe, "--side", side, file, *overrides)]


def install(folder, monkeypatch, module, source):
    """Put a distribution with a `qrl` entry point on the path."""
    (folder / f"{module}.py").write_text(source)
    (info := folder / f"{module}-1.0.dist-info").mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[qrl]\n{module} = {module}\n")
    monkeypatch.syspath_prepend(folder)


def offering(kind, plugin):
    return type(
        "Module", (), {next(hook for hook, base in KINDS.items() if base.kind == kind): hookimpl(lambda self: [plugin])}
    )()


class Length(Reward):
    """Varies with any rewrite, so that even a random model has something to learn."""

    name = "length"
    sides = ("query", "item")

    outage: str | None = None
    """Inputs whose id contains this are unscorable."""

    def prepare(self, stage):
        return lambda samples: [
            Unscorable("down")
            if self.outage is not None and self.outage in each.record.id
            else len("".join(each.rewrite)) / 10
            for each in samples
        ]


class Extras:
    @hookimpl
    def qrl_rewards(self):
        return [Length]


def task_of(recipe, *overrides, plugins=()):
    return Task(load_recipe(recipe, overrides, Registry(Extras(), *plugins)))


def train(recipe, out, *overrides, watch=lambda event: None, plugins=()):
    registry = Registry(Extras(), *plugins)
    return engine.train(load_recipe(recipe, overrides, registry), out, watch, registry).summary()


def weights(folder):
    """Every model of a run, byte for byte."""
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in sorted(folder.glob("stages/*/*/model/*.safetensors"))
    }


def make_model(folder, architecture, template, **settings):
    """A two-layer random model with a byte-level tokenizer. Chat templates are the official ones, as TRL ships them."""
    import torch
    from tokenizers import ByteLevelBPETokenizer
    from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

    bpe = ByteLevelBPETokenizer()
    special = [
        "<|endoftext|>",
        "<|im_start|>",
        "<|im_end|>",
        "<|begin_of_text|>",
        "<|start_header_id|>",
        "<|end_header_id|>",
        "<|eot_id|>",
    ]
    text = (
        "desk, lamp, sofa, rug, home List search keywords for this product that the catalogue is looking user assistant"
    )
    bpe.train_from_iterator(
        [text, text.replace(", ", ",")] * 2, vocab_size=400, special_tokens=special, show_progress=False
    )
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=bpe._tokenizer,
        eos_token="<|endoftext|>",
        pad_token="<|endoftext|>",
        bos_token="<|begin_of_text|>",
    )
    if template == "chatml":
        tokenizer.chat_template = CHATML
    elif template:
        tokenizer.chat_template = (
            Path(find_spec("trl").origin).parent / f"chat_templates/{template}.jinja"
        ).read_text()
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    shape |= {} if architecture == "gpt2" else {"num_key_value_heads": 2, "head_dim": 8}
    ids = {"vocab_size": len(tokenizer), "eos_token_id": 0, "pad_token_id": 0, "bos_token_id": 3}
    torch.manual_seed(0)
    config = AutoConfig.for_model(architecture, **{**shape, **ids, "initializer_range": 0.15, **settings})
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
