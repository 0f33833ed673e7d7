"""qrl's side of a job on verl. The tests stand in for verl's workers, so they do not need it."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client
from types import SimpleNamespace

import pytest

from qrl.api import Lengths, Outage, Prompt, Score, Training, Truncated, Unscorable
from qrl.rl import Chat
from qrl_plugins.trainers.verl.files import Files
from qrl_plugins.trainers.verl.reward_server import RewardClient, RewardServer, ask_once
from qrl_plugins.trainers.verl.steps import Steps
from qrl_plugins.trainers.verl.validation import Validation
from support.reference import rl_job

PROMPTS = {text: Prompt("{text}", {"text": text}) for text in ("desk", "lamp")}
FINISHED, CUT_OFF = [40, 2], [40, 41]


def test_workers_get_their_own_answers_and_a_peer_without_the_key_gets_none(tmp_path):
    endpoint = tmp_path / "endpoint.json"

    async def ask_many():
        client = RewardClient(endpoint)
        return await asyncio.gather(*(client.ask({"value": value}) for value in range(2000)))

    with ThreadPoolExecutor() as pool, RewardServer(endpoint, "127.0.0.1") as server:
        address = tuple(json.loads(endpoint.read_text())[:2])
        assert endpoint.stat().st_mode & 0o777 == 0o600
        with Client(address):  # This peer never answers the challenge.
            with pytest.raises(AuthenticationError):
                Client(address, authkey=b"wrong")
            many = pool.submit(asyncio.run, ask_many())
            one = pool.submit(ask_once, endpoint, {"value": 0.5})
            for question in reversed([server.questions.get(timeout=20) for _ in range(2001)]):
                question.reply(-question.message["value"])
        assert many.result(20) == [-value for value in range(2000)] and one.result(20) == -0.5
    assert not endpoint.exists()


@pytest.fixture
def verl(tiny, tmp_path):
    """A job of two steps, with a function that sends it messages as verl's workers do and returns the replies."""
    events, scores, texts = [], [], []

    def score(pairs):
        return [Unscorable("down") if key == "lamp" else Score(float(type(text) is Truncated)) for key, text in pairs]

    def validate(complete):
        texts[:] = complete([PROMPTS["lamp"], PROMPTS["desk"]], [0, 0])
        if isinstance(scores[0], Exception):
            raise scores.pop(0)
        return scores.pop(0)

    job = rl_job(
        tiny(),
        Training(steps=2, batch_size=2, group_size=2),
        prompts=PROMPTS,
        weights={"desk": 1.5, "lamp": 0.5},
        validation_prompts=list(PROMPTS.values()),
        score=score,
        validate=validate,
        report=events.append,
    )
    files, chat = Files(tmp_path), Chat(tiny(), Lengths())
    steps = Steps(job, chat, files)

    def send(*messages):
        replies = {}
        for number, message in enumerate(messages):
            steps.answer(SimpleNamespace(message=message, reply=lambda answer, n=number: replies.update({n: answer})))
        return [replies[number] for number in sorted(replies)]

    def step(number, validation_score):
        """Do one step and its validation, and return the step's rewards."""
        common = {"step": number, "logprobs": None}
        samples = [(key, tokens) for tokens in (FINISHED, CUT_OFF) for key in PROMPTS]
        rewards = send(*(common | {"id": k, "group": k[0], "tokens": t, "validation": False} for k, t in samples))
        (files.step(number) / "actor").mkdir(parents=True)
        (files.step(number) / "actor/model").write_text(str(number))
        scores.append(validation_score)
        held_out = [("1", "a", CUT_OFF), ("0", "b", FINISHED)]
        send(*(common | {"id": key, "group": g, "tokens": t, "validation": True} for key, g, t in held_out))
        steps.report(number, {"loss": 0.1})
        return rewards

    validation = Validation(job, chat, files)
    return SimpleNamespace(send=send, step=step, validation=validation, events=events, scores=scores, texts=texts)


def chosen_step(verl):
    return int((verl.validation.chosen_checkpoint() / "model").read_text())


def test_steps_are_scored_weighed_and_validated(verl):
    assert verl.step(1, 0.9) == verl.step(2, 0.1) == [0, None, 1, None]
    assert verl.send({"weights": True}) == [{"d": 1.5, "l": 0.5}]
    assert list(map(type, verl.texts)) == [Truncated, str] and chosen_step(verl) == 1
    assert {"reward": 0.5, "unscorable": 0.5, "truncated": 0.5, "loss": 0.1}.items() <= verl.events[0].metrics.items()


def test_an_outage_in_the_last_validation_costs_only_that_validation(verl):
    verl.step(1, 0.1)
    with pytest.raises(Outage):
        verl.step(2, Outage())
    verl.scores.append(0.9)
    verl.validation.resume()
    verl.validation.resume()
    assert chosen_step(verl) == 2
    assert [(event.phase, event.step) for event in verl.events] == [
        (p, n) for n in (1, 2) for p in ("rl", "validation")
    ]


def test_the_last_weights_are_kept_if_they_cannot_be_validated(verl):
    verl.step(1, 0.9)
    verl.step(2, None)
    assert chosen_step(verl) == 2 and "could not be validated" in verl.events[-1].text
