"""The contract tests for suggesters and baselines pass the built-ins, and catch the faults that they name."""

import numpy as np
import pytest

from qrl import api, testing


@pytest.mark.parametrize(("name", "backend"), [("index_keywords", "keywords"), ("clauses", "local")])
def test_built_in_suggesters_keep_the_contract(name, backend):
    testing.check_suggester(testing.installed("suggester", name), testing.installed("backend", backend))


@pytest.mark.parametrize(
    ("name", "backend"),
    [
        ("bm25", "local"),
        ("bm25", "keywords"),
        ("bm25_tuned", "keywords"),
        ("ranker", "keywords"),
        ("rare_words", "local"),
    ],
)
def test_built_in_baselines_keep_the_contract(name, backend):
    testing.check_baseline(testing.installed("baseline", name), testing.installed("backend", backend))


class Counting(api.Suggester):
    """Counts the relevant pairs that an input has no part in. A `fault` counts something that it should not."""

    name = "counting"

    fault: str = ""
    place: str = "candidates"

    def fit(self, job):
        pairs = [{"query": query, "item": item} for query, grades in job.judgments.items() for item in grades]
        api.save_state(job.folder / "state", {"owners": [pair[job.side] for pair in pairs]})

    def open(self, context):
        owners, fault, place = api.load_state(context.folder / "state")["owners"], self.fault, self.place

        def count(record, batch, asked_for):
            faults = {"judgments": owners.count(record.id), "batch": len(batch)}
            return len(owners) - owners.count(record.id) + (faults.get(fault, 0) if asked_for == place else 0)

        class Opened:
            def __call__(self, records):
                return [[api.Candidate("desk", 1, {"n": count(record, records, "candidates")})] for record in records]

            def annotate(self, records, texts):
                pairs = zip(records, texts, strict=True)
                return [{"n": np.full(len(own), count(record, records, "annotations"))} for record, own in pairs]

        return Opened()


@pytest.mark.parametrize("side", ["query", "item"])
@pytest.mark.parametrize("place", ["candidates", "annotations"])
@pytest.mark.parametrize(("fault", "message"), [("judgments", "its own judgments"), ("batch", "its batch")])
def test_a_suggester_may_learn_from_other_inputs_alone(side, place, fault, message):
    class OneSided(Counting):
        sides = (side,)

    testing.check_suggester(OneSided(place=place))
    with pytest.raises(AssertionError, match=f"must not depend on {message}"):
        testing.check_suggester(OneSided(place=place, fault=fault))


def test_a_suggester_that_wrongly_says_it_needs_no_encoder_is_caught():
    class Encoding(api.Suggester):
        name, encodes = "encoding", False

        def open(self, context):
            return lambda records: [[] for _ in context.encoder.queries(records).scales]

    with pytest.raises(AssertionError, match="must not use the encoder"):
        testing.check_suggester(Encoding())


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda job: [api.Hits()], "1 results for 6 queries"),
        (lambda job: [api.Hits(["absent"])] * len(job.queries), "ids of items"),
        (lambda job: [api.Hits([str(len(job.queries))])] * len(job.queries), "its batch"),
        (lambda job: None, "it must run"),
    ],
)
def test_a_faulty_baseline_is_caught(answer, message):
    class Faulty(api.Baseline):
        name = "faulty"

        def retrieve(self, job):
            return answer(job)

    with pytest.raises(AssertionError, match=message):
        testing.check_baseline(Faulty())
