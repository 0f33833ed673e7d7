"""What samplers and the torch trainer say of a completion that was cut off, and what they leave alone."""

import ctypes
import gc

import pytest

from qrl.api import Lengths, Prompt, Sampling, Score, Training, Truncated
from qrl.rl import Chat
from qrl_plugins.samplers.openai import OpenAI
from qrl_plugins.samplers.torch import TorchSampler
from qrl_plugins.trainers.torch import TorchTrainer
from support.reference import rl_job

PROMPT = Prompt("{text}", {"text": "desk"})


def test_only_a_completion_without_a_stop_token_is_truncated(tiny):
    chat = Chat(tiny(), Lengths(max_new_tokens=3))
    assert type(chat.decode(PROMPT, (40, 41, 42))) is Truncated
    assert [type(chat.decode(PROMPT, (40, 41, stop))) for stop in chat.stops] == [str, str]


def test_sampling_marks_what_it_cut_off_and_leaves_the_process_alone(tiny, monkeypatch):
    opened, before = [], (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count())
    monkeypatch.setattr(ctypes, "CDLL", lambda name, real=ctypes.CDLL, **_: opened.append(name) or real(name))
    (text,) = TorchSampler().open(tiny(), Lengths(max_new_tokens=2), Sampling())([PROMPT], [0])
    assert isinstance(text, Truncated)
    assert None not in opened and before == (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count())


def test_training_marks_what_it_cut_off_for_scoring_recording_and_validation(tiny, tmp_path):
    seen = {}

    def score(pairs):
        seen["score"] = pairs[0][1]
        return [Score(1.0)] * len(pairs)

    job = rl_job(
        tiny(),
        Training(steps=1, group_size=2),
        out=tmp_path / "out",
        checkpoint=tmp_path / "checkpoint",
        lengths=Lengths(max_new_tokens=2),
        prompts={"1": PROMPT},
        score=score,
        record=lambda step, pairs, outcomes: seen.update(record=pairs[0][1]),
        validate=lambda complete: seen.update(validate=complete([PROMPT], [0])[0]),
    )
    TorchTrainer().train(job)
    assert {name: type(text) for name, text in seen.items()} == dict.fromkeys(
        ("score", "record", "validate"), Truncated
    )


@pytest.mark.parametrize(("reason", "kind"), [("length", Truncated), ("stop", str), (None, str)])
def test_a_servers_finish_reason_marks_a_completion_even_from_the_cache(serve, reason, kind):
    server = serve(lambda _: {"choices": [{"message": {"content": "desk, la"}, "finish_reason": reason}]})
    complete = OpenAI(base_url=server.url, cache_days=1).open(f"model-{reason}", Lengths(), Sampling())
    texts = complete([PROMPT], [0]) + complete([PROMPT], [0])
    assert [(text, type(text)) for text in texts] == [("desk, la", kind)] * 2
    assert [request.method for request in server.requests] == ["GET", "POST"]
