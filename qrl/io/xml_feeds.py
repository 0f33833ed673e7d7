"""Reading an RSS or Atom feed as a table, with a row for each entry."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from qrl.core.errors import UserError
from qrl.io.files import open_bytes
from qrl.io.header import MissingColumn, Row

if TYPE_CHECKING:
    from lxml.etree import _Element

FEED_KINDS = (".xml", ".rss", ".atom")


def read_entries(path: Path) -> Iterator[tuple[str, Row]]:
    """Yield each entry's elements by their local names. A repeated element gives a list."""
    from lxml import etree

    try:
        with open_bytes(path) as stream:
            _, root = next(etree.iterparse(stream, events=["start"]))
        if _name(root) not in ("rss", "feed", "RDF"):
            raise MissingColumn(f"{path} is no RSS or Atom feed: its outermost element is <{_name(root)}>")
        with open_bytes(path) as stream:
            for _, entry in etree.iterparse(stream, tag=["{*}item", "{*}entry"], remove_comments=True, remove_pis=True):
                yield f"{path}:{entry.sourceline}", _row(entry)
                entry.clear()
    except etree.XMLSyntaxError as error:
        raise UserError(f"{path} is not valid XML: {error.msg}") from error


def _row(entry: "_Element") -> Row:
    """Google's product attributes replace the feed's own elements, such as Atom's id. Other extensions are skipped."""
    own: dict[str, list[str]] = {}
    google: dict[str, list[str]] = {}
    namespace = str(entry.tag).removesuffix(_name(entry))
    for element in entry:
        name = _name(element)
        if "base.google.com" in str(element.tag):
            google.setdefault(name, []).append(_content(element))
        elif element.tag == namespace + name:
            own.setdefault(name, []).append(_content(element))
    return {name: texts if texts[1:] else texts[0] for name, texts in (own | google).items()}


def _content(element: "_Element") -> str:
    """Return an element's text, with any markup inside it. An attribute's parts are joined as in a text feed."""
    from lxml import etree

    if not len(element):
        return element.text or element.get("href", "")
    if "base.google.com" in str(element[0].tag):
        return ":".join(map(_content, element))
    return etree.tostring(element, encoding=str, with_tail=False)


def _name(element: "_Element") -> str:
    return str(element.tag).rpartition("}")[2]
