"""A server on loopback that keeps its requests, and answers them with a function."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit


class Loopback:
    """`respond` returns a body, or (status, body), or (status, body, headers). A dict is sent as JSON.

    It may also return an iterator of bytes, which are written as they come in place of the whole HTTP answer.
    """

    def __init__(self, respond):
        self.requests, self.respond, self.open_connections = [], respond, set()
        owner = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle(self):
                owner.open_connections.add(self)
                try:
                    with suppress(OSError):
                        super().handle()
                finally:
                    owner.open_connections.remove(self)

            def do_GET(self):
                at, address = time.time(), urlsplit(self.path)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                is_json = "json" in self.headers.get("Content-Type", "")
                pairs = parse_qsl(address.query or ("" if is_json else body))
                request = SimpleNamespace(at=at, method=self.command, path=address.path, pairs=pairs, form=dict(pairs))
                request.headers, request.json = self.headers, json.loads(body) if is_json and body else None
                owner.requests.append(request)
                reply = owner.respond(request)
                if isinstance(reply, Iterator):
                    self.close_connection = True
                    self.wfile.writelines(reply)
                    return
                status, content, headers = (*reply, {})[:3] if isinstance(reply, tuple) else (200, reply, {})
                content = (json.dumps(content) if isinstance(content, dict) else content).encode()
                self.close_connection = "Content-Length" in headers  # A wrong length imitates a cut-off body.
                self.send_response(status)
                for name, value in {
                    "Content-Length": len(content),
                    "Content-Type": "application/json",
                    **headers,
                }.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

            do_POST = do_GET  # noqa: N815

            def log_message(self, *_):
                pass

        self._server = type("Server", (ThreadingHTTPServer,), {"request_queue_size": 128})(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def in_turn(*replies):
    """Return a `respond` function that gives each reply once, and then repeats the last."""
    remaining = list(replies)
    return lambda _: remaining.pop(0) if remaining[1:] else remaining[0]


def drip(start, piece):
    """Return a `respond` function that sends `start`, and then a `piece` every 20 ms for five seconds."""

    def respond(_):
        yield start
        for _ in range(250):
            time.sleep(0.02)
            yield piece

    return respond
