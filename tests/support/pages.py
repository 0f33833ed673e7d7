"""Small runs for the report and the server's page, with text that would break a careless page."""

import base64
import gzip
import json
import re

from support import qrl, replace_text, train, write_jsonl, write_shop

HOSTILE = """</script><img src=x onerror="document.title='x'"> & <b>"""
REVIEW_RECIPE = """
data: {type: pico, train: train.jsonl, eval: eval.jsonl, corpus: corpus.jsonl}
backend: {type: local, mode: boolean, k: 6}
primary_metric: recall@5
validation: 0
train: {steps: 1, batch_size: 1, learning_rate: 1e-9}
sides:
  query: {policy: selector, generator: blocks, reward: workload}
"""
SELECTORS = {
    "keywords": """
backend: {type: keywords, stem: true}
sides:
  query: {policy: selector, generator: keywords, reward: f1, suggesters: [words]}
  item: {policy: selector, generator: keywords, reward: marginal_f1, suggesters: [words]}
""",
    "terms": """
backend: {type: local, mode: bm25, k: 1}
primary_metric: ndcg@1
sides:
  query: {policy: selector, generator: terms, reward: ndcg, suggesters: [words]}
""",
}


def write_review(folder):
    """The topic `yoga` misses 9 of its 14 studies, for every reason that there is. Hits come highest id first."""
    titles = {str(n): f"Yoga for migraine {n}" for n in range(21, 29)}
    titles |= {"28": f"Yoga for migraine {HOSTILE}", "13": "Tablets for migraine", "12": "Rest for migraine"}
    titles |= {"11": "Yoga for the back", "NCT00000010": "Something else", "40": "Betahistine for Ménière disease"}
    studies = [{"_id": key, "title": title, "metadata": {"year": 2000}} for key, title in titles.items()]
    studies.append({"_id": "30", "title": "Yoga for migraine, later", "metadata": {"year": 2020}})

    def topic(key, population, intervention, included, date=None):
        pico = {"P": population, "I": intervention, "C": "placebo", "O": "relapse"}
        return {"id": key, "pico": pico, "publication_pmids": included, "pub_date": date}

    included = [*map(str, range(21, 29)), "11", "12", "13", "NCT00000010", "30", "99"]
    topics = [
        topic("yoga", "migraine", "yoga", included, "2010/01/31"),
        topic("later", "people with migraine", "yoga", ["30"]),
        topic("ear", "Ménière disease", "betahistine", ["40"]),
    ]
    write_jsonl(folder / "corpus.jsonl", studies)
    write_jsonl(folder / "train.jsonl", [topic("t", "migraine", "tablets", ["13"])])
    write_jsonl(folder / "eval.jsonl", topics)
    (folder / "review.yaml").write_text(REVIEW_RECIPE)
    return folder / "review.yaml"


def train_review(folder, *overrides):
    train(write_review(folder), folder / "run", *overrides)
    return folder / "run"


def train_shop(folder, generator, encoder, *overrides):
    """The query `red desk` wants the desks 0 to 2, and the product 77, which the catalogue lacks."""
    recipe = write_shop(folder)
    replace_text(folder / "shop/product.csv", "red desk 1", f"red desk {HOSTILE.replace('"', '')}")
    replace_text(folder / "shop/query.csv", "big couch", f"big sofa {HOSTILE.replace('"', '')}")
    replace_text(folder / "shop/label.csv", "10\t0\tIrrelevant", "10\t0\tIrrelevant\n8\t77\tExact\n8\t3\tIrrelevant")
    opening = f"model: {encoder}\ndata: {{type: wands, path: shop, eval_ids: shop/eval.txt}}\nbaselines: [bm25]\n"
    recipe.write_text(opening + "validation: 2\ntrain: {steps: 2, learning_rate: 1e-9}" + SELECTORS[generator])
    train(recipe, folder / "run", *overrides)
    return folder / "run"


def report_of(run):
    result = qrl("report", run)
    assert result.exit_code == 0, result.output
    return (run / "report.html").read_text("utf-8")


def data_of(page):
    """A report's list of queries, and their packed details."""
    listed, packed = (re.search(f'id="{name}">(.*?)</script>', page, re.DOTALL)[1] for name in ("listed", "packed"))
    return json.loads(listed), json.loads(gzip.decompress(base64.b64decode(packed)))


def beyond_the_screen(page):
    """The text of the visible elements that reach past the right edge of a browser's page."""
    return page.evaluate(
        """[...document.querySelectorAll("body *")]
            .filter((node) => node.checkVisibility() && node.getBoundingClientRect().right > innerWidth)
            .map((node) => node.textContent)"""
    )
