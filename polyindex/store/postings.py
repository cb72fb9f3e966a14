"""Reading one word field of one segment: a dictionary, and each word's postings in rising order.

Conventions
-----------
A segment lays its records end to end, so a *position* here is the record's start plus the position in
the record. Starts are multiples of `CELL`, and at least one empty cell ends each record, so a table with an
entry for each cell gives a position's record. A posting is one number: its position, and below that a byte of
payload. Postings are stored packed. Kernels read unpacked ones through `position_at` and `payload_at`.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernel_tools.arrays import Ints
from kernel_tools.jit import formula
from polyindex.profile import VOICE
from polyindex.store.dictionary import Dictionary
from polyindex.store.packing import Coding, Packed, make_coding
from polyindex.store.tables import damaged

POSITION_BITS, PAYLOAD_BITS, CELL_BITS = 24, 8, 5
MAX_SPAN, CELL = 1 << POSITION_BITS, 1 << CELL_BITS
# The widths that pack real collections best. A step is round if the payload stays the same.
_WITH_PAYLOADS = make_coding([13, 15, 17, 19, 21, 23, 25, 28, 32], [3, 6, 8, 9, 11, 14], echo=True)
_WITHOUT_PAYLOADS = make_coding([], [4, 5, 6, 7, 7, 8, 9, 12, 14, 16, 17, 19, 20, 21, 24], echo=True)


class Cells(NamedTuple):
    """Each record's first position, with one more entry that ends the last; and each cell's record."""

    starts: Ints
    record_at: NDArray[np.int32]

    @classmethod
    def of(cls, spans: NDArray[Any]) -> "Cells":
        """For records that take up so many positions. Every possible position gets a record."""
        starts = np.concatenate([[0], np.cumsum(spans, dtype=np.int64)])
        cells = np.diff(starts >> CELL_BITS)
        cells[-1:] += (MAX_SPAN >> CELL_BITS) - cells.sum()
        return cls(starts, np.repeat(np.arange(len(cells), dtype=np.int32), cells))


class PostingColumns(NamedTuple):
    """Some unpacked postings, with their field's `Cells`."""

    entries: NDArray[np.uint32]
    starts: Ints
    record_at: NDArray[np.int32]


@formula
def position_at(postings: PostingColumns, rows: Any) -> Any:
    """The position in each row. In a kernel, an unsigned row spares numba a test for a negative one."""
    return np.int64(postings.entries[rows]) >> PAYLOAD_BITS


@formula
def payload_at(postings: PostingColumns, rows: Any) -> Any:
    """The payload in each row."""
    return np.int64(postings.entries[rows]) & (1 << PAYLOAD_BITS) - 1


@formula
def record_of(postings: PostingColumns | Cells, positions: Any) -> Any:
    """The record in which each position lies."""
    return postings.record_at[positions >> CELL_BITS]


def coding_of(field: str) -> Coding:
    """How a field's postings are packed."""
    return _WITH_PAYLOADS if field == VOICE else _WITHOUT_PAYLOADS


class Postings:
    """Reads a field. `find` gives rows of the packed `table`, and `unpack` their postings."""

    def __init__(self, words: Dictionary, table: Packed, spans: NDArray[Any], lengths: NDArray[Any]) -> None:
        self.words, self.table, self.find = words, table, words.find
        #: Each record's number of words, and its first position; one more entry ends the last record.
        self.lengths: Ints = lengths.astype(np.int64)
        self.starts: Ints = np.concatenate([[0], np.cumsum(spans, dtype=np.int64)])
        if self.starts[-1] > MAX_SPAN:
            raise damaged(table.path, "has more positions than a segment can hold")

    @cached_property
    def cells(self) -> Cells:
        """Where the records lie."""
        return Cells.of(np.diff(self.starts))

    def locate(self, codes: Ints) -> tuple[Ints, Ints]:
        """As `find`, with the postings verified."""
        starts, stops = self.find(codes)
        self.table.verify(starts, stops)
        return starts, stops

    def unpack(self, starts: Ints, stops: Ints) -> tuple[PostingColumns, Ints, Ints]:
        """The verified postings of some words, and where each word's start and stop among those."""
        sizes = stops - starts
        ends = sizes.cumsum()
        return PostingColumns(self.table.unpack(starts, stops), *self.cells), ends - sizes, ends
