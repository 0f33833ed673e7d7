"""Rewriting by a recipe's rule, with no training."""

from qrl.core.errors import UserError
from qrl.evaluation.evaluate import guided_rule
from qrl.inference.rewriter import Rewriter
from qrl.task.sides import Sides
from qrl.task.task import Task


class Rule(Rewriter):
    """The generator's own rule, which reads no data. Without one, it is the rule that evaluation calls `guided`."""

    def __init__(self, task: Task) -> None:
        has_rule, items = task.recipe.sides["query"].generator.has_rule, task.initial_rewrites("item")
        if "query" not in task.recipe.trained_sides():
            raise UserError("this recipe searches for queries as they were typed, since sides.query is frozen")
        sides = Sides(task, reads_data=False, fits_to_data=not has_rule)
        context = sides.context("query", lambda: items)
        if (rule := context.by_rule if has_rule else guided_rule(sides, context, items)) is None:
            raise UserError("this recipe has no rule to rewrite by; train it, and give the run's folder")
        super().__init__(task, "query", lambda: context, lambda: rule)
