"""What `Index.find` returns."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple, overload

from corpus_tools.melody import Melody
from kernel_tools.arrays import Ints
from polyindex.concordance.counts import Count, Tally, tallies_to_counts, tally_by
from polyindex.concordance.figure import make_figure
from polyindex.concordance.occurrences import Batcher, Occurrences
from polyindex.concordance.rows import Occurrence, make_rows
from polyindex.concordance.rule import Rule
from polyindex.display import notebook
from polyindex.results import LazilyListed, Results
from polyindex.store.snapshot import Snapshot

_MAX_KEPT = 1 << 21  # notes of occurrences; later ones are sought again when they are needed again
_ROWS_AT_ONCE = 4096


class _Page(NamedTuple):
    """Some consecutive pieces: how many rows there are up to their end, and their occurrences if kept."""

    numbers: Ints
    end: int
    kept: Occurrences | None


class Concordance(LazilyListed, Sequence[Occurrence]):
    """Every occurrence, by id and then by time.

    Pieces are searched as their rows are needed, so a loop over millions of rows takes little memory.

    Attributes
    ----------
    melody, remarks
        What was searched for, and remarks on how it was read.
    """

    def __init__(self, melody: Melody, remarks: Sequence[str]) -> None:
        self.melody, self.remarks = melody, list(remarks)

    def __iter__(self) -> Iterator[Occurrence]:
        return self.rows()

    def __bool__(self) -> bool:
        return any(self.rows(0, 1))

    @overload
    def __getitem__(self, place: int) -> Occurrence: ...
    @overload
    def __getitem__(self, place: slice) -> Results[Occurrence]: ...
    def __getitem__(self, place: int | slice) -> Occurrence | Results[Occurrence]:
        wanted = range(len(self))[place]
        if isinstance(wanted, int):
            return next(self.rows(wanted, wanted + 1))
        if wanted.step == 1:
            return Results(self.rows(wanted.start, wanted.stop))
        return Results(self[each] for each in wanted)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | Concordance) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<{len(self):,} occurrences>"

    def _repr_html_(self) -> str:
        return notebook.table(self, self._row, self.remarks)

    def _row(self, found: Occurrence) -> notebook.Row:
        return found._row()

    @abstractmethod
    def rows(self, start: int = 0, stop: int | None = None) -> Iterator[Occurrence]:
        """As a slice, but it searches no further than it must."""

    @abstractmethod
    def tallies(self, field: str) -> list[Tally]:
        """What `count_by` adds up: one for each shard."""

    def count_by(self, field: str) -> Results[Count]:
        """Counts and rates for each value of a field of the pieces or of the rows, the greatest first."""
        return Results(tallies_to_counts(self.tallies(field)))


class StoredConcordance(Concordance):
    """The occurrences in some pieces that this process has open."""

    def __init__(
        self, snapshot: Snapshot, numbers: Ints, melody: Melody, rule: Rule, remarks: Sequence[str]
    ) -> None:
        super().__init__(melody, remarks)
        self._pieces, self._metadata = snapshot.pieces, snapshot.commit.metadata_fields
        self._numbers, self._batcher = numbers, Batcher(snapshot.pieces, make_figure(melody, rule))
        self._pages: list[_Page] = []
        self._searched = 0  # pieces
        self._latest: tuple[_Page, Occurrences] | None = None

    def __len__(self) -> int:
        return max((page.end for page in self._each_page()), default=0)

    def rows(self, start: int = 0, stop: int | None = None) -> Iterator[Occurrence]:
        first = 0
        for page in self._each_page():
            last = page.end if stop is None else min(page.end, stop)
            for row in range(max(start, first), last, _ROWS_AT_ONCE):
                some = slice(row - first, min(row + _ROWS_AT_ONCE, last) - first)
                yield from make_rows(self._pieces, self._occurrences(page).take(some))
            if last == stop:
                return
            first = page.end

    def tallies(self, field: str) -> list[Tally]:
        found = map(self._occurrences, self._each_page())
        return [tally_by(self._pieces, self._numbers, found, field, self._metadata)]

    def _row(self, found: Occurrence) -> notebook.Row:
        from polyindex.engraving.cells import passage_cell
        from polyindex.engraving.marks import Marks

        notes = self._pieces.notes(self._pieces.find(found.id))
        return found._row() | {"notes": passage_cell(notes, Marks(found.indices))}

    def _each_page(self) -> Iterator[_Page]:
        for place in count():
            if place == len(self._pages) and not self._search_on():
                return
            yield self._pages[place]

    def _search_on(self) -> bool:
        """Add a page, unless every piece has been searched."""
        if self._searched == len(self._numbers):
            return False
        numbers, found = self._batcher.first_of(self._numbers[self._searched :])
        end = len(found.record) + (self._pages[-1].end if self._pages else 0)
        page = _Page(numbers, end, found if end * found.indices.shape[1] <= _MAX_KEPT else None)
        self._pages.append(page)
        self._searched, self._latest = self._searched + len(numbers), (page, found)
        return True

    def _occurrences(self, page: _Page) -> Occurrences:
        if page.kept is not None:
            return page.kept
        if self._latest is None or self._latest[0] is not page:
            self._latest = page, self._batcher.all_of(page.numbers)
        return self._latest[1]
