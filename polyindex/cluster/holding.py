"""The shards that this worker keeps open, and the tasks that are run on it.

Conventions
-----------
A *holding* is an index that a worker has on its disk. A *seat* is a holding as one shard among certain
others: it has the ids and the fields of the whole, and remembers the figures of the whole that it is told.
"""

from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from kernel_tools.arrays import Ints
from polyindex.errors import PolyindexError
from polyindex.store.combining import live_keys, relabel
from polyindex.store.commits import MARKER, Commit
from polyindex.store.snapshot import Snapshot, open_snapshot

RELEASE = version("polyindex")  # that of the code that is loaded, whatever is installed later
_KEPT_SEATS = 8  # of one holding: for clients that combine it with different others


class Holding(NamedTuple):
    """An index that a worker found under a `path`. Its `commit` is without the segments."""

    path: Path
    folder: Path
    commit: Commit
    mark: str
    seatings: list[str]


class Seat(NamedTuple):
    """A holding's folder and mark, and what tells its company from any other."""

    folder: Path
    mark: str
    seating: str


class OutdatedSeatError(PolyindexError):
    """A shard has a newer commit, or the worker no longer has the seat."""


class _Open(NamedTuple):
    snapshot: Snapshot
    seats: dict[str, Snapshot]


_OPEN: dict[Path, _Open] = {}
_OPENING = Lock()


def survey(paths: list[Path]) -> tuple[str, list[Holding]]:
    """This worker's release, and its indexes among `paths`, which start from its working folder."""
    with _OPENING:
        for folder in [folder for folder in _OPEN if not _is_current(folder)]:
            del _OPEN[folder]
        return RELEASE, [_hold(path) for path in paths if (path / MARKER).is_file()]


def _hold(path: Path) -> Holding:
    folder = path.resolve()
    if folder not in _OPEN:
        _OPEN[folder] = _Open(open_snapshot(folder), {})
    snapshot, seats = _OPEN[folder]
    return Holding(path, folder, replace(snapshot.commit, segments=[]), snapshot.mark, list(seats))


def _is_current(folder: Path) -> bool:
    try:
        return _OPEN[folder].snapshot.is_newest()
    except (KeyError, OSError):
        return False


def _opened(seat: Seat) -> _Open:
    found = _OPEN.get(seat.folder)
    if not found or not _is_current(seat.folder) or found.snapshot.mark != seat.mark:
        raise _outdated()
    return found


def _outdated() -> OutdatedSeatError:
    return OutdatedSeatError("the shards keep changing during the search: try again")


def stored_keys(seat: Seat) -> Ints:
    """The keys of a holding's pieces."""
    return live_keys(_opened(seat).snapshot)


def take_seat(seat: Seat, fields: list[str], label: str, taken: Ints) -> Ints:
    """Make a seat, unless another client has, and give its pieces' keys."""
    snapshot, seats = _opened(seat)
    seated = relabel(snapshot, label, taken)
    seated.commit = replace(snapshot.commit, metadata_fields=fields)
    seated.pieces.told, seated.patterns.told = {}, {}
    with _OPENING:
        seated = seats.setdefault(seat.seating, seated)
        for seating in list(seats)[:-_KEPT_SEATS]:
            del seats[seating]
    return live_keys(seated)


def run_at(seat: Seat, task: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """``task(snapshot, *arguments)`` at a seat."""
    if (snapshot := _opened(seat).seats.get(seat.seating)) is None:
        raise _outdated()
    return task(snapshot, *arguments)


def own_figure(snapshot: Snapshot, kind: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """This shard's part of a figure that `RecordSet.whole` needs."""
    return function(snapshot.records(kind), *arguments)


def learn_figure(snapshot: Snapshot, figure: Any, kind: str, *question: Any) -> None:
    """Keep a figure of the whole for `RecordSet.whole`."""
    told = snapshot.records(kind).told
    assert told is not None
    told[question] = figure
