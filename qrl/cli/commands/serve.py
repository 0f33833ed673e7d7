"""`qrl serve` rewrites over HTTP."""

import gc
import socket
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec

from qrl.core.errors import UserError, missing_extra
from qrl.inference.model import Model
from qrl.inference.repeats import MEGABYTE


def serve(run: str, overrides: Sequence[str], side: str, host: str, port: int, cache_mb: int) -> None:
    if not all(map(find_spec, ("fastapi", "fastapi_offline", "prometheus_client", "uvicorn"))):
        raise missing_extra("serve", "qrl serve")
    from qrl.inference.server import Server

    model = Model.open(run, overrides, side, or_as_typed=True)
    try:  # Loading the weights is slow, so an unusable address is reported first.
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise UserError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    server = Server(model, host, port, cache_mb * MEGABYTE)
    gc.freeze()  # A collection would otherwise stall a request while it walks all that has been loaded.
    with suppress(KeyboardInterrupt):
        server.run()
