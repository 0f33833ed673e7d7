"""A few made-up MeSH descriptors in NLM's layout, and shortcuts to the rule's strategy."""

from xml.sax.saxutils import escape

from qrl.api import Record
from qrl_plugins.search.strategy.offers import offers_for
from qrl_plugins.search.strategy.plan import Plan
from support import qrl_json

DESCRIPTORS = {
    "Asthma": ("C08.127", ["Bronchial Asthma"]),
    "Malaria": ("C01.610", ["Marsh Fever"]),
    "Malaria, Falciparum": ("C01.610.650", ["Plasmodium falciparum Malaria"]),
    "Lactates": ("D02.241", []),
    "Pick Disease of the Brain": ("C10.228", ["Pick Disease"]),
    "Niemann-Pick Disease, Type C": ("C16.320", []),
    "Diabetes Mellitus, Type 2": ("C18.452", ["Type 2 Diabetes"]),
    "Renal Insufficiency, Chronic": ("C12.950", ["Chronic Kidney Disease"]),
    "Home Care Services": ("N02.421", ["Home Care", "Care, Home"]),
    "Iron": ("D01.268", []),
    "Sodium": ("D01.269", []),
    "Nedocromil": ("D03.633", []),
    "Betahistine": ("D03.383", ["Serc", "PT-9000", "2-(2-Methylaminoethyl)pyridine"]),
    "Cholagogues": ("D27.505", []),
    "Hymecromone": ("D03.830", [], "Cholagogues"),
}


def mesh_xml():
    def record(name, number, terms, action=None):
        strings = "".join(f"<Term><String>{escape(term)}</String></Term>" for term in (name, *terms))
        referred = (
            f"<DescriptorReferredTo><DescriptorName><String>{action}</String></DescriptorName></DescriptorReferredTo>"
        )
        actions = f"<PharmacologicalAction>{referred}</PharmacologicalAction>" if action else ""
        return (
            f"<DescriptorRecord><DescriptorName><String>{name}</String></DescriptorName>"
            f"<PharmacologicalActionList>{actions}</PharmacologicalActionList>"
            f"<TreeNumberList><TreeNumber>{number}</TreeNumber></TreeNumberList>"
            f"<ConceptList><Concept><TermList>{strings}</TermList></Concept></ConceptList></DescriptorRecord>"
        )

    records = "".join(record(name, *rest) for name, rest in DESCRIPTORS.items())
    return f"<DescriptorRecordSet>{records}</DescriptorRecordSet>"


def rewritten(*arguments):
    (result,) = qrl_json("rewrite", *arguments)
    return result


def question(text):
    """`P|I|C|O`, or free text."""
    return Record("q", text, dict(zip("PICO", [*text.split("|"), "", "", ""], strict=False)))


def concepts(text, thesaurus):
    """The concepts that the rule searches for, in lower case."""
    return [concept.text.lower() for concept in Plan(question(text), thesaurus).concepts if concept.need]


def offers(text, thesaurus):
    return list(offers_for(Plan(question(text), thesaurus), thesaurus))


def terms(text, thesaurus, role="population", advised=True):
    """One role's terms without their `[tiab]`: those of the rule, or else those that it leaves to training."""
    chosen = (offer for offer in offers(text, thesaurus) if offer.label == role and offer.is_advised == advised)
    return [term.query.replace("[tiab]", "") for offer in chosen for term in offer.terms]
