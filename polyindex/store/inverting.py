"""Making a word field: from the words of new records, or from the fields of other segments."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernel_tools.arrays import Bytes, Ints, Mask, signed, unsigned
from kernel_tools.jit import kernel
from polyindex.store.dictionary import CODING
from polyindex.store.packing import BLOCK, Coding, PackedColumns, end_of_block, pack, unpack_rows
from polyindex.store.postings import (
    CELL,
    MAX_SPAN,
    PAYLOAD_BITS,
    POSITION_BITS,
    Cells,
    PostingColumns,
    Postings,
    coding_of,
    record_of,
)
from polyindex.store.tables import Columns, damaged
from polyindex.words import Words

_POSTING_BITS = POSITION_BITS + PAYLOAD_BITS


class FieldColumns(NamedTuple):
    """A field ready to be packed, with each record's positions and number of words."""

    codes: Ints
    ends: Ints
    postings: NDArray[np.uint32]
    spans: Ints
    lengths: Ints

    def tables(self, field: str) -> Iterator[tuple[str, Columns]]:
        """The packed lists of a field with this name, as `Segment.packed` reads them."""
        one_list = np.array([len(self.codes)])
        lists: dict[str, tuple[NDArray[Any], Ints, Coding]] = {
            "codes": (self.codes, one_list, CODING),
            "ends": (self.ends.astype(np.uint32), one_list, CODING),
            "postings": (self.postings, self.ends, coding_of(field)),
        }
        for name, (values, ends, coding) in lists.items():
            cells, blocks = pack(values, ends, coding)
            yield f"{field}.{name}", cells
            yield f"{field}.{name}.blocks", blocks


def span_of(words: Words) -> int:
    """The positions that a record with these words takes up."""
    return (int(words.positions.max(initial=0)) // CELL + 2) * CELL


def invert(records: Sequence[Words]) -> FieldColumns:
    """Sort the words of new records into postings. A word counts once at a position."""
    keys, spans = np.concatenate([words.codes for words in records]), np.array(list(map(span_of, records)))
    postings, vocabulary = PostingColumns(np.empty(len(keys), np.uint32), *Cells.of(spans)), None
    if int(keys.max(initial=0)) >> (63 - _POSTING_BITS):  # long words: sort their ranks
        vocabulary, keys = np.unique(keys, return_inverse=True)
    done = 0
    for words, start in zip(records, postings.starts.tolist(), strict=False):
        _make_keys(keys[done : done + len(words.codes)], words.positions, words.payloads, start)
        done += len(words.codes)
    keys.sort()
    codes, ends = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    lengths = np.zeros(len(records), np.int64)
    count = _split_keys(keys, codes, ends, postings, lengths)
    found = codes[:count] if vocabulary is None else vocabulary[codes[:count]]
    return FieldColumns(found, ends[:count], postings.entries[: lengths.sum()], spans, lengths)


def merge(fields: Sequence[Postings], lives: Sequence[Mask]) -> FieldColumns:
    """Join fields end to end, keeping the live records. Nothing is sorted again but the dictionary."""
    codes = np.concatenate([field.words.entries()[0] for field in fields])
    codes.sort(kind="stable")  # it merges the sorted runs
    codes = codes[np.concatenate([[True], codes[1:] != codes[:-1]])[: len(codes)]]
    rooms, sources = np.zeros(len(codes), np.int64), []
    for field in fields:
        own_codes, starts, stops = field.words.entries()
        if len(stops) and (stops[-1] > field.table.rows or (stops < starts).any()):
            raise damaged(field.table.path, "has a dictionary that is out of order")
        words = _places_among(codes, own_codes)
        rooms[words] += stops - starts
        sources.append((words, stops.astype(np.uint32)))
    starts, merged = np.cumsum(rooms) - rooms, np.empty(rooms.sum(), np.uint32)
    cursors, base = starts.copy(), 0
    for field, live, (words, ends) in zip(fields, lives, sources, strict=True):
        spans = np.diff(field.starts) * live
        shifts = np.where(live, base + np.cumsum(spans) - spans - field.starts[:-1], MAX_SPAN)
        _pour(_Source(field.table.verified(), ends, words, field.cells, shifts), cursors, merged)
        base += spans.sum()
    live, is_used = np.concatenate(lives), cursors > starts
    count = len(merged) if live.all() else _close_gaps(merged, starts, cursors)
    spans = np.concatenate([np.diff(field.starts) for field in fields])[live]
    lengths = np.concatenate([field.lengths for field in fields])[live]
    return FieldColumns(codes[is_used], cursors[is_used], merged[:count], spans, lengths)


class _Source(NamedTuple):
    """A field to merge: each word's last row and new number, and how far each record's positions move."""

    postings: PackedColumns
    ends: NDArray[np.uint32]
    words: NDArray[np.uint32]
    cells: Cells
    shifts: Ints


@kernel
def _make_keys(keys: Ints, positions: NDArray[np.int32], payloads: Bytes, start: int) -> None:
    """Turn codes into keys that sort by code, position and payload."""
    for row in range(len(keys)):
        key = (keys[row] << POSITION_BITS | (start + positions[row])) << PAYLOAD_BITS
        keys[row] = key | payloads[row] if len(payloads) else key


@kernel
def _split_keys(keys: Ints, codes: Ints, ends: Ints, postings: PostingColumns, lengths: Ints) -> int:
    """Split sorted keys into a dictionary and postings, without repeats. Returns the number of words."""
    words = count = 0
    previous_key = previous_code = -1
    for key in keys:
        if key == previous_key:
            continue
        code, previous_key, postings.entries[count] = key >> _POSTING_BITS, key, key
        lengths[record_of(postings, key >> PAYLOAD_BITS & MAX_SPAN - 1)] += 1
        count += 1
        words += code != previous_code
        codes[words - 1], ends[words - 1], previous_code = code, count, code
    return words


@kernel
def _places_among(codes: Ints, some: Ints) -> NDArray[np.uint32]:
    """Where some of the rising codes stand, which rise too."""
    places, done = np.zeros(len(some), np.uint32), unsigned(0)
    for place in range(len(codes)):
        if done < len(some):
            places[done] = place
            done += unsigned(codes[place] == some[done])
    return places


@kernel
def _pour(old: _Source, cursors: Ints, merged: NDArray[np.uint32]) -> None:
    """Append each old word's postings at its new word's cursor. A deleted record is shifted out of range."""
    block: Any = np.empty(BLOCK, np.uint32)
    row = signed(0)
    for word in range(len(old.words)):
        cursor, stop = unsigned(cursors[old.words[word]]), signed(old.ends[word])
        while row < stop:
            count = unpack_rows(old.postings, row, end_of_block(row, stop), block, signed(0))
            for place in range(count):
                shift = old.shifts[unsigned(record_of(old.cells, block[place] >> PAYLOAD_BITS))]
                merged[cursor] = block[place] + (shift << PAYLOAD_BITS)
                cursor += unsigned(shift < MAX_SPAN)
            row += count
        cursors[old.words[word]] = cursor


@kernel
def _close_gaps(merged: NDArray[np.uint32], starts: Ints, cursors: Ints) -> int:
    """Move each word's postings up to the last one's, and its cursor with them. Returns their number."""
    count = unsigned(0)
    for word in range(len(starts)):
        for row in range(unsigned(starts[word]), unsigned(cursors[word])):
            merged[count], count = merged[row], count + unsigned(1)
        cursors[word] = count
    return signed(count)
