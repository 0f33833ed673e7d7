"""Rewriting with a selector's network, by its most likely choice."""

from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np
from scipy.special import expit

from qrl.api import ChosenPart, Record, Rewrite, SideContext
from qrl_plugins.policies.selector.decoding import decode, part_limit
from qrl_plugins.policies.selector.frozen import FrozenNetwork
from qrl_plugins.policies.selector.sheets import BATCH, Sheet, SheetMaker


class Rewriter:
    """A `RewriteFn` that follows a model. `remember` keeps the inputs' sheets for later stages."""

    def __init__(self, model: FrozenNetwork, side: SideContext, sheets: SheetMaker, remember: bool) -> None:
        self._model, self._side, self._sheets, self._remember = model, side, sheets, remember

    def __call__(self, records: Sequence[Record]) -> Iterator[Rewrite]:
        for record, (sheet, scores) in zip(records, self.scored(records), strict=True):
            weights = self._weights(sheet, scores).tolist()
            yield self._side.revise(record, self._side.language.compose(sheet.texts, weights))

    def chosen_parts(self, records: Sequence[Record]) -> Iterator[list[ChosenPart]]:
        for sheet, scores in self.scored(records):
            weights = self._weights(sheet, scores)
            shown = weights if self._side.language.weighted else np.where(sheet.required, 1, expit(scores))
            yield [
                ChosenPart(sheet.texts[row], float(shown[row]), sheet.offered_by(row))
                for row in np.flatnonzero(weights).tolist()
            ]

    def scored(self, records: Sequence[Record]) -> Iterator[tuple[Sheet, np.ndarray]]:
        """Each input's candidates, with the network's score for each."""
        for sheets in batched(self._sheets(records, self._remember), BATCH):
            yield from zip(sheets, self._model.scores(sheets, self._side.language.weighted), strict=True)

    def _weights(self, sheet: Sheet, scores: np.ndarray) -> np.ndarray:
        return np.asarray(
            decode(scores[None], sheet, self._side.language.weighted, part_limit(self._side.generator))[0]
        )
