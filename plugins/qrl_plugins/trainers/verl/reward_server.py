"""Where verl's workers, on any node, hand in their samples. Scoring stays in qrl's own process."""

import json
import secrets
import socket
import socketserver
import threading
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple, Self


class Handed(NamedTuple):
    sample: dict[str, Any]
    stream: BufferedIOBase

    def reply(self, reward: float | None) -> None:
        with suppress(OSError, ValueError):  # The worker has died, which verl's own exit reports.
            self.stream.write(json.dumps([self.sample["number"], reward]).encode() + b"\n")


class Desk:
    """It takes JSON lines from those who can read `endpoint`, which only this user can."""

    def __init__(self, endpoint: Path, host: str) -> None:
        self.samples: SimpleQueue[Handed] = SimpleQueue()
        samples, secret = self.samples, secrets.token_hex(16)

        class Handler(socketserver.StreamRequestHandler):
            def handle(self) -> None:
                with suppress(OSError, ValueError):
                    if secrets.compare_digest(self.rfile.readline(64).strip(), secret.encode()):
                        for line in self.rfile:
                            samples.put(Handed(json.loads(line), self.wfile))

        self._server = socketserver.ThreadingTCPServer((socket.gethostbyname(host), 0), Handler)
        self._server.daemon_threads = True
        self._endpoint = endpoint
        endpoint.unlink(missing_ok=True)
        endpoint.touch(0o600)
        endpoint.write_text(json.dumps([*self._server.server_address, secret]))

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
        self._endpoint.unlink()
