"""What a Boolean query is once parsed, and what PubMed makes of its terms."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

Operator = Literal["AND", "OR", "NOT"]

_ALIASES = {
    "ti": "title",
    "tiab": "title/abstract",
    "tw": "text word, text words",
    "all": "all fields",
    "mh": "mesh, mesh terms, mesh term",
    "majr": "mesh major topic",
    "sh": "subheading, mesh subheading",
    "pt": "publication type",
    "ot": "other term",
    "nm": "supplementary concept, substance name",
    "au": "author",
    "ta": "journal",
    "la": "language, lang",
    "sb": "filter, subset",
    "ad": "affiliation",
    "pmid": "uid",
    "rn": "ec/rn number",
    "pa": "pharmacological action",
    "vi": "volume",
    "ip": "issue",
    "pg": "pagination",
    "dp": "pdat, publication date, date - publication",
    "edat": "date - entry, entry date, date - entrez",
    "crdt": "date - create, create date",
    "mhda": "date - mesh, mesh date",
    **dict.fromkeys(("1au", "lastau", "fau", "auid", "cn", "ed", "ir", "gr", "aid", "lid", "si", "pl", "ps", "tt"), ""),
}
TAGS = {name.replace(" ", ""): tag for tag, names in _ALIASES.items() for name in (tag, *names.split(",")) if name}
"""Each spelling of a field tag, in lower case and without spaces, to its short form."""
DATE_TAGS = ("dp", "edat", "crdt", "mhda")
HEADING_TAGS = ("mh", "majr", "sh", "pt")
PROXIMITY_TAGS = ("ti", "tiab", "ad")

STOPWORDS = frozenset(
    re.findall(
        r"\w+",
        """a about again all almost also although always among an and another any are as at be because been before being
        between both but by can could did do does done due during each either enough especially etc for found from
        further had has have having here how however i if in into is it its itself just kg km made mainly make may mg
        might ml mm most mostly must nearly neither no nor obtained of often on our overall perhaps pmid quite rather
        really regarding seem seen several should show showed shown shows significantly since so some such than that the
        their theirs them then there therefore these they this those through thus to upon various very was we were what
        when which while with within without would""",
    )
)
"""PubMed's."""


class QueryError(ValueError):
    """The text is not a query that can run."""


class Term(NamedTuple):
    """One word or several, in which `*` stands for any characters."""

    text: str
    tag: str = "all"
    quoted: bool = False
    explode: bool = True
    near: int | None = None
    """The most words that may come between its words, in any order."""
    notes: tuple[str, ...] = ()
    """What was written but has no effect."""

    @property
    def loose(self) -> bool:
        """Whether its words may occur apart. PubMed maps such a term to subjects, or else ANDs the words."""
        return self.tag == "all" and not self.quoted


class Dates(NamedTuple):
    """A span of days. Each end is `YYYY`, `YYYY/MM` or `YYYY/MM/DD`."""

    first: str
    last: str
    tag: str


class Group(NamedTuple):
    """NOT takes the other operands away from the first."""

    operator: Operator
    operands: tuple["Node", ...]
    depth: int


Leaf = Term | Dates
Node = Leaf | Group


def leaves(node: Node, *, excluded: bool = True) -> Iterator[Leaf]:
    """In order. Without `excluded`, none that NOT takes away."""
    if isinstance(node, Group):
        for operand in node.operands if excluded or node.operator != "NOT" else node.operands[:1]:
            yield from leaves(operand, excluded=excluded)
    else:
        yield node
