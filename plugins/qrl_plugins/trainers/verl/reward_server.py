"""The connection over which verl's workers, on any node, ask qrl's own process for their rewards.

`multiprocessing.connection` frames the messages, and has each end prove that it knows a key. Messages are JSON, never
pickles. The address and the key are in an endpoint file, which only this user can read.
"""

import asyncio
import json
import secrets
import socket
from contextlib import suppress
from itertools import count
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener, answer_challenge, deliver_challenge
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any, NamedTuple, Self


class Question(NamedTuple):
    """A worker's message. The worker waits for the reply."""

    number: int
    message: dict[str, Any]
    connection: Connection

    def reply(self, answer: object) -> None:
        with suppress(OSError):  # The worker has died, and verl's exit status will say so.
            _send(self.connection, self.number, answer)


class RewardServer:
    """Puts the questions of all workers into one queue, for the thread that runs the job to answer."""

    def __init__(self, endpoint: Path, host: str) -> None:
        self.questions: SimpleQueue[Question] = SimpleQueue()
        self._endpoint, self._key, self._closing = endpoint, secrets.token_hex(32), False
        self._listener = Listener((socket.gethostbyname(host), 0), backlog=128)
        self._accepting = Thread(target=self._accept, daemon=True)

    def __enter__(self) -> Self:
        self._endpoint.unlink(missing_ok=True)
        self._endpoint.touch(0o600)
        self._endpoint.write_text(json.dumps([*self._listener.address, self._key]))
        self._accepting.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        with suppress(OSError):
            Client(self._listener.address).close()  # This wakes the thread that is waiting in `accept`.
        self._accepting.join()
        self._endpoint.unlink(missing_ok=True)

    def _accept(self) -> None:
        with self._listener:
            while not self._closing:
                with suppress(ConnectionError):
                    Thread(target=self._receive, args=[self._listener.accept()], daemon=True).start()

    def _receive(self, connection: Connection) -> None:
        """The key is checked here and not in `accept`, so that a silent peer cannot keep the workers waiting."""
        with connection, suppress(AuthenticationError, AssertionError, EOFError, OSError):
            deliver_challenge(connection, self._key.encode())
            answer_challenge(connection, self._key.encode())
            while True:
                number, message = json.loads(connection.recv_bytes())
                self.questions.put(Question(number, message, connection))


class RewardClient:
    """A worker's connection. Its samples all wait on it at once, since qrl answers only when it has a whole step."""

    def __init__(self, endpoint: str) -> None:
        self._connection, self._numbers = _connect(endpoint), count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        asyncio.get_running_loop().add_reader(self._connection, self._receive)

    async def ask(self, message: dict[str, Any]) -> Any:
        number = next(self._numbers)
        _send(self._connection, number, message)
        self._waiting[number] = asyncio.get_running_loop().create_future()
        return await self._waiting[number]

    def _receive(self) -> None:
        try:
            number, answer = json.loads(self._connection.recv_bytes())
        except (EOFError, OSError):
            asyncio.get_running_loop().remove_reader(self._connection)
            for waiting in self._waiting.values():
                waiting.cancel("qrl's process has gone")
        else:
            self._waiting.pop(number).set_result(answer)


def ask_once(endpoint: str, message: dict[str, Any]) -> Any:
    """Ask one question on a connection of its own, and block until it is answered."""
    with _connect(endpoint) as connection:
        _send(connection, 0, message)
        return json.loads(connection.recv_bytes())[1]


def _connect(endpoint: str) -> Connection:
    host, port, key = json.loads(Path(endpoint).read_text())
    return Client((host, port), authkey=key.encode())


def _send(connection: Connection, number: int, content: object) -> None:
    connection.send_bytes(json.dumps([number, content]).encode())
