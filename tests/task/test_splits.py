"""The training, validation and evaluation splits."""

from support import replace_text, task_of


def test_the_three_splits_are_disjoint_and_seeded(shop):
    def splits(*overrides):
        task = task_of(shop, *overrides)
        return [
            [query.id for query in split] for split in (task.splits.train, task.splits.validation, task.splits.eval)
        ]

    train, validation, held_out = splits("validation=0.25")
    assert (len(validation), sorted(map(int, train + validation)), held_out) == (2, list(range(8)), ["8", "9", "10"])
    assert splits("validation=2") == [train, validation, held_out] != splits("validation=2", "seed=1")
    assert splits("validation=0")[1] == []
    assert splits("data.eval_ids=null")[2] == splits("data.eval_ids=null", "seed=1")[2] != []


def test_a_training_query_that_repeats_an_evaluation_query_is_left_out(shop):
    replace_text(shop.parent / "shop/query.csv", "work table", "RED  Desk")
    task = task_of(shop)
    assert "4" not in {query.id for query in task.splits.train}
    assert task.splits.dropped["repeat an evaluation query"] == 1
