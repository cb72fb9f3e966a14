"""Looking up and listing pieces and patterns, whichever shard they are in."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from heapq import merge
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from polyindex import contents
from polyindex.contents import Listing, Piece, StoredListing
from polyindex.errors import NotFoundError
from polyindex.patterns.records import StoredPattern, read_pattern
from polyindex.search.pipeline import filter_records
from polyindex.store.handle import Handle
from polyindex.store.origins import Origin
from polyindex.store.snapshot import Shards, Snapshot

Entry = TypeVar("Entry")
Lister = Callable[[Snapshot], StoredListing[Entry]]

_ENTRIES_AT_ONCE = 2000


def list_pieces(shards: Shards, where: str | None) -> Listing[Piece]:
    """The pieces that pass a filter, in order of id."""
    return _listing(shards, "piece", partial(_own_pieces, where), contents.read_piece)


def list_patterns(shards: Shards, piece_id: str | None, where: str | None) -> Listing[StoredPattern]:
    """The patterns of one piece or of all that pass a filter, by piece and then best first."""
    if piece_id is not None and not contents.holds(shards, piece_id):
        raise NotFoundError(f"the index has no piece '{piece_id}'")
    return _listing(shards, "pattern", partial(_own_patterns, piece_id, where), read_pattern)


def _own_pieces(where: str | None, snapshot: Snapshot) -> StoredListing[Piece]:
    pieces = snapshot.pieces
    numbers = contents.in_id_order(pieces, filter_records(snapshot, pieces, where))
    return StoredListing(pieces, numbers, contents.read_piece)


def _own_patterns(
    piece_id: str | None, where: str | None, snapshot: Snapshot
) -> StoredListing[StoredPattern]:
    pieces, patterns = snapshot.pieces, snapshot.patterns
    chosen = contents.in_id_order(pieces, pieces.live) if piece_id is None else pieces.named(piece_id)
    allowed = filter_records(snapshot, patterns, where)
    numbers = contents.patterns_of(patterns, allowed, pieces.keys[np.array(chosen, np.int64)])
    origin = Origin.of(Handle.of(snapshot))
    return StoredListing(patterns, numbers, lambda *record: origin.mark(read_pattern(*record)))


def _listing(shards: Shards, kind: str, lister: Lister[Entry], read: Any) -> Listing[Entry]:
    return lister(shards) if isinstance(shards, Snapshot) else _MergedListing(shards, kind, lister, read)


class _MergedListing(Listing[Entry]):
    """It fetches the ids as far as they are needed, and then the entries that are used."""

    def __init__(self, shards: Shards, kind: str, lister: Lister[Entry], read: Any) -> None:
        self.kind, self._shards, self._lister, self._reader = kind, shards, lister, read
        self._length, self._ids = sum(shards.ask(_count, lister)), list[str]()

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Entry]:
        for start in range(0, len(self), _ENTRIES_AT_ONCE):
            yield from self[start : start + _ENTRIES_AT_ONCE]

    def read(self, places: Sequence[int]) -> list[Entry]:
        if (needed := max(places, default=-1) + 1) > len(self._ids):
            stop = max(needed, 2 * len(self._ids))
            names = merge(*self._shards.ask(_names, self._lister, stop))
            self._ids = [record_id for _, _, record_id in islice(names, stop)]
        if needed > len(self._ids):
            raise NotFoundError(f"{self.kind}s were removed while they were being listed: try again")
        return contents.look_up(self._shards, self.kind, [self._ids[at] for at in places], self._reader)


def _count(snapshot: Snapshot, lister: Lister[Any]) -> int:
    return len(lister(snapshot))


def _names(snapshot: Snapshot, lister: Lister[Any], stop: int) -> list[tuple[str, int, str]]:
    """The first records in a form that sorts as they are listed: the piece's id, the place, and the id."""
    listing = lister(snapshot)
    details = map(listing.records.details, listing.numbers[:stop])
    return [(each.get("piece", each["id"]), place, each["id"]) for place, each in enumerate(details)]
