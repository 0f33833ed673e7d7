"""Building a corpus's index from the segments that earlier corpora left in the cache, and new ones for the rest.

The segments of a *batch*, which is one large part of a corpus or a run of small ones, are kept under the parts' keys.
An index is a list of segments and the order of their rows. So an update changes no file of the index that it extends.
"""

import json
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import accumulate, chain, islice
from pathlib import Path

import numpy as np

from qrl.api import (
    Corpus,
    Event,
    Part,
    PartEntry,
    Watch,
    built_once,
    cache_folder,
    digest,
    in_workers,
    remove,
    share_counts,
    warn,
    worker_count,
)
from qrl_plugins.search.boolean.ordering import Order, write_order
from qrl_plugins.search.boolean.segments import write_segments
from qrl_plugins.search.boolean.store import LISTING, ORDER, SEGMENTS, listed_segments

FORMAT = 4
"""This is part of the folders' names. Raise it whenever the same corpus would be indexed differently."""
BATCH_BYTES = 16_000_000
"""Files are indexed together up to this size, since every segment adds to the time of a search."""

_REPORT_EVERY = 10_000
_SIZES = "sizes.json"
"""A batch's file with the number of entries in each of its parts."""

type _Batch = Sequence[Part]
type _Reader = Callable[[], Iterable[PartEntry]]


def locate(corpus: Corpus) -> Path:
    """Return the folder of the corpus's index, building whatever of it is not there."""
    name = f"boolean-{FORMAT}-{corpus.fingerprint()}"
    if corpus.indexes and (corpus.indexes / name / LISTING).exists():
        return corpus.indexes / name
    folder = cache_folder() / "indexes" / name
    if folder.exists() and not all(segment.exists() for segment in listed_segments(folder)):
        remove(folder)
    built_once(folder, partial(_build, corpus, folder.parent))
    built_once(folder / ORDER, partial(write_order, listed_segments(folder)))
    return folder


def save_index(corpus: Corpus, indexes: Path) -> None:
    """Copy the corpus's index to a folder where `locate` finds it, once that is `corpus.indexes`."""
    folder = locate(corpus)
    for part in (folder, *listed_segments(folder)):
        shutil.copytree(part, indexes / part.relative_to(folder.parent), copy_function=shutil.copyfile)


def _build(corpus: Corpus, indexes: Path, folder: Path) -> None:
    store = indexes / SEGMENTS
    parts = corpus.parts()
    batches = list(_batches(parts or [_as_one_part(corpus)], store))
    new = [batch for batch in batches if not (store / _name(batch)).exists()]
    _write_batches(new, store, folder, corpus.watch if parts else lambda _: None)  # `read` reports its own progress.
    segments = [segment for batch in batches for segment in _numbered(store / _name(batch))]
    listing = [segment.relative_to(store).as_posix() for segment in segments]
    (folder / LISTING).write_text(json.dumps(listing))
    (folder / ORDER).mkdir()
    write_order(segments, folder / ORDER)
    if len(left_out := Order(folder / ORDER).left_out):
        warn(
            "data.corpus: records that are deleted, or replaced by another with the same id, are left out"
            f" ({len(left_out)} of them, such as {_describe_row(int(left_out[0]), batches, store)})"
        )
    _drop_superseded_orders(indexes, set(segments))


def _as_one_part(corpus: Corpus) -> Part:
    """Its size is given as 0, which keeps it in this process."""
    return Part("the corpus", corpus.fingerprint(), 0, lambda _: [lambda: ((each.id, each) for each in corpus.read())])


def _name(batch: _Batch) -> str:
    return f"{_prefix(batch[0])}-{len(batch)}-{digest(part.key for part in batch)}"


def _prefix(first: Part) -> str:
    return f"boolean-{FORMAT}-{digest([first.key])}"


def _batches(parts: Sequence[Part], store: Path) -> Iterator[_Batch]:
    """Divide the parts into runs, so that those which were indexed together before are together again."""
    stored_lengths = defaultdict(set)
    for folder in filter(Path.is_dir, store.glob("boolean-*")):
        prefix, length, _ = folder.name.rsplit("-", 2)
        stored_lengths[prefix].add(int(length))
    new: list[Part] = []
    start = 0
    while start < len(parts):
        runs = (parts[start : start + n] for n in sorted(stored_lengths[_prefix(parts[start])], reverse=True))
        stored = next((run for run in runs if (store / _name(run)).exists()), None)
        if new and (stored or sum(part.size for part in new) + parts[start].size > BATCH_BYTES):
            yield new
            new = []
        if stored:
            yield stored
        else:
            new.append(parts[start])
        start += len(stored) if stored else 1
    if new:
        yield new


def _write_batches(batches: Sequence[_Batch], store: Path, scratch: Path, watch: Watch) -> None:
    """Each batch is stored once it is whole, so a build that is interrupted goes on from there."""
    sizes = [sum(part.size for part in batch) for batch in batches]
    workers = worker_count(sum(sizes))
    shares = [_shares(batch, count) for batch, count in zip(batches, share_counts(sizes, workers), strict=True)]
    workers = min(workers, sum(map(len, shares)))
    folders = [[scratch / f"{n}.{m}" for m in range(len(own))] for n, own in enumerate(shares)]
    read = 0

    def report(more: int) -> None:
        if read + more >= _REPORT_EVERY:
            watch(Event("read", step=read + more))

    jobs = [
        partial(_write_share, share, folder, report if workers == 1 else None)
        for share, folder in zip(chain(*shares), chain(*folders), strict=True)
    ]
    with closing(in_workers(jobs, workers)) as results:
        for batch, own in zip(batches, folders, strict=True):
            counts = Counter[int]()
            for written in islice(results, len(own)):
                counts.update(written)
                read += written.total()
                report(0)
            built_once(store / _name(batch), partial(_gather, own, [counts[n] for n in range(len(batch))]))
            for folder in own:
                remove(folder)
    if read >= _REPORT_EVERY:
        watch(Event("read", step=read, total=read))


def _shares(batch: _Batch, count: int) -> list[list[tuple[int, _Reader]]]:
    """Divide a batch between up to `count` workers. Each gets some readers, with the positions of their parts."""
    total = sum(part.size for part in batch) or 1
    shares, before = defaultdict(list), 0.0
    for position, part in enumerate(batch):
        readers = part.split(max(1, round(count * part.size / total)))
        for reader in readers:
            size = part.size / len(readers)
            shares[min(int(count * (before + size / 2) / total), count - 1)].append((position, reader))
            before += size
    return list(shares.values())


def _write_share(
    readers: Sequence[tuple[int, _Reader]], folder: Path, report: Callable[[int], None] | None
) -> Counter[int]:
    """Return the number of entries that were read, by the position of their part. Only this process can `report`."""
    counts = Counter[int]()

    def entries() -> Iterator[PartEntry]:
        numbered = ((position, entry) for position, read in readers for entry in read())
        for count, (position, entry) in enumerate(numbered, start=1):
            counts[position] += 1
            if report and count % _REPORT_EVERY == 0:
                report(count)
            yield entry

    folder.mkdir()
    write_segments(entries(), folder)
    return counts


def _gather(shares: Sequence[Path], counts: Sequence[int], batch: Path) -> None:
    for number, segment in enumerate([segment for share in shares for segment in _numbered(share)]):
        segment.rename(batch / str(number))
    (batch / _SIZES).write_text(json.dumps(counts))


def _numbered(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]*"), key=lambda segment: int(segment.name))


def _describe_row(row: int, batches: Sequence[_Batch], store: Path) -> str:
    """Give a row's id and the name of its part."""
    for batch in batches:
        counts = json.loads((store / _name(batch) / _SIZES).read_bytes())
        if row < sum(counts):
            break
        row -= sum(counts)
    part = next(part for part, end in zip(batch, accumulate(counts), strict=True) if row < end)
    ids = np.concatenate([np.load(segment / "ids.npy") for segment in _numbered(store / _name(batch))])
    return f"{ids[row]} in {part.name}"


def _drop_superseded_orders(indexes: Path, segments: set[Path]) -> None:
    """Of the indexes that these segments extend, only the latest keeps its order, which is as long as the corpus.

    A process that has one open has it mapped, and any other writes it again from the segments.
    """
    listings = {order: set(listed_segments(order.parent)) for order in indexes.glob(f"boolean-{FORMAT}-*/{ORDER}")}
    extended = sorted((order for order in listings if listings[order] < segments), key=lambda each: len(listings[each]))
    for order in extended[:-1]:
        with suppress(PermissionError):  # Windows does not move a file that is mapped.
            remove(order)
