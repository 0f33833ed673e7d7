"""The throughput of `qrl serve` with 32 clients, against that with one."""

import argparse
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import requests

from qrl.api import read_jsonl
from report import case, finish


def seconds_each(url: str, texts: list[str], clients: int) -> float:
    """Each request has one input."""
    began = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(lambda text: requests.post(f"{url}/rewrite", json={"text": text}).raise_for_status(), texts))
    return (time.perf_counter() - began) / len(texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    texts = [row["text"] for _, row in read_jsonl(options.run / "eval.jsonl")][:96]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    server = subprocess.Popen([sys.executable, "-m", "qrl", "serve", options.run, f"--port={port}"])
    try:
        while server.poll() is None:
            with suppress(requests.ConnectionError):
                requests.get(f"{url}/health")
                break
            time.sleep(0.2)
        many = (texts * 96)[:96]
        finish([case("32-clients", seconds_each(url, many, 32), seconds_each(url, texts[::5], 1))], options.json)
    finally:
        server.terminate()


if __name__ == "__main__":
    main()
