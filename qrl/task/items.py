"""A dataset's items, which are streamed unless something needs them all in memory."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from qrl.core.errors import blaming
from qrl.core.types import Event, Part, Record, Watch
from qrl.hooks.dataset import Dataset
from qrl.io.hashing import digest, file_digest

REPORT_EVERY = 10_000


class Items:
    """Reads the items with progress events, and hashes them."""

    def __init__(self, dataset: Dataset, watch: Watch) -> None:
        self._dataset, self._watch = dataset, watch

    def stream(self) -> Iterator[Record]:
        count = 0
        with blaming("dataset", self._dataset.name):
            for count, item in enumerate(self._dataset.items(), start=1):
                if count % REPORT_EVERY == 0:
                    self._watch(Event("read", step=count))
                yield item
        if count >= REPORT_EVERY:
            self._watch(Event("read", step=count, total=count))

    def parts(self) -> Sequence[Part]:
        with blaming("dataset", self._dataset.name):
            return self._dataset.item_parts()

    @cached_property
    def all(self) -> list[Record]:
        return list(self.stream())

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the items' files where the dataset names them, since that is quicker than reading the records."""
        dataset = self._dataset
        if paths := dataset.item_files():
            return digest([dataset.name, dataset.item_options(), *map(file_digest, paths)])
        return digest(map(Record.content, dataset.items()))
