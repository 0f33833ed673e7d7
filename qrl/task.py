"""A recipe joined to its data: the three splits, each side's inputs, and the backend."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from unicodedata import normalize

from qrl.errors import UserError, suggest
from qrl.files import as_id, derive_seed, digest, file_digest, read_jsonl, require
from qrl.recipe import Recipe
from qrl.types import PLACEHOLDER, Corpus, FormatError, Judgments, Prompt, Record, Rewrite, SideName

Rewrites = Mapping[str, Rewrite]


def content(record: Record) -> tuple[object, ...]:
    return record.id, record.text, dict(record.fields), record.date


def rewrite_key(rewrite: Rewrite) -> str:
    """The key that holds a rewrite in JSON Lines."""
    return "query" if isinstance(rewrite, str) else "keywords"


class Task:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        queries = recipe.data.queries()
        self.judgments = queries.judgments
        self.eval = list(queries.eval)
        self.queries: dict[str, Record] = {}
        for query in (*queries.train, *queries.eval):
            if self.queries.setdefault(query.id, query) != query:
                raise UserError(f"data: two different queries have the id '{query.id}'")

        held_out = {wording(query) for query in self.eval}
        unseen = [query for query in queries.train if wording(query) not in held_out]
        usable = [query for query in unseen if self.judgments.get(query.id)]
        self.train, self.validation = _cut(usable, recipe.validation, recipe.seed)
        self.dropped = {
            "repeat an evaluation query": len(queries.train) - len(unseen),
            "have nothing relevant": len(unseen) - len(usable),
        }
        """How many training queries are left out, by reason."""
        self.training_judgments = self.judgments_of(self.train)
        self._item_fingerprint = cache(self._hash_items)

    def judgments_of(self, queries: Iterable[Record]) -> Judgments:
        return {query.id: self.judgments.get(query.id, {}) for query in queries}

    @cached_property
    def items(self) -> list[Record]:
        """Every item, in memory. Only a side that rewrites items needs this."""
        return list(self.recipe.data.items())

    def inputs(self, side: SideName) -> Sequence[Record]:
        """What a side trains on."""
        return self.train if side == "query" else self.items

    def first_prompt(self, side: SideName) -> Prompt:
        return self.recipe.sides[side].generator.render(self.inputs(side)[0], side)

    def corpus(self, side: SideName, rewrites: Rewrites | None = None) -> Corpus:
        """A side's inputs, frozen with `rewrites`, for the other side to search."""
        if side == "query":
            return Corpus(lambda: self.train, lambda: digest(map(content, self.train)), rewrites or {})
        read = (lambda: self.items) if "item" in self.recipe.sides else self.recipe.data.items
        return Corpus(read, self._item_fingerprint, rewrites or {})

    def _hash_items(self) -> str:
        data = self.recipe.data
        if paths := data.item_files():
            return digest([data.name, *map(file_digest, paths)])
        return digest(map(content, data.items()))

    def given(self, side: SideName) -> Rewrites:
        """The existing rewrites that the recipe starts a side from. An over-budget line adds nothing."""
        settings = self.recipe.sides.get(side)
        if settings is None or settings.rewrites is None:
            return {}
        known = self.queries if side == "query" else {item.id: item for item in self.items}
        rewrites: dict[str, Rewrite] = {}
        lines = 0
        for place, row in read_jsonl(settings.rewrites):
            lines += 1
            record = known.get(as_id(require(row, "id", place), place))
            if record is None:
                continue
            original = settings.generator.original(record)
            key = rewrite_key(original)
            value = row[key] if key in row else require(row, key, place)
            if value is None:
                continue
            if key == "keywords" and isinstance(value, list) and all(isinstance(word, str) for word in value):
                value = tuple(value)
            elif not isinstance(value, str):
                raise UserError(f"{place}: '{key}' should be {'text' if key == 'query' else 'a list of text'}")
            read = settings.generator.read(value)
            rewrite = original if isinstance(read, FormatError) else read
            if rewrites.setdefault(record.id, rewrite) != rewrite:
                raise UserError(f"{place}: '{record.id}' already has a different rewrite")
        if lines and not rewrites:
            raise UserError(f"sides.{side}.rewrites: no line of {settings.rewrites} rewrites a known {side} id")
        return rewrites

    def fingerprints(self) -> dict[str, tuple[str, str]]:
        """Each input of a run: its name, to its content hash and where it lies."""
        recipe = self.recipe
        paths = {f"data.{name}": path for name, path in recipe.data.files().items()}
        paths |= {f"sides.{name}.rewrites": side.rewrites for name, side in recipe.sides.items() if side.rewrites}
        hashes = {name: (file_digest(path), str(path)) for name, path in paths.items()}
        for side in recipe.trained_sides():
            hashes[f"the {side} prompt"] = digest(self.first_prompt(side).messages()), ""
            if (folder := Path(recipe.model_of(side))).is_absolute():
                weights = digest(file_digest(path) for path in sorted(folder.iterdir()) if path.is_file())
                hashes[f"the {side} model"] = weights, str(folder)
        return hashes | {
            "the queries": (digest(map(content, self.queries.values())), ""),
            "the judgments": (digest(self.judgments_of(self.queries.values()).items()), ""),
            "the items": (self._item_fingerprint(), ""),
        }

    def require_trainable(self) -> None:
        """Refuse what would only fail later, once a model is loaded."""
        if not self.train:
            causes = [f"{count} {reason}" for reason, count in self.dropped.items() if count]
            causes += [f"{len(self.validation)} went to validation"] if self.validation else []
            raise UserError("data: no training query is left" + "".join(f"; {cause}" for cause in causes))
        for name, side in self.recipe.sides.items():
            self.given(name)
            if not (inputs := self.inputs(name)):
                raise UserError(f"data: there is nothing for sides.{name} to rewrite")
            fields = {"text", *(field for record in inputs for field in record.fields)}
            for field in PLACEHOLDER.findall(side.generator.prompt or ""):
                if field not in fields:
                    raise UserError(f"sides.{name}.generator.prompt: no field '{field}'; {suggest(field, fields)}")


def wording(query: Record) -> str:
    """Queries with the same wording are one query when splitting."""
    return " ".join(normalize("NFKC", query.text).casefold().split())


def _cut(queries: Sequence[Record], validation: float, seed: int) -> tuple[list[Record], list[Record]]:
    """Split off the validation queries. Those with the same wording stay together."""
    wanted = round(validation * len(queries) if validation < 1 else validation)
    counts = Counter(map(wording, queries))
    chosen = set()
    for text in sorted(counts, key=lambda text: derive_seed(seed, "validation", text)):
        if wanted <= 0:
            break
        chosen.add(text)
        wanted -= counts[text]
    return [q for q in queries if wording(q) not in chosen], [q for q in queries if wording(q) in chosen]
