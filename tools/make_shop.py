"""Write the synthetic, model-labelled shop of the `demo` recipe, in the WANDS layout.

A language model wrote the word lists below, and the labels follow from them. As in WANDS, a product of a kind that the
query asks for is a Partial match, and an Exact one if its colour or material fits too.
"""

import csv
import random
import sys
from pathlib import Path

# A kind's department, what it is made of, the catalogue's names, shoppers' other names, and its descriptions.
KINDS = {
    "sofa": ("living room", "fabric", "sofa|sectional", "couch|settee", "Seats three.|Matches the armchair."),
    "chair": (
        "living room",
        "fabric",
        "armchair|recliner",
        "reading chair|lounge seat",
        "A high back.|Sits by a sofa.",
    ),
    "table": ("living room", "hard", "coffee table", "cocktail table|center table", "A low shelf.|Sized for a sofa."),
    "shelf": ("living room", "hard", "bookcase", "bookshelf|shelving unit", "Five tiers.|Fits next to a desk."),
    "rug": ("living room", "fabric", "rug|runner", "carpet|floor mat", "Soft underfoot.|Lies flat under a table."),
    "stool": ("living room", "fabric", "ottoman", "footstool|pouf", "The lid lifts off.|Goes with an armchair."),
    "blind": ("bedroom", "fabric", "curtains|blinds", "drapes|window shades", "Sold as a pair.|Keeps the light out."),
    "stand": ("bedroom", "hard", "nightstand", "bedside table|night table", "One drawer.|Room for a lamp."),
    "chest": ("bedroom", "hard", "dresser", "chest of drawers|bureau", "Six drawers.|Pairs with a mirror."),
    "closet": ("bedroom", "hard", "wardrobe|armoire", "closet|clothes cupboard", "Two doors.|Taller than a dresser."),
    "duvet": ("bedroom", "fabric", "duvet|quilt", "comforter|bedspread", "Warm all year.|Machine washable."),
    "mirror": ("hallway", "hard", "mirror", "looking glass|vanity glass", "Hangs either way.|Best above a dresser."),
    "desk": ("office", "hard", "desk", "computer table|workstation", "Hides the cables.|Space for a lamp."),
    "lamp": ("office", "hard", "lamp|sconce", "reading light|light fixture", "Takes one bulb.|Lights a desk."),
    "bin": ("office", "hard", "wastebasket", "trash can|garbage bin", "Holds ten litres.|Slides under a desk."),
    "pot": ("garden", "hard", "planter", "flower pot|window box", "Has a drainage hole.|Frost proof."),
}
# Searches for several kinds at once.
BROAD = {
    "seating|seats|lounge furniture": "sofa chair stool",
    "clothes storage|bedroom storage|clothing organizer": "chest closet",
    "side table|end table|accent table": "table stand",
    "office furniture|study furniture|work from home setup": "desk shelf",
    "soft furnishings|home textiles|bedroom fabrics": "blind duvet rug",
    "bedroom furniture|bedroom set|guest room furniture": "stand chest closet",
}
# The catalogue's word, and the shopper's.
COLOURS = {"navy": "blue", "charcoal": "grey", "ivory": "white", "ebony": "black", "sage": "green"}
MATERIALS = {
    "fabric": {"velvet": "plush", "linen": "cloth", "wool": "woolen"},
    "hard": {"oak": "wooden", "walnut": "wood", "steel": "metal"},
}
RANGES = ["Marlow", "Hale", "Orla", "Tova", "Brisa", "Keld", "Lumo", "Arden", "Selby", "Nore", "Wick"]
PHRASINGS = ["{}", "{}", "{}", "cheap {}", "small {}", "large {}", "modern {}", "{} on sale", "{} for apartment"]
PRODUCTS, QUERIES, EVALUATED = 8, 18, 5


def write(folder: Path) -> None:
    rng = random.Random(0)
    products, stock, intents = [], {}, []
    for kind, (department, made_of, names, synonyms, sentences) in KINDS.items():
        stock[kind] = {}
        for label, name in zip(rng.sample(RANGES, PRODUCTS), names.split("|") * PRODUCTS, strict=False):
            colour, material = rng.choice(list(COLOURS)), rng.choice(list(MATERIALS[made_of]))
            stock[kind][len(products)] = (colour, material)
            title = f"{label} {colour} {material} {name}".title()
            products.append((len(products), title, department.title(), rng.choice(sentences.split("|"))))
        intents.append((f"{names}|{synonyms}", kind))

    everyday = COLOURS | MATERIALS["fabric"] | MATERIALS["hard"]
    queries, labels, held_out = [], [], []
    for nouns, kinds in (*intents, *BROAD.items()):
        offered = {product: features for kind in kinds.split() for product, features in stock[kind].items()}
        wanted = {}
        while len(wanted) < QUERIES:
            feature = rng.choice([None, *rng.choice(list(offered.values()))])
            adjective = "" if feature is None else feature if rng.random() < 0.3 else everyday[feature]
            wanted[rng.choice(PHRASINGS).format(f"{adjective} {rng.choice(nouns.split('|'))}".strip())] = feature
        held_out += rng.sample(range(len(queries), len(queries) + QUERIES), EVALUATED)
        for text, feature in wanted.items():
            for product, features in offered.items():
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
