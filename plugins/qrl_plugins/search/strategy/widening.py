"""Terms that find a name of several words even where authors do not write it whole."""

from collections.abc import Iterator, Sequence

from qrl_plugins.search.strategy.concepts import TREATMENTS
from qrl_plugins.search.strategy.names import GROUPS, Name
from qrl_plugins.search.strategy.synonyms import is_counted
from qrl_plugins.search.strategy.terms import Term, either, heading_term, text_terms, without_redundant
from qrl_plugins.search.strategy.thesaurus import PATHOLOGIC_PROCESSES, Thesaurus
from qrl_plugins.search.strategy.word_classes import (
    COMMON,
    FILLER,
    KIND_NOUNS,
    MEASURES,
    QUALIFIERS,
    is_abbreviation,
    is_adjective,
    is_content,
    is_searchable,
)
from qrl_plugins.search.strategy.word_forms import lemma

CLOSEST_SYNONYMS = 4
SHORTEST_RARE_WORD, RARE_USES = 10, 2
"""A rare word is in at most this many descriptors. A shorter one may be an everyday word, such as "wisdom"."""

_GRAMMAR = frozenset(("of", "the", "and", "in", "with", "for", "to", "on", "who"))


def short_forms(name: Name, thesaurus: Thesaurus) -> list[Term]:
    """A name without "disease" or "type", as authors write "Niemann-Pick C", if a distinctive word is left."""
    kept = [word for word in name.words if lemma(word) not in KIND_NOUNS]
    if not 1 < len(kept) < len(name.words) or not any(_is_rare_noun(word, thesaurus) for word in kept):
        return []
    texts = " ".join(kept), " ".join(word for word in kept if lemma(word) != "type")
    return [term for text in texts for term in text_terms(text, f"short for '{name.text}'", counted=False)]


def words_apart(name: Name, own: Sequence[Term], thesaurus: Thesaurus) -> list[Term]:
    """The name's words anywhere in a record, since authors reorder them and put others between.

    There is no such term if the block's `own` terms find all that it would.
    """
    words = [word for word in name.words if word.lower() not in _GRAMMAR]
    # "Type 2 diabetes" and "vitamin D" mean nothing once their words are apart.
    if (name.subject and name.category in (*GROUPS, "people")) or any(w.isdigit() or len(w) < 2 for w in words):
        return []
    pieces = name.pieces or [Name((word,), thesaurus.look_up([word])) for word in words]
    pieces = [piece for piece in pieces if is_searchable(piece.text) or piece.subject]
    telling = [piece for piece in pieces if lemma(piece.text) not in FILLER | KIND_NOUNS | QUALIFIERS]
    is_one_word = (
        len(telling) == 1 and len(pieces) > 1 and not any(lemma(word) in QUALIFIERS | MEASURES for word in words)
    )
    if is_one_word and _is_rare_noun(telling[0].text, thesaurus):
        return text_terms(telling[0].text, f"the distinctive word of '{name.text}'")
    if len(telling) < 2:
        telling = [] if any(lemma(piece.text) in FILLER for piece in pieces) else list(pieces)
    elif any(piece.is_specific or thesaurus.is_distinctive(piece.text) for piece in telling):
        # Authors leave out some words of a long name, so the two that tell most are enough.
        rarest = sorted(telling, key=lambda one: (lemma(one.text) in COMMON, min(map(thesaurus.uses, one.words))))[:2]
        telling = [piece for piece in telling if piece in rarest]
    groups = [_with_synonyms(piece, "", with_heading=not name.subject) for piece in telling]
    if len(groups) < 2 or any(term.covers(word) for group in groups for word in group[:2] for term in own):
        return []
    query = " AND ".join(f"({either(group)})" if len(group) > 1 else either(group) for group in groups)
    return [Term(f"({query})", f"the words of '{name.text}', in any order")]


def broader_terms(name: Name, thesaurus: Thesaurus) -> Iterator[list[Term]]:
    """The terms for each shorter name within the name that takes it in, as "malaria" does "falciparum malaria"."""
    for size in range(len(name.words) - 1, 0, -1) if name.category not in GROUPS else ():
        for words in (name.words[start : start + size] for start in range(len(name.words) - size + 1)):
            shorter = Name(words, thesaurus.look_up(words))
            if is_searchable(shorter.text) and _takes_in(shorter, name, thesaurus):
                source = f"broader than '{name.text}'"
                shortened = (term._replace(source=source) for term in short_forms(shorter, thesaurus))
                yield [*_with_synonyms(shorter, source, with_heading=False), *shortened]


def _takes_in(shorter: Name, name: Name, thesaurus: Thesaurus) -> bool:
    """Whether everything that has the name is a kind of the shorter name, or is told apart by that one rare word."""
    if shorter.subject is None:
        word = shorter.text
        is_technical = len(word) >= SHORTEST_RARE_WORD and not word.endswith(("ing", "ive", "able"))
        is_telling = is_abbreviation(word) or (is_technical and not name.subject and thesaurus.uses(word) <= RARE_USES)
        return len(shorter.words) == 1 and is_telling and is_content(word) and thesaurus.is_distinctive(word)
    if shorter.category not in ("condition", *TREATMENTS):
        return False
    if name.tree_numbers and shorter.tree_numbers and not _is_parent(shorter, name):
        return False
    rest = {lemma(word) for word in name.words if word not in shorter.words}
    # Acute pain is pain, but cancer says too little of breast cancer.
    if rest <= QUALIFIERS | {"analogue"}:
        return True
    is_telling = any(is_content(word) and lemma(word) not in COMMON | KIND_NOUNS for word in shorter.words)
    # A phrase is a kind of its last words: diabetic foot is no kind of diabetes, nor iron chelation of iron.
    is_head = name.words[-1] == shorter.words[-1] or "type" in rest
    return is_telling and is_head and (name.subject is None or name.category == shorter.category)


def _is_parent(shorter: Name, name: Name) -> bool:
    parents = {number.rpartition(".")[0] for number in name.tree_numbers if not number.startswith(PATHOLOGIC_PROCESSES)}
    return not parents.isdisjoint(shorter.tree_numbers) or name.tree_numbers == shorter.tree_numbers


def _is_rare_noun(word: str, thesaurus: Thesaurus) -> bool:
    return is_content(word) and (is_abbreviation(word) or not is_adjective(word)) and thesaurus.is_distinctive(word)


def _with_synonyms(name: Name, source: str, with_heading: bool) -> list[Term]:
    terms = [heading_term(name.heading)] if name.heading and with_heading else []
    for text in filter(is_searchable, (name.text, *(name.subject.synonyms[:CLOSEST_SYNONYMS] if name.subject else ()))):
        terms += text_terms(text, source, lemma(text) not in QUALIFIERS and is_counted(text, name.subject))
    return without_redundant(terms)
