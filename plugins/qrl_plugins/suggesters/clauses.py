"""Suggesting Boolean clauses for a question."""

from pydantic import Field, PositiveInt

from qrl.api import Suggest, Suggester, SuggesterContext


class Clauses(Suggester):
    """The few clauses of ANDed words whose newest hits cover most of the question's ranking. It needs no labels."""

    name = "clauses"
    languages = ("boolean",)
    sides = ("query",)

    hits: PositiveInt = 100
    """How many hits the clauses should have together."""
    usual_word: str | None = Field(None, pattern=r"^\w{4,}\*?$")
    """A word that most wanted records have, such as `random*` for trials. The clauses favour those records."""

    def open(self, context: SuggesterContext) -> Suggest:
        from qrl_plugins.suggesters.clause_search import suggest_clauses

        return lambda questions: [
            suggest_clauses(context.search, question, context.count, self.hits, self.usual_word)
            for question in questions
        ]
