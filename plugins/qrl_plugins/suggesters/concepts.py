"""Suggesting a block for each concept of a review question, and terms that widen it."""

import shutil
from collections.abc import Sequence

from qrl.api import Candidate, Explanation, FitJob, Record, Rewrite, Suggest, Suggester, SuggesterContext
from qrl_plugins.search.boolean.mesh import local_copy
from qrl_plugins.search.strategy.concepts import INTERVENTION, POPULATION, Need
from qrl_plugins.search.strategy.explanation import explain
from qrl_plugins.search.strategy.offers import BLOCK, Offer, offers_for
from qrl_plugins.search.strategy.parts import BlockPart
from qrl_plugins.search.strategy.plan import Plan
from qrl_plugins.search.strategy.thesaurus import COMPILED, Thesaurus, compile_mesh
from qrl_plugins.search.words import content_words

ADVISED, SPARE = 0.6, 0.3
"""The scores of what the rule takes, and of what it leaves to training or to the seeds."""


class Concepts(Suggester):
    """A question's concepts with their terms from MeSH and a glossary. It uses no corpus and no judgments."""

    name = "concepts"
    languages = ("blocks",)
    sides = ("query",)
    searches = False

    def fit(self, job: FitJob) -> None:
        if mesh := getattr(job.backend, "mesh", None):
            shutil.copyfile(compile_mesh(local_copy(mesh)), job.folder / COMPILED)

    def open(self, context: SuggesterContext) -> Suggest:
        compiled = context.folder / COMPILED
        return _Blocks(Thesaurus(compiled if compiled.exists() else None))


class _Blocks:
    def __init__(self, thesaurus: Thesaurus) -> None:
        self._thesaurus = thesaurus

    def __call__(self, questions: Sequence[Record]) -> list[list[Candidate]]:
        return [list(map(_candidate, self._offers(question)[1])) or _as_typed(question) for question in questions]

    def explain(self, question: Record, rewrite: Rewrite) -> Explanation:
        return explain(question, str(rewrite), *self._offers(question), self._thesaurus.has_mesh)

    def _offers(self, question: Record) -> tuple[Plan, list[Offer]]:
        plan = Plan(question, self._thesaurus)
        return plan, list(offers_for(plan, self._thesaurus))


def _candidate(offer: Offer) -> Candidate:
    concept = offer.concept
    numbers = {
        "advised": offer.is_advised,
        "terms": len(offer.terms),
        "population": concept.role == POPULATION,
        "intervention": concept.role == INTERVENTION,
        "known": all(name.subject for name in concept.names),
        "specific": concept.is_specific,
        **{category: concept.category == category for category in ("condition", "drug", "age")},
    }
    is_required = offer.kind == BLOCK and concept.need == Need.REQUIRED
    score = 1.0 if is_required else ADVISED if offer.is_advised else SPARE
    return Candidate(offer.part, score, numbers, is_required, "required" if is_required else offer.kind)


def _as_typed(question: Record) -> list[Candidate]:
    """A question in which no concept is found is searched for by all of its words."""
    query = " AND ".join(f'"{word}"[tiab]' for word in content_words(question.text))
    return [Candidate(str(BlockPart("question", True, query)), required=True, kind="required")] if query else []
