"""Rising lists of whole numbers, in about as few bits as their steps need. Lists lie end to end, in rows.

Conventions
-----------
A row holds the *step* from the value before it, or from 0 at the start of a list. A *tag* of 4 bits says
which of a `coding`'s 16 kinds of step it is, and some more bits say which step of that kind. A *block* is
the tags of `BLOCK` rows, and then their bits. With the tags apart, a row is read without waiting for the one
before, and the start of a list is found by adding up widths. The table of blocks has each one's place and
the value that it goes on from, so reading may start at any list or block.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernel_tools.arrays import Bytes, Ints, signed, unsigned
from kernel_tools.jit import eight_bytes, inner_kernel, kernel
from polyindex.store.tables import BLOCK_BITS, Columns, Table, damaged

Values = NDArray[Any]  # of uint32 or int64
Coding = NDArray[np.uint64]

_ROW_BITS, _TAGS = 7, 16
BLOCK = 1 << _ROW_BITS
_TAG_BYTES = BLOCK // 2
_SLACK = _TAG_BYTES + 8 * BLOCK + 16  # bytes after the last block, so that no tags can lead outside the table
_CELL_BITS = 2  # the bytes are stored as cells of four, so that fewer checksums cover them
# Where a coding's parts start. The last has the width of both tags in a byte.
_WIDTH, _MASK, _SHIFT, _BASE, _ECHO, _WIDTHS = (unsigned(_TAGS * part) for part in range(6))
_0, _1, _3, _4, _7, _8, _15, _56, _63 = map(unsigned, (0, 1, 3, 4, 7, 8, 15, 56, 63))


def make_coding(any_steps: Sequence[int], round_steps: Sequence[int] = (), *, echo: bool = False) -> Coding:
    """A coding from the widths of its kinds of step. Each kind covers the steps after those of the last.

    `round_steps` are multiples of 256. An `echo` repeats the step before last, as music that repeats does.
    """

    def kinds(widths: Sequence[int], shift: int) -> list[tuple[int, ...]]:
        bases = accumulate((1 << width + shift for width in widths), initial=0)
        return [(width, (1 << width) - 1, shift, base, 0) for width, base in zip(widths, bases, strict=False)]

    echoes = [(0, 0, 0, 0, 2**64 - 1)] * echo
    parts = np.array([*echoes, *kinds(round_steps, 8), *kinds(any_steps, 0)], np.uint64).reshape(_TAGS, -1).T
    return np.append(parts, np.add.outer(parts[0], parts[0]))


class PackedColumns(NamedTuple):
    """Packed lists as kernels take them. `offsets` has one more entry, which ends the last block."""

    data: Bytes
    offsets: NDArray[np.uint32]
    origins: Values  # for each block, the value that its first step starts from
    coding: Coding
    rows: int


class Packed:
    """Reads packed lists. Kernels may unpack the rows that `verify` has passed."""

    def __init__(self, cells: Table, blocks: Table, coding: Coding, rows: int) -> None:
        self.rows, self.path, self._coding = rows, cells.path, coding
        self.cells, self._blocks = cells, blocks

    @cached_property
    def columns(self) -> PackedColumns:
        """The lists as kernels take them."""
        data, offsets = self.cells["cell"].view(np.uint8), self._blocks.verified()["offset"]
        if len(offsets) != -(-self.rows // BLOCK) + 1 or int(offsets.max()) + _SLACK > len(data):
            raise damaged(self.path, f"points outside its table '{self.cells.name}'")
        return PackedColumns(data, offsets, self._blocks["origin"], self._coding, self.rows)

    def verify(self, starts: Ints, stops: Ints) -> None:
        """Raise DamagedIndexError unless these rows exist and are as written."""
        for start, stop in _doubtful_cells(self.columns, self.cells.unchecked, starts, stops).tolist():
            self.cells.verify_rows(start, stop)

    def verified(self) -> PackedColumns:
        """The `columns`, once all rows are checked."""
        self.cells.verified()
        return self.columns

    def unpack(self, starts: Ints, stops: Ints) -> Values:
        """The verified values in some ranges of rows. Each lies in one list, from its start or a block's."""
        self.verify(starts, stops)
        return _unpack_all(self.columns, starts, stops)


def pack(values: Values, ends: Ints, coding: Coding) -> tuple[Columns, Columns]:
    """The tables of cells and of blocks for the lists that stop at `ends`."""
    blocks = -(-len(values) // BLOCK)
    room = blocks * (_TAG_BYTES + 1 + values.itemsize * BLOCK) + 2 * _SLACK  # unwritten pages take no memory
    data = np.zeros(room // 8, np.uint64).view(np.uint8)
    packed = PackedColumns(
        data, np.zeros(blocks + 1, np.uint32), np.zeros(blocks + 1, values.dtype), coding, 0
    )
    _pack_all(values, ends, packed, data.view(np.uint64))
    cells = data.view(np.uint32)[: (int(packed.offsets[-1]) + _SLACK >> _CELL_BITS) + 1]
    return {"cell": cells}, {"offset": packed.offsets, "origin": packed.origins}


@inner_kernel
def unpack_rows(packed: PackedColumns, start: int, stop: int, found: Values, count: int) -> int:
    """Write the values of some rows, as in `Packed.unpack`, after `count` others. Returns the new count."""
    while start < stop:
        block, first = start >> _ROW_BITS, start & BLOCK - 1
        rows = min(stop - start, BLOCK - first)
        _unpack_block(packed, block, first, found[count : count + rows])
        start, count = start + rows, count + rows
    return count


@inner_kernel
def _unpack_block(packed: PackedColumns, block: int, first: int, found: Values) -> None:
    """Fill `found` from a block's row `first`."""
    data, coding, tags = packed.data, packed.coding, unsigned(packed.offsets[unsigned(block)])
    bit, row = tags + unsigned(_TAG_BYTES) << _3, unsigned(first)
    for byte in range(tags, tags + (row >> _1)):
        bit += coding[_WIDTHS + unsigned(data[byte])]
    bit += coding[_WIDTH + _tag_at(data, tags, row - _1)] if first & 1 else _0
    value, last, before_last = _0 if first else unsigned(packed.origins[unsigned(block)]), _0, _0
    for place in range(len(found)):
        tag = _tag_at(data, tags, row + unsigned(place))
        bits = eight_bytes(data, bit >> _3) >> (bit & _7)
        if coding[_WIDTH + tag] > _56:
            bits |= eight_bytes(data, (bit >> _3) + _8) << _1 << _63 - (bit & _7)
        step = ((bits & coding[_MASK + tag]) << coding[_SHIFT + tag]) + coding[_BASE + tag]
        last, before_last = step + (before_last & coding[_ECHO + tag]), last
        bit, value = bit + coding[_WIDTH + tag], value + last
        found[unsigned(place)] = value


@inner_kernel
def _tag_at(data: Bytes, tags: int, row: int) -> int:
    return unsigned(data[tags + (row >> _1)]) >> (row & _1) * _4 & _15


@inner_kernel
def row_before(packed: PackedColumns, start: int, stop: int, value: int) -> int:
    """The last row of a list at which reading may start, if it is to meet all values from `value` up."""
    low, blocks = start >> _ROW_BITS, (stop - 1 >> _ROW_BITS) - (start >> _ROW_BITS) + 1
    while blocks > 1:
        half = blocks >> 1
        low, blocks = low + half * (packed.origins[unsigned(low + half)] < value), blocks - half
    return max(low << _ROW_BITS, start)


@inner_kernel
def end_of_block(row: int, stop: int) -> int:
    """The row after the last of its block, in a list that ends at `stop`."""
    return min((row | BLOCK - 1) + 1, stop)


@inner_kernel
def origin_at(packed: PackedColumns, row: int) -> int:
    """The value before a row that starts a block, in the same list."""
    return signed(packed.origins[unsigned(row >> _ROW_BITS)])


@inner_kernel
def is_verified(packed: PackedColumns, unchecked: Bytes, start: int, stop: int) -> bool:
    """Whether `Packed.verify` has passed some rows. `unchecked` is that of the cells."""
    first, end = _cells_of(packed, start, stop)
    doubt = first < 0
    for block in range(first >> BLOCK_BITS, (end - 1 >> BLOCK_BITS) + 1 if first < end else -1):
        doubt |= unchecked[block] != 0
    return not doubt


@inner_kernel
def _cells_of(packed: PackedColumns, start: int, stop: int) -> tuple[int, int]:
    """The cells that hold some rows; -1 for rows that do not exist."""
    if not 0 <= start < stop <= packed.rows:
        return -signed(start != stop), -signed(start != stop)
    first, end = packed.offsets[start >> _ROW_BITS], packed.offsets[(stop - 1 >> _ROW_BITS) + 1]
    return signed(first) >> _CELL_BITS, (signed(end) >> _CELL_BITS) + 1


@kernel
def _doubtful_cells(packed: PackedColumns, unchecked: Bytes, starts: Ints, stops: Ints) -> Ints:
    doubtful, count = np.empty((len(starts), 2), np.int64), 0
    for place in range(len(starts)):
        if not is_verified(packed, unchecked, starts[place], stops[place]):
            first, end = _cells_of(packed, starts[place], stops[place])
            if count and 0 <= doubtful[count - 1, 0] <= first <= doubtful[count - 1, 1] + (1 << BLOCK_BITS):
                doubtful[count - 1, 1] = max(doubtful[count - 1, 1], end)
            else:
                doubtful[count, 0], doubtful[count, 1], count = first, end, count + 1
    return doubtful[:count]


@kernel
def _unpack_all(packed: PackedColumns, starts: Ints, stops: Ints) -> Values:
    size = count = signed(0)
    for place in range(len(starts)):
        size += stops[place] - starts[place]
    found = np.empty(size, packed.origins.dtype)
    for place in range(len(starts)):
        count = unpack_rows(packed, starts[place], stops[place], found, count)
    return found


@kernel
def _pack_all(values: Values, ends: Ints, packed: PackedColumns, words: NDArray[np.uint64]) -> None:
    """`words` is the data again, eight bytes at a time."""
    steps, echoes = np.zeros(BLOCK, np.uint64), np.zeros(BLOCK, np.uint64)
    tags, word, value = np.zeros(BLOCK, np.uint64), 0, _0
    for block in range(len(packed.offsets) - 1):
        start, last, before_last = block << _ROW_BITS, _0, _0
        rows = min(BLOCK, len(values) - start)
        for row in range(rows):
            if start + row == ends[word]:
                word, value, last, before_last = word + 1, _0, _0, _0
            own = unsigned(values[unsigned(start + row)])
            steps[row], echoes[row] = own - value, before_last
            value, last, before_last = own, own - value, last
        packed.origins[block] = unsigned(values[start]) - steps[0]
        _choose_tags(steps, echoes, packed.coding, tags)
        packed.offsets[block + 1] = _write_block(packed, words, packed.offsets[block], steps, tags[:rows])


@inner_kernel
def _choose_tags(steps: Values, echoes: Values, coding: Coding, tags: Values) -> None:
    """The first kind that fits each step. Taking the kinds in turn lets many rows be tested at once."""
    for back in range(_TAGS):
        tag = _15 - unsigned(back)
        base, echo, outside = (
            coding[_BASE + tag],
            coding[_ECHO + tag],
            ~(coding[_MASK + tag] << coding[_SHIFT + tag]),
        )
        for row in range(len(tags)):
            tags[row] = tags[row] if back and steps[row] - base - (echoes[row] & echo) & outside else tag


@inner_kernel
def _write_block(packed: PackedColumns, words: Values, offset: Any, steps: Values, tags: Values) -> int:
    """Returns the byte after the block."""
    coding, bit = packed.coding, unsigned(offset) + unsigned(_TAG_BYTES) << _3
    held = _0  # the word that is being filled
    for row in range(len(tags)):
        tag, place, used = tags[row], bit >> unsigned(6), bit & _63
        bits = steps[row] - coding[_BASE + tag] >> coding[_SHIFT + tag] & coding[_MASK + tag]
        words[place] = held = held | bits << used
        bit += coding[_WIDTH + tag]
        held = held if bit >> unsigned(6) == place else bits >> _1 >> _63 - used
    words[bit >> unsigned(6)] = held
    for row in range(len(tags)):
        packed.data[unsigned(offset + (row >> 1))] |= tags[row] << unsigned((row & 1) * 4)
    return bit + _7 >> _3
