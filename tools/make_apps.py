"""Write the app-store tables. A language model wrote these word lists, and the ratings follow from them by rule."""

import csv
import random
import sys
from pathlib import Path

# Each genre's kinds of app, with the words that people search for them by.
GENRES = {
    "Health": {
        "Run Tracker": ["jogging", "marathon training", "running log"],
        "Sleep Timer": ["insomnia help", "bedtime sounds", "sleep aid"],
        "Meal Planner": ["diet", "calorie counter", "weekly menu"],
    },
    "Finance": {
        "Budget Book": ["spending", "expense log", "save money"],
        "Stock Watch": ["shares", "investing", "market prices"],
        "Invoice Maker": ["billing", "freelance receipts", "send invoices"],
    },
    "Travel": {
        "Flight Finder": ["plane tickets", "airfare", "book flights"],
        "Trail Maps": ["hiking", "walking routes", "outdoor gps"],
        "Phrase Translator": ["speak abroad", "foreign words", "translate"],
    },
    "Games": {
        "Chess Trainer": ["checkmate", "board game tactics", "chess puzzles"],
        "Word Puzzle": ["crossword", "anagrams", "spelling game"],
        "Kart Racer": ["driving game", "car race", "racing"],
    },
}
BRANDS = ["Nimbo", "Quill", "Orbi", "Tandem", "Pebble"]
WORDINGS = ["{}", "{} app", "best {}", "free {}"]


def main(folder: Path) -> None:
    rng = random.Random(0)
    kinds = [(genre, kind, words) for genre, listed in GENRES.items() for kind, words in listed.items()]
    apps = [(genre, kind, brand, words) for genre, kind, words in kinds for brand in BRANDS]
    searches = [
        (genre, kind, wording.format(word)) for genre, kind, words in kinds for word in words for wording in WORDINGS
    ]
    tables = {
        "apps": [
            ["App ID", "App", "Genre", "Description"],
            *(
                [n, f"{brand} {kind}", genre, f"Made for {rng.choice(words)}."]
                for n, (genre, kind, brand, words) in enumerate(apps, 1)
            ),
        ],
        "searches": [
            ["Query ID", "Search", "Monthly searches"],
            *([n, text, round(rng.lognormvariate(5, 0.7))] for n, (_, _, text) in enumerate(searches, 1)),
        ],
        "ratings": [
            ["Query ID", "App ID", "Rating"],
            *(
                [query, app, rng.randint(3, 5) if kind == wanted else rng.randint(1, 2)]
                for query, (asked, wanted, _) in enumerate(searches, 1)
                for app, (genre, kind, _, _) in enumerate(apps, 1)
                if genre == asked
            ),
        ],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", newline="") as stream:
            csv.writer(stream, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
