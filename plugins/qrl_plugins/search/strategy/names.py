"""Finding the thing that a phrase names, and the lesser ones that modify it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from qrl_plugins.search.strategy.thesaurus import Subject, Thesaurus
from qrl_plugins.search.strategy.word_classes import (
    ACTIONS,
    COMMON,
    FILLER,
    KIND_NOUNS,
    MEASURES,
    PERSONS,
    QUALIFIERS,
    SALTS,
    WEAK_NOUNS,
    is_abbreviation,
    is_adjective,
    is_content,
)
from qrl_plugins.search.strategy.word_forms import lemma, phrase_key

GROUPS = ("age", "life stage")
BROAD_HEADING = 15
"""A heading with more narrower ones than this, or a word in more headings, is a whole field and not one subject."""

_FIELDS = ("Drug Therapy", "Surgical Procedures, Operative", "Anesthesia", "Neoplasms")
_CLASSES = ("Anti-Bacterial Agents", "Analgesics", "Antineoplastic Agents", "Rehabilitation")
"""In "fluoroquinolone antibiotics" and "epidural analgesia", these only say what the other name is."""
_CHANNELS = ("Internet-Based Intervention", "Mobile Applications", "Robotic Surgical Procedures", "Telephone")
"""In "web-based CBT", these only say how the other name is delivered."""


@dataclass(frozen=True)
class Name:
    """Words that name one thing. If the thesaurus does not know them whole, it may know some of their `pieces`."""

    words: tuple[str, ...]
    subject: Subject | None = None
    pieces: tuple["Name", ...] = ()
    is_specific: bool = False
    """Whether it picks out a subject by itself. "Asthma" and "sleep hygiene" do; "surgery" and "children" do not."""

    @property
    def category(self) -> str:
        """An unknown name such as "distal radial fracture" has the category of its last piece."""
        if self.subject:
            return self.subject.category
        return self.pieces[-1].category if self.pieces else "unknown"

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def heading(self) -> str | None:
        return self.subject.headings[0] if self.subject else None

    @property
    def is_class(self) -> bool:
        return self.heading in _CLASSES

    @property
    def tree_numbers(self) -> Sequence[str]:
        return self.subject.descriptor.tree_numbers if self.subject and self.subject.descriptor else ()

    def same_as(self, other: "Name") -> bool:
        if self.subject and other.subject:
            return (self.heading, self.subject.synonyms) == (other.heading, other.subject.synonyms)
        return phrase_key(self.words) == phrase_key(other.words)


def names_in(words: Sequence[str], wanted: Sequence[str], thesaurus: Thesaurus) -> list[Name]:
    """The names in a phrase, with the main one first. That has one of the `wanted` categories, if any has."""
    placed = list(_pieces(words, thesaurus))
    pieces = [piece for _, piece in placed]
    changed = [before for (at, before), (then, after) in pairwise(placed) if _changes(before, after, then - at)]
    anchors = [one for one in pieces if one.category in wanted and one not in changed and _is_anchor(one, thesaurus)]
    if anchors and lemma(words[-1]) in ACTIONS and pieces[-1] not in anchors:
        anchors = [one for one in anchors if one.category != "drug"]
    if anchors:
        # The last name of a phrase is usually its head.
        main = min(
            reversed(anchors),
            key=lambda one: (one.is_class or one.heading in _CHANNELS, wanted.index(one.category), -len(one.words)),
        )
        return [main, *(piece for piece in pieces if piece is not main and lemma(piece.text) not in KIND_NOUNS)]
    runs = [_joined(words, run) for run in _runs([pair for pair in placed if pair[1].category not in GROUPS], placed)]
    runs = [run for run in runs if run.subject or not all(lemma(word) in KIND_NOUNS for word in run.words)]
    runs.sort(key=lambda run: (not run.is_specific, -len(run.words)))
    groups = sorted((piece for piece in pieces if piece.category in GROUPS), key=lambda group: group.category == "age")
    if not any(run.is_specific for run in runs) and (pair := _with_weak_noun(words)):
        return [pair, *groups]
    return runs + groups


_Placed = tuple[int, Name]
"""A piece of a phrase, after the position of its first word."""


def _pieces(words: Sequence[str], thesaurus: Thesaurus) -> Iterator[_Placed]:
    """Each known name, and each other word that is worth searching for."""
    ends, at, after_drug = dict(thesaurus.spans(words)), 0, False
    while at < len(words):
        own = tuple(words[at : ends.get(at, at + 1)])
        piece = None if after_drug and lemma(" ".join(own)) in SALTS else _piece(words, at, own, thesaurus)
        if piece:
            yield at, piece
        at, after_drug = at + len(own), bool(piece and piece.is_specific and piece.category in ("drug", "unknown"))


def _piece(words: Sequence[str], at: int, own: tuple[str, ...], thesaurus: Thesaurus) -> Name | None:
    word, subject = words[at], thesaurus.look_up(own)
    if subject and subject.category == "route":
        return None
    # Of MeSH's names without a content word, "Primary Prevention" is a subject, but "Healthy Participants" is not.
    is_telling = any(map(is_content, own)) or (len(own) > 1 and lemma(own[-1]) not in PERSONS)
    if subject and (subject.synonyms or is_telling):
        is_common = len(own) == 1 and lemma(word) in COMMON | KIND_NOUNS and not is_abbreviation(word)
        is_general = subject.category in GROUPS or subject.headings[0] in _FIELDS
        return Name(own, subject, is_specific=not (is_common or is_general))
    if is_content(word):
        is_noun = is_abbreviation(word) or not is_adjective(word)
        return Name(own, is_specific=is_noun and thesaurus.is_distinctive(word))
    if _describes_people(words, at, thesaurus):
        return Name(own, is_specific=True)
    return Name(own) if _is_label(words, at) else None


def _describes_people(words: Sequence[str], at: int, thesaurus: Thesaurus) -> bool:
    """Whether a participle says who the people are, as in "bereaved parents". Others are only grammar."""
    if not words[at].lower().endswith("ed") or lemma(words[at]) in FILLER | QUALIFIERS or at + 1 == len(words):
        return False
    subject = thesaurus.look_up([words[at + 1]])
    return subject.category in (*GROUPS, "people") if subject else lemma(words[at + 1]) in PERSONS


def _is_label(words: Sequence[str], at: int) -> bool:
    """Whether a number or a letter belongs to the word before it, as in "interleukin 6" but not "aspirin 75 mg"."""
    is_short = words[at].isdigit() or (len(words[at]) == 1 and words[at].isupper())
    is_amount = any(lemma(word) in MEASURES for word in words[at + 1 : at + 3])
    return is_short and at > 0 and is_content(words[at - 1]) and not is_amount


def _changes(before: Name, after: Name, distance: int) -> bool:
    """Whether a word makes something else of the substance just before it, as in "iron chelation"."""
    if before.subject is None or before.category != "drug" or distance > len(before.words):
        return False
    is_unknown_noun = after.subject is None and after.is_specific
    return (is_unknown_noun and not before.subject.members) or lemma(after.text) in ACTIONS


def _is_anchor(piece: Name, thesaurus: Thesaurus) -> bool:
    """Whether a known name can stand for its whole phrase. One like "fatty acids" covers too much, so it cannot."""
    if piece.subject is None or not piece.is_specific:
        return False
    if piece.subject.synonyms or not (descriptor := piece.subject.descriptor):
        return True
    is_everywhere = len(piece.words) == 1 and piece.category != "drug" and thesaurus.uses(piece.text) > BROAD_HEADING
    return not is_everywhere and len(thesaurus.narrower(descriptor)) <= BROAD_HEADING


def _runs(wanted: Sequence[_Placed], placed: Sequence[_Placed]) -> list[list[_Placed]]:
    """The stretches of `wanted` pieces. One unsearched word does not end a stretch, as in "breast care nurses"."""
    runs: list[list[_Placed]] = []
    end, starts = -2, {at for at, _ in placed}
    for at, piece in wanted:
        if at > end + 1 or (at > end and end in starts):
            runs.append([])
        runs[-1].append((at, piece))
        end = at + len(piece.words)
    return runs


def _joined(words: Sequence[str], run: list[_Placed]) -> Name:
    """A final "disease" or "drugs" is left out, unless what it follows is too common to stand alone."""
    while len(run) > 1 and (lemma(run[-1][1].text) in KIND_NOUNS or run[-1][1].heading == "Drug Therapy"):
        if len(run) == 2 and lemma(run[0][1].text) in COMMON:
            break
        run = run[:-1]
    (start, first), (at, last) = run[0], run[-1]
    if len(run) == 1:
        return first
    return Name(tuple(words[start : at + len(last.words)]), pieces=tuple(one for _, one in run), is_specific=True)


def _with_weak_noun(words: Sequence[str]) -> Name | None:
    """A phrase such as "oral intake" or "pressure relief", whose words name something only together."""
    if len(words) < 2 or lemma(words[-1]) not in WEAK_NOUNS or lemma(words[-2]) in FILLER or words[-2].isdigit():
        return None
    return Name(tuple(words[-2:]), pieces=tuple(Name((word,)) for word in words[-2:]))
