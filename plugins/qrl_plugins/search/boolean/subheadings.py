"""MeSH subheadings, which NLM also calls qualifiers: their abbreviations and their hierarchy.

They are listed here because they are few and rarely change, and the descriptor file does not hold their hierarchy.
"""

from functools import cache

_ABBREVIATED = """
    ab abnormalities, ad administration and dosage, ae adverse effects, ag agonists, aa analogs and derivatives,
    an analysis, ah anatomy and histology, ai antagonists and inhibitors, bi biosynthesis, bl blood, bs blood supply,
    cf cerebrospinal fluid, cs chemical synthesis, ci chemically induced, ch chemistry, cl classification,
    co complications, cn congenital, cy cytology, df deficiency, di diagnosis, dg diagnostic imaging, dh diet therapy,
    de drug effects, dt drug therapy, ec economics, ed education, em embryology, en enzymology, ep epidemiology,
    es ethics, eh ethnology, et etiology, ge genetics, gd growth and development, hi history, im immunology,
    in injuries, ir innervation, is instrumentation, ip isolation and purification, lj legislation and jurisprudence,
    me metabolism, mt methods, mi microbiology, mo mortality, nu nursing, og organization and administration,
    ps parasitology, py pathogenicity, pa pathology, pk pharmacokinetics, pd pharmacology, ph physiology,
    pp physiopathology, po poisoning, pc prevention and control, px psychology, re radiation effects, rt radiotherapy,
    rh rehabilitation, sc secondary, st standards, sn statistics and numerical data, sd supply and distribution,
    su surgery, tu therapeutic use, th therapy, to toxicity, tm transmission, tr transplantation, td trends,
    ul ultrastructure, ur urine, ve veterinary, vi virology
"""
_NAMES = {entry.strip()[:2]: entry.strip()[3:] for entry in _ABBREVIATED.split(",")}
_NARROWER = {
    "ae": "po to",
    "ah": "bs cy em ir pa",
    "an": "bl cf ip ur",
    "ch": "aa ag ai cs",
    "co": "sc",
    "cy": "ul",
    "di": "dg",
    "em": "ab",
    "ep": "eh mo",
    "et": "ci cn co em ge im mi ps tm",
    "me": "bi bl cf df en pk ur",
    "mi": "vi",
    "og": "ec lj sd st td",
    "pd": "ad ae ag ai pk",
    "ph": "gd ge im me pp",
    "sn": "ep sd",
    "su": "tr",
    "th": "dh dt nu pc rh rt su",
}
_THERAPEUTIC_USE = ("tu", "ad", "ae", "po")
"""This family is listed whole, because it holds adverse effects but not the toxicity below them."""
_MERGED = dict.fromkeys(("ra", "radiography", "ri", "radionuclide imaging", "us", "ultrasonography"), "dg")
"""Older strategies name these, which NLM merged into diagnostic imaging."""
_CODES = {name: code for code, name in _NAMES.items()} | {code: code for code in _NAMES} | _MERGED

NAMES_WITH_AND = tuple(name for name in _NAMES.values() if " and " in name)
"""Records spell these with &, and searches with either & or "and"."""


def is_subheading(key: str) -> bool:
    return key in _CODES


def subheadings(key: str, explode: bool) -> set[str]:
    """Return the names that a subheading or its abbreviation stands for. All are spelled as `heading_key` does."""
    if key not in _CODES:
        return {key}
    return {key, *(_NAMES[code] for code in (_family(_CODES[key]) if explode else [_CODES[key]]))}


@cache
def _family(code: str) -> tuple[str, ...]:
    if code == "tu":
        return _THERAPEUTIC_USE
    return (code, *(member for child in _NARROWER.get(code, "").split() for member in _family(child)))
