"""Rewriting with a selector's network, by its most likely choice."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import batched

import numpy as np
import torch

from qrl.api import Record, Rewrite, SideContext
from qrl_plugins.policies.selector.decoding import decode, part_limit
from qrl_plugins.policies.selector.network import Batch, Network
from qrl_plugins.policies.selector.sheets import BATCH, Sheet, SheetMaker


class Rewriter:
    """A `RewriteFn` with the network's present weights. `remember` keeps the inputs' sheets for later stages."""

    def __init__(self, network: Network, side: SideContext, sheets: SheetMaker, remember: bool) -> None:
        # In fp32, the other inputs of a batch could change how a weight is rounded.
        self._network, self._side, self._sheets, self._remember = deepcopy(network).double(), side, sheets, remember

    def __call__(self, records: Sequence[Record]) -> Iterator[Rewrite]:
        language, limit = self._side.language, part_limit(self._side.generator)
        for sheet, scores in self.scored(records):
            (weights,) = decode(scores[None], sheet, language.weighted, limit)
            yield language.compose(sheet.texts, weights.tolist())

    def scored(self, records: Sequence[Record]) -> Iterator[tuple[Sheet, np.ndarray]]:
        """Each input's candidates, with the network's score for each."""
        for sheets in batched(self._sheets(records, self._remember), BATCH):
            batch = Batch.of(sheets, self._network.columns, self._side.language.weighted)
            with torch.no_grad():
                scores = np.split(self._network.scores(batch).numpy(), batch.sizes.cumsum()[:-1])
            yield from zip(sheets, scores, strict=True)
