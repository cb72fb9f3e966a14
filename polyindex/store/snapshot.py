"""Reading one commit. A snapshot stays whole and searchable whatever is written after it."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, Protocol, TypeVar, TypeVarTuple, cast

import numpy as np

from corpus_tools.notes import Notes
from kernel_tools.arrays import Ints, Mask
from polyindex.errors import NotFoundError
from polyindex.profile import Profile
from polyindex.store import commits
from polyindex.store.ledger import Entry, Ledger, Overview
from polyindex.store.peers import UnknownFigureError
from polyindex.store.rows import id_to_key
from polyindex.store.segment import Segment
from polyindex.store.shard import Shard, missing_shards
from polyindex.store.tables import allow_mappings, damaged, map_file

Key = TypeVarTuple("Key")
Value = TypeVar("Value")


class RecordSet:
    """The pieces, or the patterns, of a commit, numbered through all their segments.

    Numbers count deleted records too, and change from one commit to the next.
    """

    def __init__(self, kind: str, profile: Profile, segments: Sequence[Segment]) -> None:
        self.kind, self.profile = kind, profile
        self.segments = [segment for segment in segments if segment.entry.kind == kind]
        #: The number of each segment's first record; one more entry ends the last segment.
        self.bases = [0, *accumulate(segment.count for segment in self.segments)]
        self.live: Mask = np.concatenate([np.empty(0, bool), *(segment.live for segment in self.segments)])
        self._derived: dict[tuple[Any, ...], Any] = {}
        #: For a shard on a cluster, the figures of the whole collection that it has been told.
        self.told: dict[tuple[Any, ...], Any] | None = None

    def __len__(self) -> int:
        return int(np.count_nonzero(self.live))

    def __iter__(self) -> Iterator[int]:
        return iter(np.flatnonzero(self.live).tolist())

    def derive(self, function: "Callable[[RecordSet, *Key], Value]", *arguments: *Key) -> Value:
        """``function(self, *arguments)``, worked out once for as long as these records are open."""
        key = (function, *arguments)
        if key not in self._derived:
            self._derived[key] = function(self, *arguments)
        return cast(Value, self._derived[key])

    def whole(self, function: "Callable[[RecordSet, *Key], Value]", *arguments: *Key) -> Value:
        """As `derive`, but added up over all shards as `peers.add_up` does. The function must be global."""
        if self.told is None:
            return self.derive(function, *arguments)
        if (key := (function, *arguments)) not in self.told:
            raise UnknownFigureError(self.kind, *key)
        return cast(Value, self.told[key])

    def total(self, name: str) -> int:
        """The sum of a `column` over the live records of all shards."""
        return self.whole(_sum_column, name)

    def column(self, name: str) -> Ints:
        """A column of the segments' ``records`` tables, such as ``notes.rows`` or ``env.length``."""
        return np.concatenate([np.empty(0, np.int64), *(segment.records[name] for segment in self.segments)])

    @cached_property
    def keys(self) -> Ints:
        """Each record's key. Ties go to the lower key, so a ranking does not depend on the segments."""
        return self.column("key")

    @cached_property
    def note_counts(self) -> Ints:
        """Each record's number of notes."""
        return self.column("notes.rows")

    def locate(self, number: int) -> tuple[Segment, int]:
        """A record's segment, and its number there."""
        rank = bisect_right(self.bases, number) - 1
        return self.segments[rank], number - self.bases[rank]

    def by_segment(self, numbers: Ints) -> Iterator[tuple[Segment, int, Ints]]:
        """Each segment that holds some of these records: its base, and their places in `numbers`."""
        for segment, base in zip(self.segments, self.bases, strict=False):
            if len(places := np.flatnonzero((numbers >= base) & (numbers < base + segment.count))):
                yield segment, base, places

    def group(self, numbers: Sequence[int]) -> list[tuple[Segment, list[int], list[int]]]:
        """As `by_segment`, but quicker for a few records, and with their numbers in the segment."""
        groups: dict[int, tuple[Segment, list[int], list[int]]] = {}
        for place, number in enumerate(numbers):
            rank = bisect_right(self.bases, number) - 1
            _, records, places = groups.get(rank) or groups.setdefault(rank, (self.segments[rank], [], []))
            records.append(number - self.bases[rank])
            places.append(place)
        return list(groups.values())

    def named(self, record_id: str) -> list[int]:
        """The number of the live record with this id, if there is one."""
        numbers = np.flatnonzero(self.keys == id_to_key(record_id)).tolist()
        return [number for number in numbers if self.live[number]]

    def find(self, record_id: str) -> int:
        """The number of the live record with this id."""
        for number in self.named(record_id):
            return number
        raise NotFoundError(f"the index has no {self.kind} '{record_id}'")

    def details(self, number: int) -> dict[str, Any]:
        """A record's id, title, fields and other JSON data."""
        segment, record = self.locate(number)
        return segment.details(record)

    def notes(self, number: int, details: dict[str, Any] | None = None) -> Notes:
        """A record's notes. Pass its details if they are at hand."""
        segment, record = self.locate(number)
        return segment.notes(record, details)


def _sum_column(records: RecordSet, name: str) -> int:
    return int(records.column(name)[records.live].sum())


class Shards(Protocol):
    """What is searched: a `Snapshot`, which is its own only shard, or a cluster."""

    @property
    def profile(self) -> Profile:
        """The settings that every shard was made with."""

    def ask(self, task: "Callable[[Snapshot, *Key], Value]", *arguments: *Key) -> list[Value]:
        """``task(snapshot, *arguments)`` of each shard. All of it must survive pickling."""


class Snapshot:
    """A commit with its segments open."""

    def __init__(self, folder: Path, commit: commits.Commit, stamp: tuple[int, ...] | None = None) -> None:
        self.folder, self.commit, self.stamp = folder, commit, stamp
        allow_mappings(2 * len(commit.segments))
        self.hold([Segment(folder, entry) for entry in commit.segments])
        self._ledger = map_file(folder / commit.ledger, commit.ledger_size) if commit.ledger else None

    def hold(self, segments: list[Segment]) -> None:
        """Take the records from these segments. It is for a snapshot that is not in use yet."""
        self.segments = segments
        self.pieces = RecordSet("piece", self.commit.profile, segments)
        self.patterns = RecordSet("pattern", self.commit.profile, segments)

    @property
    def profile(self) -> Profile:
        """See `Shards`."""
        return self.commit.profile

    def ask(self, task: "Callable[[Snapshot, *Key], Value]", *arguments: *Key) -> list[Value]:
        """See `Shards`."""
        return [task(self, *arguments)]

    def records(self, kind: str) -> RecordSet:
        """The pieces or the patterns."""
        return self.pieces if kind == "piece" else self.patterns

    @property
    def parts(self) -> list["Snapshot"]:
        """One for each index. Only these have a folder, a ledger and a commit of their own."""
        return [self]

    @cached_property
    def missing(self) -> list[Shard]:
        """The shards that these indexes lack to be whole collections."""
        return missing_shards(part.commit.shard for part in self.parts)

    @property
    def mark(self) -> str:
        """What tells these commits from others. Segment names are random, so a rebuilt index differs too."""
        return " ".join(
            " ".join([str(part.commit.generation), *(entry.segment_id() for entry in part.commit.segments)])
            for part in self.parts
        )

    @cached_property
    def ledger(self) -> Ledger:
        """The files that the pieces come from."""
        return Ledger.from_bytes(self._ledger_bytes())

    @cached_property
    def ledger_overview(self) -> Overview:
        """The part of the ledger that is quick to read."""
        return Overview.from_bytes(self._ledger_bytes())

    def _ledger_bytes(self) -> bytes:
        if self._ledger is None:
            return Ledger().to_bytes()
        return commits.unsealed(self.folder / self.commit.ledger, self._ledger[:])

    def file_of(self, number: int) -> Entry:
        """The file that a piece was read from."""
        segment, record = self.pieces.locate(number)
        return self.ledger.file_of(Segment.details(segment, record)["id"])  # the id as it is stored

    def is_newest(self) -> bool:
        """Whether no other commit has taken this one's place."""
        return commits.stamp_of(self.folder, commits.latest_generation(self.folder)) == self.stamp


def open_snapshot(folder: Path) -> Snapshot:
    """Open the newest commit."""
    commits.check_format(folder)
    while True:
        generation = commits.latest_generation(folder)
        stamp = commits.stamp_of(folder, generation)
        try:
            return Snapshot(folder.absolute(), commits.read_commit(folder, generation), stamp)
        except FileNotFoundError as error:
            if commits.latest_generation(folder) == generation:  # else a writer got there first
                raise damaged(Path(error.filename), "is missing") from None
