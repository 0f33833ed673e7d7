import random

import pytest

from qrl.api import FormatError, f_measure
from qrl.task.scoring import Scorer
from qrl_plugins.generators.keywords import Keywords
from support import qrl_json, refusal, rewards, task_of, write_jsonl, write_table


def total_f1(queries, items, relevant):
    """Rebuild the index and count everything again. Both arguments map an id to its keywords, own text included."""
    total = 0
    for query, keywords in queries.items():
        retrieved = {item for item, others in items.items() if keywords & others}
        found = len(retrieved & relevant[query])
        total += 2 * found / (len(retrieved) + len(relevant[query])) if found else 0
    return total


@pytest.mark.parametrize("seed", range(10))
def test_marginal_f1_equals_a_rebuild_and_a_full_recount(shop, seed):
    rng = random.Random(seed)
    vocabulary = [f"word {n}" for n in range(40)]

    def some():
        return rng.sample(vocabulary, rng.randint(0, 4))

    # Titles and query texts come from the same vocabulary, so they match keywords too.
    titles, texts = dict(enumerate(rng.choices(vocabulary, k=30))), dict(enumerate(rng.sample(vocabulary, 20)))
    relevant = {query: set(rng.sample(range(28), rng.randint(0, 8))) for query in texts}
    item_words, query_words = ({key: some() for key in side} for side in (titles, texts))
    folder = shop.parent
    write_table(folder / "shop/product.csv", "product_id product_name", titles.items())
    write_table(folder / "shop/query.csv", "query_id query", texts.items())
    write_table(
        folder / "shop/label.csv", "query_id product_id label", [(q, i, "Exact") for q in texts for i in relevant[q]]
    )
    for name, words in (("items", item_words), ("queries", query_words)):
        write_jsonl(folder / f"{name}.jsonl", [{"id": key, "keywords": each} for key, each in words.items()])

    validation = {int(query.id) for query in task_of(shop, "validation=3").splits.validation}
    queries = {key: {texts[key], *query_words[key]} for key in texts if key not in {8, 9, 10} | validation}
    items = {key: {titles[key], *item_words[key]} for key in titles}
    moves = [(item, some()) for item in titles for _ in range(5)] + list(item_words.items())
    before = total_f1(queries, items, relevant)
    expected = [total_f1(queries, items | {item: {titles[item], *words}}, relevant) - before for item, words in moves]
    assert len(validation) == 3 and any(expected)
    scored = rewards(shop, "item", [(item, ", ".join(words)) for item, words in moves], "validation=3")
    assert scored == pytest.approx(expected, abs=1e-12)


def test_f1_of_the_retrieved_set(shop):
    pairs = [(1, "lamp"), (1, "home"), (1, "sofa"), (1, "nothing"), (1, ""), (1, "Red  Lamp 3")]
    assert rewards(shop, "query", pairs) == pytest.approx([1, 2 * 3 / 15, 0, 0, 0, 2 / 4])


def test_a_query_matches_by_its_own_text(shop):
    assert rewards(shop, "query", [(0, "")]) == [1]


def test_f1_is_zero_when_nothing_is_retrieved_or_relevant(shop):
    assert f_measure(0, 0, 0) == f_measure(0, 0, 3) == 0
    assert rewards(shop, "query", [(10, "desk"), (10, "")]) == [0, 0]


def test_beta_weighs_recall(shop):
    precision, recall = 3 / 12, 1
    expected = 5 * precision * recall / (4 * precision + recall)
    assert rewards(shop, "query", [(1, "home")], "sides.query.reward.beta=2") == pytest.approx([expected])


def test_keywords_are_split_normalised_and_deduplicated_before_they_are_counted():
    completion = "Oak  Desk,oak desk\r\n\uff2f\uff21\uff2b\u00a0DESK,, Straße\nSTRASSE\uff0c书桌\u3001书桌 "
    assert Keywords(max_keywords=3).parse(completion) == ("oak desk", "strasse", "书桌")
    assert isinstance(Keywords(max_keywords=2).parse(completion), FormatError)


@pytest.mark.parametrize(("side", "penalty"), [("query", 0), ("item", -1)])
def test_thirty_keywords_are_the_budget(shop, side, penalty):
    thirty = ", ".join(["desk", *(f"filler {n}" for n in range(29))])
    within, over, long = rewards(shop, side, [(4, thirty), (4, f"{thirty}, more"), (4, "desk, " + "x" * 301)])
    assert within == rewards(shop, side, [(4, "desk")])[0] != penalty
    assert over == long == penalty


def test_an_over_budget_line_adds_no_keywords_to_the_index(shop):
    many = ["desk", *(f"filler {n}" for n in range(30))]
    write_jsonl(shop.parent / "items.jsonl", [{"id": "0", "keywords": many}, {"id": "1", "keywords": many[:30]}])
    assert qrl_json("search", shop, "desk") == {"total": 1, "ids": ["1"]}
    assert qrl_json("search", shop, "blue desk 0")["ids"] == ["0"]


def test_matches_are_ranked_by_bm25_over_their_words(shop):
    found = qrl_json("search", shop, "home, rug")
    assert (found["total"], set(found["ids"][:3])) == (12, {"9", "10", "11"})


def test_stemming_is_an_option(shop):
    assert [qrl_json("search", shop, "desks", f"backend.stem={stem}")["total"] for stem in ("false", "true")] == [0, 3]


def test_scoring_a_recipe_needs_the_frozen_rewrites(shop):
    file = write_jsonl(shop.parent / "one.jsonl", [{"id": "0", "completion": "desk"}])
    assert "sides.query.rewrites" in refusal("score", shop, "--side", "item", file, "sides.query.rewrites=null")
    assert "did you mean 'item'" in refusal("score", shop, "--side", "items", file)
    write_jsonl(file, [{"id": "77", "completion": "desk"}])
    assert "no item with the id '77'" in refusal("score", shop, "--side", "item", file)


def test_a_reward_prepares_from_training_labels_alone(shop):
    stages = []
    task = task_of(shop, "validation=2")
    reward = task.recipe.sides["item"].reward[0]

    class Spy(type(reward)):
        def prepare(self, stage):
            stages.append(stage)
            return super().prepare(stage)

    task.recipe.sides["item"].reward[0] = Spy()
    Scorer(task, "item", {"item": task.initial_rewrites("item"), "query": task.initial_rewrites("query")})
    held_out = {query.id for query in (*task.splits.validation, *task.splits.eval)}
    assert len(held_out) == 5
    assert (
        set(stages[0].judgments) == {query.id for query in stages[0].corpus.read()} == set(task.splits.by_id) - held_out
    )
