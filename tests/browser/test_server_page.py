"""The server's page and its API page, as a person uses them."""

import threading
import time

import pytest
from playwright.sync_api import expect

from qrl import load
from qrl.inference.server import Server
from support.pages import HOSTILE, beyond_the_screen, train_review

pytestmark = pytest.mark.programs


@pytest.fixture
def served():
    """Serves a run on a free port, and returns its address."""
    running = []

    def start(run):
        server = Server(load(run), "127.0.0.1", 0)
        running.append((server, thread := threading.Thread(target=server.run)))
        thread.start()
        while thread.is_alive() and not server.started:
            time.sleep(0.01)
        return f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}/"

    yield start
    for server, thread in running:
        server.should_exit = True
        thread.join()


def submit(page, text):
    page.fill("#text", text)
    page.press("#text", "Enter")


def test_a_query_has_its_terms_and_its_results_side_by_side(visit, served, keywords_run):
    page = visit(served(keywords_run))
    submit(page, f"desk {HOSTILE}")
    expect(page.locator(".weights tbody tr").first).to_contain_text("its own words")
    expect(page.locator("#after")).to_contain_text("red desk </script><img src=x")
    before, after = (page.locator(column).bounding_box() for column in ("#before", "#after"))
    assert before["y"] == after["y"] and before["x"] + before["width"] <= after["x"]
    page.reload()
    expect(page.locator("#after mark").first).to_be_visible()
    assert page.input_value("#text") == f"desk {HOSTILE}" and page.locator("img").count() == 0
    submit(page, " ")
    expect(page.get_by_role("alert")).to_contain_text("an input is empty")
    expect(page.locator("#results")).to_be_empty()


def test_a_question_has_its_blocks_on_a_phone_in_the_dark(visit, served, review_run):
    page = visit(served(review_run), width=390, color_scheme="dark")
    page.get_by_label("Population").fill("migraine")
    page.get_by_label("Intervention").fill("yoga")
    page.keyboard.press("Enter")
    expect(page.locator(".blocks li")).to_contain_text(["Population: migraine", "Intervention: yoga", "#1 AND #2"])
    expect(page.locator("#after li a").first).to_have_attribute("href", "https://pubmed.ncbi.nlm.nih.gov/30/")
    assert beyond_the_screen(page) == []


def test_a_language_model_is_tried_too(visit, served, run):
    page = visit(served(run))
    submit(page, "red desk")
    expect(page.locator(".query-text")).to_have_text(", ".join(load(run).rewrite(["red desk"])[0].rewrite))
    expect(page.locator("#before")).to_contain_text("as typed")


def test_a_live_service_is_searched_only_when_asked(visit, served, serve, tmp_path, monkeypatch):
    monkeypatch.setenv("NCBI_EMAIL", "me@example.org")
    service = serve(lambda _: {"esearchresult": {"count": "1", "idlist": ["13"]}})
    address = served(train_review(tmp_path, f"backend={{type: pubmed, base_url: '{service.url}', rate: 500}}"))
    service.requests.clear()
    page = visit(address)
    submit(page, "P: gout I: cherries")
    page.get_by_role("button", name="Search PubMed").wait_for()
    page.reload()
    expect(page.locator("#text")).to_have_value("P: gout I: cherries")
    expect(page.locator("#rewrite")).to_be_empty()
    page.get_by_role("button", name="Rewrite").click()
    (search := page.get_by_role("button", name="Search PubMed")).wait_for()
    assert service.requests == []
    search.click()
    expect(page.locator("#after")).to_contain_text("Tablets for migraine")
    assert len(service.requests) == 2


def test_the_api_page_runs_its_example(visit, served, review_run):
    page = visit(served(review_run))
    page.get_by_role("link", name="API").click()
    page.click(".opblock-post")
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table tbody .response-col_status")).to_have_text("200")
