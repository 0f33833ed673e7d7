import socket
from collections.abc import Sequence
from importlib.util import find_spec

from qrl.core.errors import UserError, missing_extra
from qrl.inference.model import Model


def serve(run: str, overrides: Sequence[str], side: str, host: str, port: int) -> None:
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise missing_extra("serve", "qrl serve")
    import uvicorn

    from qrl.inference.server import make_app

    model = Model(run, *overrides, side=side)  # type: ignore[arg-type]
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise UserError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    uvicorn.run(make_app(model, host in ("127.0.0.1", "localhost", "::1")), host=host, port=port, access_log=False)
