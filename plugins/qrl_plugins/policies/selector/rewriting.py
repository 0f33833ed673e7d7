"""Rewriting with a selector's network, by its most likely choice."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import batched

import numpy as np
import torch
from scipy.special import expit

from qrl.api import ChosenPart, Record, Rewrite, SideContext
from qrl_plugins.policies.selector.decoding import decode, part_limit
from qrl_plugins.policies.selector.network import Batch, Network
from qrl_plugins.policies.selector.sheets import BATCH, Sheet, SheetMaker


class Rewriter:
    """A `RewriteFn` with the network's present weights. `remember` keeps the inputs' sheets for later stages."""

    def __init__(self, network: Network, side: SideContext, sheets: SheetMaker, remember: bool) -> None:
        # In fp32, the other inputs of a batch could change how a weight is rounded.
        self._network, self._side, self._sheets, self._remember = deepcopy(network).double(), side, sheets, remember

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
            batch = Batch.of(sheets, self._network.columns, self._side.language.weighted)
            with torch.inference_mode():
                scores = np.split(self._network.scores(batch).numpy(), batch.sizes.cumsum()[:-1])
            yield from zip(sheets, scores, strict=True)

    def _weights(self, sheet: Sheet, scores: np.ndarray) -> np.ndarray:
        return np.asarray(
            decode(scores[None], sheet, self._side.language.weighted, part_limit(self._side.generator))[0]
        )
