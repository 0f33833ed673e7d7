"""The throughput of `qrl serve` with 32 clients against that with one, or with `--soak` its health under long load."""

import argparse
import json
import random
import socket
import string
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import accumulate
from pathlib import Path
from threading import Event, Lock

import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families

from qrl.api import read_jsonl
from report import case, finish

CLIENTS = 32
NEW_SHARE = 0.2
TIMEOUT_SECONDS = 60


@contextmanager
def serving(run: Path, *options: str) -> Iterator[tuple[int, psutil.Process]]:
    """Yield the port and the process of a server that has loaded its model."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([sys.executable, "-m", "qrl", "serve", run, f"--port={port}", *options]) as server:
        try:
            while True:
                try:
                    get(port, "/health")
                    break
                except ConnectionError:
                    if server.poll() is not None:
                        sys.exit("the server did not start")
                    time.sleep(0.2)
            yield port, psutil.Process(server.pid)
        finally:
            server.terminate()


def connect(port: int) -> HTTPConnection:
    return HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_SECONDS)


def get(port: int, path: str) -> str:
    with closing(connect(port)) as connection:
        connection.request("GET", path)
        return connection.getresponse().read().decode()


def ask(connection: HTTPConnection, text: str) -> str | None:
    """Have one input rewritten. Returns what went wrong, if anything did."""
    try:
        connection.request("POST", "/rewrite", json.dumps({"text": text}), {"Content-Type": "application/json"})
        body = (response := connection.getresponse()).read()
    except (OSError, HTTPException) as error:
        connection.close()
        return type(error).__name__
    return f"status {response.status}" if response.status != 200 else json.loads(body)["results"][0].get("error")


def seconds_each(port: int, texts: list[str], clients: int) -> float:
    def ask_once(text: str) -> None:
        with closing(connect(port)) as connection:
            if error := ask(connection, text):
                sys.exit(f"a request failed: {error}")

    began = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(ask_once, texts))
    return (time.perf_counter() - began) / len(texts)


class Traffic:
    """Known queries by Zipf's law, and a share that has never been sent."""

    def __init__(self, texts: list[str]) -> None:
        self._random, self._lock, self._sent = random.Random(0), Lock(), set(texts)
        self._known = self._random.sample(texts, len(texts))
        self._weights = list(accumulate(1 / rank for rank in range(1, len(texts) + 1)))
        self._words = " ".join(texts).split()

    def draw(self) -> str:
        with self._lock:
            text = self._random.choices(self._known, cum_weights=self._weights)[0]
            if self._random.random() < NEW_SHARE:
                while text in self._sent:
                    text = f"{self._random.choice(self._known)} {self._new_word()}"
                self._sent.add(text)
            return text

    def _new_word(self) -> str:
        """Another query's word, a typo or a model code. The last two fill whatever is remembered for each word."""
        word, letter = self._random.choice(self._words), self._random.choice(string.ascii_lowercase)
        place = self._random.randrange(len(word))
        typo = word[:place] + letter + word[place + 1 :]
        return self._random.choice([word, typo, f"{letter}{self._random.randrange(1_000_000)}"])


def soak(port: int, server: psutil.Process, texts: list[str], seconds: float) -> dict:
    """Each client keeps its connection, and asks again as soon as it is answered."""
    traffic, answered, stop = Traffic(texts), set(), Event()
    latencies, errors = {"repeat": [], "first": []}, []

    def client() -> None:
        with closing(connect(port)) as connection:
            while not stop.is_set():
                text = traffic.draw()
                kind, asked = "repeat" if text in answered else "first", time.perf_counter()
                if error := ask(connection, text):
                    errors.append(error)
                else:
                    latencies[kind].append(time.perf_counter() - asked)
                    answered.add(text)

    began, memory = time.perf_counter(), {}
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client) for _ in range(CLIENTS)]
        try:
            for second in [*range(0, int(seconds), 60), seconds]:
                time.sleep(max(0, began + second - time.perf_counter()))
                memory[f"{second:g}"] = resident = round(server.memory_info().rss / 1e6)
                print(f"{second:g} s: {resident} MB, {len(errors)} errors", file=sys.stderr)
        finally:
            stop.set()
    for finished in clients:
        finished.result()
    requests = len(errors) + sum(map(len, latencies.values()))
    families = text_string_to_metric_families(get(port, "/metrics"))
    return {
        "requests": requests,
        "per_second": round(requests / (time.perf_counter() - began)),
        "errors": dict(Counter(errors)),
        "latency_ms": {kind: percentiles(times) for kind, times in latencies.items() if times},
        "rss_mb_by_second": memory,
        "cache": {
            each.name: each.samples[0].value for each in families if "cache" in each.name and "created" not in each.name
        },
    }


def percentiles(seconds: list[float]) -> dict:
    figures = {f"p{share}": round(1000 * float(np.percentile(seconds, share)), 1) for share in (50, 95, 99, 100)}
    return {"count": len(seconds), **figures}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--served", type=Path, metavar="FOLDER", help="serve this, and take only queries from the run")
    parser.add_argument("--soak", type=float, metavar="SECONDS", help="exit with 1 if any request fails")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    texts = [row["text"] for _, row in read_jsonl(options.run / "eval.jsonl")]
    if options.soak:
        with serving(options.served or options.run) as (port, server):
            result = soak(port, server, texts, options.soak)
        finish([], options.json, soak=result)
        sys.exit(1 if result["errors"] else 0)
    with serving(options.served or options.run, "--cache-mb=0") as (port, _):
        together, alone = seconds_each(port, (texts * 96)[:96], CLIENTS), seconds_each(port, texts[:96:5], 1)
    finish([case("32-clients", together, alone)], options.json)


if __name__ == "__main__":
    main()
