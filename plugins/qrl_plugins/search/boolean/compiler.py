"""Turning the terms of a parsed query into tantivy's queries, and naming what the mirror cannot do for it."""

import re
from collections.abc import Collection, Iterator, Sequence

from tantivy import Occur, Query

from qrl_plugins.search.boolean.fields import STAND_INS, WHOLE_FIELDS, searched_fields
from qrl_plugins.search.boolean.mesh import Mesh
from qrl_plugins.search.boolean.schema import SCHEMA, WORDS
from qrl_plugins.search.boolean.spelling import heading_key, patterns, standard_spelling
from qrl_plugins.search.boolean.subheadings import is_subheading, subheadings
from qrl_plugins.search.boolean.terms import listed_ids, orders, phrases
from qrl_plugins.search.boolean.tree import Dates, Leaf, Node, QueryError, Term, leaves, notes


def any_of(queries: Sequence[Query]) -> Query:
    return queries[0] if len(queries) == 1 else Query.boolean_query([(Occur.Should, query) for query in queries])


def all_of(queries: Sequence[Query]) -> Query:
    return queries[0] if len(queries) == 1 else Query.boolean_query([(Occur.Must, query) for query in queries])


class Compiler:
    """Compiles queries for one index, given the fields that its records have and the MeSH vocabulary."""

    def __init__(self, fields: Collection[str], mesh: Mesh) -> None:
        self._present, self._mesh = fields, mesh

    def compile(self, term: Term) -> Query:
        """Return the query for a term that `Postings` cannot find, such as a phrase."""
        fields = self._fields(term)
        return all_of([self._phrase(text, fields, term.near) for text in phrases(term)])

    def single_words(self, term: Term) -> tuple[list[str], Collection[str]] | None:
        """If any one of some words satisfies the term, return its fields and those words, to look up in `Postings`."""
        fields = self._fields(term)
        if fields and fields[0] in WHOLE_FIELDS:
            return fields, self._keys(term)
        first, *rest = phrases(term)
        return None if rest or len(words := _words(first)) > 1 else (fields, words)

    def notes(self, tree: Node) -> list[str]:
        """Return a message for each part of the query that the mirror does not search as PubMed would."""
        return list(dict.fromkeys([*notes(tree), *(note for leaf in leaves(tree) for note in self._shortfalls(leaf))]))

    def _shortfalls(self, leaf: Leaf) -> Iterator[str]:
        if isinstance(leaf, Dates):
            if "day" not in self._present:
                yield f"the corpus has no dates, so [{leaf.tag}] matches nothing"
            elif leaf.tag != "dp":
                yield f"the mirror has only publication dates, and uses them for [{leaf.tag}]"
        elif not searched_fields(leaf.tag, leaf.quoted):
            yield f"the mirror cannot search [{leaf.written_tag}], so those terms match nothing"
        elif not self._fields(leaf):
            yield f"the corpus has no [{leaf.tag}] field, so those terms match nothing"
        elif leaf.tag in STAND_INS:
            yield f"the mirror searches {STAND_INS[leaf.tag][1]} for [{leaf.written_tag}]"
        elif leaf.tag == "sh" and "*" not in leaf.text and not is_subheading(heading_key(leaf.text)):
            yield f"'{leaf.text}' is not a current MeSH subheading"
        elif leaf.tag in ("mh", "majr", "pt") and not self._mesh.given:
            yield f"without backend.mesh, [{leaf.tag}] has no narrower headings and no entry terms"
        elif leaf.tag in ("mh", "majr") and not self._mesh.knows(leaf.text):
            yield f"'{leaf.text}' is no heading or entry term of the MeSH file"

    def _fields(self, term: Term) -> list[str]:
        return [field for field in searched_fields(term.tag, term.quoted) if field in self._present]

    def _keys(self, term: Term) -> set[str]:
        """Return the whole values, any one of which satisfies the term."""
        if term.tag == "pmid":
            return {key.lower() for key in listed_ids(term) if "*" not in key}
        if term.tag == "sh":
            return subheadings(heading_key(term.text), term.explode)
        if term.tag in ("mh", "majr", "pt"):
            return self._mesh.headings(term.text, term.explode)
        return {heading_key(term.text)}

    def _phrase(self, text: str, fields: Sequence[str], near: int | None) -> Query:
        words = _words(text)
        if len(words) < 2:
            return any_of([_word(field, word) for field in fields for word in words])
        if "*" in text:
            return any_of([Query.regex_phrase_query(SCHEMA, field, [*map(_regex, words)]) for field in fields])
        allowed = [tuple(words)] if near is None else orders(words)
        return any_of([Query.phrase_query(SCHEMA, field, [*order], near or 0) for field in fields for order in allowed])


def _words(text: str) -> list[str]:
    """Return the words of a text as the index spells them, with their wildcards."""
    text = standard_spelling(text)
    if "*" not in text:
        return WORDS.analyze(text)
    return ["*".join("".join(WORDS.analyze(piece)) for piece in word.split("*")) for word in patterns(text)]


def _word(field: str, word: str) -> Query:
    if "*" not in word:
        return Query.term_query(SCHEMA, field, word, "basic")
    if "*" not in (stem := word.rstrip("*")):
        return Query.fuzzy_term_query(SCHEMA, field, stem, distance=0, prefix=True)  # Far cheaper than a regex.
    return _matching(field, word)


def _matching(field: str, pattern: str) -> Query:
    try:
        return Query.regex_query(SCHEMA, field, _regex(pattern))
    except ValueError as error:
        raise QueryError(f"'{pattern[:40]}' has too many wildcards") from error


def _regex(pattern: str) -> str:
    """Nothing needs escaping, because a pattern holds only letters, digits, spaces, slashes and wildcards."""
    return re.sub(r"\*+", ".*", pattern)
