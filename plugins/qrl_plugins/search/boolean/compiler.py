"""From a parsed query to tantivy's queries, and what the mirror cannot do for it."""

import re
from collections.abc import Collection, Sequence

from tantivy import FieldType, Occur, Query

from qrl_plugins.search.boolean.mesh import Mesh
from qrl_plugins.search.boolean.render import notes, orders, patterns, phrases
from qrl_plugins.search.boolean.store import SCHEMA, STEMS, WHOLE_FIELDS, WORDS, composed, first_day, last_day
from qrl_plugins.search.boolean.tree import Dates, Group, Node, QueryError, Term, leaves
from qrl_plugins.search.words import without_function_words

_FIELDS = {
    "ti": ("title",),
    "tiab": ("title", "text"),
    "tw": ("title", "text", "indexing"),
    "all": ("title", "text", "indexing", "au", "ta"),
}
_OCCURS = {"AND": Occur.Must, "OR": Occur.Should, "NOT": Occur.MustNot}


def any_of(queries: Sequence[Query]) -> Query:
    return queries[0] if len(queries) == 1 else Query.boolean_query([(Occur.Should, each) for each in queries])


def all_of(queries: Sequence[Query]) -> Query:
    return queries[0] if len(queries) == 1 else Query.boolean_query([(Occur.Must, each) for each in queries])


def days(first: int, last: int) -> Query:
    return Query.range_query(SCHEMA, "day", FieldType.Unsigned, first, last)


def bag_of_stems(text: str) -> Query:
    stems = STEMS.analyze(composed(without_function_words(text)))
    return any_of([Query.term_query(SCHEMA, "stems", stem, "freq") for stem in stems])


class Compiler:
    def __init__(self, fields: Collection[str], mesh: Mesh) -> None:
        self._present, self._mesh = fields, mesh

    def compile(self, node: Node) -> Query:
        if isinstance(node, Group):
            first, *rest = map(self.compile, node.operands)
            occur = _OCCURS[node.operator]
            lead = Occur.Must if node.operator == "NOT" else occur
            return Query.boolean_query([(lead, first), *((occur, each) for each in rest)])
        if isinstance(node, Dates):
            return days(first_day(node.first), last_day(node.last))
        if node.tag in WHOLE_FIELDS:
            return self._whole(node)
        fields = self._fields(node)
        return all_of([self._phrase(text, fields, node.near) for text in phrases(node)])

    def single_words(self, term: Term) -> tuple[list[str], Collection[str]] | None:
        """The fields and the words of a term that any one of those words satisfies, wherever it stands."""
        if term.tag in WHOLE_FIELDS:
            return None if term.tag == "pmid" else ([term.tag], self._keys(term))
        first, *rest = phrases(term)
        return None if rest or len(words := _words(first)) > 1 else (self._fields(term), words)

    def notes(self, tree: Node) -> list[str]:
        found = notes(tree)
        for leaf in leaves(tree):
            if isinstance(leaf, Dates):
                if "day" not in self._present:
                    found.append(f"the corpus has no dates, so [{leaf.tag}] matches nothing")
                elif leaf.tag != "dp":
                    found.append(f"the mirror has only publication dates, and uses them for [{leaf.tag}]")
            elif not self._fields(leaf):
                found.append(f"the corpus has no [{leaf.tag}] field, so those terms match nothing")
            elif leaf.tag in ("mh", "majr", "pt") and not self._mesh.given:
                found.append(f"without backend.mesh, [{leaf.tag}] has no narrower headings and no entry terms")
            elif leaf.tag in ("mh", "majr") and not self._mesh.knows(leaf.text):
                found.append(f"'{leaf.text}' is no heading or entry term of the MeSH file")
        return list(dict.fromkeys(found))

    def _fields(self, term: Term) -> list[str]:
        return [field for field in _FIELDS.get(term.tag, (term.tag,)) if field in self._present]

    def _keys(self, term: Term) -> set[str]:
        if term.tag == "pmid":
            return set(term.text.lower().replace(",", " ").split())
        return {self._mesh.qualifier(term.text)} if term.tag == "sh" else self._mesh.headings(term.text, term.explode)

    def _whole(self, term: Term) -> Query:
        keys = self._keys(term)
        wild = [_matching(term.tag, key) for key in keys if "*" in key and term.tag != "pmid"]
        return any_of([Query.term_set_query(SCHEMA, term.tag, list(keys)), *wild])

    def _phrase(self, text: str, fields: Sequence[str], near: int | None) -> Query:
        words = _words(text)
        if len(words) < 2:
            return any_of([_word(field, word) for field in fields for word in words])
        if "*" in text:
            return any_of([Query.regex_phrase_query(SCHEMA, field, [*map(_regex, words)]) for field in fields])
        each = [tuple(words)] if near is None else orders(words)
        return any_of([Query.phrase_query(SCHEMA, field, [*order], near or 0) for field in fields for order in each])


def _words(text: str) -> list[str]:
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
    """A pattern holds only letters, digits, spaces, slashes and wildcards."""
    return re.sub(r"\*+", ".*", pattern)
