"""The words of one field of one segment: their rising codes, and the row at which each one's postings end."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from kernel_tools.arrays import Ints, signed, unsigned
from kernel_tools.jit import inner_kernel, kernel
from polyindex.store.packing import (
    BLOCK,
    Packed,
    PackedColumns,
    make_coding,
    origin_at,
    row_before,
    unpack_rows,
)

#: For the steps between codes, and for the sizes of lists. Most of both are small.
CODING = make_coding([0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 6, 9, 13, 24, 63])


class DictionaryColumns(NamedTuple):
    """A dictionary as kernels take it.

    `known` has a row for each block, which is filled when it is first needed: `BLOCK` codes, the row at
    which the first one's postings start, and where each one's end. Unwritten pages take no memory.
    """

    codes: PackedColumns
    ends: PackedColumns
    known: Ints


class Dictionary:
    """Reads a field's words. It is small beside the postings, so all of it is verified at its first use."""

    def __init__(self, codes: Packed, ends: Packed) -> None:
        self.codes, self.ends = codes, ends

    def __len__(self) -> int:
        return self.codes.rows

    @cached_property
    def columns(self) -> DictionaryColumns:
        """The dictionary as kernels take it."""
        known = np.zeros((-(-len(self) // BLOCK), 2 * BLOCK + 1), np.int64)
        return DictionaryColumns(self.codes.verified(), self.ends.verified(), known)

    def find(self, codes: Ints) -> tuple[Ints, Ints]:
        """The rows where each code's postings start and stop. An absent word has none."""
        starts, stops = find_rows(self.columns, codes)
        return starts, stops

    def codes_before_blocks(self) -> Ints:
        """For each block of words, the last code before it, or 0."""
        return self.columns.codes.origins[:-1].astype(np.int64)

    def entries(self, blocks: Ints | None = None) -> tuple[Ints, Ints, Ints]:
        """The codes in some blocks, or in all, and the rows where their postings start and stop."""
        firsts = np.arange(0, len(self), BLOCK) if blocks is None else blocks * BLOCK
        sizes = np.minimum(len(self) - firsts, BLOCK)
        codes, stops = (
            part.unpack(firsts, firsts + sizes).astype(np.int64) for part in (self.codes, self.ends)
        )
        starts = np.roll(stops, 1)
        starts[np.cumsum(sizes) - sizes] = self.ends.columns.origins[firsts // BLOCK]
        return codes, starts, stops


@kernel
def find_rows(words: DictionaryColumns, codes: Ints) -> Ints:
    """`Dictionary.find`, as two rows."""
    rows = np.zeros((2, len(codes)), np.int64)
    for place in range(len(codes) if words.codes.rows else 0):
        first = row_before(words.codes, signed(0), words.codes.rows, codes[place])
        known, size = words.known[first // BLOCK], min(BLOCK, words.codes.rows - first)
        if not known[BLOCK + size]:  # written last, so that no other thread reads half a row
            unpack_rows(words.codes, first, first + size, known, signed(0))
            known[BLOCK] = origin_at(words.ends, first)
            unpack_rows(words.ends, first, first + size, known, signed(BLOCK + 1))
        entry = _place_of(known[:size], codes[place])
        if known[entry] == codes[place]:
            rows[0, place], rows[1, place] = known[BLOCK + entry], known[BLOCK + entry + 1]
    return rows


@inner_kernel
def _place_of(known: Ints, code: int) -> int:
    """The first place whose code is not less, or else the last."""
    low, size = signed(0), len(known)
    while size > 1:
        half = size >> 1
        low, size = low + half * (known[unsigned(low + half - 1)] < code), size - half
    return low
