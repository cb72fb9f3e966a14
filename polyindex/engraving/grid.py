"""Putting one staff's notes on a grid. Each crotchet, or shorter count, is divided in one way."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

from polyindex.engraving.settings import SETTINGS
from polyindex.engraving.sheet import CROTCHET, SHORTEST, Bar, Chord, Head, Played

_GRID = SETTINGS.grid
_EXACT_DIVISIONS = (1, 2, 4, 3, 8, 6, 16, 12, 5, 7, 32, 24, 10, 14, 20)
_EXACT = CROTCHET // 200  # ticks; finer than any player, and coarser than the rounding of stored times
_TOGETHER = CROTCHET // 12  # ticks within which played notes may be meant as a chord


class Cell(NamedTuple):
    """A stretch of ticks that is divided evenly."""

    start: int
    length: int


class Grid:
    """The divisions that suit some notes. With `are_ends_exact`, their ends count as their onsets do."""

    def __init__(self, bars: Sequence[Bar], notes: Sequence[Played], *, are_ends_exact: bool) -> None:
        self._bars, self._barlines = bars, [bar.crotchet for bar in bars[1:]]
        times = {note.start for note in notes} | {note.end for note in notes if are_ends_exact}
        offsets: dict[Cell, list[float]] = defaultdict(list)
        for cell, offset in map(self._locate, sorted(times)):
            offsets[cell].append(offset)
        self._steps = {
            cell: _exact_step(cell.length, inside, are_ends_exact) or _nearest_step(cell.length, inside)
            for cell, inside in offsets.items()
        }

    def _locate(self, crotchet: float) -> tuple[Cell, float]:
        bar = self._bars[bisect_right(self._barlines, crotchet)]
        ticks = min(max((crotchet - bar.crotchet) * CROTCHET, bar.start - bar.origin), bar.end - bar.origin)
        length = min(bar.count, CROTCHET)
        start = bar.origin + int(ticks // length) * length
        offset = bar.origin + ticks - start
        if start < bar.start or start + length > bar.end:  # an incomplete count has room for no tuplet
            offset = (offset + SHORTEST) // (2 * SHORTEST) * 2 * SHORTEST
            return Cell(min(max(start + int(offset), bar.start), bar.end), SHORTEST), 0
        return Cell(start, length), offset

    def tick(self, crotchet: float) -> int:
        """The nearest place on the grid. Where nothing starts, that is a quaver."""
        cell, offset = self._locate(crotchet)
        return cell.start + round(offset / self._step(cell)) * self._step(cell)

    def onset(self, crotchet: float) -> int:
        """As `tick`, but before the last barline."""
        tick = self.tick(crotchet)
        return tick if tick < self._bars[-1].end else tick - self._step(self._cell_at(tick - SHORTEST))

    def plain_tick(self, tick: int) -> int:
        """The nearer end of a tick's cell."""
        cell = self._cell_at(tick)
        return cell.start + cell.length * (2 * (tick - cell.start) >= cell.length)

    def following(self, tick: int) -> int:
        """The next place on the grid."""
        return tick + self._step(self._cell_at(tick))

    def _cell_at(self, tick: int) -> Cell:
        bar = self._bars[bisect_right(self._bars, tick, key=lambda bar: bar.start) - 1]
        return self._locate(bar.crotchet + (tick + 1 - bar.origin) / CROTCHET)[0]

    def _step(self, cell: Cell) -> int:
        return min(self._steps.get(cell, cell.length), CROTCHET // 2)


def _exact_step(length: int, offsets: list[float], is_written: bool) -> int | None:
    for division in _EXACT_DIVISIONS:
        step, spare = divmod(length, division)
        may_be_luck = not is_written and division > max(4, 2 * len(offsets))
        is_usable = not spare and step >= SHORTEST and not may_be_luck
        if is_usable and all((offset + _EXACT) % step <= 2 * _EXACT for offset in offsets):
            return step
    return None


def _nearest_step(length: int, offsets: list[float]) -> int:
    def cost(choice: tuple[int, float]) -> float:
        step = length // choice[0]
        places = [round(offset / step) * step for offset in offsets]
        moved = sum(
            ((at - to) / (_GRID.tolerance * CROTCHET)) ** 2 for at, to in zip(offsets, places, strict=True)
        )
        pairs = zip(pairwise(offsets), pairwise(places), strict=True)
        merged = sum(here == there and later - first > _TOGETHER for (first, later), (here, there) in pairs)
        return float(moved + _GRID.merging * merged + choice[1])

    usable = (choice for choice in _GRID.divisions if length // choice[0] >= SHORTEST)
    return length // int(min(usable, key=cost)[0])


def to_chords(notes: Sequence[Played], bars: Sequence[Bar], *, is_written: bool) -> list[Chord]:
    """Notes that start and end together as chords, in order of time.

    Lengths that are not `is_written` only show how the notes were played, and are made simpler.
    """
    grid = Grid(bars, notes, are_ends_exact=is_written)
    struck: dict[int, list[Played]] = defaultdict(list)
    for note in notes:
        struck[grid.onset(note.start)].append(note)
    onsets = sorted([*struck, bars[-1].end])
    heads: dict[tuple[int, int], dict[int, Head]] = defaultdict(dict)
    for start, together in struck.items():
        for note in together if is_written else _released_together(together):
            end = grid.tick(note.end) if is_written else _plain_end(note, start, onsets, grid)
            chord = heads[start, end if end > start else grid.following(start)]
            if note.head.mark or note.head.pitch not in chord:
                chord[note.head.pitch] = note.head
    return [Chord(*span, sorted(heads[span].values())) for span in sorted(heads)]


def _released_together(chord: list[Played]) -> Iterator[Played]:
    """A chord's notes, of which those with nearly one length get the longest of those lengths."""
    end = inf
    for note in sorted(chord, key=lambda note: -note.end):
        if end - note.end > max(0.25, (note.end - note.start) / 2):
            end = note.end
        yield note._replace(end=end)


def _plain_end(note: Played, start: int, onsets: list[int], grid: Grid) -> int:
    """Where a played note is written to end: at an onset, unless a rest follows it."""
    length = (note.end - note.start) * CROTCHET
    after = min(bisect_right(onsets, start + length), len(onsets) - 1)
    before, following = onsets[after - 1], onsets[after]
    is_near = following - start - length < (0.45 if length < 2 * CROTCHET else 0.8) * CROTCHET
    if before > start and start + length - before < min(following - before, CROTCHET) / 2:
        end = before
    elif following - before <= CROTCHET // 2 or (is_near and length >= _GRID.legato * (following - start)):
        end = following
    else:
        end = min(grid.tick(note.end + 0.1), following)
    is_held_into_tuplet = (
        end % SHORTEST and end > onsets[bisect_right(onsets, start)] and end - start > CROTCHET // 2
    )
    return grid.plain_tick(end) if is_held_into_tuplet else end
