"""Pieces as the index holds them, taken out with their patterns so that they can be written again."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from corpus_tools.notes import Notes, Timeline
from kernel_tools.arrays import Ints
from polyindex.indexing.details import Details, pattern_of
from polyindex.patterns.records import with_bars
from polyindex.patterns.statements import statements_of
from polyindex.profile import Profile
from polyindex.store.rows import Record, id_to_key
from polyindex.store.segment import Segment
from polyindex.store.snapshot import RecordSet, Snapshot
from polyindex.words.chords import frames_to_outline, notes_to_frames
from polyindex.words.fields import encode_field


class PatternRows(NamedTuple):
    """A pattern's details, and its members as in `Record`."""

    details: Details
    members: Ints


class Stored(NamedTuple):
    """A piece. Its `patterns` are None until it has been through discovery.

    Those of an earlier release are outdated: they stay in use, but the piece awaits today's discovery.
    """

    details: Details
    notes: Notes
    patterns: list[PatternRows] | None = None
    is_outdated: bool = False

    def pattern_records(self, profile: Profile) -> Iterator[Record]:
        """A record for each pattern's exemplar."""
        bars = self.notes.bar if self.patterns else np.empty(0, np.int64)
        for details, members in self.patterns or ():
            # Bars are read from the piece, so the exemplar need not repeat its tempo map.
            exemplar = replace(self.notes.take(members[: details["size"]]), timeline=Timeline())
            details = with_bars(pattern_of(self.details, details), members, bars)
            statements = statements_of(details, members, self.notes)
            yield replace(make_record(details, exemplar, profile), members=members, statements=statements)


def make_record(details: Details, notes: Notes, profile: Profile) -> Record:
    """Add the words of each field of the profile to stored notes."""
    record = Record(details, notes, {name: encode_field(profile, name, notes) for name in profile.words})
    if reduced := sum(words.reduced for words in record.words.values()):
        details["reduced_windows"] = reduced
    if "piece" not in details:  # a pattern names its piece
        record.outline = frames_to_outline(
            notes_to_frames(notes.onset, notes.duration, notes.pitch.astype(np.int64))
        )
    return record


class Shelf:
    """Finds the pieces of a snapshot by id. `read_notes` is as `Segment.notes`."""

    def __init__(
        self, snapshot: Snapshot, read_notes: Callable[[Segment, int, Details], Notes] = Segment.notes
    ) -> None:
        self._snapshot, self._read_notes = snapshot, read_notes

    def __getitem__(self, piece_id: str) -> Stored:
        key = id_to_key(piece_id)
        segment, record = next(_records_of(self._snapshot.pieces, key))
        details = segment.details(record)
        patterns = [
            PatternRows(s.details(n), s.members(n)) for s, n in _records_of(self._snapshot.patterns, key)
        ]
        is_discovered = record in segment.entry.discovered
        notes, kept = (
            self._read_notes(segment, record, details),
            patterns if is_discovered or patterns else None,
        )
        return Stored(details, notes, kept, is_outdated=not is_discovered)


def _records_of(records: RecordSet, piece_key: int) -> Iterator[tuple[Segment, int]]:
    keys, numbers = records.derive(_by_piece)
    return map(
        records.locate, numbers[keys.searchsorted(piece_key) : keys.searchsorted(piece_key, "right")].tolist()
    )


def _by_piece(records: RecordSet) -> tuple[Ints, Ints]:
    """The live records' pieces' keys in rising order, and the records' numbers."""
    numbers = np.flatnonzero(records.live)
    keys = records.column("piece")[numbers]
    order = keys.argsort(kind="stable")
    return keys[order], numbers[order]
