"""Write the synthetic, model-labelled reviews and studies of the `demo-boolean` recipe.

A language model wrote the word lists below. Every study is invented, and the pairings mean nothing medically.
A study is relevant to a review when its condition and its treatment are the review's.
"""

import json
import random
import sys
from pathlib import Path

# Each concept's usual name, then another that some studies use instead.
CONDITIONS = [
    ("asthma", "wheeze"),
    ("migraine", "cephalalgia"),
    ("insomnia", "sleeplessness"),
    ("hypertension", "raised blood pressure"),
    ("eczema", "dermatitis"),
    ("depression", "low mood"),
    ("obesity", "overweight"),
    ("osteoarthritis", "joint degeneration"),
    ("diabetes", "hyperglycaemia"),
    ("stroke", "cerebral infarction"),
    ("dementia", "cognitive decline"),
    ("epilepsy", "seizures"),
    ("anxiety", "panic"),
    ("sciatica", "radiculopathy"),
    ("tinnitus", "ringing ears"),
    ("psoriasis", "skin plaques"),
]
TREATMENTS = [
    ("acupuncture", "needling"),
    ("aspirin", "acetylsalicylic acid"),
    ("exercise", "physical training"),
    ("yoga", "asana practice"),
    ("melatonin", "pineal hormone"),
    ("probiotics", "lactobacillus"),
    ("massage", "manual therapy"),
    ("counselling", "psychotherapy"),
    ("steroids", "prednisolone"),
    ("magnesium", "mineral supplements"),
    ("meditation", "mindfulness"),
    ("antibiotics", "amoxicillin"),
]
PEOPLE = ["adults", "patients", "people", "outpatients", "volunteers", "participants"]
COURSES = ["chronic", "persistent", "recurrent", "confirmed", "established", "symptomatic", "longstanding"]
SETTINGS = ["primary care", "hospital clinics", "the community", "rural practices", "specialist centres"]
MANNERS = ["regular", "supervised", "adjunctive", "prolonged", "standardised", "individualised", "early"]
CONTROLS = ["placebo", "usual care", "advice"]
OUTCOMES = ["quality of life", "symptoms", "harms", "relapse", "admissions", "costs"]
DESIGNS = ["a randomised trial", "a pilot study", "a crossover trial", "a cohort study"]
EVALUATED = 64


def write(folder: Path) -> None:
    rng = random.Random(0)
    pick = rng.choice

    def sometimes(text: str, chance: float) -> str:
        return text if rng.random() < chance else ""

    def name(concept: tuple[str, str]) -> str:
        return concept[rng.random() < 0.3]

    pairs = [(condition, treatment) for condition in CONDITIONS for treatment in TREATMENTS]
    included = [pair for pair in pairs for _ in range(rng.randint(3, 8))]
    rng.shuffle(included)
    studies, found = [], {pair: [] for pair in pairs}
    for number, (condition, treatment) in enumerate(included, start=1000):
        found[condition, treatment].append(str(number))
        text = (
            f"We enrolled {pick(PEOPLE)} with {sometimes(f'{pick(COURSES)} ', 0.5)}{name(condition)}"
            f"{sometimes(f' in {pick(SETTINGS)}', 0.5)}."
            f" They had {sometimes(f'{pick(MANNERS)} ', 0.5)}{name(treatment)}"
            f" or {pick(CONTROLS)}. We measured {', '.join(rng.sample(OUTCOMES, 3))}."
            f"{sometimes(f' Some also had {pick(CONDITIONS)[0]}.', 0.3)}"
        )
        title = f"{name(treatment).capitalize()} for {name(condition)}: {pick(DESIGNS)}"
        studies.append({"_id": str(number), "title": title, "text": text})

    rng.shuffle(pairs)
    reviews = []
    for number, (condition, treatment) in enumerate(pairs):
        course, setting = sometimes(f"{pick(COURSES)} ", 0.6), sometimes(f" in {pick(SETTINGS)}", 0.5)
        pico = {
            "P": f"{pick(PEOPLE)} with {course}{condition[0]}{setting}",
            "I": f"{sometimes(f'{pick(MANNERS)} ', 0.6)}{treatment[0]}",
            "C": pick(CONTROLS),
            "O": " and ".join(rng.sample(OUTCOMES, rng.randint(1, 2))),
        }
        reviews.append({"id": f"review-{number}", "pico": pico, "publication_pmids": found[condition, treatment]})

    folder.mkdir(parents=True, exist_ok=True)
    for file, rows in {"corpus": studies, "eval": reviews[:EVALUATED], "train": reviews[EVALUATED:]}.items():
        (folder / f"{file}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
