"""The `rare_words` baseline."""

from collections.abc import Sequence

from qrl.api import Baseline, BaselineJob, Hits, Request, Unscorable


class RareWords(Baseline):
    """A Boolean query made by rule: the two rarest words of P ORed, AND those of I."""

    name = "rare_words"

    def retrieve(self, job: BaselineJob) -> Sequence[Hits | Unscorable]:
        from qrl_plugins.search.abilities import Matching
        from qrl_plugins.search.rare_words import rare_word_queries

        boolean = job.search.ability(Matching)
        search = boolean.match if boolean else job.search
        queries = rare_word_queries(job.queries, search)
        return search([Request(query, queries.get(query.id, "")) for query in job.queries])
