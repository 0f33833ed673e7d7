"""The strongest rule over a selector's candidates that needs no network: a weighted sum of the suggesters' scores."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from qrl.api import Group, Record, Rewrite, Scores, SideContext
from qrl_plugins.policies.selector.decoding import decode, in_training, part_limit
from qrl_plugins.policies.selector.sheets import Sheet, SheetMaker, is_score, suggester_of

TUNING_INPUTS = 1000
PASSES = 2
FACTORS = (0.0, 0.05, 0.1, 0.2, 0.35, 0.6, 1.0, 2.0)
POWERS = (1.0, 2.0, 4.0)


@dataclass(frozen=True)
class _Rule:
    """A candidate's value is the sum, over the suggesters, of a factor times a power of that suggester's score."""

    factors: tuple[float, ...]
    powers: tuple[float, ...]

    def variants(self, suggester: int) -> list["_Rule"]:
        """This rule first, so that it wins a tie, then each other choice for one suggester."""

        def swapped(values: tuple[float, ...], value: float) -> tuple[float, ...]:
            return (*values[:suggester], value, *values[suggester + 1 :])

        others = (
            _Rule(swapped(self.factors, f), swapped(self.powers, p)) for f in FACTORS for p in POWERS[: 3 if f else 1]
        )
        return [self, *others]


def tuned_rule(
    side: SideContext,
    make_sheets: SheetMaker,
    trusted: Sequence[str],
    inputs: Sequence[Record],
    score: Callable[[Sequence[Group]], Scores],
) -> Callable[[Sequence[Record]], Iterator[Rewrite]]:
    """Tune the rule for the reward on a sample of `inputs`, one suggester at a time."""
    inputs = inputs[:: len(inputs) // TUNING_INPUTS + 1]
    sheets, weighted, limit = list(make_sheets(inputs)), side.language.weighted, part_limit(side.generator)
    names = tuple(dict.fromkeys(name for sheet in sheets for name in sheet.columns if is_score(name)))

    def weights(rules: Sequence[_Rule], sheet: Sheet) -> np.ndarray:
        factors, powers = np.array([rule.factors for rule in rules]), np.array([rule.powers for rule in rules])
        values = (sheet.select(names).clip(0) ** powers[:, None, :] * factors[:, None, :]).sum(axis=2)
        # Without weights, a candidate is kept if its value is at least a half.
        return decode(np.log(values + 1e-9) if weighted else values - 0.499, sheet, weighted, limit)

    def best(rules: Sequence[_Rule]) -> _Rule:
        groups = [Group(record.id, s.texts, weights(rules, s)) for record, s in zip(inputs, sheets, strict=True)]
        scores = score([in_training(group, side.language) for group in groups])
        rewards = scores.rewards.reshape(len(groups), len(rules))
        return rules[int(rewards[~np.isnan(rewards).any(axis=1)].sum(axis=0).argmax())]

    # The search starts from the trusted suggesters together or from any one alone, whichever is best.
    starts = [[name for name in names if suggester_of(name) in trusted], *([name] for name in names)]
    rule = best([_Rule(tuple(float(name in start) for name in names), (1.0,) * len(names)) for start in starts])
    for suggester in list(range(len(names))) * PASSES:
        rule = best(rule.variants(suggester))
    return lambda records: (
        side.revise(record, side.language.compose(sheet.texts, weights([rule], sheet)[0].tolist()))
        for record, sheet in zip(records, make_sheets(records), strict=True)
    )
