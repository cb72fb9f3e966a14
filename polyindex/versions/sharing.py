"""Giving workers the pieces of one commit."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from polyindex.errors import StoreError
from polyindex.store.snapshot import RecordSet, Snapshot, open_snapshot


class SharedPieces:
    """A commit's pieces. Sent to another process, it opens them there once, for all of its tasks."""

    def __init__(self, folder: Path, mark: str, pieces: RecordSet | None = None) -> None:
        self._folder, self._mark, self._pieces = folder, mark, pieces

    @classmethod
    def of(cls, folder: Path, snapshot: Snapshot) -> "SharedPieces":
        """The pieces of an open index."""
        return cls(folder, _mark(snapshot), snapshot.pieces)

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self._folder, self._mark)

    def open(self) -> RecordSet:
        """The pieces. Call it within a task, from where an error reaches the user."""
        if self._pieces is None:
            snapshot = open_snapshot(self._folder)
            if _mark(snapshot) != self._mark:
                raise StoreError("the index has changed since it was opened: open it again")
            self._pieces = snapshot.pieces
        return self._pieces


@lru_cache(maxsize=1)
def _arrive(folder: Path, mark: str) -> SharedPieces:
    return SharedPieces(folder, mark)


def _mark(snapshot: Snapshot) -> str:
    """What settles the pieces' numbers, and which of them are live."""
    return " ".join(f"{each.entry.segment_id()}:{each.live.sum()}" for each in snapshot.pieces.segments)
