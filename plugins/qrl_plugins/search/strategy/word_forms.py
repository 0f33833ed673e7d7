"""A word's British and American spellings, its singular, and the truncation that finds its other forms."""

import re
from collections.abc import Sequence
from functools import lru_cache

from qrl_plugins.search.boolean.spelling import heading_key


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PREFIXES = _words("anti co extra intra multi neo non over peri post pre pro re self semi sub trans ultra")
"""These are written with a hyphen or without, as in pre-eclampsia and preeclampsia."""

# What comes before, the British letters, the American letters, and what comes after.
_SPELLINGS = (
    (r"(?<!acad)(?<=\w\w)", "aemia", "emia", ""),
    (r"(?:^an|isch|glyc|leuk)", "aemic", "emic", ""),
    (r"(?<![ct])", "haem", "hem", "(?:o|at|ang|arth)"),
    ("", "paed", "ped", "(?:iatr|ics?$)"),
    ("(?:an|par)", "aesthe", "esthe", ""),
    ("", "gynaec", "gynec", ""),
    ("^", "faec", "fec", "(?:al|es)"),
    ("^", "caesar", "cesar", ""),
    ("^", "coeliac", "celiac", ""),
    ("^", "aetiol", "etiol", ""),
    ("(?:^|lymph|myx|papill)", "oedem", "edem", ""),
    ("(?:^|gastro?(?=oe))", "oesoph", "esoph", ""),
    ("(?:^|phyto|anti)", "oestr", "estr", "(?:ogen|adiol|iol)"),
    ("(?:rrh|pn)", "oea", "ea", ""),
    ("^", "foet", "fet", "(?:al|us)"),
    ("(?:tum|behavi|^od|^col|^lab|^neighb)", "our", "or", "(?:s|al|hoods?)?$"),
    (r"(?<!compro)(?<!super)(?<=\w{3})[lmnrt]", "is", "iz", "(?:ation|ed|ing|er)s?$"),
    ("(?:^fib|^cent|^goit)", "re", "er", "s?$"),
    ("counse", "ll", "l", "(?:ing|ors?)$"),
    ("^", "programme", "program", "s?$"),
    ("^", "ageing", "aging", "$"),
    ("", "sulph", "sulf", ""),
    ("(?:gonado|cortico)", "trophin", "tropin", ""),
)
_TO_AMERICAN = [(re.compile(f"({before}){uk}(?={after})"), rf"\g<1>{us}") for before, uk, us, after in _SPELLINGS]
_TO_BRITISH = [(re.compile(f"({before}){us}(?={after})"), rf"\g<1>{uk}") for before, uk, us, after in _SPELLINGS]
_NUMERALS = {"ii": "2", "iii": "3"}
_NO_PLURAL = re.compile(
    r"(?:ss|us|is|ing|ly|ed|^diabetes|^herpes|^scabies|^rabies|^caries|^ascites|^aids|^lens|^pancreas|^measles|^mumps"
    r"|^species|^feces|^faeces|^news|^pilates|^sars|^mers|^rickets|^shingles|^menses|^gas|^bias)$"
)
_IRREGULAR = {"women": "woman", "men": "man", "children": "child", "feet": "foot", "teeth": "tooth", "mice": "mouse"}
_IRREGULAR |= {"metastases": "metastasis", "prostheses": "prosthesis", "orthoses": "orthosis"}
_PLURALS = {one: several for several, one in _IRREGULAR.items()}
# An ending that derived forms replace, as in "ventilated" and "schizophrenic". "Lactat*" would find lactate.
_DERIVED = re.compile(
    r"(?<=\w{4}(?:at|ss|ct))(?<!lactat)ion$|(?<=\w{5}nsi)on$|(?<=\w{5}i)a$|(?<=[a-z]{5})(?<!lactat)(?:ing|ed)$"
)
_UNCOUNTED = _words(
    "air back care food hair health ill iron labor low milk out pain people personnel salt skin staff zinc"
)
_MISLEADING_STEMS = _words("colon heart labor light media miner organ statin train")


@lru_cache(200_000)
def american(word: str) -> str:
    for pattern, replacement in _TO_AMERICAN:
        word = pattern.sub(replacement, word)
    return word


def british(word: str) -> str:
    word = american(word)
    for pattern, replacement in _TO_BRITISH:
        word = pattern.sub(replacement, word)
    return word


def singular(word: str) -> str:
    if word in _IRREGULAR or len(word) < 4 or _NO_PLURAL.search(word):
        return _IRREGULAR.get(word, word)
    if word.endswith("oses") and len(word) > 7 and word != "purposes":
        return f"{word[:-2]}is"
    if word.endswith("ies") and len(word) > 4:
        return f"{word[:-3]}y"
    return word.removesuffix("es" if word.endswith(("sses", "shes", "xes", "tches", "oaches", "viruses")) else "s")


@lru_cache(200_000)
def lemma(word: str) -> str:
    """The form by which words are compared: in lower case, American and singular."""
    word = heading_key(word).replace(" ", "")
    return _NUMERALS.get(word) or singular(american(word))


def phrase_key(words: Sequence[str]) -> str:
    """Phrases have the same key if they differ only in spelling, number, hyphens or an article."""
    return "".join(lemma(word) for word in words if word.lower() != "the")


def endings(word: str, alone: bool) -> list[str]:
    """The patterns that find a word in the singular and the plural. One that is `alone` finds derived forms too."""
    if word != word.lower():  # An abbreviation's plural is a small s.
        return [f"{stem}*"] if len(stem := word.removesuffix("s")) > 4 else list(dict.fromkeys([stem, word]))
    word = singular(word)
    if word in _PLURALS:
        return ["child*"] if word == "child" else [word, _PLURALS[word]]
    if alone and (stem := _DERIVED.sub("", word)) != word:
        return [f"{stem}*"]
    if _NO_PLURAL.search(word) or word in _UNCOUNTED or not re.fullmatch("[a-z]{3,}", word):
        return [word]
    if re.search("[^aeiou]y$", word):
        return [f"{word[:-1]}*"] if len(word) > 5 else [word, f"{word[:-1]}ies"]
    # A short stem begins too many other words: "burn*" finds burnout, and "statin*" stating.
    if len(word) < 4 or (alone and (len(word) < 5 or word in _MISLEADING_STEMS)):
        return [word] if word[-1] in "aiou" else [word, f"{word}es" if word[-1] in "xh" else f"{word}s"]
    return [f"{word}*"]
