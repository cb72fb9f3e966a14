"""A file of named tables of numpy columns, mapped into memory and checksummed block by block.

A reader calls `Table.verify` on rows before it trusts them. Each block is hashed once, on first use, so
a search reads no more of a large index than it needs, and damage never reaches a kernel.
"""

import mmap
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray
from xxhash import xxh3_64

from kernel_tools.jit import kernel
from polyindex.errors import DamagedIndexError

Columns = Mapping[str, NDArray[Any]]
#: For each table: its rows, the offset of its checksums, and each column's dtype and offset.
#: A column that has only zeros, as the spellings of MIDI files do, is not stored, and its offset is `ZEROS`.
Layout = dict[str, tuple[int, int, dict[str, tuple[str, int]]]]

BLOCK_BITS, ZEROS = 12, -1
_ALIGNMENT = 64


def damaged(path: Path, cause: str) -> DamagedIndexError:
    """The error for a file of the index that is not what was written."""
    return DamagedIndexError(
        f"the index is damaged: {path} {cause}. Restore it from a backup, or index into a new folder"
    )


def map_file(path: Path, size: int) -> mmap.mmap:
    """Map a file that should have `size` bytes. The mapping outlives the file's deletion."""
    with path.open("rb") as file:
        found = file.seek(0, 2)
        if found != size:
            raise damaged(path, f"has {found:,} bytes instead of {size:,}")
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def allow_mappings(count: int) -> None:
    """Make room for `count` mappings. Each keeps a file open, and a shell may allow as few as 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 4 * count  # a server or a writer has several commits open at once
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))


def _block_count(rows: int) -> int:
    return -(-rows >> BLOCK_BITS)


def _block_checksum(columns: Iterable[NDArray[Any]], block: int) -> int:
    checksum = xxh3_64()
    for column in columns:
        checksum.update(column[block << BLOCK_BITS : (block + 1) << BLOCK_BITS].data)
    return checksum.intdigest()


def write_tables(path: Path, tables: Iterable[tuple[str, Columns]]) -> Layout:
    """Write each table as it comes, and return where everything went."""
    layout: Layout = {}
    with path.open("wb") as file:
        for name, columns in tables:
            arrays = [np.ascontiguousarray(c, c.dtype.newbyteorder("<")) for c in columns.values()]
            rows, offsets = len(arrays[0]), [_append(file, a) if _has_bits(a) else ZEROS for a in arrays]
            places = [(array.dtype.str, offset) for array, offset in zip(arrays, offsets, strict=True)]
            arrays = [array for array, offset in zip(arrays, offsets, strict=True) if offset != ZEROS]
            checksums = np.array(
                [_block_checksum(arrays, block) for block in range(_block_count(rows))], "<u8"
            )
            layout[name] = rows, _append(file, checksums), dict(zip(columns, places, strict=True))
            del arrays, columns  # the next table may be as large, and is made before these names are reused
    return layout


def _has_bits(array: NDArray[Any]) -> bool:
    data = array.view(np.uint8)
    return bool(data[:_ALIGNMENT].any() or data.any())


def _zeros(rows: int, dtype: str) -> NDArray[Any]:
    zeros = np.zeros(rows, dtype)  # pages that are never written take no memory
    zeros.flags.writeable = False
    return zeros


def _append(file: BinaryIO, array: NDArray[Any]) -> int:
    file.write(bytes(-file.tell() % _ALIGNMENT))
    offset = file.tell()
    file.write(array.data)
    return offset


class Table:
    """Read-only columns of equal length."""

    def __init__(self, path: Path, data: mmap.mmap, name: str, layout: Layout) -> None:
        self.path, self.name = path, name
        try:
            self.rows, checksums, places = layout[name]
            self.columns = {
                column: _zeros(self.rows, dtype)
                if offset == ZEROS
                else np.frombuffer(data, dtype, self.rows, offset)
                for column, (dtype, offset) in places.items()
            }
            self._stored = [self.columns[column] for column, (_, offset) in places.items() if offset != ZEROS]
            self._checksums = np.frombuffer(data, "<u8", _block_count(self.rows), checksums)
        except (KeyError, TypeError, ValueError):
            raise damaged(path, f"does not hold the table '{name}'") from None
        self._unchecked = bytearray(b"\1") * len(self._checksums)
        #: 1 for each block that `verify` has not passed yet, so that a kernel can tell when to ask for it.
        self.unchecked = np.frombuffer(self._unchecked, np.uint8)

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.columns[column]

    def verify_rows(self, start: int, stop: int) -> None:
        """Raise DamagedIndexError unless these rows exist and are as written."""
        if not 0 <= start <= stop <= self.rows:
            raise damaged(self.path, f"points outside its table '{self.name}'")
        end = -(-stop >> BLOCK_BITS)
        block = self._unchecked.find(1, start >> BLOCK_BITS, end) if start < stop else -1
        while block >= 0:
            if _block_checksum(self._stored, block) != int(self._checksums[block]):
                raise damaged(self.path, f"fails its checksum in block {block} of the table '{self.name}'")
            self._unchecked[block] = 0
            block = self._unchecked.find(1, block, end)

    def verify(self, starts: ArrayLike, stops: ArrayLike) -> None:
        """`verify_rows` for many ranges, at next to no cost for those that were verified before."""
        starts, stops = np.asarray(starts, np.int64), np.asarray(stops, np.int64)
        for doubtful in _doubtful_ranges(self.unchecked, self.rows, starts, stops).tolist():
            self.verify_rows(starts.item(doubtful), stops.item(doubtful))

    def verified(self) -> "Table":
        """The table, once all of it is checked."""
        self.verify_rows(0, self.rows)
        return self


@kernel
def _doubtful_ranges(
    unchecked: NDArray[np.uint8], rows: int, starts: NDArray[np.int64], stops: NDArray[np.int64]
) -> NDArray[np.int64]:
    doubtful, count = np.empty(len(starts), np.int64), 0
    for entry in range(len(starts)):
        start, stop = starts[entry], stops[entry]
        sound = 0 <= start <= stop <= rows
        if sound and start < stop:
            for block in range(start >> BLOCK_BITS, (stop - 1 >> BLOCK_BITS) + 1):
                sound &= not unchecked[block]
        doubtful[count] = entry
        count += not sound
    return doubtful[:count]
