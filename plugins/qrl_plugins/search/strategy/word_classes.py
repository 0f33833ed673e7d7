"""The kinds of word in a review question that do not name a concept, or not on their own. All are `lemma` forms."""

import re

from qrl_plugins.search.strategy.word_forms import PREFIXES, lemma


def _lemmas(words: str) -> frozenset[str]:
    return frozenset(map(lemma, words.split()))


PERSONS = _lemmas("patient people person individual participant subject population case cohort sample client sufferer")
WEAK_NOUNS = _lemmas(
    "consumption control delivery detection exposure insertion intake placement prevention relief review timing"
)
"""These are filler, but name something after a word that could not stand alone, as in "oral intake"."""
MEASURES = _lemmas("g mg mcg kg iu ml mm cm hour day week month year time")

_EMPTY_WORDS = _lemmas(
    """a above accuracy accurate achieving add adding addition adjunct administered administration admitted adoption
    affected age aged aimed all alone also altering amount an another any application approach approximately are area
    around as aspect assisted associated association attack attempting attitude augmentation barrier based be become
    been being belief below benefit best better both by can capsule care change class combination comparison
    complaint complication component condition confirmed considered consume containing context could course daily
    decrease defined deliver delivered derived designed detecting develop development diagnosed diagnosing diagnosis
    did directed do does dosage dose dosing duration each effect effective effectiveness efficacy eg either eligible
    encourage enhance enhancing ensure episode equal established etc evaluation event every evidence existing
    experience facilitate facilitator factor feature focused form formulation get getting give given giving grade
    guided had harm has have help helping history how human identified ie impact implementation implementing improve
    improvement improving in incidence increase increasing induced infected influence initiation intended
    intervention introduction involved is issue it its keep kind known least led less level living maintaining
    maintenance make making manage management managing may means measure mediated method might mixture modality mode
    monotherapy more most need number of often old older on only onset opinion option oriented other outcome over own
    perception period perspective phase pill policy positive practice preference preparation presence prevalence
    prevent preventing problem procedure product program promote promoting protocol provide provided providing
    provision pts range rate receipt receive reduce reducing reduction referred regime regimen region related
    relation relationship remain report require research result risk role route safe safety scheduled scheme seek
    setting should show sign site solution some stage state status still strategy study such supported suspected
    symptom tablet take taking technique term the their them theme therapeutic therapy there these they this those to
    treat treated treating treatment trial trying type under undergo uptake usage use used useful user value variety
    very view want was way weekly well were what whether who why will wishing worse would yet younger"""
)
FILLER = _EMPTY_WORDS | PERSONS | WEAK_NOUNS | MEASURES | (PREFIXES - {"self"})
"""These say nothing of a question's subject."""

QUALIFIERS = _lemmas(
    """acting active acute additional adjunctive adjuvant advanced alternative appropriate asymptomatic benign brief
    chronic clinical clinically coexisting combined common comorbid complete complicated concomitant conservative
    continuous conventional current currently delayed depot diagnostic different early elective elevated emergency
    episodic extended first five fixed formal four general generation good group healthy high higher idiopathic
    immediate improved increased individualized infusion inhaled injection inoperable intensive intermittent
    intramuscular intranasal intravenous invasive iv large late line local localized locally long longer low lower
    major malignant massive maximal medical medium metastatic mild minor moderate modified multiple new newer newly
    normal novel one operable optimal oral otherwise parenteral partial peripheral persistent poor poorly possible
    potential potentially preoperative presumptive preventative preventive previous previously primary prior probable
    prognostic progressive prolonged prophylactic prophylaxis quiescent raised recent recently rectal recurrent
    reduced refractory regional regular relapsed release resistant routine second secondary serious severe short
    shorter simple single six small specialist specific stable standard structured subacute subcutaneous sublingual
    supervised supplement supplemental supplementation sustained symptomatic systematic systemic tailored ten third
    three topical total traditional transdermal two uncomplicated unresectable unstable usual various"""
)
"""These narrow a concept in ways that abstracts often leave unsaid, so they are searched only as part of a name."""

MODES = _lemmas(
    """adjuvant conservative diagnosis inhaled intravenous maintenance oral prophylactic prophylaxis supplement
    supplementation systemic topical"""
)
"""Of the filler and the qualifiers, these are searched if a part of the question has nothing else."""

KIND_NOUNS = _lemmas(
    "disease disorder syndrome illness agent drug medication medicine test testing device tool system service"
)
"""These end many names, as in "Alzheimer disease", where the other words are enough."""

COMMON = _lemmas(
    """abdomen abdominal ablation abuse access acid activity adherence advice agonist air analog analogue ankle
    antagonist anterior antibody aortic arm arterial artery assessment atrophy attack back behavior behavioral biopsy
    black bladder bleeding blocker blood body bone bowel brain breast cancer carcinoma cardiac cardiovascular
    catheter cell central cerebral cervical channel chest cognitive cold communication community computer
    construction contact cord coronary critical cycle damage decompression deep defect deficiency dental dependence
    diet dietary direct disability distal down dynamic dysfunction ear education elbow electrical energy environment
    enzyme external eye face facial failure family fat feeding flow fluid follow food foot fracture free full
    function gas gastric gastrointestinal gene green growth hair hand head health healthcare heart heat heavy hip
    home hormone hospital hot imaging impairment infection inflammation information inhibitor injury insufficiency
    internal intestinal joint kidney knee knowledge laser learning leg lesion life light limb liver loss lumbar lung
    mass mechanical memory mental metastasis middle milk mobile model monitoring motor mouth movement muscle nasal
    natural neck negative neoplasm nerve normal nose nutrition obstruction off oil operation organ out ovarian over
    oxygen pain painful pelvic peripheral physical plant play point polyp position posterior power pressure
    professional protein proximal psychological public pulmonary quality rapid receptor reconstruction red removal
    renal repair replacement resection respiratory response rest restriction resuscitation room rupture salt school
    screen screening self serum sexual shoulder size skin sleep social space speech spinal spine staff stent
    stimulation stomach stress sugar support surgery surgical survivor target team technology throat tissue tooth
    tract training transplant transplantation tumor ulcer unit up upper urinary uterine vaccine vaginal valve
    vascular vein venous visit visual vitamin water weight white withdrawal work worker working wound wrist"""
)
"""These name a concept only with other words, unless the question has no more to say."""

ACTIONS = _lemmas("agonist analog analogue antagonist blocker inhibitor receptor deficiency allergy resistance level")
"""After a substance, these make a name for something other than the substance."""

SALTS = _lemmas(
    """acetate besylate calcium citrate dihydrochloride disodium fumarate hydrochloride maleate mesylate phosphate
    potassium sodium succinate tartrate"""
)
"""After a drug, these say only what form it has."""

ORDINARY_WORDS = _lemmas(
    """ace act add age aid aids aim air all and arc arm art bad bed bid bit cad cam can cap car cat chop cold copy
    cot cup cut dash did die dip dish dot ear eat egg end era eye fast fat few fish fit for gap gas gem get gist had
    has hat hip his hit how ice impact lad lap led let lip low mad man map mat may men met mind mode net new nice not
    now off one our out pad pals pap pat peg pen pep per pet pie pin pit pop pot pots prep rat raw red rest run sad
    safe saw say see set she sip sit spa star step sum tap tea ten tens the tip tips top two use was wet who why win"""
)
"""Searches ignore case, so an abbreviation that spells one of these would find every record with the word."""

_ADJECTIVE = re.compile(r"\w{3}(?:al|ic|ary|ory|ive|ous|ar|ed|ing|ble|ly|ful|less|ant|ent|ior)$")
_ADVERB_OR_PARTICIPLE = re.compile(r"\w{3}(?:(?:al|ful|ive|ous|nt|te|ct|ed|ing)ly|[^es]ed|[^x]sed)$")


def is_adjective(word: str) -> bool:
    """Whether a word ends as adjectives and participles do."""
    return _ADJECTIVE.search(word.lower()) is not None


def is_abbreviation(word: str) -> bool:
    """Whether a word is written as COPD, NSAIDs and rTMS are."""
    return len(word) <= 10 and sum(map(str.isupper, word)) >= 2


def is_searchable(word: str) -> bool:
    """Whether a word is worth searching alone. A very short abbreviation has too many meanings."""
    return len(word) > 2 and not (is_abbreviation(word) and lemma(word) in ORDINARY_WORDS)


def is_content(word: str) -> bool:
    """Whether a word can be part of a concept that the thesaurus does not know."""
    if is_abbreviation(word) and word != "IV":
        return True
    if "-" in word:  # "Moderate-to-severe" and "add-on" have no word that is.
        return lemma(word) not in QUALIFIERS and any(map(is_content, word.split("-")))
    is_grammar = _ADVERB_OR_PARTICIPLE.search(word) or len(word) < 2 or word.isdigit()
    return not is_grammar and lemma(word) not in FILLER and lemma(word) not in QUALIFIERS
