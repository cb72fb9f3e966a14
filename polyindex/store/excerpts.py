"""Reading a few of a record's notes, for a hit, without decoding the rest."""

from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_tools.notes import BARLINE_SLACK, CHANNELS, Notes, bars_under, beats_under
from kernel_tools.arrays import Floats, Ints, Structs
from kernel_tools.jit import formula, inner_kernel, kernel
from polyindex.store.note_columns import NoteColumns, duration_of
from polyindex.store.segment import Segment
from polyindex.store.snapshot import RecordSet

NOTE = np.dtype([("onset", "f8"), ("pitch", "i8"), ("duration", "f8")])
#: Where some notes lie. The beat is 0 in a piece without bars.
SPAN = np.dtype([("start", "f8"), ("end", "f8"), ("bar", "i8"), ("beat", "f8"), ("track", "i8")])
_beats_under, _bars_under = formula(beats_under), formula(bars_under)
#: A record, some of its notes, and the first and last note of each of some spans. -1 is its last note.
Request = tuple[int, Sequence[int], Sequence[int]]


class _Tables(NamedTuple):
    """`bounds` has each record's first note, tempo, metre and part; the other three hold those."""

    notes: NoteColumns
    bounds: Ints
    tempos: tuple[Floats, ...]
    metres: tuple[Floats, ...]
    parts: NDArray[np.uint16]


class Excerpts:
    """A segment's records, for `RecordSet.derive`. Times are rounded to what the index keeps."""

    def __init__(self, _: RecordSet, segment: Segment) -> None:
        self._segment, names = segment, ("notes", "tempos", "metres", "parts")
        notes, *timeline, parts = map(segment.table, names)
        bounds = np.column_stack([segment.bounds[name] for name in names])
        tempos, metres = (tuple(table.verified().columns.values()) for table in timeline)
        self._tables = _Tables(NoteColumns.of(notes), bounds, tempos, metres, parts.verified()["part"])

    def read(self, requests: Sequence[Request]) -> tuple[list[Any], list[Any]]:
        """Every `NOTE` and every `SPAN` that is asked for, as tuples."""
        sizes: list[int] = []
        indices: list[int] = []
        ends: list[int] = []
        for record, own_indices, own_ends in requests:
            self._segment.verify(record, "notes")
            indices += own_indices
            ends += own_ends
            sizes += record, len(indices), len(ends) // 2
        notes, spans = _read(self._tables, *(np.array(row, np.int64) for row in (sizes, indices, ends)))
        return notes.tolist(), spans.tolist()


class LazyNotes(Notes):
    """A stored record's notes, decoded when first used. Most searches need no more than the onsets."""

    _records: RecordSet
    _number: int

    @classmethod
    def at(cls, records: RecordSet, number: int) -> Notes:
        """The notes of one record."""
        notes = object.__new__(cls)
        vars(notes).update(_records=records, _number=number)
        return notes

    @cached_property
    def onset(self) -> Floats:
        segment, record = self._records.locate(self._number)
        return segment.table("notes")["onset"][segment.verify(record, "notes")].astype(float)

    @cached_property
    def _whole(self) -> Notes:
        return self._records.notes(self._number)


for _name in sorted(Notes.__dataclass_fields__.keys() - {"onset"}):  # the last is in the kernels' fingerprint
    _field = cached_property(attrgetter(f"_whole.{_name}"))
    _field.__set_name__(LazyNotes, _name)
    setattr(LazyNotes, _name, _field)


@kernel
def _read(tables: _Tables, sizes: Ints, indices: Ints, ends: Ints) -> tuple[Structs, Structs]:
    """For each request, `sizes` has the record, and where its notes and its spans stop."""
    notes, spans = np.empty(len(indices), NOTE), np.zeros(len(ends) // 2, SPAN)
    columns, note, span = tables.notes, 0, 0
    for request in range(0, len(sizes), 3):
        record = sizes[request]
        while note < sizes[request + 1]:
            row, own = _row(tables, record, indices[note]), notes[note]
            own["onset"], own["pitch"] = _round(columns.onset[row], 1e4), columns.pitch[row] & 0x7F
            own["duration"] = _round(duration_of(columns, row), 1e4)
            note += 1
        while span < sizes[request + 2]:
            first, last = _row(tables, record, ends[2 * span]), _row(tables, record, ends[2 * span + 1])
            _measure(tables, record, first, last, spans[span])
            span += 1
    return notes, spans


@inner_kernel
def _row(tables: _Tables, record: int, index: int) -> Any:
    start, stop = tables.bounds[record, 0], tables.bounds[record + 1, 0]
    return min(start + index, stop - 1) if index >= 0 else stop - 1


@inner_kernel
def _measure(tables: _Tables, record: int, first: int, last: int, span: Any) -> None:
    notes, own, following = tables.notes, tables.bounds[record], tables.bounds[record + 1]
    start, end = np.float64(notes.onset[first]), np.float64(notes.onset[last]) + duration_of(notes, last)
    span["start"], span["end"] = _round(start, 1e4), _round(end, 1e4)
    span["track"] = tables.parts[min(own[3] + notes.part[first], following[3] - 1)] // CHANNELS
    if own[2] < following[2]:
        tempos, metres = tables.tempos, tables.metres
        row = _in_force(tempos[0], own[1], following[1], start)
        beats = _beats_under((tempos[0][row], tempos[1][row], tempos[2][row]), start)
        row = _in_force(metres[0], own[2], following[2], beats + BARLINE_SLACK)
        bar, beat = _bars_under((metres[0][row], metres[1][row], metres[2][row], metres[3][row]), beats)
        span["bar"], span["beat"] = bar, _round(beat, 1e2)


@inner_kernel
def _round(value: Any, scale: float) -> Any:
    return np.rint(np.float64(value) * scale) / scale


@inner_kernel
def _in_force(times: Floats, low: int, high: int, time: Any) -> int:
    """The last row from `low` up to `high` that starts by `time`, or else the first."""
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if times[middle] <= time else (low, middle)
    return low
