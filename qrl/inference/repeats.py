"""Keeping the server's recent answers, so that a repeated input does not reach the model."""

from collections import OrderedDict
from time import monotonic

MEGABYTE = 1_000_000
DEFAULT_BYTES = 32 * MEGABYTE
ENTRY_BYTES = 300
"""What an entry takes besides its texts. Counting it bounds the number of entries, however short they are."""
LIFE_SECONDS = 3600
"""Suggesters that search a live service may come to answer differently."""


class Repeats:
    """ASCII texts by ASCII keys. The least recently used go first. It is for one thread, and takes no lock."""

    def __init__(self, max_bytes: int) -> None:
        self._entries: OrderedDict[str, tuple[str, float]] = OrderedDict()
        self._max_bytes, self.bytes = max_bytes, 0

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, key: str) -> str | None:
        answer, expires = self._entries.get(key, (None, 0))
        if answer is None or expires <= monotonic():
            return None
        self._entries.move_to_end(key)
        return answer

    def keep(self, key: str, answer: str) -> None:
        self._drop(key)
        if (size := _size(key, answer)) > self._max_bytes:
            return
        while self.bytes + size > self._max_bytes:
            self._drop(next(iter(self._entries)))
        self._entries[key] = answer, monotonic() + LIFE_SECONDS
        self.bytes += size

    def _drop(self, key: str) -> None:
        if entry := self._entries.pop(key, None):
            self.bytes -= _size(key, entry[0])


def _size(key: str, answer: str) -> int:
    return len(key) + len(answer) + ENTRY_BYTES
