"""Which concepts a question is searched for by."""

import pytest

from qrl.api import UserError
from support.strategies import concepts


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ("Adults with asthma|Treatment with yoga|Placebo|Relapse", ["asthma", "yoga"]),
        ("Adults with obesity without diabetes|Semaglutide or tirzepatide", ["obesity", "semaglutide or tirzepatide"]),
        ("Non-diabetic adults with hypertension who are not pregnant|Yoga", ["hypertension", "yoga"]),
        ("Adults with chronic pain (excluding headache)|Yoga versus acupuncture", ["pain", "yoga"]),
        (
            "Family carers of people with dementia|Experiences of respite care",
            ["family carers", "dementia", "respite care"],
        ),
        ("Children with ALL|CAR T-cell therapy", ["all", "children", "car t-cell therapy"]),
        ("All patients with AS|Exercise", ["as", "exercise"]),
        (
            "Women with breast or ovarian cancer|Vitamin A or E",
            ["breast cancer or ovarian cancer", "vitamin a or vitamin e"],
        ),
        (
            "Type 2 diabetes and chronic kidney disease|Statins",
            ["type 2 diabetes", "chronic kidney disease", "statins"],
        ),
        ("Patients with migraine|Propranolol 80 mg daily for migraine prophylaxis", ["migraine", "propranolol"]),
        ("Patients with schizophrenia|Clozapine (an atypical antipsychotic)", ["schizophrenia", "clozapine"]),
        ("Older people|Interventions for preventing falls", ["older people", "falls"]),
        ("Patients with amblyopia|Interventions for treating amblyopia", ["amblyopia"]),
        ("Moderate-to-severe asthma|Nedocromil sodium add-on therapy", ["asthma", "nedocromil"]),
        ("Thalassaemia|Iron chelation", ["thalassaemia", "iron chelation"]),
        ("Depression|St. John's wort", ["depression", "st john wort"]),
        ("Infants|Breastfeeding", ["infants", "breastfeeding"]),
        ("Bereaved adults|Self-help", ["bereaved", "self-help"]),
        ("Patients with zorbic fever (ZBF)|Drugs for ZBF", ["zorbic fever", "drugs"]),
        ("Adults with diabetes and depression, not on insulin|Yoga", ["diabetes", "depression", "yoga"]),
        ("Adults with overweight and obesity|Yoga", ["overweight or obesity", "yoga"]),
        ("Pregnant women, excluding women with diabetes|Exercise", ["pregnant women", "exercise"]),
        ("Preterm infants|Early versus delayed cord clamping", ["preterm infants", "cord clamping"]),
        ("Carers of people with dementia|Internet-based CBT", ["carers", "dementia", "cbt"]),
        ("Migrant women|Conservative treatment", ["migrant", "conservative"]),
        ("PATIENTS WITH STROKE|Yoga", ["stroke", "yoga"]),
        ("The association between smoking and lung cancer", ["smoking", "lung cancer"]),
        ("Vitamin D and depression", ["depression", "vitamin d"]),
        ("Does vitamin D prevent falls in older people?", ["older people", "vitamin d", "falls"]),
        ("Is yoga more effective than usual care for low back pain in adults?", ["low back pain", "yoga"]),
        ("In adults with asthma, does acupuncture improve sleep compared with sham?", ["asthma", "acupuncture"]),
    ],
)
def test_a_question_has_these_concepts(asked, expected, thesaurus):
    assert concepts(asked, thesaurus) == expected


def test_a_question_past_the_limit_is_refused(thesaurus):
    with pytest.raises(UserError, match="4,000"):
        concepts("asthma or " * 500, thesaurus)
