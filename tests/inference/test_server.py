"""The HTTP server."""

from concurrent.futures import ThreadPoolExecutor

from fastapi.testclient import TestClient

from qrl import load
from qrl.inference.server import make_app


def test_the_server_batches_and_limits_requests(run, monkeypatch):
    model, sizes = load(run), []
    texts = [f"desk {n}" for n in range(32)]
    rewrite = model.rewrite_records
    monkeypatch.setattr(model, "rewrite_records", lambda records: sizes.append(len(records)) or rewrite(records))
    with TestClient(make_app(model), base_url="http://localhost") as client, ThreadPoolExecutor(32) as pool:
        replies = pool.map(lambda text: client.post("/rewrite", json={"inputs": [text]}).json(), texts)
        assert [reply["results"][0]["input"] for reply in replies] == texts and max(sizes) > 1
        bodies = [{}, {"text": " "}, {"text": "x" * 30_000}, {"inputs": ["x"] * 257}, {"text": "x" * 2_000_000}]
        assert [client.post("/rewrite", json=body).status_code for body in bodies] == [422, 422, 422, 422, 413]
        assert (
            client.get("/health").json()["status"] == "ok" and "/rewrite" in client.get("/openapi.json").json()["paths"]
        )
        assert client.get("/health", headers={"host": "example.org"}).status_code == 400
