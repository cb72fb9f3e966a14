"""The occurrences of a figure as arrays: all at once, or a few records at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_tools.melody import Melody
from kernel_tools.arrays import Floats, Ints, Mask
from polyindex.concordance.consecutive import scan_onsets
from polyindex.concordance.figure import Figure, Form, make_figure
from polyindex.concordance.music import ALL_PARTS, EACH_PART, Found, music_of
from polyindex.concordance.onsets import name_onsets, onsets_of
from polyindex.concordance.rule import Rule
from polyindex.concordance.timed import scan_times
from polyindex.store.note_columns import duration_of
from polyindex.store.segment import Segment
from polyindex.store.snapshot import RecordSet

_BATCH_NOTES, _BATCH_RECORDS = 1 << 22, 1 << 14  # scanned at a time
_FIRST_NOTES = 1 << 16  # batches grow from this, so that one page of a common figure needs no long scan
# A scan that finds more than this is repeated on fewer records, or with more room if it has only one.
_ROOM, _ROW_CELLS = 1 << 23, 24  # cells; an occurrence takes two for each note, and so many besides


class Occurrences(NamedTuple):
    """One entry for each occurrence, by record and then by time.

    Attributes
    ----------
    record
        The record's number in its `RecordSet`.
    start, end
        Seconds, from the first note's onset to the last one's release.
    indices
        A row of the record's notes, in order of time.
    transform
        A place in `TRANSFORMS`.
    """

    record: Ints
    start: Floats
    end: Floats
    indices: NDArray[np.int32]
    transposition: Ints
    transform: Ints

    def take(self, selection: slice | NDArray[Any]) -> "Occurrences":
        """Some of them."""
        return Occurrences._make(column[selection] for column in self)


class _NoRoomError(Exception):
    """Several records together have more occurrences than should be held at once."""


def find_occurrences(
    records: RecordSet, allowed: Mask, melody: Melody, rule: Rule | None = None
) -> Occurrences:
    """Every occurrence in the `allowed` records, which are all live. Raises QueryError for a single note."""
    return Batcher(records, make_figure(melody, rule or Rule())).all_of(np.flatnonzero(allowed))


class Batcher:
    """Searches as many records at a time as give a bounded number of occurrences."""

    def __init__(self, records: RecordSet, figure: Figure) -> None:
        self._records, self._figure, self._budget = records, figure, _FIRST_NOTES

    def all_of(self, numbers: Ints) -> Occurrences:
        """The occurrences in some records, in their order."""
        parts = []
        while len(numbers):
            searched, found = self.first_of(numbers)
            parts.append(found)
            numbers = numbers[len(searched) :]
        return _join(parts, self._figure)

    def first_of(self, numbers: Ints) -> tuple[Ints, Occurrences]:
        """The first one or more of some records, and their occurrences."""
        ends = np.cumsum(self._records.note_counts[numbers[:_BATCH_RECORDS]])
        while True:
            size = max(int(ends.searchsorted(self._budget, "right")), 1)
            try:
                found = self._search(numbers[:size])
            except _NoRoomError:
                self._budget = int(ends[size - 1]) // 4
                continue
            if 4 * len(found.record) < _room(self._figure):
                self._budget = min(2 * self._budget + 1, _BATCH_NOTES)
            return numbers[:size], found

    def _search(self, numbers: Ints) -> Occurrences:
        parts = []
        for segment, base, own in self._records.by_segment(numbers):
            found = _Scan(self._records, segment, numbers[own] - base, self._figure).run()
            parts.append(found._replace(record=found.record + base))
        found, ranks = _join(parts, self._figure), np.empty(len(self._records.live), np.int64)
        ranks[numbers] = np.arange(len(numbers))
        return found.take(_in_order(ranks[found.record], found))


def _room(figure: Figure) -> int:
    """How many occurrences one scan may return."""
    return _ROOM // (2 * figure.size + _ROW_CELLS)


def _in_order(ranks: Ints, found: Occurrences) -> Ints:
    """By record, notes and transform. Big-endian numbers sort as their bytes do, which is quicker."""
    keys = np.column_stack([ranks, found.indices, found.transform]).astype(">u4")
    return _as_bytes(keys).argsort(kind="stable")


class _Scan:
    """The search for a figure in some records of one segment, which are numbered as they are there."""

    def __init__(self, records: RecordSet, segment: Segment, wanted: Ints, figure: Figure) -> None:
        self.wanted, self.figure, self.music = wanted, figure, records.derive(music_of, segment)
        self.records, self.segment = records, segment
        segment.table("notes").verify(self.music.bounds[wanted], self.music.bounds[wanted + 1])

    def run(self) -> Occurrences:
        within = self._in_lines(EACH_PART)
        if not self.figure.rule.across_parts:
            return within
        both = _join([within, self._in_lines(ALL_PARTS)], self.figure)
        is_wanted = _is_first(self._identities(both, ALL_PARTS))
        is_wanted[: len(within.record)] = True
        return both.take(is_wanted)

    def _in_lines(self, line_mask: int) -> Occurrences:
        figure = self.figure
        found = _join([self._of_form(form, line_mask) for form in figure.forms], figure)
        if len(figure.forms) == 1 and not figure.has_lengths and not figure.rule.diatonic:
            return found  # such a scan meets nothing twice
        identities = self._identities(found, line_mask)
        onsets = identities[:, -figure.size :]
        return found.take(_is_first(identities) & (onsets[:, 1:] > onsets[:, :-1]).all(axis=1))

    def _of_form(self, form: Form, line_mask: int) -> Occurrences:
        record, indices = self._matches(form, line_mask)
        notes, offsets = self.music.notes, self.music.bounds[record]
        firsts, lasts = offsets + indices[:, 0], offsets + indices[:, -1]
        found = Occurrences(
            record,
            notes.onset[firsts].astype(float),
            notes.onset[lasts].astype(float) + duration_of(notes, lasts),
            indices,
            notes.pitch[offsets + indices[:, form.anchor]].astype(np.int64) - form.pitch,
            np.full(len(record), form.transform),
        )
        return found.take(found.transposition % 12 == 0) if self.figure.rule.same_key else found

    def _matches(self, form: Form, line_mask: int) -> tuple[Ints, NDArray[np.int32]]:
        size, rule = self.figure.size, self.figure.rule
        room = _room(self.figure)
        while True:
            found = Found(np.empty(room, np.int64), np.empty((room, size), np.int32), np.zeros(1, np.int64))
            if self.figure.has_lengths:
                scan_times(self.music, self.wanted, form, line_mask, found, slowest=rule.slowest)
            else:
                onsets = self.records.derive(onsets_of, self.segment, line_mask, rule.diatonic)
                scan_onsets(self.music, onsets, self.wanted, form, found)
            total = int(found.total[0])
            if total <= room:
                return found.record[:total], found.notes[:total]
            if len(self.wanted) > 1:
                raise _NoRoomError
            room = total

    def _identities(self, found: Occurrences, line_mask: int) -> NDArray[np.int32]:
        """Rows that are equal where the same pitches lie at the same onsets: record, pitches, then onsets."""
        music, figure = self.music, self.figure
        is_named = np.array([form.is_named for form in figure.forms])
        is_named = is_named[np.searchsorted(figure.rule.transforms, found.transform)]
        pitches = (music.notes.pitch[music.bounds[found.record, None] + found.indices] + 1) * is_named
        order, onsets = np.argsort(found.record), np.empty_like(found.indices)
        onsets[order] = name_onsets(music, found.record[order], found.indices[order], line_mask)
        return np.column_stack([found.record.astype(np.int32), pitches, onsets])


def _is_first(rows: NDArray[np.int32]) -> Mask:
    """Whether no earlier row is equal."""
    is_first = np.zeros(len(rows), bool)
    is_first[np.unique(_as_bytes(rows), return_index=True)[1]] = True
    return is_first


def _as_bytes(rows: NDArray[Any]) -> NDArray[np.bytes_]:
    return np.ascontiguousarray(rows).view(f"S{rows.shape[1] * rows.itemsize}").ravel()


def _join(parts: Sequence[Occurrences], figure: Figure) -> Occurrences:
    whole, real = np.empty(0, np.int64), np.empty(0)
    none = Occurrences(whole, real, real, np.empty((0, figure.size), np.int32), whole, whole)
    return Occurrences._make(map(np.concatenate, zip(none, *parts, strict=True)))
