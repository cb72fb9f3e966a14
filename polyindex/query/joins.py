"""Kernels over lists of positions. A list rises, and no match runs from one record into the next.

`count_pairs` counts the terms of the paper's five methods in one call, and unpacks of a long list only the
blocks that matter. All other terms are joined by `positions.Finder`.
"""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernel_tools.arrays import Bytes, Ints, Structs, signed
from kernel_tools.jit import inner_kernel, kernel
from polyindex.query.beliefs import COUNT
from polyindex.store.dictionary import DictionaryColumns, find_rows
from polyindex.store.packing import (
    PackedColumns,
    end_of_block,
    is_verified,
    origin_at,
    row_before,
    unpack_rows,
)
from polyindex.store.postings import (
    CELL,
    MAX_SPAN,
    PAYLOAD_BITS,
    Cells,
    PostingColumns,
    Postings,
    position_at,
    record_of,
)

Positions = NDArray[np.int32]
Bits = NDArray[np.uint64]

#: Two codes in order, up to `width` apart. A plain word is its code twice, with a width of 0.
PAIR = np.dtype([(name, np.int64) for name in ("slot", "first", "second", "width")], align=True)
#: A word of a term's match, with the match's start. Positions count from the record's first.
SIGHTING = np.dtype(
    [("term", "i4"), ("start", "i4"), ("position", "i4"), ("is_first", "?"), ("code", "i8")], align=True
)
_SKEW = 16  # when one list is this many times as long as the other, galloping beats reading both


class Field(NamedTuple):
    """A segment's dictionary and postings, which of their blocks are unverified, and its first record."""

    words: DictionaryColumns
    postings: PackedColumns
    unchecked: Bytes
    cells: Cells
    base: int

    @classmethod
    def of(cls, postings: Postings, base: int) -> "Field":
        """A field as kernels take it."""
        return cls(
            postings.words.columns,
            postings.table.columns,
            postings.table.cells.unchecked,
            postings.cells,
            base,
        )

    def plain(self) -> tuple[Any, ...]:
        """For `count_pairs`. numba takes as long to check named tuples as a short query takes to count."""
        tuples = self.words.codes, self.words.ends, self.postings, self.cells
        return *map(tuple, tuples), self.unchecked, self.base, self.words.known


class _Scratch(threading.local):
    """A bit for each position, one set for each thread. Kernels leave all of them clear."""

    def __init__(self) -> None:
        self.bits: Bits = np.zeros(MAX_SPAN // 64 + 2, np.uint64)


SCRATCH = _Scratch()


@kernel
def count_pairs(pairs: Structs, plain: tuple[Any, ...], bits: Bits) -> Structs | None:
    """A `COUNT` for each `PAIR` in each record that has it.

    Returns None, having read no postings, if it needs rows that `Postings.locate` has yet to verify.
    """
    words = DictionaryColumns(PackedColumns(*plain[0]), PackedColumns(*plain[1]), plain[6])
    field = Field(words, PackedColumns(*plain[2]), plain[4], Cells(*plain[3]), plain[5])
    rows, longest, room = find_pairs(pairs, field), 0, 0
    for word in range(2 * len(pairs)):
        if not is_verified(field.postings, field.unchecked, rows[0, word], rows[1, word]):
            return None
        size = rows[1, word] - rows[0, word]
        longest, room = max(longest, size), room + min(size, len(field.cells.starts)) * (1 - word % 2)
    postings = PostingColumns(np.empty(2 * longest, np.uint32), field.cells.starts, field.cells.record_at)
    found, counts, filled = np.empty(longest, np.int32), np.empty(room + 1, COUNT), 0
    held = np.zeros((2, 2), np.int64)
    for place, pair in enumerate(pairs):
        first, second = _unpack_pair(
            field, _rows(rows, 2 * place), _rows(rows, 2 * place + 1), pair["width"], postings, held
        )
        width, shorter, longer = pair["width"], min(len(first), len(second)), max(len(first), len(second))
        if not width:
            matches = _copy_positions(postings, first, found)
        elif width <= CELL and longer < _SKEW * shorter:
            matches = _join_by_bits(postings, first, second, width, bits, found)
        else:
            matches = _join_by_galloping(postings, first, second, width, found)
        filled += _count_by_record(field, found[:matches], pair["slot"], counts[filled:])
    return counts[:filled]


@kernel
def find_pairs(pairs: Structs, field: Field) -> Ints:
    """The rows where postings start, and below them where they stop: for each pair's two words in turn."""
    codes = np.empty(2 * len(pairs), np.int64)
    for place, pair in enumerate(pairs):
        codes[2 * place], codes[2 * place + 1] = pair["first"], pair["second"]
    return find_rows(field.words, codes)


@kernel
def sight_pairs(pairs: Structs, rows: Ints, field: Field, record: int, others: Structs) -> Structs:
    """The sightings in one record of pairs that `count_pairs` has counted, and then the `others`."""
    begin, end = field.cells.starts[record], field.cells.starts[record + 1]
    entries, starts, stops = _unpack_between(field.postings, rows[0], rows[1], begin, end)
    postings, room = PostingColumns(entries, field.cells.starts, field.cells.record_at), len(others)
    for place in range(len(pairs)):
        room += 2 * (stops[2 * place] - starts[2 * place])
    sightings, count = np.empty(room, SIGHTING), 0
    for place, pair in enumerate(pairs):
        later, stop = starts[2 * place + 1], stops[2 * place + 1]
        for row in range(starts[2 * place], stops[2 * place]):
            start = _at(postings, row)
            later = _seek(postings, later, stop, start + min(pair["width"], 1))
            second = _at(postings, later) if later < stop else end
            if begin <= start <= second < end and second - start <= pair["width"]:
                count += _note_pair(pair, start - begin, second - begin, sightings[count:])
    for row in range(len(others)):
        sightings[count + row] = others[row]
    return sightings[: count + len(others)]


@kernel
def _unpack_between(
    packed: PackedColumns, starts: Ints, stops: Ints, begin: int, end: int
) -> tuple[NDArray[np.uint32], Ints, Ints]:
    """The postings of some words around the positions from `begin` up to `end`, and the rows of those."""
    (firsts, lasts), size = np.zeros((2, len(starts)), np.int64), 0
    for word in range(len(starts)):
        if starts[word] < stops[word] and not (word and starts[word] == starts[word - 1] < stops[word - 1]):
            firsts[word] = row_before(packed, starts[word], stops[word], begin << PAYLOAD_BITS)
            lasts[word] = end_of_block(
                row_before(packed, firsts[word], stops[word], end << PAYLOAD_BITS), stops[word]
            )
            size += lasts[word] - firsts[word]
    entries, count = np.empty(size, np.uint32), signed(0)
    postings = PostingColumns(entries, starts, np.empty(0, np.int32))
    for word in range(len(starts)):
        if firsts[word] < lasts[word]:
            first, count = count, unpack_rows(packed, firsts[word], lasts[word], entries, count)
            firsts[word] = _seek(postings, first, count, begin)
            lasts[word] = _seek(postings, firsts[word], count, end)
        elif starts[word] < stops[word]:  # the same word as the one before
            firsts[word], lasts[word] = firsts[word - 1], lasts[word - 1]
    return entries, firsts, lasts


@inner_kernel
def _unpack_pair(
    field: Field, first: range, second: range, width: int, postings: PostingColumns, held: Ints
) -> tuple[range, range]:
    """Unpack a list into each half of `postings`. `held` has the rows of those that are there in whole."""
    is_turned = len(second) < len(first)
    shorter, longer = (second, first) if is_turned else (first, second)
    if not len(shorter):
        return range(0), range(0)
    half = signed(held[1, 0] == shorter.start < held[1, 1] or held[0, 0] == longer.start < held[0, 1])
    few = _unpack_whole(field.postings, shorter, postings, held, half)
    if first.start == second.start:
        return few, few
    if len(longer) < _SKEW * len(shorter) or held[1 - half, 0] == longer.start < held[1 - half, 1]:
        many = _unpack_whole(field.postings, longer, postings, held, 1 - half)
    else:
        start, held[1 - half, 1] = (1 - half) * (len(postings.entries) // 2), 0
        many = range(start, _unpack_near(field.postings, longer, postings, few, width, start))
    return (many, few) if is_turned else (few, many)


@inner_kernel
def _unpack_whole(
    packed: PackedColumns, rows: range, postings: PostingColumns, held: Ints, half: int
) -> range:
    start = half * (len(postings.entries) // 2)
    if (held[half, 0], held[half, 1]) != (rows.start, rows.stop):
        held[half, 0], held[half, 1] = rows.start, rows.stop
        unpack_rows(packed, rows.start, rows.stop, postings.entries, start)
    return range(start, start + len(rows))


@inner_kernel
def _unpack_near(
    packed: PackedColumns, rows: range, postings: PostingColumns, targets: range, width: int, count: int
) -> int:
    """As `unpack_rows`, for the blocks that may have a position within `width` of a target."""
    row, target, low = rows.start, targets.start, signed(0)
    while row < rows.stop and target < targets.stop:
        stop = end_of_block(row, rows.stop)
        high = origin_at(packed, stop) >> PAYLOAD_BITS if stop < rows.stop else MAX_SPAN
        while target < targets.stop and _at(postings, target) + width < low:
            target += 1
        if target < targets.stop and _at(postings, target) - width <= high:
            count = unpack_rows(packed, row, stop, postings.entries, count)
        row, low = stop, high
    return count


@inner_kernel
def _note_pair(pair: Any, start: int, second: int, sightings: Structs) -> int:
    for side, (position, code) in enumerate(((start, pair["first"]), (second, pair["second"]))):
        sighting = sightings[side]
        sighting["term"], sighting["start"], sighting["is_first"] = pair["slot"], start, side == 0
        sighting["position"], sighting["code"] = position, code
    return 2 if pair["width"] else 1


@inner_kernel
def _rows(rows: Ints, word: int) -> range:
    return range(rows[0, word], rows[1, word])


@inner_kernel
def _count_by_record(field: Field, positions: Positions, slot: int, counts: Structs) -> int:
    """Write a count for each record among the positions, and return how many. It has no branch."""
    holders, latest = 0, -1
    for place in range(len(positions)):  # at first a count's value is the place of its first position
        record = record_of(field.cells, np.uint32(positions[place]))
        count = counts[np.uint64(holders)]
        count["slot"], count["record"], count["value"] = slot, field.base + record, place
        holders += record > latest
        latest = max(latest, record)
    counts[holders]["value"] = len(positions)
    for holder in range(holders):
        counts[holder]["value"] = counts[holder + 1]["value"] - counts[holder]["value"]
    return holders


@inner_kernel
def _at(postings: PostingColumns, row: int) -> Any:
    return position_at(postings, np.uint64(row))


@inner_kernel
def _copy_positions(postings: PostingColumns, rows: range, found: Positions) -> int:
    for place in range(len(rows)):
        found[place] = _at(postings, rows.start + place)
    return len(rows)


@inner_kernel
def _seek(postings: PostingColumns, row: int, stop: int, target: int) -> int:
    """The first row from `row` whose position is at least `target`, or `stop`. It gallops."""
    step = 1
    while row + step <= stop and _at(postings, row + step - 1) < target:
        row += step
        step *= 2
    while step > 1:  # the answer is among the `step` rows from `row`
        step >>= 1
        middle = min(row + step, stop) - 1
        row = middle + 1 if _at(postings, middle) < target else row
    return row


@inner_kernel
def _join_by_galloping(
    postings: PostingColumns, first: range, second: range, width: int, found: Positions
) -> int:
    """Write the positions of the first list that the second follows within `width`, and return how many."""
    row, later_row, count = first.start, second.start, 0
    while row < first.stop and later_row < second.stop:
        position, later = _at(postings, row), _at(postings, later_row)
        if later <= position:
            later_row = _seek(postings, later_row + 1, second.stop, position + 1)
        elif later - position > width:
            row = _seek(postings, row + 1, first.stop, later - width)
        else:
            found[count] = position
            count += record_of(postings, position) == record_of(postings, later)
            row += 1
    return count


@inner_kernel
def _join_by_bits(
    postings: PostingColumns, first: range, second: range, width: int, bits: Bits, found: Positions
) -> int:
    """The same with no branch to mispredict. A `width` up to `CELL` stays in its record."""
    one, six, last = np.uint64(1), np.uint64(6), np.uint64(63)
    for row in second:
        bit = np.uint64(_at(postings, row))
        bits[bit >> six] |= one << (bit & last)
    count, reach = 0, (one << np.uint64(width)) - one
    for row in first:
        position = _at(postings, row)
        bit = np.uint64(position + 1)
        ahead = bits[bit >> six] >> (bit & last) | bits[(bit >> six) + one] << one << (~bit & last)
        found[np.uint64(count)] = position
        count += (ahead & reach) != 0
    for row in second:
        bits[np.uint64(_at(postings, row)) >> six] = 0
    return count


@kernel
def unpack(packed: PackedColumns, starts: Ints, stops: Ints, begin: int, end: int) -> Positions:
    """The positions from `begin` up to `end` in the verified lists of some words, one list after another."""
    entries, firsts, lasts = _unpack_between(packed, starts, stops, begin, end)
    found, count = np.empty(len(entries), np.int32), 0
    for word in range(len(starts)):
        for row in range(firsts[word], lasts[word]):
            found[count], count = entries[row] >> PAYLOAD_BITS, count + 1
    return found[:count]


@kernel
def followed(first: Positions, second: Positions, width: int, cells: Cells) -> Positions:
    """The positions of `first` that one of `second` follows within `width`."""
    found, count, later = np.empty(len(first), np.int32), 0, 0
    for position in first:
        while later < len(second) and second[later] <= position:
            later += 1
        if later < len(second) and second[later] - position <= width:
            found[count] = position
            count += record_of(cells, position) == record_of(cells, second[later])
    return found[:count]


@kernel
def near(positions: Positions, cursors: Ints, stops: Ints, width: int, cells: Cells, found: Positions) -> int:
    """Write where a position from each list lies within `width`, using each once. No list may be empty."""
    count = 0
    while True:
        earliest = last = 0
        for operand in range(len(cursors)):
            if cursors[operand] == stops[operand]:
                return count
            if positions[cursors[operand]] < positions[cursors[earliest]]:
                earliest = operand
            last = max(last, positions[cursors[operand]])
        first = positions[cursors[earliest]]
        if last - first <= width and record_of(cells, first) == record_of(cells, last):
            found[count] = first
            count += 1
            for operand in range(len(cursors)):
                cursors[operand] += 1
        else:
            cursors[earliest] += 1


@kernel
def extend_chains(
    positions: Positions, stops: Ints, longest: NDArray[np.int16], lengths: NDArray[np.int16]
) -> None:
    """Put one more operand in front of the chains: each of its `positions` may precede any before its stop.

    `longest` holds the longest chain that starts at each position. Positions rise, so those that are read
    have not yet been changed by this operand.
    """
    # The queue holds the positions in reach whose chains are longer than all later ones in reach.
    queue = np.empty(len(longest), np.int32)
    head = tail = scanned = 0
    for row in range(len(positions)):
        while head < tail and queue[head] <= positions[row]:
            head += 1
        if head == tail:
            head = tail = 0
        for later in range(max(scanned, positions[row] + 1), stops[row]):
            if longest[later]:
                while head < tail and longest[queue[tail - 1]] <= longest[later]:
                    tail -= 1
                queue[tail] = later
                tail += 1
        scanned = stops[row]
        lengths[row] = 1 + (longest[queue[head]] if head < tail else 0)
        longest[positions[row]] = max(longest[positions[row]], lengths[row])
