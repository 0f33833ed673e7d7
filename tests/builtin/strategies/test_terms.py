"""The terms of a block."""

import json
import random

import pytest

from qrl_plugins.search.boolean.syntax import parse
from qrl_plugins.search.boolean.tree import has_exclusion, leaves
from qrl_plugins.search.strategy.concepts import Need
from qrl_plugins.search.strategy.thesaurus import Thesaurus, glossary, words_of
from qrl_plugins.search.strategy.word_forms import american, british
from support.strategies import offers, terms


@pytest.mark.parametrize(
    ("uk", "us"),
    [
        *(("anaemia", "anemia"), ("haemorrhage", "hemorrhage"), ("paediatric", "pediatric"), ("tumours", "tumors")),
        *(("oesophageal", "esophageal"), ("diarrhoea", "diarrhea"), ("immunisation", "immunization")),
        *((word, word) for word in ("chemotherapy", "academia", "exercise", "supervised", "epidemic", "laboratory")),
    ],
)
def test_spellings(uk, us):
    assert (american(uk), british(us)) == (us, uk)


def test_a_block_has_the_heading_its_entry_terms_and_both_spellings(thesaurus):
    assert terms("Malaria|x", thesaurus) == ['"Malaria"[mh]', "malari*", '"marsh fever*"']
    assert terms("Haemochromatosis|x", thesaurus) == ["haemochromatosis", "hemochromatosis"]
    assert terms("x|Betahistine", thesaurus, "intervention") == ['"Betahistine"[mh]', "betahistine", "serc"]


def test_a_name_is_also_searched_as_authors_shorten_it(thesaurus):
    assert {'"niemann pick type C"', '"niemann pick C"'} <= set(terms("Niemann-Pick disease type C|x", thesaurus))


def test_a_class_of_drugs_has_its_members(thesaurus):
    assert "hymecromone" in terms("x|Cholagogues", thesaurus, "intervention")
    assert "atorvastatin" in terms("x|Statins", Thesaurus(), "intervention")


def test_an_abbreviation_is_searched_unless_it_spells_a_word(thesaurus):
    assert "ZBF" in terms("Patients with zorbic fever (ZBF)|x", thesaurus)
    found = terms("ALL|x", thesaurus)
    assert '"lymphoblastic leukaemia*"' in found and "ALL" not in found


def test_an_abbreviation_with_two_senses_is_searched_in_both(thesaurus):
    assert {"autism*", '"atrial septal defect*"'} <= set(terms("Children with ASD|x", thesaurus))


def test_a_likeness_is_no_match(thesaurus):
    assert not [term for term in terms("Lactating women|x", thesaurus) if "lactat*" in term or "Lactates" in term]
    assert '"Home Care Services"[mh]' not in terms("Residents of a care home|x", thesaurus)
    assert not terms("Niemann-Pick disease type C|x", thesaurus, advised=False).count('"pick disease*"')


def test_only_a_name_that_takes_the_concept_in_is_offered_as_broader(thesaurus):
    assert "malari*" in terms("Falciparum malaria|x", thesaurus, advised=False)
    for whole in ("Breast cancer", "Diabetic foot", "Wisdom teeth", "Exon skipping"):
        assert not terms(f"{whole}|x", thesaurus, advised=False), whole
    assert "iron" not in terms("x|Iron chelation", thesaurus, "intervention", advised=False)


def test_any_text_gives_terms_that_parse_and_hold_no_syntax(thesaurus):
    rng = random.Random(0)
    pieces = [*'()"*,/-:;\\βé5ab哮', "asthma", "yoga", "NOT", "OR", "and", "with", "without", "of", "ALL"]
    pieces += ["[mh]", "#1", "non-", "post-", "'s", "(AB)"]
    for _ in range(400):
        asked = "|".join(rng.choice([" ", ""]).join(rng.choices(pieces, k=rng.randint(1, 8))) for _ in "PI")
        for offer in offers(asked, thesaurus):
            assert offer.terms, asked
            for tree in (parse(term.query) for term in offer.terms):
                assert not has_exclusion(tree) and {leaf.tag for leaf in leaves(tree)} <= {"tiab", "mh", "sh"}, asked


def test_every_heading_of_the_glossary_is_in_mesh(real_mesh):
    headings = {heading for subject in glossary().values() for heading in subject.headings if "[sh]" not in heading}
    assert not headings - {descriptor.name for descriptor in real_mesh._descriptors}


def test_real_topics_keep_their_population_and_intervention_without_filler(real_data, real_mesh):
    topics = [json.loads(line)["pico"] for line in (real_data / "pico/train.jsonl").read_text().splitlines()]
    filler, whole = {"patient", "patients", "people", "treatment", "therapy", "intervention", "use", "with"}, 0
    for topic in topics:
        offered = offers("|".join(topic.values()), real_mesh)
        whole += {"population", "intervention"} <= {
            one.concept.role for one in offered if one.concept.need == Need.REQUIRED
        }
        alone = {term.words[0].rstrip("*") for one in offered for term in one.terms if len(term.words) == 1}
        assert not alone & filler, topic
        own = {word.lower() for word in words_of(f"{topic['P']} {topic['I']} {topic['O']}")}
        assert "placebo" in own or "placebo" not in alone
    # The others have a part such as "Interventions for treating amblyopia", which names nothing new.
    assert whole >= 0.95 * len(topics)
