"""The existing rewrites that a side starts from."""

from support import read_jsonl, refusal, write_jsonl


def test_a_rewrites_file_is_checked(shop):
    path = shop.parent / "items.jsonl"
    for rows, cause in [
        ([{"id": 0, "keywords": [1]}], "items.jsonl:1: 'keywords' should be a list of text"),
        ([{"id": 0, "words": []}], "'keywords' is missing"),
        ([{"id": "sku-1", "keywords": []}], "no line of"),
        ([*read_jsonl(path), {"id": 0, "keywords": ["other"]}], "items.jsonl:13: '0' already has a different rewrite"),
    ]:
        write_jsonl(path, rows)
        assert cause in refusal("eval", shop)
