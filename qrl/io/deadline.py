"""A transport for `requests` whose timeout covers the whole answer.

The usual timeout starts again with every byte received, so a server that sends its answer slowly never reaches it.
"""

import http.client
import io
import socket
import time
from functools import partial
from typing import Any

from requests.adapters import HTTPAdapter
from urllib3 import Timeout


class DeadlineAdapter(HTTPAdapter):
    """A pool of connections in which a request must connect, and receive its headers and body, within `timeout`."""

    def send(self, request: Any, stream: bool = False, timeout: Any = None, *args: Any, **kwargs: Any) -> Any:
        total: Any = Timeout(total=timeout)
        return super().send(request, stream, total, *args, **kwargs)

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
        pool.ConnectionCls = partial(_new_connection, type(pool).ConnectionCls)
        return pool

    def close(self) -> None:
        """Close the connections at once. urllib3 would leave them open until their pool is garbage collected."""
        for manager in (self.poolmanager, *self.proxy_manager.values()):
            for key in manager.pools.keys():  # noqa: SIM118 (this container refuses plain iteration)
                manager.pools[key].close()
        super().close()


def _new_connection(kind: type[http.client.HTTPConnection], *args: Any, **kwargs: Any) -> http.client.HTTPConnection:
    connection = kind(*args, **kwargs)
    connection.response_class = _Response
    return connection


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self.fp = io.BufferedReader(_DeadlineReader(sock, self.fp.detach()))


class _DeadlineReader(io.RawIOBase):
    """Reads one answer. urllib3 has just set the socket's timeout to the time that the request has left."""

    def __init__(self, sock: socket.socket, stream: io.RawIOBase) -> None:
        self._socket, self._stream = sock, stream
        self._deadline = time.monotonic() + (sock.gettimeout() or 0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        remaining = self._deadline - time.monotonic()
        if remaining <= 0:
            raise TimeoutError("timed out")
        self._socket.settimeout(remaining)
        return self._stream.readinto(buffer)

    def close(self) -> None:
        self._stream.close()
        super().close()
