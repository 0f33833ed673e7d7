"""Cutting a file of PubMed's XML into small documents, which parse faster than a stream and can go to several readers.

Finding a tag in bytes takes almost none of the time that parsing does. So the lists of cited works, which are a third
of a recent file and which no record keeps, are cut out too.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from qrl.api import open_bytes

DOCUMENT_BYTES = 1 << 17

_HEAD = re.compile(
    rb"(?s)(?:\xef\xbb\xbf|\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^[>]*>)*+<(PubmedArticleSet|MedlineCitationSet)\b[^>]*>"
    rb"(?=\s*<(?:PubmedArticle|PubmedBookArticle|MedlineCitation)\b)"
)
_RECORD_START = {b"PubmedArticleSet": b"<PubmedArticle>", b"MedlineCitationSet": b"<MedlineCitation "}
# Within a comment or a CDATA section, a tag is no tag. The pattern begins with the rarest byte, for speed.
_VERBATIM_START = re.compile(rb"![-\[](?<=<!.)")
_VERBATIM = re.compile(rb"(?s)<!--.*?-->|<!\[CDATA\[.*?\]\]>")


def documents(path: Path, share: int, shares: int) -> Iterator[bytes]:
    """Yield documents that each have the file's head and some of its records, for one of `shares` runs of the file.

    A file whose root is not a set of records stays whole, in the first share.
    """
    with open_bytes(path) as stream:
        data = stream.read(DOCUMENT_BYTES)
        if not (head := _HEAD.match(data)):
            if share == 0:
                yield data + stream.read()
            return
        size, on_disk = path.stat().st_size, getattr(stream, "fileobj", stream)
        data, owner, records = data[head.end() :], 0, b""
        # While nothing can be cut off, the reads double, so that a huge record is not scanned again and again.
        while owner <= share and (more := stream.read(DOCUMENT_BYTES if records else max(DOCUMENT_BYTES, len(data)))):
            records = data[: max(data.rfind(_RECORD_START[head[1]]), 0)]
            has_verbatim = _VERBATIM_START.search(records)
            if has_verbatim and _VERBATIM_START.search(_VERBATIM.sub(b"", records)):
                records = b""
            data = data[len(records) :] + more
            if records and owner == share:
                yield b"%s%s</%s>" % (head[0], records if has_verbatim else _without_references(records), head[1])
            owner = min(on_disk.tell() * shares // size, shares - 1)
        if owner == share:
            yield head[0] + data


def _without_references(records: bytes) -> bytes:
    """Empty each `ReferenceList` up to its end, or up to a list within it."""
    kept, start = [], 0
    while (opening := records.find(b"<ReferenceList>", start)) >= 0:
        inside = opening + len(b"<ReferenceList>")
        if (following := records.find(b"ReferenceList>", inside)) < 0:
            break
        kept.append(records[start:inside])
        start = max(records.rfind(b"<", inside, following), inside)
    return b"".join([*kept, records[start:]])
