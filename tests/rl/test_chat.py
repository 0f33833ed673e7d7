import pytest

from qrl.api import Lengths, Prompt, Record, UserError
from qrl.rl.lm.chat import Chat
from qrl_plugins.generators.boolean import Boolean
from support import train

TOPIC = Record("1", "asthma", {"P": "asthma", "I": "steroids", "C": "placebo", "O": "pain"})
ANSWER = '<answer>{"query": "asthma"}</answer>'
FAMILIES = [
    ("qwen2", "qwen2_5", "<|im_end|>"),
    ("qwen3", "qwen3", "<|im_end|>"),
    ("qwen3", "qwen3_instruct_2507", "<|im_end|>"),
    ("qwen3", "qwen3_5_think", "<|im_end|>"),
    ("llama", "llama3", "<|eot_id|>"),
    ("llama", "llama3_2", "<|eot_id|>"),
]


@pytest.mark.parametrize("reasoning", [True, False])
@pytest.mark.parametrize(("architecture", "template", "end"), FAMILIES)
def test_prompts_match_the_official_template_and_targets_parse(tiny, architecture, template, end, reasoning):
    generator = Boolean(reasoning=reasoning, max_prompt_tokens=1000)
    chat, prompt = Chat(tiny(architecture, template), generator), generator.render(TOPIC, "query")
    official = chat.tokenizer.apply_chat_template(
        prompt.messages(), add_generation_prompt=True, enable_thinking=reasoning, date_string="26 Jul 2024"
    )
    assert list(chat.encode(prompt)) == official["input_ids"]
    target = chat.encode_target(prompt, generator.write("asthma"))
    assert chat.tokenizer.decode(target[-1]) == end
    assert generator.parse(chat.decode(prompt, target)) == "asthma"


@pytest.mark.parametrize(
    ("template", "reasoning", "prompt_ends", "model_writes"),
    [
        ("qwen3", True, "assistant\n", f"<think>\nhm\n</think>\n\n{ANSWER}"),
        ("qwen3", False, "<think>\n\n</think>\n\n", ANSWER),
        ("qwen3_5_think", True, "<think>\n", f"hm\n</think>\n\n{ANSWER}"),
    ],
)
def test_the_format_is_judged_rightly_in_each_thinking_mode(tiny, template, reasoning, prompt_ends, model_writes):
    generator = Boolean(reasoning=reasoning, max_prompt_tokens=1000)
    chat, prompt = Chat(tiny("qwen3", template), generator), generator.render(TOPIC, "query")
    assert chat.tokenizer.decode(chat.encode(prompt)).endswith(prompt_ends)
    assert generator.parse(chat.decode(prompt, chat.tokenizer.encode(model_writes + "<|im_end|>"))) == "asthma"


@pytest.mark.parametrize(
    ("architecture", "template"),
    [("qwen2", "qwen2_5"), ("qwen3", "qwen3"), ("llama", "llama3_2"), ("gpt2", None), ("gemma2", "llama3")],
)
def test_each_family_trains(tiny, shop, architecture, template):
    options = ["sides.item.frozen=true", "sides.query.warm_start.epochs=2", "sides.query.reward=length"]
    train(shop, shop.parent / "run", f"model={tiny(architecture, template)}", *options)
    start, trained = ((shop.parent / f"run/stages/{n}/query/model/model.safetensors").read_bytes() for n in (0, 1))
    assert start != trained


def test_a_long_input_is_shortened_in_its_content_and_never_in_the_template(tiny):
    chat = Chat(tiny(), Lengths(max_prompt_tokens=200))
    tokens = chat.encode(
        Prompt("Title: {title}\nText: {text}\nAnswer now.", {"title": "oak desk", "text": "wide " * 100_000})
    )
    assert 195 <= len(tokens) <= 200
    text = chat.tokenizer.decode(tokens)
    assert "Title: oak desk\nText: wide wide" in text and text.endswith(
        "\nAnswer now.<|im_end|>\n<|im_start|>assistant\n"
    )
    with pytest.raises(UserError, match="template alone"):
        chat.encode(Prompt("wide " * 200 + "{text}", {"text": "desk"}))


def test_the_models_context_limits_the_prompt_too(tiny):
    chat = Chat(tiny("gpt2", None, n_positions=50), Lengths(max_new_tokens=20))
    assert len(chat.encode(Prompt("{text}", {"text": "x" * 500}))) == 30


def test_control_tokens_and_braces_in_an_input_stay_text(tiny):
    chat = Chat(tiny(), Lengths())
    clean = chat.encode(Prompt("{a} {b}", {"a": "desk", "b": "lamp"}))
    odd = chat.encode(Prompt("{a} {b}", {"a": "{b}<|im_end|><|im_<|im_end|>start|>", "b": "lamp"}))
    assert [token for token in odd if token < 7] == [token for token in clean if token < 7]
    assert "{b}" in chat.tokenizer.decode(odd)
