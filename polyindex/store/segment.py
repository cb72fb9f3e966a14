"""Reading one segment's arrays."""

from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from whoosh.codec.whoosh3 import W3Segment

from corpus_tools.notes import CHANNELS, Notes
from kernel_tools.arrays import Ints
from polyindex.store.dictionary import CODING, Dictionary
from polyindex.store.packing import Coding, Packed
from polyindex.store.postings import Postings, coding_of
from polyindex.store.rows import bytes_to_details, rows_to_members, rows_to_notes
from polyindex.store.tables import Columns, Layout, Table, map_file

ARRAYS, COMPOUND = ".arr", ".seg"


class MusicSegment(W3Segment):
    """What the table of contents says of a segment."""

    kind: str  # "piece" or "pattern"
    layout: Layout
    sizes: dict[str, int]  # of each file, by suffix
    compound_checksum: int
    spans: dict[str, int]  # the positions that each word field takes up
    words: dict[str, int]  # each field's distinct words
    postings: dict[str, int]  # and its postings
    discovered: set[int]  # the pieces whose patterns are stored

    def path(self, folder: Path, suffix: str) -> Path:
        """One of the segment's two files."""
        return folder / Path(self.make_filename(suffix)).name


class Segment:
    """A segment's records, numbered from 0. Safe to share between threads."""

    def __init__(self, folder: Path, entry: MusicSegment) -> None:
        self.entry, self.folder = entry, folder
        self.count: int = entry.doc_count_all()
        # Map both files now: a later merge deletes them.
        self._data, self.compound = (
            map_file(entry.path(folder, suffix), entry.sizes[suffix]) for suffix in (ARRAYS, COMPOUND)
        )
        self._tables: dict[str, Table] = {}
        self._postings: dict[str, Postings] = {}
        self.live = np.ones(self.count, bool)
        self.live[list(entry.deleted_docs())] = False

    def table(self, name: str) -> Table:
        """A table by name."""
        if name not in self._tables:
            path = self.entry.path(self.folder, ARRAYS)
            self._tables[name] = Table(path, self._data, name, self.entry.layout)
        return self._tables[name]

    @cached_property
    def records(self) -> Table:
        """One row a record: its key, its piece's key, and its share of every other table."""
        return self.table("records").verified()

    @cached_property
    def bounds(self) -> dict[str, NDArray[np.int64]]:
        """For each table of records' rows, where each record's start; one more entry ends the last."""
        counts = {name: column for name, column in self.records.columns.items() if name.endswith(".rows")}
        return {
            name.removesuffix(".rows"): np.concatenate([[0], np.cumsum(column, dtype=np.int64)])
            for name, column in counts.items()
        }

    def packed(self, name: str, coding: Coding, rows: int) -> Packed:
        """Packed lists by name."""
        return Packed(self.table(name), self.table(f"{name}.blocks"), coding, rows)

    def postings(self, field: str) -> Postings:
        """A word field by name."""
        if field not in self._postings:
            words = (
                self.packed(f"{field}.{name}", CODING, self.entry.words[field]) for name in ("codes", "ends")
            )
            self._postings[field] = Postings(
                Dictionary(*words),
                self.packed(f"{field}.postings", coding_of(field), self.entry.postings[field]),
                self.records[f"{field}.span"],
                self.records[f"{field}.length"],
            )
        return self._postings[field]

    def verify(self, record: int, table: str) -> slice:
        """Check a record's rows in one table, and say where they are."""
        bounds = self.bounds[table]
        start, stop = bounds.item(record), bounds.item(record + 1)
        self.table(table).verify_rows(start, stop)
        return slice(start, stop)

    def rows(self, record: int, table: str) -> Columns:
        """A record's verified rows in one table."""
        rows = self.verify(record, table)
        return {name: column[rows] for name, column in self._tables[table].columns.items()}

    def details(self, record: int) -> dict[str, Any]:
        """A record's id, title, fields and other JSON data."""
        rows = self.verify(record, "details")
        return bytes_to_details(self._tables["details"].columns["byte"][rows].data)

    @cached_property
    def overview(self) -> dict[str, Any]:
        """See `rows.overview_of`."""
        return bytes_to_details(self.table("overview").verified()["byte"].data)

    def ids(self) -> list[str]:
        """The id of each piece."""
        return list(self.overview["ids"])

    def notes(self, record: int, details: dict[str, Any] | None = None) -> Notes:
        """A record's notes. Pass its details if they are at hand."""
        return rows_to_notes(partial(self.rows, record), details or self.details(record))

    def tracks(self, records: Ints, notes: Ints) -> Ints:
        """The track of one verified note of each of some records."""
        ranks = self.table("notes")["part"][self.bounds["notes"][records] + notes]
        parts: Ints = self.table("parts").verified()["part"][self.bounds["parts"][records] + ranks]
        return parts // CHANNELS

    def members(self, record: int) -> NDArray[np.int64]:
        """See `Record.members`."""
        return rows_to_members(self.rows(record, "members"))
