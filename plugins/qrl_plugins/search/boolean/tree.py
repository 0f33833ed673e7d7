"""The tree of a parsed Boolean query."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

Operator = Literal["AND", "OR", "NOT"]


class QueryError(ValueError):
    """The text is not a query that can run."""


class Term(NamedTuple):
    """One word or several to search for in a field. A `*` stands for any characters."""

    text: str
    tag: str = "all"
    """The short form of the field's tag. An unknown tag counts as `all`, as it does in PubMed."""
    quoted: bool = False
    explode: bool = True
    """Whether a heading also stands for the narrower headings below it."""
    near: int | None = None
    """The most words that may come between its words, in any order."""
    notes: tuple[str, ...] = ()
    """Messages about what was written but has no effect."""
    written_tag: str = ""
    """What PubMed is sent between the square brackets. It is empty if the term has no tag."""

    @property
    def loose(self) -> bool:
        """Whether its words may occur apart. PubMed maps such a term to subjects, or else ANDs the words."""
        return self.tag == "all" and not self.quoted


class Dates(NamedTuple):
    """A span of days. Each end is `YYYY`, `YYYY/MM` or `YYYY/MM/DD`."""

    first: str
    last: str
    tag: str
    """The tag that PubMed is sent, which is `dp` for the publication date."""


class Group(NamedTuple):
    """Operands joined by one operator. NOT takes the other operands away from the first."""

    operator: Operator
    operands: tuple["Node", ...]
    depth: int


Leaf = Term | Dates
Node = Leaf | Group


def leaves(node: Node, *, excluded: bool = True) -> Iterator[Leaf]:
    """Yield the leaves in order. If `excluded` is false, skip those that a NOT takes away."""
    if isinstance(node, Group):
        for operand in node.operands if excluded or node.operator != "NOT" else node.operands[:1]:
            yield from leaves(operand, excluded=excluded)
    else:
        yield node


def operands(node: Node, operator: Operator) -> Sequence[Node]:
    """Return what `operator` joins at the top of a query, which is the query itself if it joins nothing."""
    return node.operands if isinstance(node, Group) and node.operator == operator else [node]


def has_exclusion(node: Node) -> bool:
    return isinstance(node, Group) and (node.operator == "NOT" or any(map(has_exclusion, node.operands)))


def without_terms(node: Node, is_dropped: Callable[[Term], bool]) -> Node | None:
    """Return a query without some of its alternatives, or None if it needs one of them to match anything."""
    if not isinstance(node, Group):
        return None if isinstance(node, Term) and is_dropped(node) else node
    left = [without_terms(operand, is_dropped) for operand in node.operands]
    kept = tuple(operand for operand in left if operand is not None)
    if not kept or (node.operator == "AND" and None in left) or (node.operator == "NOT" and left[0] is None):
        return None
    return kept[0] if len(kept) == 1 else node._replace(operands=kept)


def notes(tree: Node) -> list[str]:
    """Return a message for each part of the query that has no effect on any engine."""
    return list(dict.fromkeys(note for leaf in leaves(tree) if isinstance(leaf, Term) for note in leaf.notes))
