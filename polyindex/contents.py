"""What an index holds: its pieces, its totals, and whether its files are sound."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from kernel_tools.arrays import Mask
from polyindex.display import notebook
from polyindex.display.times import clock
from polyindex.errors import DamagedIndexError, NotFoundError
from polyindex.results import LazilyListed, Results
from polyindex.store import commits
from polyindex.store.segment import MusicSegment, Segment
from polyindex.store.shard import WHOLE
from polyindex.store.snapshot import RecordSet, Shards, Snapshot
from polyindex.store.tables import damaged

Entry = TypeVar("Entry")
Reader = Callable[[RecordSet, int], Entry]


class Listing(LazilyListed, Sequence[Entry]):
    """Records in some order. An entry is read when it is used, so paging through millions is cheap."""

    kind: str

    @overload
    def __getitem__(self, place: int) -> Entry: ...
    @overload
    def __getitem__(self, place: slice) -> Results[Entry]: ...
    def __getitem__(self, place: int | slice) -> Entry | Results[Entry]:
        places = range(len(self))[place]
        return Results(self.read(places)) if isinstance(places, range) else self.read([places])[0]

    def __repr__(self) -> str:
        return f"<{len(self):,} {self.kind}s>"

    def _repr_html_(self) -> str:
        return notebook.table(self, lambda entry: entry._row())

    @abstractmethod
    def read(self, places: Sequence[int]) -> list[Entry]:
        """The entries at these places."""


class StoredListing(Listing[Entry]):
    """A listing of records that this process has open."""

    def __init__(self, records: RecordSet, numbers: list[int], read: Reader[Entry]) -> None:
        self.kind, self.records, self.numbers, self._read = records.kind, records, numbers, read

    def __len__(self) -> int:
        return len(self.numbers)

    def read(self, places: Sequence[int]) -> list[Entry]:
        return [self._read(self.records, self.numbers[place]) for place in places]


def look_up(shards: Shards, kind: str, ids: Sequence[str], read: Reader[Entry]) -> list[Entry]:
    """What `read` gives for each of these pieces or patterns, on whichever shard it lies."""
    found = {name: entry for own in shards.ask(_read_own, kind, ids, read) for name, entry in own.items()}
    if unknown := [name for name in ids if name not in found]:
        raise NotFoundError(f"the index has no {kind} '{unknown[0]}'")
    return [found[name] for name in ids]


def _read_own(snapshot: Snapshot, kind: str, ids: Sequence[str], read: Reader[Entry]) -> dict[str, Entry]:
    records = snapshot.records(kind)
    return {name: read(records, number) for name in ids for number in records.named(name)}


def holds(shards: Shards, piece_id: str) -> bool:
    """Whether there is such a piece."""
    return any(shards.ask(_holds, piece_id))


def _holds(snapshot: Snapshot, piece_id: str) -> bool:
    return bool(snapshot.pieces.named(piece_id))


def count_records(shards: Shards, kind: str) -> int:
    """The number of pieces or of patterns."""
    return sum(shards.ask(_count, kind))


def _count(snapshot: Snapshot, kind: str) -> int:
    return len(snapshot.records(kind))


def of_each_index(shards: Shards, task: Callable[[Snapshot], Entry]) -> list[Entry]:
    """What a task gives for each of the indexes that are open as one."""
    return [result for own in shards.ask(_of_each_part, task) for result in own]


def _of_each_part(snapshot: Snapshot, task: Callable[[Snapshot], Entry]) -> list[Entry]:
    return list(map(task, snapshot.parts))


@dataclass
class Piece:
    """A piece's entry. `fields` are its metadata, and `warnings` say what was repaired in its file."""

    id: str
    title: str
    composer: str
    notes: int
    seconds: float
    track_names: list[str]
    fields: dict[str, str]
    warnings: list[str]

    def to_dict(self) -> dict[str, Any]:
        """The entry as JSON data."""
        return dict(vars(self))

    def _row(self) -> notebook.Row:
        names = {"id": self.id, "title": self.title, "composer": self.composer}
        return {**names, "notes": f"{self.notes:,}", "length": clock(self.seconds)}


def read_piece(pieces: RecordSet, number: int) -> Piece:
    """A piece's entry by its record's number."""
    details = pieces.details(number)
    return Piece(**{name: details[name] for name in Piece.__dataclass_fields__})


def in_id_order(pieces: RecordSet, wanted: Mask) -> list[int]:
    """The numbers of the wanted pieces, sorted by id."""
    order = pieces.derive(_id_order)
    return list(order[wanted[order]].tolist())


def _id_order(pieces: RecordSet) -> NDArray[np.int64]:
    ids = [piece_id for segment in pieces.segments for piece_id in segment.ids()]
    return np.array(sorted(pieces, key=ids.__getitem__), np.int64)


def patterns_of(patterns: RecordSet, wanted: Mask, piece_keys: NDArray[np.int64]) -> list[int]:
    """The numbers of the wanted patterns of these pieces, piece by piece. A piece's are stored best first."""
    owners = patterns.column("piece")
    numbers = np.flatnonzero(wanted & np.isin(owners, piece_keys))
    by_key = piece_keys.argsort()
    places = by_key[piece_keys[by_key].searchsorted(owners[numbers])]
    return list(numbers[places.argsort(kind="stable")].tolist())


def add_up(descriptions: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """What `describe` says of several indexes together."""

    def add(name: str, values: list[Any]) -> Any:
        if isinstance(values[0], dict):
            return {key: sum(value[key] for value in values) for key in values[0]}
        if isinstance(values[0], list):  # every shard of a collection has the same folders
            return list({repr(item): item for value in values for item in value}.values())
        return values[0] if name in ("format", "profile") else sum(values)

    return {name: add(name, [each[name] for each in descriptions]) for name in descriptions[0]}


def describe(snapshot: Snapshot) -> dict[str, Any]:
    """The totals of an index, and what was skipped or repaired."""
    commit, pieces, ledger = snapshot.commit, snapshot.pieces, snapshot.ledger_overview
    repaired, reduced = pieces.derive(_flaws)
    discovered = sum(int(s.live[list(s.entry.discovered)].sum()) for s in pieces.segments)
    return {
        "pieces": len(pieces),
        "notes": int(pieces.note_counts[pieces.live].sum()),
        "patterns": len(snapshot.patterns),
        "awaiting_patterns": len(pieces) - discovered if commit.profile.patterns else 0,
        "words": {
            name: int(pieces.column(f"{name}.length")[pieces.live].sum()) for name in commit.profile.words
        },
        "reduced_windows": reduced,
        "bytes": sum(size for entry in commit.segments for size in entry.sizes.values()) + commit.ledger_size,
        "segments": len(commit.segments),
        "format": commits.FORMAT,
        "profile": commit.profile.name,
        "shards": [] if commit.shard == WHOLE else [str(commit.shard)],
        "fields": commit.metadata_fields,
        "folders": list(ledger.folders),
        "skipped": [{"id": name, "cause": cause} for name, cause in ledger.skipped],
        "missing": list(ledger.missing),
        "repaired": [{"id": name, "warnings": list(warnings)} for name, warnings in sorted(repaired.items())],
    }


def _flaws(pieces: RecordSet) -> tuple[dict[str, list[str]], int]:
    """The repairs by id, and the number of windows that got their envelopes only."""
    repaired, reduced = {}, 0
    flawed = (s.details(n) for s in pieces.segments for n in s.overview["flawed"] if s.live[n])
    for details in flawed:
        reduced += details.get("reduced_windows", 0)
        if details["warnings"]:
            repaired[details["id"]] = details["warnings"]
    return repaired, reduced


def verify(snapshot: Snapshot) -> list[str]:
    """`find_damage` in an index's folder."""
    return find_damage(snapshot.folder)


def find_damage(folder: Path) -> list[str]:
    """Verify every checksum of the newest commit, and name each fault."""
    commits.check_format(folder)
    while True:
        generation, faults = commits.latest_generation(folder), []
        try:
            commit = commits.read_commit(folder, generation)
        except FileNotFoundError:
            continue
        checks: list[Callable[[], object]] = [partial(_verify_segment, folder, e) for e in commit.segments]
        checks.append(partial(_verify_ledger, folder, commit))
        for check in checks:
            try:
                check()
            except FileNotFoundError as error:
                faults.append(str(damaged(Path(error.filename), "is missing")))
            except DamagedIndexError as error:
                faults.append(str(error))
        if not faults or commits.latest_generation(folder) == generation:  # else a writer removed the files
            return faults


def _verify_segment(folder: Path, entry: MusicSegment) -> None:
    from polyindex.store.filters import verify_compound

    verify_compound(Segment(folder, entry))
    for name in entry.layout:  # a new mapping for each table keeps memory low
        Segment(folder, entry).table(name).verified()


def _verify_ledger(folder: Path, commit: commits.Commit) -> object:
    return Snapshot(folder, replace(commit, segments=[])).ledger
