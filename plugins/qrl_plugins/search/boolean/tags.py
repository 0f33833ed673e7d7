"""PubMed's field tags, as its help page, its search builder and NCBI's EInfo service spell them."""

_ALIASES = {
    "1au": "faut, author - first, first author, first author name",
    "ad": "affl, affiliation",
    "aid": "pid, article identifier, publisher id",
    "all": "all fields",
    "au": "auth, author",
    "auid": "author - identifier",
    "book": "",
    "cn": "coln, author - corporate, corporate author",
    "cois": "conflict of interest statement, conflict of interest statements",
    "crdt": "date - create, create date",
    "dcom": "cdat, date - completion, completion date",
    "doi": "",
    "dp": "pdat, date - publication, publication date",
    "ed": "editor",
    "edat": "date - entry, entry date, date - entrez, entrez date",
    "epdat": "epdt, electronic publication date",
    "fau": "full, author - full, full author name",
    "fir": "finv, investigator - full, full investigator name",
    "gr": "grnt, grant number, grants and funding",
    "ip": "iss, issue",
    "ir": "invr, investigator",
    "isbn": "",
    "jid": "nlm unique id",
    "la": "lang, language",
    "lastau": "laut, author - last, last author, last author name",
    "lid": "location id",
    "lr": "mdat, date - modification, modification date",
    "majr": "mj, mesh major topic",
    "mh": "mesh, mesh term, mesh terms",
    "mhda": "date - mesh, mesh date",
    "nm": "subs, substance name, supplementary concept",
    "ot": "otrm, other term",
    "own": "owner",
    "pa": "papx, pharmacological action",
    "pg": "page, pagination",
    "pl": "cnty, place of publication",
    "pmid": "uid",
    "ppdat": "ppdt, print publication date",
    "ps": "personal name as subject, subject - personal name",
    "pt": "ptyp, publication type",
    "pubn": "publisher",
    "rn": "ecno, ec/rn number",
    "sb": "filt, filter, subset",
    "sh": "subh, subheading, mesh subheading",
    "si": "secondary source id",
    "ta": "jour, journal",
    "ti": "titl, title",
    "tiab": "title/abstract",
    "tt": "transliterated title",
    "tw": "word, text word, text words",
    "vi": "vol, volume",
}
DATE_TAGS = ("dp", "epdat", "ppdat", "edat", "crdt", "mhda", "dcom", "lr")
HEADING_TAGS = ("mh", "majr", "sh", "pt")
PROXIMITY_TAGS = ("ti", "tiab", "ad")
SHORTENED_TAGS = ("all", "ti", "tiab", "tw", "mh", "majr", "dp")
"""These tags fill long strategies, so PubMed is sent their short forms. Any other is sent as it was written."""
NAME_TAGS = ("au", "1au", "lastau", "fau", "ir", "fir", "ed", "ps")
"""The tags of people's names. Quotes around such a name stop PubMed from matching further initials."""


def _key(spelling: str) -> str:
    return "".join(filter(str.isalnum, spelling.lower()))


_TAGS = {_key(name): tag for tag, names in _ALIASES.items() for name in (tag, *names.split(",")) if name}


def short_form(spelling: str) -> str | None:
    """Return a tag's short form, whatever its case, spaces and punctuation, or None if PubMed has no such tag."""
    return _TAGS.get(_key(spelling))
