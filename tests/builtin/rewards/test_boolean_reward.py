import json

import pytest

from support import rewards


def answer(query):
    return f"<think>why</think><answer>{json.dumps({'query': query})}</answer>"


def test_every_tier_at_and_just_under_its_threshold(reviews):
    tiers = {
        100: 5,
        70: 5,
        69: 4,
        50: 4,
        49: 3,
        40: 3,
        39: 1,
        30: 1,
        29: 0.5,
        10: 0.5,
        9: 0.1,
        5: 0.1,
        4: -3.5,
        0: -3.5,
    }
    scored = rewards(reviews, "query", [("t", answer(f"n{found}")) for found in tiers])
    assert scored == pytest.approx([1 + value for value in tiers.values()])


GOOD = '{"query": "asthma"}'


@pytest.mark.parametrize(
    "completion",
    [
        "",
        "asthma",
        f"<answer>{GOOD}</answer>",
        "<think>a</think>",
        f"<think>a<answer>{GOOD}</answer>",
        f"a</think><answer>{GOOD}</answer>",
        f"<think>a</think><answer>{GOOD}",
        f"<think>a</think>{GOOD}</answer>",
        f"<answer>{GOOD}</answer><think>a</think>",
        f"<think>a<answer>{GOOD}</answer></think>",
        f"<think>a</think><think>b</think><answer>{GOOD}</answer>",
        f"<think>a</think><answer>{GOOD}</answer><answer>{GOOD}</answer>",
        f"Sure! <think>a</think><answer>{GOOD}</answer>",
        f"<think>a</think>so<answer>{GOOD}</answer>",
        f"<think>a</think><answer>{GOOD}</answer> Done.",
        "<think>a</think><answer>asthma</answer>",
        "<think>a</think><answer>{'query': 'asthma'}</answer>",
        '<think>a</think><answer>["asthma"]</answer>',
        '<think>a</think><answer>{"q": "asthma"}</answer>',
        '<think>a</think><answer>{"query": 7}</answer>',
        '<think>a</think><answer>{"query": ["asthma"]}</answer>',
        '<think>a</think><answer>{"query": null}</answer>',
        pytest.param(f"<think>a</think><answer>{'[' * 100_000}</answer>", id="deep JSON"),
    ],
)
def test_a_format_error_is_minus_four_in_all(reviews, completion):
    assert rewards(reviews, "query", [("t", completion)]) == [-4]


def test_white_space_around_tags_and_inside_json_is_fine(reviews):
    spaced = '\n <think>\n</think>\n\n<answer>\n{\n "query" : "asthma", "note": 1 }\n</answer>\n'
    assert rewards(reviews, "query", [("t", spaced)]) == [6]


@pytest.mark.parametrize("query", ["(asthma", "", "AND", "\ud800"])
def test_a_rejected_query_has_good_format_and_no_recall(reviews, query):
    assert rewards(reviews, "query", [("t", answer(query))]) == [-2.5]


def test_without_reasoning_the_answer_stands_alone(reviews):
    pairs = [("t", f"<answer>{GOOD}</answer>"), ("t", answer("asthma"))]
    assert rewards(reviews, "query", pairs, "sides.query.generator.reasoning=false") == [6, -4]


def test_recall_counts_only_the_fetched_hits_up_to_the_topics_date(reviews):
    assert rewards(reviews, "query", [("t", answer("asthma"))], "backend.k=30") == [2]
    assert rewards(reviews, "query", [("old", answer("yoga")), ("new", answer("yoga"))]) == [5, 6]


def test_tiers_and_penalties_are_options(reviews):
    options = ["reward.tiers={0.2: 2, 0.9: 7}", "reward.below=-1", "format_reward=0.5", "format_penalty=-9"]
    pairs = [("t", text) for text in (answer("n90"), answer("n20"), answer("n19"), "junk")]
    assert rewards(reviews, "query", pairs, *(f"sides.query.{each}" for each in options)) == [7.5, 2.5, -0.5, -9]


def test_the_format_part_applies_once_outside_the_weighted_rewards(reviews):
    both = "sides.query.reward=[{type: tiered_recall, weight: 2}, {type: f1, weight: 10}]"
    assert rewards(reviews, "query", [("t", answer("asthma")), ("t", "junk")], both) == [1 + 2 * 5 + 10, -4]


def test_precision_uses_the_total_number_of_hits(reviews):
    # One hit is fetched and it is relevant, but the query matches 102 studies.
    scored = rewards(reviews, "query", [("new", answer("yoga OR asthma"))], "sides.query.reward=f1", "backend.k=1")
    assert scored == pytest.approx([2 / 103])
