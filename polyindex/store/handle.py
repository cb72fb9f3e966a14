"""The one way that an open index goes to another process."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from polyindex.errors import StoreError
from polyindex.store.combining import Combined
from polyindex.store.snapshot import Snapshot, open_snapshot


class Handle:
    """One commit of each index. It travels as a few bytes, and a process opens it once for all its tasks."""

    _latest: ClassVar[Snapshot | None] = None  # what this process last opened for a handle that it was sent

    def __init__(self, folders: list[Path], mark: str, snapshot: Snapshot | None = None) -> None:
        self.folders, self._mark, self._snapshot = folders, mark, snapshot

    @classmethod
    def of(cls, *snapshots: Snapshot) -> "Handle":
        """A handle on open commits."""
        snapshot = _as_one(snapshots)
        return cls(_folders(snapshot), snapshot.mark, snapshot)

    def __reduce__(self) -> tuple[Any, ...]:
        return Handle, (self.folders, self._mark)

    def open(self) -> Snapshot:
        """The commits. Call it within a task, from where an error reaches the user."""
        if self._snapshot is None:
            snapshot = Handle._latest
            if snapshot is None or _folders(snapshot) != self.folders or snapshot.mark != self._mark:
                snapshot = self.newest().open()
            if snapshot.mark != self._mark:
                raise StoreError("the index has changed since it was opened: open it again")
            self._snapshot = snapshot
        return self._snapshot

    def newest(self) -> "Handle":
        """A handle on the newest commits in the same folders."""
        snapshot = self._snapshot or Handle._latest
        if snapshot is None or _folders(snapshot) != self.folders or not snapshot.is_newest():
            snapshot = _as_one(list(map(open_snapshot, self.folders)))
        if self._snapshot is None:
            Handle._latest = snapshot
        return self if snapshot is self._snapshot else Handle.of(snapshot)


def _as_one(snapshots: Sequence[Snapshot]) -> Snapshot:
    return Combined(snapshots) if len(snapshots) > 1 else snapshots[0]


def _folders(snapshot: Snapshot) -> list[Path]:
    return [part.folder for part in snapshot.parts]
