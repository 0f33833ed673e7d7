"""Search logs as the judgments of the `table` dataset."""

import csv
import importlib.util
import json
from collections import defaultdict
from pathlib import Path

import pytest

from qrl.api import UserError
from qrl_plugins.datasets.table import Table
from support import write_jsonl

# Each query's searches, and the clicks on its first and second result. The rates of the positions are 0.4 and 0.1.
SEARCHES = {"desk": (100, {"a": 4, "b": 15}), "lamp": (100, {"c": 76, "d": 5}), "rug": (5, {"e": 2, "f": 0})}
SEARCHES["vase"] = (5, {"g": 2, "h": 1})
IMPRESSIONS = [
    (query, f"{query}{search}", item, position, search < clicks)
    for query, (count, results) in SEARCHES.items()
    for search in range(count)
    for position, (item, clicks) in enumerate(results.items(), start=1)
]
GAINS = {"desk": {"b": 1.45}, "lamp": {"c": 1.88, "d": 0.55}, "rug": {"e": 1}, "vase": {"g": 1, "h": 1.33}}


def lines(header, rows):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


TOTALS = lines(
    "Search term,SKU,Clicks,Impressions,Avg. position,CTR",
    (
        (query, item, clicks, count, f"{position}.0", "1%")
        for query, (count, results) in SEARCHES.items()
        for position, (item, clicks) in enumerate(results.items(), start=1)
    ),
)
GA4_COMMENTS = "# ----------\n# Shop\n# Free form 1\n# 20260101-20260131\n# ----------\n\n"
LOGS = {
    "totals": TOTALS + "rug,z,0,0,#DIV/0!,\nTotal,,105,420,,\n",
    "GA4's totals": TOTALS.replace("Clicks,Impressions,Avg.", "Items clicked in list,Items viewed in list,Item list"),
    "GA4's file": GA4_COMMENTS + TOTALS.replace("CTR\n", "CTR\n,,105,420,1.5,25%,Grand total\n"),
    "a labelled total": TOTALS + "Grand total,Grand total,105,420,1.5,25%\n",
    "a pivot table": TOTALS + "Grand Total,,105,420,1.5,25%\n",
    "GA4's counts of events": lines(
        "Search term,Item ID,Item list position,Event name,Event count",
        (
            (query, item, position, *event)
            for query, (count, results) in SEARCHES.items()
            for position, (item, clicks) in enumerate(results.items(), start=1)
            for event in (("view_item_list", count), ("select_item", clicks))
        ),
    ),
    "flags": lines("query,session_id,sku,rank,clicked,score", ((*row, 7.5) for row in IMPRESSIONS)),
    "0 or 1": lines("query,note,sku,position,clicks", ((*row[:4], int(row[4])) for row in IMPRESSIONS)),
    "an id for each search": lines("user_query,query_id,object_id,position,is_click", IMPRESSIONS),
    "times": lines("query,user,sku,position,clicked_at", ((*row[:4], "2026-03-01" * row[4]) for row in IMPRESSIONS)),
    "events": lines(
        "query,session,sku,position,event_name",
        [(*row[:4], "impression") for row in IMPRESSIONS]
        + [(*row[:3], "", event) for row in IMPRESSIONS if row[4] for event in ("select_item", "purchase")],
    ),
}


def read(folder, text, **options):
    (folder / "log.csv").write_text(text)
    return Table(judgments=folder / "log.csv", **options).queries()


def weights(queries):
    return {query.text: query.weight for query in (*queries.train, *queries.eval)}


@pytest.mark.parametrize("shape", LOGS)
def test_every_shape_of_log_gives_clicks_over_expected_clicks_and_the_traffic(tmp_path, shape):
    queries = read(tmp_path, LOGS[shape])
    assert queries.judgments == GAINS
    # The result with 4 clicks where 40 were expected is irrelevant. That with none of 0.5 is unjudged.
    assert queries.irrelevant == {"desk": ["a"], "lamp": [], "rug": [], "vase": []}
    assert weights(queries) == {"desk": 100, "lamp": 100, "rug": 5, "vase": 5}


def test_json_lines_may_leave_out_the_flag_of_an_unclicked_result(tmp_path):
    rows = [
        {"query": query, "sku": item, "position": position, **({"clicked": True} if clicked else {})}
        for query, _, item, position, clicked in reversed(IMPRESSIONS)
    ]
    assert Table(judgments=write_jsonl(tmp_path / "log.jsonl", rows)).queries().judgments == GAINS


def test_clicks_alone_are_judged_against_the_querys_other_clicks(tmp_path):
    clicks = [row[:4] for row in IMPRESSIONS if row[4]]
    queries = read(tmp_path, lines("query,session_id,sku,position", clicks + clicks[:1] * 50))
    assert queries.irrelevant["desk"] == ["a"] and queries.judgments["desk"]["b"] > 1
    assert weights(queries) == {"desk": 15, "lamp": 76, "rug": 2, "vase": 2}
    assert queries.notes == {"clicks repeat one of their session, and are counted once": 50}


@pytest.mark.parametrize("write", [None, json.dumps, str, lambda cells: ",".join(map(str, cells))])
def test_algolias_lists_count_as_a_row_for_each_item(tmp_path, write):
    clicks, searches = [row[:4] for row in IMPRESSIONS if row[4]], defaultdict(dict)
    for query, search, item, position in clicks:
        searches[query, search][item] = position
    events = [
        {"eventType": "click", "query": query, "queryID": search, "objectIDs": [*hits], "positions": [*hits.values()]}
        for (query, search), hits in searches.items()
    ]
    events.append({"eventType": "conversion", "query": "desk", "queryID": "desk0", "objectIDs": ["a", "z"]})
    file = write_jsonl(tmp_path / "events.jsonl", events)
    if write:
        with (file := tmp_path / "events.csv").open("w", newline="") as stream:
            rows = ([write(cell) if isinstance(cell, list) else cell for cell in row.values()] for row in events)
            csv.writer(stream).writerows([events[0], *rows])
    queries, expected = Table(judgments=file).queries(), read(tmp_path, lines("query,session_id,sku,position", clicks))
    assert (queries.judgments, weights(queries)) == (expected.judgments, weights(expected))


def test_a_list_of_items_is_read_without_a_logs_other_columns(tmp_path):
    assert read(tmp_path, 'query,objectIDs\ndesk,"[""a"",""b""]"\n').judgments == {"desk": {"a": 1, "b": 1}}


def test_a_query_called_grand_total_is_no_total(tmp_path):
    queries = read(tmp_path, "query,sku,clicks\nGrand total,123,5\ndesk,124,3\nGrand total,,8\n")
    assert queries.judgments == {"grand total": {"123": 1}, "desk": {"124": 1}}


def test_without_positions_a_click_is_relevant_and_other_rows_only_add_traffic(tmp_path):
    text = "timestamp,user_id,device,query,sku\n1,u,x,Desk,a\n2,v,x,desk ,a\n2,v,x,desk,b\n3,w,x,desk,\n4,w,x,,a\n"
    queries = read(tmp_path, text)
    assert (queries.judgments, weights(queries)) == ({"desk": {"a": 1, "b": 1}}, {"Desk": 3})
    assert queries.notes == {
        "rows of the log have no query, and are skipped": 1,
        "rows of the log have no item, and judge nothing": 1,
    }
    assert read(tmp_path, text, threshold=2).judgments == {"desk": {"a": 1}}


def test_a_query_is_missing_only_if_it_is_spelt_as_exports_or_this_file_spell_a_missing_value(tmp_path):
    typed = ("NA", "na", "none", "null", "NULL", "(not set)")
    text = lines("query,sku,user_id", ((query, f"p{n}", "u") for n, query in enumerate(typed)))
    queries = read(tmp_path, text)
    assert queries.judgments == {"na": {"p0": 1, "p1": 1}, "none": {"p2": 1}, "null": {"p3": 1}}
    assert queries.notes == {
        f"rows of the log have '{query}' for a missing query, and are skipped": 1 for query in typed[4:]
    }
    assert "'null' is read as a query that was typed." in queries.sources

    queries = read(tmp_path, text + "desk,p9,NA\n")
    assert queries.judgments["na"] == {"p1": 1}
    assert queries.notes["rows of the log have 'NA' for a missing query, and are skipped"] == 1


@pytest.mark.parametrize(("column", "searches"), [("date", 42), ("session_id", 2)])
def test_a_count_is_of_clicks_unless_each_row_has_its_session(tmp_path, column, searches):
    assert weights(read(tmp_path, f"query,sku,count,{column}\ndesk,a,40,1\ndesk,b,2,2\n")) == {"desk": searches}


def test_threshold_is_a_count_of_clicks_and_click_ratio_a_share_of_those_expected(tmp_path):
    assert read(tmp_path, TOTALS, threshold=6).judgments == {"desk": {"b": 1.45}, "lamp": {"c": 1.88}}
    assert read(tmp_path, TOTALS, click_ratio=1.5).judgments == {"lamp": {"c": 1.88}}
    assert read(tmp_path, TOTALS, click_ratio=0).judgments["desk"] == {"a": 0.12, "b": 1.45}


def test_unread_columns_leave_the_rule_of_any_click(tmp_path):
    queries = read(tmp_path, TOTALS, columns={"impressions": "", "position": "", "session": ""})
    assert queries.judgments["desk"] == {"a": 1, "b": 1} and set(weights(queries).values()) == {1}
    assert set(weights(read(tmp_path, TOTALS, columns={"weight": ""})).values()) == {1}


def test_a_grade_beside_totals_is_still_the_judgment(tmp_path):
    text = "query,sku,rating,clicks,impressions,date\ndesk,a,2,0,9,2026\ndesk,b,0,5,9,2026\n"
    assert read(tmp_path, text).judgments == {"desk": {"a": 2}}
    assert list(read(tmp_path, text, columns={"clicks": "clicks"}).judgments["desk"]) == ["b"]


def rated(header, rating):
    """Four queries show the same four items. Item n is clicked only for query n."""
    rows = ((f"q{q}", f"p{n}", rating(q, n), 40 * (q == n), 100) for q in range(4) for n in range(4))
    return lines(header, rows)


@pytest.mark.parametrize("stars", [(4.5, 0, 3.9, 5), (5, 0, 4, 2), ("4.5 stars", "", "N/A", "3 stars")])
@pytest.mark.parametrize("threshold", [None, 2])
def test_a_rating_that_belongs_to_the_product_is_no_grade(tmp_path, stars, threshold):
    text = rated("query,sku,rating,clicks,impressions", lambda _, n: stars[n])
    assert read(tmp_path, text, threshold=threshold).judgments == {f"q{n}": {f"p{n}": 3.73} for n in range(4)}


@pytest.mark.parametrize("grade", ["rating", "score"])
@pytest.mark.parametrize("others", ["clicks,impressions", "clicks,position", "position,date", "position,user_id"])
def test_a_number_that_depends_on_the_query_is_a_grade_whatever_is_beside_it(tmp_path, grade, others):
    text = rated(f"query,sku,{grade},{others}", lambda q, n: 1 + (q + n) % 4)
    assert read(tmp_path, text, threshold=4).judgments == {f"q{n}": {f"p{3 - n}": 4} for n in range(4)}


def test_dated_ratings_without_clicks_are_grades_even_if_they_agree(tmp_path):
    rows = [(f"q{q}", f"p{n}", n, "2026-01-02") for q in range(3) for n in range(5)]
    assert read(tmp_path, lines("query,sku,rating,date", rows), threshold=4).judgments["q0"] == {"p4": 4}


def test_an_engines_score_in_a_timed_log_is_no_grade(tmp_path):
    rows = [("desk", f"p{n}", n + 1, 17.3 - 5 * n, "2026-01-02") for n in range(3)]
    with_score = read(tmp_path, lines("query,sku,position,score,timestamp", rows)).judgments
    assert with_score == read(tmp_path, lines("query,sku,position,other,timestamp", rows)).judgments


def test_where_no_item_repeats_a_threshold_shows_that_the_rating_is_a_grade(tmp_path):
    text = "query,sku,rating,clicks,impressions\ndesk,a,5,0,90\ndesk,b,1,30,90\n"
    assert list(read(tmp_path, text).judgments["desk"]) == ["b"]
    assert list(read(tmp_path, text, threshold=3).judgments["desk"]) == ["a"]
    with pytest.raises(UserError, match="each pair's grade or each product's stars"):
        read(tmp_path, text + "desk,c,0,1,90\n")


@pytest.mark.parametrize(("table", "weight"), [("id,query\n7,Desk\n", 100), ("id,query,weight\n7,Desk,3\n", 3)])
def test_listed_queries_take_their_traffic_unless_they_have_weights(tmp_path, table, weight):
    (tmp_path / "q.csv").write_text(table)
    queries = read(tmp_path, LOGS["an id for each search"], queries=tmp_path / "q.csv")
    assert (queries.judgments, weights(queries)) == ({"7": GAINS["desk"]}, {"Desk": weight})
    assert queries.notes == {"of the log's queries are unknown, and are left out": 3}


def test_a_logs_own_query_ids_and_splits_are_kept(tmp_path):
    text = "qid,query,sku,position,split\n1,desk,a,1,train\n1,desk,b,2,train\n2,rug,a,1,test\n"
    queries = read(tmp_path, text, columns={"clicks": ""})
    assert [(query.id, query.weight) for query in (*queries.train, *queries.eval)] == [("1", 2), ("2", 1)]


def test_ratings_can_evaluate_what_a_log_trains(tmp_path):
    (tmp_path / "rated.csv").write_text("query,sku,grade\nlamp,c,1\nlamp,d,3\n")
    queries = read(tmp_path, TOTALS, eval_judgments=tmp_path / "rated.csv", threshold=3)
    assert queries.judgments == GAINS | {"lamp": {"d": 3}}
    assert [(query.text, query.weight) for query in queries.eval] == [("lamp", 100)]


def test_a_mark_is_of_thousands_in_a_count_and_of_decimals_in_a_position(tmp_path):
    queries = read(tmp_path, "query;sku;clicks;impressions;position\ndesk;a;9;1.500;1,125\ndesk;b;9;1.500;2,5\n")
    assert (queries.judgments, weights(queries)) == ({"desk": {"a": 1, "b": 1}}, {"desk": 1500})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("query,sku,user_id,was_selected\ndesk,a,u,no\n", "has 'was_selected', but no column that is known as the"),
        ('query,objectIDs,positions,time\ndesk,"[1,2]",[1],9\n', "log.csv:2: the row lists 2 items and 1 positions"),
        ("queryID,objectIDs,eventType\nq1,[1],click\n", "has its queries' ids but no texts"),
        (TOTALS + GA4_COMMENTS + "Date,Users\n", "log.csv:10: a comment follows the rows"),
        (TOTALS + GA4_COMMENTS.replace("\n", ",,,,,\n") + "Date,Users,,,,\n", "log.csv:10: a comment follows the rows"),
        ("query,sku,impressions\ndesk,a,4\n", "has 'impressions', but no column"),
        ("query,sku,event\ndesk,a,tap\n", "no row has a query, an item and a click. Its events are tap"),
        ("query,sku,clicked\ndesk,a,1\ndesk,a,maybe\n", "log.csv:3: expected a number, got 'maybe'"),
        ("query,sku,clicks,impressions\ndesk,a,-1,4\n", "log.csv:2: the count -1 is negative"),
        ("query,sku,position,time\ndesk,a,top,1\n", "log.csv:2: expected a number, got 'top'"),
    ],
)
def test_a_log_that_could_be_misread_is_refused(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


def test_the_user_can_say_which_rows_are_clicks(tmp_path):
    text = "query,sku,user_id,was_selected\ndesk,a,u,no\ndesk,b,u,yes\n"
    assert list(read(tmp_path, text, columns={"clicks": "was_selected"}).judgments["desk"]) == ["b"]
    assert list(read(tmp_path, text, columns={"clicks": ""}).judgments["desk"]) == ["a", "b"]


def test_simulated_clicks_give_grades_nearer_to_the_real_ones_than_any_click_does(real_data, tmp_path):
    spec = importlib.util.spec_from_file_location("clicks", Path(__file__).parents[3] / "benchmarks/click_judgments.py")
    spec.loader.exec_module(benchmark := importlib.util.module_from_spec(spec))
    truth = benchmark.real_grades(real_data / "wands/query.csv", real_data / "wands/label.csv")
    rules = benchmark.compare_rules(truth, list(benchmark.simulate(truth, 100, seed=1)), tmp_path, impressions=False)
    raw = rules.pop("any click")
    for figures in rules.values():
        assert figures["Spearman"] > raw["Spearman"] + 0.08 and figures["precision"] > raw["precision"]
        assert figures["the same, by traffic"] < raw["the same, by traffic"] / 2
    assert rules["totals"]["recall"] > 0.9 * raw["recall"]
