"""The concordances of several shards as one. Each question goes to all of them, and they keep nothing."""

from collections.abc import Callable, Iterator, Sequence
from heapq import merge
from itertools import islice
from operator import attrgetter

from corpus_tools.melody import Melody
from polyindex.concordance.counts import Tally
from polyindex.concordance.listing import Concordance
from polyindex.concordance.rows import Occurrence
from polyindex.store.snapshot import Shards, Snapshot

#: Gives a shard's own concordance, from some id on.
Finder = Callable[[Snapshot, str], Concordance]

_ROWS_AT_ONCE = 4096  # from each shard


class MergedConcordance(Concordance):
    """The rows of all shards from the id `first_id` on."""

    def __init__(
        self, shards: Shards, finder: Finder, first_id: str, melody: Melody, remarks: Sequence[str]
    ) -> None:
        super().__init__(melody, remarks)
        self._shards, self._finder, self._first_id = shards, finder, first_id
        self._length: int | None = None

    def __len__(self) -> int:
        if self._length is None:
            self._length = sum(self._shards.ask(_count, self._finder, self._first_id))
        return self._length

    def rows(self, start: int = 0, stop: int | None = None) -> Iterator[Occurrence]:
        return islice(self._merged(_ROWS_AT_ONCE if stop is None else min(stop, _ROWS_AT_ONCE)), start, stop)

    def tallies(self, field: str) -> list[Tally]:
        return self._shards.ask(_tally, self._finder, self._first_id, field)

    def _merged(self, size: int) -> Iterator[Occurrence]:
        """Rows are safe as far as the first at which a shard was cut short. The next round starts there."""
        first_id, given, length = self._first_id, 0, 0
        while True:
            parts = self._shards.ask(_some_rows, self._finder, first_id, given, size)
            last_id = min((part[-1].id for part in parts if len(part) == size), default=None)
            rows = [row for row in merge(*parts, key=attrgetter("id")) if not last_id or row.id <= last_id]
            yield from rows
            length += len(rows)
            if last_id is None:
                self._length = length
                return
            given = given * (last_id == first_id) + sum(row.id == last_id for row in rows)
            first_id = last_id


def _count(snapshot: Snapshot, finder: Finder, first_id: str) -> int:
    return len(finder(snapshot, first_id))


def _tally(snapshot: Snapshot, finder: Finder, first_id: str, field: str) -> Tally:
    return finder(snapshot, first_id).tallies(field)[0]


def _some_rows(snapshot: Snapshot, finder: Finder, first_id: str, given: int, size: int) -> list[Occurrence]:
    """The next rows, after the `given` ones of the piece `first_id`."""
    start = given if snapshot.pieces.named(first_id) else 0
    return list(finder(snapshot, first_id).rows(start, start + size))
