"""Saying where each term of a strategy came from."""

from collections.abc import Sequence

from qrl.api import Explanation, Record, Source
from qrl_plugins.search.boolean.render import to_pubmed
from qrl_plugins.search.boolean.syntax import parse
from qrl_plugins.search.boolean.tree import QueryError, operands
from qrl_plugins.search.strategy.concepts import Need
from qrl_plugins.search.strategy.filters import FILTERS
from qrl_plugins.search.strategy.notes import notes_on
from qrl_plugins.search.strategy.offers import Offer
from qrl_plugins.search.strategy.parts import without_filter
from qrl_plugins.search.strategy.plan import Plan

_ELSEWHERE = "a language model or another suggester"


def explain(question: Record, strategy: str, plan: Plan, offers: Sequence[Offer], has_mesh: bool) -> Explanation:
    subject, filter_name = without_filter(strategy)
    try:
        blocks = [
            [to_pubmed(term).query for term in operands(block, "OR")] for block in operands(parse(subject), "AND")
        ]
    except QueryError as error:
        return Explanation(fault=str(error))
    known = {
        concept: {
            to_pubmed(parse(term.query)).query: term.source
            for one in offers
            if one.concept is concept
            for term in one.terms
        }
        for concept in plan.concepts
    }
    sources, searched = [], []
    for terms in blocks:
        owner = max(known, key=lambda concept: len(known[concept].keys() & terms), default=None)
        own = known[owner] if owner and known[owner].keys() & terms else {}
        label = f"{owner.role}: {owner.text}" if owner and own else "another concept"
        sources += [Source(term, label, own.get(term, _ELSEWHERE if known else "the question")) for term in terms]
        searched += [owner] if owner and own else []
    if lost := [concept for concept in plan.concepts if concept.need == Need.REQUIRED and concept not in searched]:
        return Explanation(fault=f"it has no block for '{lost[0].text}'")
    if filter_name:
        sources.append(Source(FILTERS[filter_name].query, "study design", FILTERS[filter_name].source))
    return Explanation(sources, list(notes_on(question, plan, searched, subject, has_mesh)))
