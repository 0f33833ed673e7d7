"""Strategies in numbered lines, as people paste them and as qrl writes them."""

import random

import pytest

from qrl.api import Combination, Line
from qrl_plugins.languages.boolean import BooleanLanguage
from qrl_plugins.search.boolean.render import to_pubmed
from qrl_plugins.search.boolean.syntax import parse
from qrl_plugins.search.boolean.tree import QueryError
from support import read_jsonl

lines = BooleanLanguage().lines
HISTORY = (
    "Search number,Query,Sort By,Filters,Search Details,Results,Time\r\n"
    '7,#2 AND #5,,,"""a""[Title] AND x",12,10:02:11\r\n'
    '5,"""c d""",Most Recent,,"""c d""[All Fields]","1,200",10:01:40\r\n'
    '2,a[ti] OR b,,,x,"35,017",10:01:02\r\n'
)


def sent(text):
    return to_pubmed(parse(text)).query


def written(text):
    return "\n".join(f"#{line.number} {line.text}" for line in lines(text))


@pytest.mark.parametrize(
    "strategy",
    [
        '#1 a[ti] OR b\n#2 "c d"\n#3 #1 AND #2',
        '#1. a[ti] OR b\r\n\r\n#2: "c d"\r\n#3) #1 AND#2\r\n',
        '#1 a[ti] OR b\r#2 "c d"\r#1 AND #2',
        '1. a[ti] OR b\n2. "c d"\n3. 1 and 2',
        '1) a[ti] OR b\n2) "c d"\n3) #1 AND #2',
        '1 a[ti] OR b\n2 "c d"\n3 1 AND 2',
        '  1\ta[ti] OR b\n  2\t"c d"\n  3\tand/1-2',
        '1.a[ti] OR b\n2."c d"\n1 and 2',
        '1. a[ti] OR b\n2. 1 and "c d"',
        'a[ti] OR b\n"c d"\n#1 AND #2',
        'a[ti]\nb\n1 or 2\n\n"c d"\n3 and 4',
        '(a[ti]\nOR b\n)\n"c d"\n#1 AND\n#2',
        '#1 a[ti] OR\n   b\n#2 "c\n   d"\n#3 #1\nAND #2',
        '#1 a\n[ti]\nOR b\n#2 "c d"\n#3 #1 AND\n#2',
        '#1\na[ti] OR b\n#2\n"c d"\n#3\n#1 AND #2',
        '#1 a[ti]\n#2 b\n#3 #1-#2/OR\n#4 #3 AND "c d"',
        '#1 a[ti]\n#2 b\n#3 "c d"\n#4 {OR #1\u2013#2} AND #3',
        '1 a[ti]\n2 b\n3 "c d"\n4 OR/1,2\n5 4 and 3',
        '#3 #1 AND #2\n#2 "c d"\n#1 a[ti] OR b',
        '3 1 and 2\n2 "c d"\n1 a[ti] OR b',
        "#1\u00a0a[ti] OR b\n#2\u00a0“c d”\n#3\u00a0#1 AND #2",
        'Search\tQuery\tResults\n#1\ta[ti] OR b\t35,017\n#2\t"c d"\t0\n#3\t#1 AND #2\t12',
        '1 a[ti] OR b (35017)\n2 "c d" (1200)\n3 1 and 2 (12)',
        '#2 Search: #1 AND "c d" Sort by: Most Recent\n#1 Search: a[ti] OR b',
        '1. Population: adults\na[ti] OR b\n2 Intervention: drugs\n"c d"\nCombined\n1 AND 2',
        HISTORY,
        HISTORY.replace('"1,200"', "1").replace('"35,017"', "2").replace(",", "\t"),
    ],
)
def test_a_strategy_is_read_as_it_was_pasted(strategy):
    assert sent(strategy) == '(a[ti] OR b) AND "c d"'


@pytest.mark.parametrize(
    ("strategy", "query"),
    [
        ("#1 asthma[tiab]", "asthma[tiab]"),
        ("5 fluorouracil\ncancer\n#1 AND #2", "(5 fluorouracil) AND cancer"),
        (
            "1 cancer\n2 5 fluorouracil OR\n6 mercaptopurine\n3 1 and 2",
            "cancer AND ((5 fluorouracil) OR (6 mercaptopurine))",
        ),
        ("#1 type AND (1 OR 2)\n#2 #1 AND 3[ip]", "(type AND (1 OR 2)) AND 3[ip]"),
        ('1. type 1 OR "2" OR 2010\n2. 1 not x', '((type 1) OR "2" OR 2010) NOT x'),
        ('#1 "#2 pencil"\n#2 #1 OR randomi#ed', '"#2 pencil" OR randomi#ed'),
        ("#1 Wounds and Injuries[mh]\n#2 #1 AND x", '"Wounds and Injuries"[mh] AND x'),
        ("a\nb\n#1 OR 2", "a OR b"),
        ("#1 covid 19\n#2 #1 AND phase 3", "(covid 19) AND (phase 3)"),
        ("#1\ttype 2\t1,200\n#2\t#1 OR\t2010", "(type 2) OR 2010"),
    ],
)
def test_numbers_and_names_in_a_line_stay_words(strategy, query):
    assert sent(strategy) == query


@pytest.mark.parametrize(
    "query",
    [
        *("5 fluorouracil", "1 or 2", "1. asthma", "5 fluorouracil OR\n6 mercaptopurine", "1 mg OR\n2 mg OR 1"),
        *("1 year\n2 years", "covid AND\n19", "11679464 OR\n15450119", '"#1 cause"\nAND x', "a\nAND\nb\n"),
    ],
)
def test_a_text_without_references_is_one_query(query):
    assert parse(query) == parse(" ".join(query.split()) + " ")


@pytest.mark.parametrize(
    ("strategy", "cause"),
    [
        ("#1 a\n#2 #3 OR b\n#3 #1 AND #2", "line 2: it refers to #3, which comes after it"),
        ("#1 a\n#2 #1 OR #2", "line 2: it refers to itself"),
        ("#1 a\n#2 b\n#3 #1 AND #7", "line 3: it refers to #7, and there is no such line"),
        ("#1 a\n#1 b\n#2 #1", "two lines have the number 1"),
        ("#1 a\n#2 b\n#3 #1-#2", "write #1-#2/OR"),
        ("#1 a\n#2 b\n#3 OR/2-1", "runs backwards"),
        ("#1 a\n#2 b\n#4 OR/1-3", "takes in #3"),
        ("#1 a\n#2 b\n#3 #1 #2", "#1 needs AND, OR or NOT"),
        ("#1 a\n#2 (#1 OR b)[ti]", r"cannot take the tag \[ti\]"),
        ("#1 (a OR b\n#2 c\n#3 #1 AND #2", "line 1: the parenthesis at position 1 is never closed"),
        ("#1 a OR\n#2 c\n#3 #1 AND #2", "line 1: the operator at position 3"),
        ("#1 a[ti]\nb[ti]\n#2 #1 AND c", r"'b\[ti\]' at position 10 needs a line number"),
        ("1 a\n2 b\n3 1 or 2\n4 limit 3 to humans", "line 4: 'limit 3 to' at position 1 is Ovid syntax"),
        ("1 exp Asthma/\n2 b\n3 1 or 2", "line 1: 'exp Asthma/' at position 1 is Ovid syntax"),
        ("#1 a\n" + "".join(f"#{n + 1} #{n} OR #{n}\n" for n in range(1, 90)), "line 15: written out in full, it has"),
        ("#1 child*\n" + "".join(f"#{n + 1} #{n} OR #{n}\n" for n in range(1, 90)), "512 wildcards"),
        ("#1 a\n" + "".join(f"#{n + 1} #{n} OR a\n" for n in range(1, 200)), "more than 100 deep"),
        ("#1 (a\n" + "b\n" * 3000, "3,001 lines, and the limit is 2,000"),
        (HISTORY.splitlines()[0] + "\n", "has no searches"),
    ],
    ids=lambda value: value[:30],
)
def test_a_faulty_strategy_names_its_line(strategy, cause):
    with pytest.raises(QueryError, match=cause):
        parse(strategy)


@pytest.mark.parametrize(
    ("strategy", "note"),
    [
        ("#1 a\n#2 b\n#3 #2 OR c\n#4 #1 AND d", "the search is its last line, #4, which does not use #2, #3"),
        ("Asthma review\n#1 a", "'Asthma review' is taken for a heading"),
        ("1. a\n2. b", "no line combines the others"),
        (HISTORY.replace("Most Recent,", ",English"), "#5 had the filters 'English'"),
    ],
)
def test_what_is_not_searched_is_named(strategy, note):
    (given,) = lines(strategy)[-1].notes
    assert note in given


def test_each_line_has_its_text_and_a_query_that_runs_alone():
    assert lines("1. a or b\n2. 2010:2020[dp]\n3. 1 and 2 not c not d") == [
        Line(1, "a or b", "a OR b"),
        Line(2, "2010:2020[dp]", "2010:2020[dp]", dates=("2010:2020[dp]",)),
        Line(
            3,
            "#1 and #2 not c not d",
            "((a OR b) AND 2010:2020[dp]) NOT c NOT d",
            Combination("NOT", (Combination("AND", (1, 2)), "c OR d")),
        ),
    ]


@pytest.mark.parametrize(
    ("query", "strategy"),
    [
        ("(a OR b) AND (c OR d)", "#1 a OR b\n#2 c OR d\n#3 #1 AND #2"),
        ("a AND b NOT (c NOT d)", "#1 a\n#2 b\n#3 c NOT d\n#4 (#1 AND #2) NOT #3"),
        ("(a AND b) OR c", "#1 a AND b\n#2 c\n#3 #1 OR #2"),
        ("a OR heart attack", "#1 a OR (heart attack)"),
        ("type AND (1 OR 2)", "#1 type\n#2 1[all] OR 2[all]\n#3 #1 AND #2"),
        ("a AND (b", "#1 a AND (b"),
    ],
)
def test_a_query_is_split_into_its_blocks(query, strategy):
    assert written(query) == strategy


@pytest.mark.parametrize("seed", range(4))
def test_written_lines_read_back_as_the_same_query(seed):
    rng = random.Random(seed)
    terms = [
        *("asthma", "heart attack", "child*[tiab]", '"a or b"', "1", "2", "3", "type 2", "5 fluorouracil", "2010"),
        *('"#1"', "2010:2012[dp]", "1 2[pmid]", "smith j[au]", '"Wounds and Injuries"[mh]', '"a b"[ti:~2]', "1-2"),
        *("10.1000/a(1)2[doi]", "Search: x", "1. x", "note: y", "x 12", "TNF-\u03b1", '"or/1-2"', "C#"),
    ]

    def query(depth):
        parts = [f"({query(depth - 1)})" if depth and rng.random() < 0.4 else rng.choice(terms) for _ in range(4)]
        rest = (f" {rng.choice(['AND', 'AND', 'OR', 'NOT'])} {part}" for part in parts[1 : rng.randint(1, 4)])
        return parts[0] + "".join(rest)

    for _ in range(500):
        strategy = written(text := query(2))
        assert sent(strategy).replace("[all]", "") == sent(text), text
        assert [line.text for line in lines(strategy)] == [line.text for line in lines(text)], text


def test_real_strategies_read_back(real_data):
    checked = 0
    for row in read_jsonl(real_data / "boolean_queries.jsonl"):
        if len(split := lines(row["query"])) > 1:
            assert sent(written(row["query"])) == sent(split[-1].query) == sent(row["query"]), row["id"]
            checked += 1
    assert checked > 100
