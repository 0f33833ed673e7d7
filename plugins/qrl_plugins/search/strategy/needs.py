"""Which concepts of each part of a question must have a block, which should, and which may."""

from collections.abc import Sequence
from dataclasses import replace

from qrl_plugins.search.strategy.concepts import TREATMENTS, Concept, Need
from qrl_plugins.search.strategy.links import CAUSED, MEANS, UNDERGONE
from qrl_plugins.search.strategy.names import GROUPS
from qrl_plugins.search.strategy.word_forms import lemma

_HAS = ("", "with")
_SEARCHED_AGES = ("Infant", "Child, Preschool", "Child", "Adolescent", "Aged")
"""Abstracts mention these, whereas they seldom say that their patients are adults."""
_PREGNANCY = ("Pregnancy", "Pregnant Women")
_OBSTETRIC = ("G08.686.784.769", "C12.050.703", "E04.520")
"""The branches of MeSH for pregnancy, its complications and its operations."""


def for_population(concepts: Sequence[Concept]) -> list[Concept]:
    """The main concept is required, and for people such as carers their condition too. A few others are advised."""
    if not concepts:
        return []
    # In "cirrhotic patients with ascites", what comes first only describes the people who have the condition.
    first = concepts[0]
    description = first if not first.link and first.category in ("condition", "unknown", "other") else None
    main = min(concepts, key=lambda one: _population_rank(one, after_description=description is not None))
    others = [one for one in concepts if one is not main and one.category not in GROUPS]
    others = [one for one in others if one.is_specific or not one.is_modifier]
    condition = next(
        (one for one in others if one.category == "condition" or (one.link == "of" and main.category == "people")), None
    )

    def need(concept: Concept) -> Need:
        if concept is main or (concept is condition and main.category == "people"):
            return Need.REQUIRED
        if concept.category == "age":
            return Need(all(name.heading in _SEARCHED_AGES for name in concept.names))
        if concept.category == "life stage":
            return Need(not (_is_obstetric(concept) and _is_obstetric(main)))
        is_comorbidity = concept is condition and (main.category != "condition" or concept.link in (main.link, *_HAS))
        is_subgroup = concept.is_specific and (main.category in GROUPS or concept is description)
        return Need(is_comorbidity or is_subgroup or concept.category == "people")

    return [replace(concept, need=need(concept)) for concept in sorted(concepts, key=lambda one: one is not main)]


def _population_rank(concept: Concept, after_description: bool) -> int:
    """The concept with the lowest rank is the main one, and the first of those if several tie."""
    if concept.is_modifier or concept.link == "under":
        return 7
    is_clinical = concept.category not in ("unknown", "other") or concept.link in (*_HAS, *UNDERGONE)
    if concept.is_specific and is_clinical and concept.category != "drug":
        follows = concept.link in CAUSED or (after_description and concept.link == "with")
        return 0 if follows and concept.category == "condition" else 1
    if concept.category in ("condition", "life stage", "procedure"):
        return 3 if concept.names[0].heading in _PREGNANCY else 2
    # An age group says less than any other word for who the people are, but more than where they are.
    return 5 if concept.category == "age" else 4 if concept.link in (*_HAS, *UNDERGONE, "who", "among") else 6


def _is_obstetric(concept: Concept) -> bool:
    numbers = (number for name in concept.names for number in name.tree_numbers)
    is_named = any(name.heading in (*_PREGNANCY, "Labor, Obstetric") for name in concept.names)
    return is_named or any(number.startswith(_OBSTETRIC) for number in numbers)


def for_intervention(concepts: Sequence[Concept], earlier: Sequence[Concept]) -> list[Concept]:
    """The main concept comes before any purpose, as in "opioids for pain". Only if there is none is that required.

    What only repeats a required one of the `earlier` concepts is left out.
    """
    purpose = next((at for at, one in enumerate(concepts) if at and one.link not in ("", *MEANS)), len(concepts))
    if concepts and concepts[0].link not in ("", *MEANS):
        purpose = 0
    required = [one for one in earlier if one.need == Need.REQUIRED]

    def repeats(concept: Concept, by_words: bool) -> bool:
        own = _lemmas(concept)
        shares_words = by_words and any(own <= _lemmas(one) or _lemmas(one) <= own for one in required)
        return shares_words or any(map(concept.overlaps, required))

    means = [one for one in concepts[:purpose] if not repeats(one, by_words=one.category == "condition")]
    ends = [one for one in concepts[purpose:] if not repeats(one, by_words=True) and one.category != "age"]
    if not means:  # As in "exposure to silica dust".
        means, ends = (
            [one for one in ends if one.link == ends[0].link],
            [one for one in ends if one.link != ends[0].link],
        )
    if not means:
        return []
    # In "web-based CBT" the web is only a means, but in "exercise-based rehabilitation" the exercise is the point.
    delivered = [one for one in means if one.link == "based" and one.is_specific and not one.names[0].is_class]
    main = min(delivered or means, key=lambda one: (one.is_modifier, not one.is_specific, one.category in GROUPS))
    knows_only_ages = all(one.category == "age" for one in required)

    def need(concept: Concept) -> Need:
        if concept is main:
            return Need.REQUIRED
        if concept.category in GROUPS:
            return Need.OPTIONAL
        if concept in means:
            # "Early removal of catheters" and "web-based CBT" each need both of their concepts.
            comes_first = means.index(concept) < means.index(main) and not concept.is_modifier
            comes_first &= concept.is_specific or len(concept.names[0].words) == 1
            is_treatment = concept.category in TREATMENTS and concept.is_specific and not concept.names[0].is_class
            return Need(comes_first or (concept.is_modifier and is_treatment))
        return Need(
            concept is ends[0] and (not main.is_specific or (knows_only_ages and concept.category == "condition"))
        )

    return [replace(concept, need=need(concept)) for concept in sorted(means + ends, key=lambda one: one is not main)]


def for_outcome(concepts: Sequence[Concept], earlier: Sequence[Concept]) -> list[Concept]:
    """Abstracts omit many outcomes, so one is offered only where the question has no other condition to search for."""
    required = [one for one in earlier if one.need == Need.REQUIRED]
    if not concepts or any(one.category == "condition" for one in required):
        return []
    main = min(concepts, key=lambda one: (one.category != "condition", one.is_modifier, not one.is_specific))
    return [main if required else replace(main, need=Need.REQUIRED)]


def _lemmas(concept: Concept) -> set[str]:
    return {lemma(word) for name in concept.names for word in name.words}
