"""Putting one staff's notes on a grid. Each crotchet, or shorter count, is divided in one way."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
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
        self._steps = {cell: _best_step(cell.length, inside) for cell, inside in offsets.items()}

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
        step = min(self._steps.get(cell, cell.length), CROTCHET // 2)
        return cell.start + round(offset / step) * step

    def following(self, tick: int) -> int:
        """The next place on the grid."""
        bar = next((bar for bar in self._bars if tick < bar.end), self._bars[-1])
        cell, _ = self._locate(bar.crotchet + (tick + 1 - bar.origin) / CROTCHET)
        step = min(self._steps.get(cell, cell.length), CROTCHET // 2)
        return min(tick + step, bar.end)


def _best_step(length: int, offsets: list[float]) -> int:
    for division in _EXACT_DIVISIONS:
        step, spare = divmod(length, division)
        may_be_luck = division > 4 and len(offsets) == 1 and step % SHORTEST
        is_usable = not spare and step >= SHORTEST and not may_be_luck
        if is_usable and all((offset + _EXACT) % step <= 2 * _EXACT for offset in offsets):
            return step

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

    Lengths that are not `is_written` show how the notes were played, so they are drawn to the next onset.
    """
    grid = Grid(bars, notes, are_ends_exact=is_written)
    ticks = {start: min(grid.tick(start), bars[-1].end) for start in {note.start for note in notes}}
    onsets = sorted({*ticks.values(), bars[-1].end})
    heads: dict[tuple[int, int], dict[int, Head]] = defaultdict(dict)
    for note in notes:
        start, end = ticks[note.start], grid.tick(note.end)
        if start < bars[-1].end:
            if not is_written:
                end = _legato_end(start, start + (note.end - note.start) * CROTCHET, onsets) or end
            chord = heads[start, end if end > start else grid.following(start)]
            if note.head.mark or note.head.pitch not in chord:
                chord[note.head.pitch] = note.head
    return [Chord(*span, sorted(heads[span].values())) for span in sorted(heads)]


def _legato_end(start: int, released: float, onsets: list[int]) -> int | None:
    """The onset up to which a played note is written, unless a rest follows it."""
    after = min(max(bisect_right(onsets, released), bisect_right(onsets, start)), len(onsets) - 1)
    before, following = onsets[after - 1], onsets[after]
    if before > start and released - before < min(following - before, CROTCHET) / 2:
        return before
    is_short_gap = following - before <= CROTCHET // 2
    is_held = (
        released - start >= _GRID.legato * (following - start) and following - released < 0.45 * CROTCHET
    )
    return following if is_short_gap or is_held else None
