"""Built-in suggesters."""

from qrl.api import Suggester, hookimpl
from qrl_plugins.suggesters.clauses import Clauses
from qrl_plugins.suggesters.concepts import Concepts
from qrl_plugins.suggesters.first_search import FirstSearch
from qrl_plugins.suggesters.hit_counts import HitCounts
from qrl_plugins.suggesters.index_keywords import IndexKeywords
from qrl_plugins.suggesters.query_words import QueryWords
from qrl_plugins.suggesters.result_keywords import ResultKeywords
from qrl_plugins.suggesters.shopper_words import ShopperWords
from qrl_plugins.suggesters.similar_queries import SimilarQueries
from qrl_plugins.suggesters.spelling import Spelling
from qrl_plugins.suggesters.vocabulary import Vocabulary
from qrl_plugins.suggesters.words import Words


@hookimpl
def qrl_suggesters() -> list[type[Suggester]]:
    return [
        Words,
        Spelling,
        Vocabulary,
        FirstSearch,
        SimilarQueries,
        ResultKeywords,
        ShopperWords,
        QueryWords,
        Concepts,
        HitCounts,
        Clauses,
        IndexKeywords,
    ]
