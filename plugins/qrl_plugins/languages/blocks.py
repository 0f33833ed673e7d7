"""Search strategies that are made of concept blocks."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from qrl.api import FormatError, Record, Rewrite, TrainingError
from qrl_plugins.languages.boolean import BooleanLanguage, service_link
from qrl_plugins.search.boolean.render import to_essie, to_pubmed
from qrl_plugins.search.boolean.syntax import parse
from qrl_plugins.search.boolean.tags import HEADING_TAGS
from qrl_plugins.search.boolean.tree import Term, without_terms
from qrl_plugins.search.strategy.filters import FilterName
from qrl_plugins.search.strategy.parts import blocks_of, read_part, strategy_of, without_filter
from qrl_plugins.search.strategy.word_forms import american, british


class BlocksLanguage(BooleanLanguage):
    """A Boolean query with a block for each concept. A block's terms are ORed, and the blocks are ANDed."""

    name = "blocks"
    subset_of = "boolean"
    feedback_suggester = "concepts"
    selector_suggesters = {"query": ("concepts", "hit_counts")}

    filter: FilterName | None = None

    def join(self, parts: Sequence[str]) -> Rewrite:
        return strategy_of(map(" OR ".join, blocks_of(parts)), self.filter)

    def as_parts(self, candidate: str) -> Sequence[str]:
        if not read_part(candidate).label:
            raise TrainingError(f"the candidate '{candidate[:60]}' names no block; write it as 'population+: TERMS'")
        return [candidate]

    def in_training(self, part: str) -> str:
        """Training searches text words alone, so that it cannot learn which records happen to have headings."""
        return _without_headings(part)

    def service_links(self, record: Record, rewrite: Rewrite) -> Mapping[str, Any] | FormatError:
        """The trials register has no fields, wildcards or filters, so it gets each block's whole words."""
        if isinstance(links := super().service_links(record, rewrite), FormatError):
            return links
        subject, filter_name = without_filter(str(rewrite))
        tree, words = parse(subject), record.text.lower().split()
        spelled = " ".join([*words, *map(american, words), *map(british, words), _whole_words()])
        query = to_essie(without_terms(tree, _is_heading) or tree, spelled).query
        lost = "headings, wildcards or filters" if filter_name else "headings or wildcards"
        note = f"ClinicalTrials.gov has no {lost}, so it gets the text words whole, in any field"
        return {**links, "clinicaltrials": service_link("clinicaltrials", query, [note])}


def _is_heading(term: Term) -> bool:
    return term.tag in HEADING_TAGS


@lru_cache(20_000)
def _without_headings(text: str) -> str:
    part = read_part(text)
    tree = without_terms(parse(part.query), _is_heading)
    return str(part._replace(query=f"({to_pubmed(tree).query})")) if tree else text


@cache
def _whole_words() -> str:
    """The glossary's words, shortest first, which complete the stems that were cut from them."""
    from qrl_plugins.search.strategy.thesaurus import glossary

    names = (name for subject in glossary().values() for name in (*subject.synonyms, *subject.members))
    words = {
        form for name in names for word in name.lower().replace("-", " ").split() for form in (word, british(word))
    }
    return " ".join(sorted(words, key=lambda word: (len(word), word)))
