"""One word field of one segment: a sorted dictionary, and each word's positions in rising order.

Conventions
-----------
A segment lays its records end to end, so a *position* here is the record's start plus the position in
the record. It takes 24 bits, ``high << 8 | low``. Starts are multiples of `CELL`, and at least one
empty cell ends each record, so ``record_at[position >> CELL_BITS]`` is a position's record.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyindex._jit import kernel
from polyindex.store.tables import Columns, Table, damaged
from polyindex.words import Words

Ints = NDArray[np.int64]
Bytes = NDArray[np.uint8]

POSITION_BITS, CELL_BITS = 24, 5
MAX_SPAN, CELL = 1 << POSITION_BITS, 1 << CELL_BITS


class FieldColumns(NamedTuple):
    """A field ready to be written: its two tables, and each record's positions and number of words."""

    words: Columns
    postings: Columns
    spans: Ints
    lengths: Ints


class Postings:
    """Reads a field. Rows of `high`, `low` and `payload` are safe to read once `locate` has named them."""

    def __init__(self, words: Table, postings: Table, spans: NDArray[Any], lengths: NDArray[Any]) -> None:
        self.words, self.table = words, postings
        self.codes: NDArray[Any] = words["code"]
        self.high: NDArray[np.uint16] = postings["high"]
        self.low: Bytes = postings["low"]
        self.payload: Bytes = postings.columns.get("payload", self.low[:0])
        #: Each record's number of words, and its first position; one more entry ends the last record.
        self.lengths: Ints = lengths.astype(np.int64)
        self.starts: Ints = np.concatenate([[0], np.cumsum(spans, dtype=np.int64)])
        if self.starts[-1] > MAX_SPAN:
            raise damaged(words.path, "has more positions than a segment can hold")

    @cached_property
    def record_at(self) -> NDArray[np.int32]:
        """The record of each cell. It has an entry for every possible position."""
        return _record_at(self.starts)

    def find(self, codes: Ints) -> tuple[Ints, Ints]:
        """The rows where each code's postings start and stop, not yet verified. An absent word has none."""
        if not len(self.codes):
            return np.zeros(len(codes), np.int64), np.zeros(len(codes), np.int64)
        rows = self.codes.searchsorted(codes.astype(self.codes.dtype))
        # A search ends between two neighbours. If those are sound, so is its answer.
        rows = np.minimum(rows, len(self.codes) - 1)
        self.words.verify(np.maximum(rows - 1, 0), (rows + 1))
        ends = self.words["end"]
        starts = np.where(rows > 0, ends[rows - 1], 0).astype(np.int64)
        return starts, np.where(self.codes[rows] == codes, ends[rows], starts)

    def locate(self, codes: Ints) -> tuple[Ints, Ints]:
        """As `find`, with the postings verified."""
        starts, stops = self.find(codes)
        self.table.verify(starts, stops)
        return starts, stops

    def positions(self, start: int, stop: int) -> Ints:
        """The positions in located rows."""
        return self.high[start:stop].astype(np.int64) << 8 | self.low[start:stop]


def span_of(words: Words) -> int:
    """The positions that a record with these words takes up."""
    return (int(words.positions.max(initial=0)) // CELL + 2) * CELL


def _record_at(starts: Ints) -> NDArray[np.int32]:
    cells = np.diff(starts >> CELL_BITS)
    cells[-1] += (MAX_SPAN >> CELL_BITS) - cells.sum()
    return np.repeat(np.arange(len(cells), dtype=np.int32), cells)


def _field_columns(
    codes: NDArray[Any], ends: Ints, high: NDArray[np.uint16], low: Bytes, payload: Bytes
) -> tuple[Columns, Columns]:
    narrow = codes.max(initial=0) < 1 << 32
    words = {"code": codes.astype(np.uint32 if narrow else np.int64), "end": ends.astype(np.uint32)}
    count = ends[-1] if len(ends) else 0
    postings: dict[str, NDArray[Any]] = {"high": high[:count], "low": low[:count]}
    return words, postings | ({"payload": payload[:count]} if len(payload) else {})


def invert(records: Sequence[Words]) -> FieldColumns:
    """Sort the words of new records into postings. A word counts once at a position."""
    spans = np.array([span_of(words) for words in records])
    starts = np.concatenate([[0], np.cumsum(spans)])
    keys = np.concatenate([words.codes for words in records])
    payload_bits = 8 if any(len(words.payloads) for words in records) else 0
    vocabulary = None
    if int(keys.max(initial=0)) >> (63 - POSITION_BITS - payload_bits):  # long words: sort their ranks
        vocabulary, keys = np.unique(keys, return_inverse=True)
    done = 0
    for words, start in zip(records, starts.tolist(), strict=False):
        _pack_keys(keys[done : done + len(words.codes)], words.positions, words.payloads, start)
        done += len(words.codes)
    keys.sort()
    codes, ends = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    high, low = np.empty(len(keys), np.uint16), np.empty(len(keys), np.uint8)
    payload, lengths = np.empty(len(keys) if payload_bits else 0, np.uint8), np.zeros(len(spans), np.int64)
    count = _unpack_keys(keys, _record_at(starts), codes, ends, high, low, payload, lengths)
    found = codes[:count] if vocabulary is None else vocabulary[codes[:count]]
    return FieldColumns(*_field_columns(found, ends[:count], high, low, payload), spans, lengths)


def merge(fields: Sequence[Postings], lives: Sequence[NDArray[np.bool_]]) -> FieldColumns:
    """Join fields end to end, keeping the live records. Nothing is sorted again but the dictionary."""
    codes = np.concatenate([field.words.verified()["code"] for field in fields])
    codes.sort()
    codes = codes[np.concatenate([[True], codes[1:] != codes[:-1]])[: len(codes)]].astype(np.int64)
    spans = [np.diff(field.starts) * live for field, live in zip(fields, lives, strict=True)]
    high, low, payload = np.empty(0, np.uint16), np.empty(0, np.uint8), np.empty(0, np.uint8)
    cursors = np.zeros(len(codes), np.int64)

    def pour() -> None:
        base = 0
        for field, live, span in zip(fields, lives, spans, strict=True):
            field.table.verified()
            ends = field.words["end"].astype(np.int64)
            if len(ends) and (ends[-1] > len(field.high) or (ends[1:] < ends[:-1]).any()):
                raise damaged(field.table.path, "has a dictionary that is out of order")
            shifts = np.where(live, base + np.cumsum(span) - span - field.starts[:-1], MAX_SPAN)
            source = field.high, field.low, field.payload
            rows = codes.searchsorted(field.codes)
            _pour(rows, ends, *source, field.record_at, shifts, cursors, high, low, payload)
            base += span.sum()

    pour()  # with no room to write, this only counts
    ends, used = np.cumsum(cursors), cursors > 0
    total = int(cursors.sum())
    cursors = ends - cursors
    high, low = np.empty(total, np.uint16), np.empty(total, np.uint8)
    payload = np.empty(total if any(len(field.payload) for field in fields) else 0, np.uint8)
    pour()
    live = np.concatenate(lives)
    lengths = np.concatenate([field.lengths for field in fields])[live]
    tables = _field_columns(codes[used], ends[used], high, low, payload)
    return FieldColumns(*tables, np.concatenate(spans)[live], lengths)


@kernel
def _pack_keys(keys: Ints, positions: NDArray[np.int32], payloads: Bytes, start: int) -> None:
    """Turn codes into keys that sort by code, position and payload."""
    for row in range(len(keys)):
        key = keys[row] << POSITION_BITS | (start + positions[row])
        keys[row] = key << 8 | payloads[row] if len(payloads) else key


@kernel
def _unpack_keys(
    keys: Ints,
    record_at: NDArray[np.int32],
    codes: Ints,
    ends: Ints,
    high: NDArray[np.uint16],
    low: Bytes,
    payload: Bytes,
    lengths: Ints,
) -> int:
    """Split sorted keys into a dictionary and postings, without repeats. Returns the number of words."""
    words = count = 0
    previous_key = previous_code = -1
    for key in keys:
        if key == previous_key:
            continue
        previous_key = key
        if len(payload):
            payload[count] = key & 255
            key >>= 8
        code, position = key >> POSITION_BITS, key & (MAX_SPAN - 1)
        high[count], low[count] = position >> 8, position & 255
        lengths[record_at[position >> CELL_BITS]] += 1
        count += 1
        words += code != previous_code
        codes[words - 1], ends[words - 1], previous_code = code, count, code
    return words


@kernel
def _pour(
    rows: Ints,
    ends: Ints,
    old_high: NDArray[np.uint16],
    old_low: Bytes,
    old_payload: Bytes,
    record_at: NDArray[np.int32],
    shifts: Ints,
    cursors: Ints,
    high: NDArray[np.uint16],
    low: Bytes,
    payload: Bytes,
) -> None:
    """Append each old word's postings at its cursor. A deleted record is shifted out of range."""
    start = 0
    for word in range(len(rows)):
        cursor = cursors[rows[word]]
        for old in range(start, ends[word]):
            position = np.int64(old_high[old]) << 8 | old_low[old]
            position += shifts[record_at[position >> CELL_BITS]]
            if position < MAX_SPAN:
                if len(high):
                    high[cursor], low[cursor] = position >> 8, position & 255
                if len(payload) and len(old_payload):
                    payload[cursor] = old_payload[old]
                cursor += 1
        cursors[rows[word]], start = cursor, ends[word]
