import json
import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from support import PICO_RECIPE, make_model, qrl, replace_text, write_jsonl, write_shop
from support.encoder import make_encoder
from support.loopback import Loopback
from support.pages import train_review, train_shop
from support.selector import shorten_fits

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["QRL_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def serve():
    """Starts loopback servers, each with the function that answers its requests."""
    with ExitStack() as stack:
        yield lambda respond: stack.enter_context(Loopback(respond))


@pytest.fixture(scope="session")
def real_data():
    if not SHARED.is_dir():
        pytest.skip("the real data sets are not beside the checkout, in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Folders of tiny random models, by architecture, chat template and config."""
    made = {}

    def get(architecture="llama", template="qwen2_5", **config):
        key = json.dumps([architecture, template, config], sort_keys=True)
        if key not in made:
            made[key] = make_model(tmp_path_factory.mktemp(architecture), architecture, template, **config)
        return made[key]

    return get


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    return make_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def quick_fits(monkeypatch):
    shorten_fits(monkeypatch)


@pytest.fixture
def undrawn_charts(monkeypatch):
    """For tests that write many reports: a chart's data stands in for its drawing, which takes most of the time."""
    monkeypatch.setattr("qrl.report.drawing.Chart.svg", lambda chart: repr(chart))


@pytest.fixture
def shop(tmp_path):
    return write_shop(tmp_path)


@pytest.fixture
def reviews(tmp_path):
    """A recipe with one side. Topic `t` has the 100 relevant studies, and `nK` matches the first K of them."""
    studies = [
        {"_id": str(n), "title": f"asthma steroids s{n}", "text": " ".join(f"n{k}" for k in range(n, 101))}
        for n in range(1, 101)
    ]
    studies += [
        {"_id": "500", "title": "Migraine and yoga", "text": "Adults", "metadata": {"year": 2010}},
        {"_id": "1000", "title": "Yoga for migraine", "text": "Children", "metadata": {"year": 2020}},
    ]

    def topic(key, population, treatment, included, date=None):
        pico = {"P": population, "I": treatment, "C": "placebo", "O": "pain"}
        return {"id": key, "pico": pico, "publication_pmids": included, "pub_date": date}

    write_jsonl(tmp_path / "corpus.jsonl", studies)
    write_jsonl(
        tmp_path / "train.jsonl",
        [
            topic("t", "people with asthma", "steroids", list(range(1, 101))),
            topic("old", "adults with migraine", "yoga", ["500", "1000"], "2010/01/31"),
            topic("new", "children with migraine", "yoga", ["1000"]),
        ],
    )
    write_jsonl(
        tmp_path / "eval.jsonl", [topic("e1", "migraine", "yoga", ["500"]), topic("e2", "asthma", "steroids", ["99"])]
    )
    (tmp_path / "reviews.yaml").write_text(PICO_RECIPE)
    return tmp_path / "reviews.yaml"


@pytest.fixture(scope="session")
def _trained_once(tmp_path_factory, tiny):
    shop = write_shop(tmp_path_factory.mktemp("trained"))
    replace_text(shop, "no/such-model", tiny())
    run = shop.parent / "run"
    result = qrl("train", shop, "--out", run, "rounds=2", "validation=2", "train.temperature=1.5", "--json")
    assert result.exit_code == 0, result.stderr
    assert json.loads(result.stdout) == json.loads((run / "eval.json").read_text())
    assert "Stage 4/4, item side" in result.stderr and "→" in result.stderr
    return run


@pytest.fixture
def run(_trained_once, shop, tiny):
    """A copy of a run of two rounds on both sides, beside its own copy of the data."""
    replace_text(shop, "no/such-model", tiny())
    run = shutil.copytree(_trained_once, shop.parent / "run", symlinks=True)
    replace_text(run / "recipe.yaml", str(_trained_once.parent), str(shop.parent))
    return run


@pytest.fixture(scope="session")
def review_run(tmp_path_factory):
    """This and the next two are shared, so a test may only add a report to them."""
    return train_review(tmp_path_factory.mktemp("review"))


@pytest.fixture(scope="session")
def keywords_run(tmp_path_factory, tiny_encoder):
    return train_shop(tmp_path_factory.mktemp("keywords"), "keywords", tiny_encoder)


@pytest.fixture(scope="session")
def terms_run(tmp_path_factory, tiny_encoder):
    return train_shop(tmp_path_factory.mktemp("terms"), "terms", tiny_encoder)


@pytest.fixture
def offline():
    """Ray and vLLM reach out even when told to stay on loopback."""
    links = json.loads(subprocess.run(["ip", "-json", "link", "show", "up"], capture_output=True, check=True).stdout)
    assert [link["ifname"] for link in links] == ["lo"], "run these tests through tools/offline"
