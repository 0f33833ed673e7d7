import random
import string

import pytest

from qrl.api import Corpus, Record, Request, digest
from qrl_plugins.backends.local import Local
from qrl_plugins.search.syntax import QueryError, parse
from support import qrl_json, refusal

WORDS = ["heart", "hearts", "heat", "attack", "aspirin", "child", "children", "pain", "b12", "the", "android", "note"]


def open_local(records, **options):
    return Local(**options).open(Corpus(lambda: records, lambda: digest([repr(records)])))


def random_leaf(rng):
    """A term's text, and a function that tests a record for it by scanning."""
    words, kind = rng.choices(WORDS, k=rng.choice([1, 1, 2])), rng.choice(["plain", "plain", "prefix", "title"])
    if kind == "prefix":
        words[-1] = words[-1][:4]

    def holds(record):
        ending = "" if kind == "prefix" else " "
        texts = [record.text] if kind == "title" else record.fields.values()
        return any(f" {' '.join(words)}{ending}" in f" {text.lower()} " for text in texts)

    text = " ".join(words) + ("*" if kind == "prefix" else "")
    text = rng.choice([f'"{text}"', text.replace(" ", "-")])
    return rng.choice([text, text.upper()]) + ("[ti]" if kind == "title" else ""), holds


def random_query(rng, depth):
    if depth == 0 or rng.random() < 0.3:
        return random_leaf(rng)
    operands = [random_query(rng, depth - 1) for _ in range(rng.randint(2, 4))]
    operators = rng.choices(["AND", "OR", "OR", "NOT"], k=len(operands) - 1)

    def holds(record):
        value = operands[0][1](record)
        for operator, (_, test) in zip(operators, operands[1:], strict=True):
            value = {"AND": value and test(record), "OR": value or test(record), "NOT": value and not test(record)}[
                operator
            ]
        return value

    rest = (
        f" {rng.choice([each, each.lower()])} {text}" for each, (text, _) in zip(operators, operands[1:], strict=True)
    )
    return f"({operands[0][0]}{''.join(rest)})", holds


@pytest.mark.parametrize("seed", range(5))
def test_search_equals_a_naive_scan(seed):
    rng = random.Random(seed)
    records = []
    for key in rng.sample(range(1, 5000), 150):
        title, text = (" ".join(rng.choices(WORDS, k=rng.randint(0, size))) for size in (3, 9))
        records.append(
            Record(str(key), title.title(), {"title": title, "text": text}, rng.choice([None, "1999", "2005", "2012"]))
        )
    search = open_local(records, k=20)
    for _ in range(200):
        (query, holds), date = random_query(rng, 3), rng.choice([None, "2005-01-01", "2000"])
        visible = [each for each in records if not (date and each.date and each.date > date[:4])]
        expected = sorted((each.id for each in visible if holds(each)), key=int, reverse=True)
        (hits,) = search([Request(Record("q", "", date=date), query)])
        assert (hits.rejected, hits.total, list(hits.ids)) == (None, len(expected), expected[:20]), query


@pytest.mark.parametrize(
    ("query", "same"),
    [
        ("a OR b AND c", "a or b and c"),
        ("a b", "a AND b"),
        ("x OR a b", "x OR (a AND b)"),
        ("(a)(b)", "a AND b"),
        ("a AND NOT b", "a NOT b"),
        ("a & b | c", "a AND b OR c"),
        ("“a b”\u00a0OR\nc", '"a b" OR c'),
        ("a b[Title/Abstract]", '"a b"'),
        ("a - b", "a AND b"),
    ],
)
def test_spellings_of_one_query(query, same):
    assert parse(query) == parse(same)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("", "empty"),
        ("a AND (b OR c", "position 7 is never closed"),
        ("a) OR b", "position 2 closes nothing"),
        ('a "b', "position 3 has no partner"),
        ("a AND", "ends with an operator"),
        ("NOT a", "expected a term before 'NOT' at position 1"),
        ("a OR OR b", "position 6"),
        ("()", "expected a term"),
        ("...", "no words"),
        ("- NOT a", "each side"),
        ("a[xx]", "[xx] at position 2"),
        ("wom*n", "may only end"),
        ("(" * 101 + "a" + ")" * 101, "more than 100 deep"),
        ("a " * 50_001, "limit is 100,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_query_names_its_cause(reviews, query, cause):
    assert cause in refusal("search", reviews, "--", query)


def test_any_text_is_searched_or_rejected():
    rng = random.Random(0)
    search = open_local([Record("1", "café a b", {"title": "café a b"})])
    pieces = [*string.punctuation, *' ()"é中\x00\u0301²', " AND ", " OR ", " NOT ", "a", "b", "[ti]"]
    queries = ["".join(rng.choices(pieces, k=rng.randint(1, 8))) for _ in range(5000)]
    found = search([Request(Record("q", ""), query) for query in queries])
    assert {(hits.total, hits.rejected is None) for hits in found} == {(0, False), (0, True), (1, True)}


def test_a_long_flat_query_is_within_the_limits():
    assert len(parse(" OR ".join(["word"] * 10_000)).rest) == 9_999
    with pytest.raises(QueryError):
        parse(" OR ".join(["word"] * 20_000))


@pytest.mark.parametrize("title", ["Ménière disease", "Me\u0301nie\u0300re disease"])
def test_accents_are_folded_however_they_are_encoded(title):
    queries = ("meniere", "MÉNIÈRE", "me\u0301nie\u0300re")
    found = open_local([Record("1", title, {})])([Request(Record("q", ""), text) for text in queries])
    assert [hits.total for hits in found] == [1, 1, 1]


def test_the_command_gives_the_total_and_the_newest_ids(reviews):
    assert qrl_json("search", reviews, "migraine OR n3", "backend.k=3") == {"total": 5, "ids": ["1000", "500", "3"]}


def test_bm25_mode_ranks_a_bag_of_stems(reviews):
    assert qrl_json("search", reviews, "adult AND (yoga", "backend.mode=bm25") == {"total": 2, "ids": ["500", "1000"]}
