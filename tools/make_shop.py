"""Write the synthetic, model-labelled shop of the `demo` recipe, in the WANDS layout.

A language model wrote the word lists below, and the labels follow from them. As in WANDS, a product of the kind that a
query asks for is a Partial match, and an Exact one if its colour or material fits too.
"""

import csv
import random
import sys
from pathlib import Path

# The catalogue's name: its department, its materials, what shoppers also call it, and what its descriptions say.
KINDS = {
    "sofa": ("living room", "fabric", ["couch", "settee", "loveseat"], ["Seats three.", "Deep cushions, matching the armchair."]),
    "armchair": ("living room", "fabric", ["recliner", "reading chair", "lounge seat"], ["A high back.", "Sits well beside a sofa."]),
    "coffee table": ("living room", "hard", ["cocktail table", "center table"], ["A low shelf for books.", "Sized for a sofa."]),
    "bookcase": ("living room", "hard", ["bookshelf", "shelving unit", "shelves"], ["Five tiers.", "Fits next to a desk."]),
    "rug": ("living room", "fabric", ["carpet", "floor mat", "runner"], ["Soft underfoot.", "Lies flat under a coffee table."]),
    "curtains": ("bedroom", "fabric", ["drapes", "window panels", "blackout shades"], ["Sold as a pair.", "Keeps the light out."]),
    "nightstand": ("bedroom", "hard", ["bedside table", "night table", "bedside cabinet"], ["One drawer.", "Room for a lamp."]),
    "dresser": ("bedroom", "hard", ["chest of drawers", "bureau", "tallboy"], ["Six drawers.", "Pairs with a mirror."]),
    "wardrobe": ("bedroom", "hard", ["closet", "armoire", "clothes cupboard"], ["Two doors and a rail.", "Taller than a dresser."]),
    "duvet": ("bedroom", "fabric", ["comforter", "quilt", "bedspread"], ["Warm all year.", "Machine washable."]),
    "mirror": ("hallway", "hard", ["looking glass", "vanity glass"], ["Hangs either way.", "Looks good above a dresser."]),
    "ottoman": ("living room", "fabric", ["footstool", "pouf", "foot rest"], ["The lid lifts off.", "As high as an armchair's seat."]),
    "desk": ("office", "hard", ["computer table", "workstation", "study table"], ["Hides the cables.", "Space for a lamp and books."]),
    "lamp": ("office", "hard", ["reading light", "night light", "light fixture"], ["Takes one bulb.", "For a desk or nightstand."]),
    "wastebasket": ("office", "hard", ["trash can", "garbage bin", "dustbin"], ["Holds ten litres.", "Slides under a desk."]),
    "planter": ("garden", "hard", ["flower pot", "plant pot", "window box"], ["Has a drainage hole.", "Frost proof."]),
}  # fmt: skip
# The catalogue's word, and the shopper's.
COLOURS = {"navy": "blue", "charcoal": "grey", "ivory": "white", "ebony": "black", "sage": "green"}
MATERIALS = {
    "fabric": {"velvet": "plush", "linen": "cloth", "wool": "woolen"},
    "hard": {"oak": "wooden", "walnut": "wood", "steel": "metal"},
}
RANGES = ["Marlow", "Hale", "Orla", "Tova", "Brisa", "Keld", "Lumo", "Arden", "Pico", "Selby", "Nore", "Wick"]
PHRASINGS = [
    "{}",
    "{}",
    "{}",
    "cheap {}",
    "small {}",
    "large {}",
    "modern {}",
    "{} on sale",
    "{} for apartment",
    "buy {}",
]
PRODUCTS, QUERIES, EVALUATED = 8, 24, 6


def write(folder: Path) -> None:
    rng = random.Random(0)
    products, queries, labels, held_out = [], [], [], []
    for kind, (department, made_of, synonyms, sentences) in KINDS.items():
        stock = {}
        for name in rng.sample(RANGES, PRODUCTS):
            colour, material = rng.choice(list(COLOURS)), rng.choice(list(MATERIALS[made_of]))
            stock[len(products)] = {colour, material}
            title = f"{name} {colour} {material} {kind}".title()
            products.append((len(products), title, department.title(), rng.choice(sentences)))

        wanted: dict[str, str | None] = {}
        everyday = COLOURS | MATERIALS[made_of]
        while len(wanted) < QUERIES:
            noun = kind if rng.random() < 0.4 else rng.choice(synonyms)
            feature = rng.choice([None, *sorted(rng.choice(list(stock.values())))])
            adjective = "" if feature is None else feature if rng.random() < 0.3 else everyday[feature]
            wanted[rng.choice(PHRASINGS).format(f"{adjective} {noun}".strip())] = feature
        held_out += rng.sample(range(len(queries), len(queries) + QUERIES), EVALUATED)
        for text, feature in wanted.items():
            for product, features in stock.items():
                labels.append((len(queries), product, "Exact" if feature in (None, *features) else "Partial"))
            queries.append((len(queries), text))

    folder.mkdir(parents=True, exist_ok=True)
    tables = {
        "product": [("product_id", "product_name", "product_class", "product_description"), *products],
        "query": [("query_id", "query"), *queries],
        "label": [("query_id", "product_id", "label"), *labels],
    }
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream, delimiter="\t", lineterminator="\n").writerows(rows)
    (folder / "eval_ids.txt").write_text("".join(f"{each}\n" for each in sorted(held_out)), encoding="utf-8")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
