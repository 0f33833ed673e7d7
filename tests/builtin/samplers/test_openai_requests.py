"""What the openai sampler sends to each kind of server, and what it makes of reasoning and of errors."""

import pytest

from qrl.api import Lengths, Outage, Prompt, Sampling, Truncated, UserError
from qrl.io import http
from qrl.rl import Chat
from qrl_plugins.generators.boolean import Boolean
from qrl_plugins.samplers.openai import OpenAI
from qrl_plugins.samplers.openai.server import ServedModel
from support.loopback import in_turn
from support.model_server import ModelServer, OpenAIServer, error, openai_card

LENGTHS = Lengths(max_new_tokens=50)
COGR = Sampling(temperature=0.7, top_p=0.8, top_k=20)
GREEDY = Sampling()
ANSWER = '<answer>{"query": "yoga"}</answer>'


@pytest.fixture
def ask(serve, tmp_path, monkeypatch):
    """Completes `count` prompts on a loopback server."""
    monkeypatch.setenv("QRL_CACHE", str(tmp_path / "cache"))

    def complete(respond, model="m", sampling=GREEDY, thinking=False, count=1, **options):
        sampler = OpenAI(base_url=serve(respond).url, rate=500, **options)
        opened = sampler.open(model, LENGTHS, sampling)
        try:
            return opened([Prompt("desk", {}, thinking=thinking)] * count, range(count))
        finally:
            sampler.close(opened)

    return complete


def settings(body):
    return {key: value for key, value in body.items() if key not in ("model", "messages", "prompt", "seed")}


def left_out(caplog):
    return sorted(message.partition("is not sent ")[2].partition(",")[0] for message in caplog.messages)


@pytest.mark.parametrize(
    ("model", "sampling", "body", "sent", "warned"),
    [
        ("gpt-4o", GREEDY, {}, {"temperature": 0, "top_p": 1}, []),
        ("gpt-4o", COGR, {}, {"temperature": 0.7, "top_p": 0.8}, ["top_k"]),
        ("gpt-4o", COGR, {"top_k": None, "top_p": None}, {"temperature": 0.7}, []),
        ("o3", GREEDY, {}, {}, ["temperature"]),
        ("o3", Sampling(temperature=1), {}, {}, []),
        ("gpt-6-luna", COGR, {}, {}, ["temperature", "top_k", "top_p"]),
        ("gpt-5.5", GREEDY, {"reasoning_effort": "none"}, {"temperature": 0, "top_p": 1}, []),
    ],
)
def test_openai_is_sent_no_key_that_it_rejects(ask, caplog, model, sampling, body, sent, warned):
    server = OpenAIServer(openai_card(model))
    assert ask(server, model, sampling, count=2, body=body) == ["seed 0", "seed 1"]
    given = {key: value for key, value in body.items() if value}
    assert [settings(paid) for paid in server.paid] == [{"max_completion_tokens": 50, **sent, **given}] * 2
    assert not server.refused and left_out(caplog) == warned


@pytest.mark.parametrize(
    ("body", "limit"),
    [({"max_tokens": 9}, 9), ({"max_tokens": None, "max_completion_tokens": 9}, 9), ({"max_tokens": None}, None)],
)
def test_the_body_overrides_the_token_limit_by_either_name(ask, body, limit):
    server = OpenAIServer(openai_card("o3"))
    ask(server, "o3", body=body)
    assert server.paid[0].get("max_completion_tokens") == limit and not server.refused


@pytest.mark.parametrize(
    ("url", "name", "owner", "expected"),
    [
        ("https://api.openai.com/v1", "any", None, True),
        ("https://eu.api.openai.com/v1", "any", None, True),
        ("https://shop.openai.azure.com/openai/v1", "any", None, True),
        ("http://localhost/api.openai.com", "gpt-4o", "llamacpp", False),
        ("http://localhost", "gpt-oss-20b", "openai", False),
    ],
)
def test_openai_is_known_by_its_host_or_by_both_name_and_owner(url, name, owner, expected):
    assert ServedModel(url, name, {"owned_by": owner}).is_openai() is expected


def test_a_server_that_is_not_recognised_teaches_its_keys_by_refusing_them(ask, caplog):
    server = OpenAIServer()
    assert ask(server, "o3", COGR, count=5) == [f"seed {n}" for n in range(5)]
    assert [settings(paid) for paid in server.paid] == [{"max_completion_tokens": 50}] * 5
    assert left_out(caplog) == ["temperature", "top_k", "top_p"]


def test_a_refusal_of_the_users_own_key_or_of_a_value_is_an_error(ask):
    with pytest.raises(UserError, match="supplied: top_k"):
        ask(OpenAIServer(openai_card("gpt-4o")), "gpt-4o", body={"top_k": 5})
    server = ModelServer()
    server.fail = lambda _: error(400, "temperature must be at most 2", param="temperature")
    with pytest.raises(UserError, match="at most 2"):
        ask(server, sampling=Sampling(temperature=3))
    assert len(server.refused) == 1


@pytest.mark.parametrize("owner", ["vllm", "llamacpp"])
@pytest.mark.parametrize("thinking", [False, True])
def test_a_local_server_gets_every_setting(ask, caplog, owner, thinking):
    server = ModelServer({"id": "Qwen/Qwen3-1.7B", "owned_by": owner})
    ask(server, "Qwen/Qwen3-1.7B", COGR, thinking, body={"chat_template_kwargs": {"date": "today"}})
    template = {"enable_thinking": thinking, "date": "today"}
    assert settings(server.paid[0]) == {**COGR.model_dump(), "max_tokens": 50, "chat_template_kwargs": template}
    assert not caplog.messages


def test_a_folder_is_sent_its_stop_tokens_where_they_are_taken(ask, tiny, caplog):
    server = ModelServer({"id": "smol", "root": tiny()})
    ask(server, tiny(), COGR)
    stops = list(Chat(tiny(), LENGTHS).stops)
    assert settings(server.paid[0]) == {**COGR.model_dump(), "max_tokens": 50, "stop_token_ids": stops}
    server = OpenAIServer(openai_card(name := "gpt-3.5-turbo-instruct"))
    ask(server, tiny(), served_as={tiny(): name})
    assert settings(server.paid[0]) == {"temperature": 0, "top_p": 1, "max_tokens": 50} and not server.refused
    assert left_out(caplog) == ["stop_token_ids"]


@pytest.mark.parametrize("listing", [(403, "no scope"), (404, ""), (501, ""), "<html>", {"data": ["m"]}])
def test_a_named_model_needs_no_list_of_models(ask, listing):
    assert ask(lambda request: ModelServer()(request) if request.json else listing) == ["seed 0"]


@pytest.mark.parametrize(
    ("message", "usage"),
    [
        ({"reasoning": "\nI must reply in <answer> tags.\n", "content": f"\n\n{ANSWER}"}, None),
        ({"reasoning_content": "Hm.", "content": ANSWER}, None),
        ({"reasoning": "Hm.", "content": f"<think>Again.</think>{ANSWER}"}, None),
        ({"reasoning": None, "content": f"The template opened this.</think>{ANSWER}"}, None),
        ({"content": ANSWER}, {"completion_tokens_details": {"reasoning_tokens": 64}}),
    ],
)
def test_a_completion_parses_wherever_the_server_puts_the_reasoning(ask, message, usage):
    (text,) = ask(lambda _: {"choices": [{"message": message}], "usage": usage}, thinking=True)
    assert Boolean().parse(text) == "yoga"


def test_a_model_that_did_not_reason_is_given_no_reasoning(ask):
    assert ask(ModelServer(write=lambda _: "plain"), thinking=True) == ["plain"]


def test_reasoning_that_was_not_asked_for_is_left_out_with_one_warning(ask, caplog):
    assert ask(ModelServer(write=lambda _: {"reasoning": "Hm.", "content": "desk"}), count=2) == ["desk"] * 2
    assert caplog.text.count("thinks although the recipe says not to") == 1


def test_reasoning_that_uses_up_the_limit_is_explained(ask, caplog):
    choice = {"message": {"reasoning": "Hm", "content": None}, "finish_reason": "length"}
    (text,) = ask(lambda _: {"choices": [choice]}, thinking=True)
    assert isinstance(text, Truncated) and "counts its reasoning" in caplog.text


def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_asks(ask):
    server, times = ModelServer(), []
    server.fail = in_turn(error(429, "Rate limit reached", {"retry-after-ms": 300}), None)
    assert ask(lambda request: times.append(request.at) or server(request), backoff=0) == ["seed 0"]
    assert 0.3 <= times[2] - times[1] < 10


def test_retries_outlast_a_minute_and_then_show_the_error_without_the_key(ask, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    monkeypatch.setattr(http, "_sleep", (waits := []).append)
    server = ModelServer()
    server.fail = lambda _: error(429, "Rate limit reached for sk-secret", code="rate_limit_exceeded")
    with pytest.raises(Outage, match=r"HTTP 429 .*Rate limit reached for \[secret\]"):
        ask(server)
    assert 60 < sum(waits) < 70


@pytest.mark.parametrize(
    "reply",
    [
        error(429, "Pay up, sk-secret", type="insufficient_quota", code="insufficient_quota"),
        error(429, "Pay up, sk-secret", type="insufficient_quota", code="project_spend_limit_exceeded"),
        error(429, "Pay up, sk-secret", {"x-should-retry": "false"}),
        error(403, "Pay up, sk-secret"),
    ],
)
def test_an_error_that_waiting_cannot_mend_is_shown_at_once(ask, monkeypatch, reply):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    server = ModelServer()
    server.fail = lambda _: reply
    with pytest.raises(UserError, match=r"Pay up, \[secret\]"):
        ask(server)
    assert len(server.refused) == 1
