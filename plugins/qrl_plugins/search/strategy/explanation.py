"""Saying where each term of a strategy came from, and what a reviewer should check."""

from collections.abc import Iterator, Sequence

from qrl.api import Explanation, Record, Source
from qrl_plugins.search.boolean.render import to_pubmed
from qrl_plugins.search.boolean.syntax import parse
from qrl_plugins.search.boolean.tree import QueryError, operands
from qrl_plugins.search.strategy.concepts import INTERVENTION, POPULATION, Concept, Need
from qrl_plugins.search.strategy.filters import FILTERS
from qrl_plugins.search.strategy.offers import Offer
from qrl_plugins.search.strategy.parts import without_filter
from qrl_plugins.search.strategy.plan import Plan
from qrl_plugins.search.strategy.thesaurus import words_of
from qrl_plugins.search.strategy.word_classes import KIND_NOUNS, is_abbreviation, is_content, is_searchable
from qrl_plugins.search.strategy.word_forms import lemma
from qrl_plugins.search.words import meaningful_words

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
    return Explanation(sources, list(_notes(question, plan, searched, has_mesh)))


def _notes(question: Record, plan: Plan, searched: Sequence[Concept], has_mesh: bool) -> Iterator[str]:
    roles = {concept.role for concept in searched}
    for role, letter in ((POPULATION, "P"), (INTERVENTION, "I")):
        if role not in roles and question.fields.get(letter) and not plan.is_free_text:
            yield f"the {role} '{question.fields[letter]}' adds no concept to search for, so it has no block"
    if plan.is_free_text:
        yield "the concepts were picked out of free text; to choose them yourself, label them, as in P: … I: …"
    names = [name for concept in searched for name in concept.names]
    for name in names:
        if len(name.words) == 1 and is_abbreviation(name.text):
            if name.subject is None:
                yield f"'{name.text}' is searched as it stands; if it is an abbreviation, give its long form too"
            elif not is_searchable(name.text):
                yield f"'{name.text}' is read as {(name.subject.synonyms or name.subject.headings)[0]}"
    if not has_mesh:
        yield "without backend.mesh, only common subjects get a MeSH heading, and none gets its entry terms"
    elif unknown := [f"'{name.text}'" for name in names if name.subject is None]:
        yield f"MeSH has no heading for {' or '.join(unknown)}; add any synonyms, brand names or supplementary concept"
    covered = {lemma(word) for concept in searched for name in concept.names for word in name.words}
    covered |= {lemma(short) for short in plan.abbreviations} | KIND_NOUNS
    text = plan.searched_text
    meaningful = set(map(lemma, meaningful_words(text))) - {"without", "not", "no"}
    words = (word for word in words_of(text) if is_content(word) and lemma(word) in meaningful - covered)
    if left := list(dict.fromkeys(words)):
        yield f"these words are not searched, so screen for them: {', '.join(left)}"
