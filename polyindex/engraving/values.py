"""One voice in one bar as note values: rests, ties that show the beat, tuplets and beams."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby, pairwise
from math import gcd
from typing import NamedTuple

from polyindex.engraving.sheet import CROTCHET, SHORTEST, Bar, Chord

_NAMES = ("128th", "64th", "32nd", "16th", "eighth", "quarter", "half", "whole", "breve")
#: The name, dots and beams of each length that one symbol can have.
SHAPES = {
    (SHORTEST << size) * (2 ** (dots + 1) - 1) >> dots: (name, dots, max(5 - size, 0))
    for size, name in enumerate(_NAMES)
    for dots in range(min(size, 2) + 1)
}


class Tuplet(NamedTuple):
    """`actual` notes in the time of `normal`."""

    start: int
    end: int
    actual: int
    normal: int


@dataclass(slots=True)
class Value:
    """One symbol: all or part of a chord, or a rest. `written` is the length that it has outside a tuplet."""

    start: int
    end: int
    written: int
    chord: Chord | None
    tuplet: Tuplet | None
    beams: list[str] = field(default_factory=list)


def to_values(chords: Sequence[Chord], bar: Bar) -> list[Value]:
    """Symbols that fill the bar, for those chords of a voice that sound in it."""
    owners = {max(chord.start, bar.start): chord for chord in chords}
    edges = {bar.start, bar.end, *owners, *(min(chord.end, bar.end) for chord in chords)}
    tuplets = list(_tuplets(sorted(edges), bar))
    values, chord = [], None
    for start, end in pairwise(sorted(edges.union(*(tuplet[:2] for tuplet in tuplets)))):
        chord = owners.get(start, chord if chord and chord.end > start else None)
        tuplet = next((tuplet for tuplet in tuplets if tuplet.start <= start < tuplet.end), None)
        origin, actual, normal = (tuplet.start, *tuplet[2:]) if tuplet else (bar.origin, 1, 1)
        units = _tuplet_units(tuplet) if tuplet else _units(bar.metre, bar.beat)
        span = ((start - origin) * actual // normal, (end - origin) * actual // normal)
        is_free = bar.number is None and span[1] - span[0] in SHAPES
        for written in [span[1] - span[0]] if is_free else _lengths(*span, units, chord is None):
            values.append(Value(start, start := start + written * normal // actual, written, chord, tuplet))
    _beam(values, bar)
    return values


@cache
def _units(metre: tuple[int, int], beat: int) -> tuple[int, ...]:
    """The lengths into which a bar divides, longest first."""
    count = 4 * CROTCHET // metre[1]
    whole = metre[0] * count
    halves = [whole // 2] if whole % (2 * beat) == 0 else []
    return tuple(sorted({whole, *halves, beat, *_halved(count)}, reverse=True))


def _tuplet_units(tuplet: Tuplet) -> tuple[int, ...]:
    count = (tuplet.end - tuplet.start) // tuplet.normal
    return (count * tuplet.actual, *_halved(count))


def _halved(length: int) -> list[int]:
    return [length >> times for times in range((length // SHORTEST).bit_length())]


@cache
def _lengths(start: int, end: int, units: tuple[int, ...], is_rest: bool) -> tuple[int, ...]:
    """The tied symbols for a stretch. It is cut at the strongest beat inside, unless custom allows one."""
    length = end - start
    level = next((level for level, unit in enumerate(units) if start // unit < (end - 1) // unit), None)
    if level is None:
        return (length,)
    unit, whole = units[level], units[max(level - 1, 0)]
    if length in SHAPES and (_is_one_rest if is_rest else _is_one_note)(start, length, unit, whole):
        return (length,)
    cut = (end - 1) // unit * unit if start % unit == 0 else (start // unit + 1) * unit
    return _lengths(start, cut, units, is_rest) + _lengths(cut, end, units, is_rest)


def _is_one_note(start: int, length: int, unit: int, whole: int) -> bool:
    if unit not in SHAPES or SHAPES[unit][1]:  # dotted beats are never hidden
        return start % unit == 0 and length % unit == 0
    is_syncope = length == unit and 2 * start % unit == 0
    is_snap = 2 * length == 3 * unit and (start + length) % whole == 0 and whole == 2 * unit
    return start % unit == 0 or is_syncope or is_snap


def _is_one_rest(start: int, length: int, unit: int, whole: int) -> bool:
    is_short = whole <= 3 * CROTCHET // 2
    return start % whole == 0 and (
        length == whole or (is_short and 2 * length % unit == 0 and whole == 2 * unit)
    )


def _tuplets(edges: list[int], bar: Bar) -> Iterator[Tuplet]:
    count, done = min(bar.count, CROTCHET), bar.start
    for edge in edges:
        if edge % SHORTEST and edge > done:
            start = edge - (edge - bar.origin) % count
            tuplet = _slow_triplet(edges, start, count, bar) or _smallest_tuplet(edges, edge, start, count)
            yield tuplet
            done = tuplet.end


def _slow_triplet(edges: list[int], start: int, count: int, bar: Bar) -> Tuplet | None:
    """Three notes across two counts, or across four."""
    for first, length in ((start, 2 * count), (start - count, 4 * count)):
        inside = [edge - first for edge in edges if first <= edge <= first + length]
        if inside == [0, length // 3, 2 * length // 3, length] and first + length <= bar.end:
            return Tuplet(first, first + length, 3, 2)
    return None


def _smallest_tuplet(edges: list[int], edge: int, start: int, length: int) -> Tuplet:
    inside = [other - start for other in edges if start < other < start + length]
    if length // 2 in inside:
        return _smallest_tuplet(edges, edge, edge - (edge - start) % (length // 2), length // 2)
    parts = length // gcd(length, *inside)
    actual = parts // (parts & -parts)
    return Tuplet(start, start + length, actual, 2 if actual == 3 else 4)


def _beam(values: list[Value], bar: Bar) -> None:
    """Join the flagged notes of each beat, and four plain quavers in half a bar."""
    beat = max(bar.beat, CROTCHET) if bar.metre[1] > 2 else CROTCHET
    has_halves = bar.metre in ((4, 4), (2, 2), (3, 2), (4, 2))
    halves = [list(run) for _, run in groupby(values, lambda at: (at.start - bar.origin) // (2 * CROTCHET))]
    quavers = {
        value.start: -1 - place
        for place, half in enumerate(halves)
        if has_halves and [value.end - value.start for value in half if value.chord] == [CROTCHET // 2] * 4
        for value in half
    }

    def group(value: Value) -> int | None:
        is_flagged = value.chord and SHAPES[value.written][2]
        return quavers.get(value.start, (value.start - bar.origin) // beat) if is_flagged else None

    for key, run in groupby(values, group):
        if key is not None and len(joined := list(run)) > 1:
            counts = [0, *(SHAPES[value.written][2] for value in joined), 0]
            for value, before, own, after in zip(joined, counts, counts[1:], counts[2:], strict=False):
                value.beams = [_beam_end(before > at, after > at, not before) for at in range(own)]


def _beam_end(comes_in: bool, goes_on: bool, is_first: bool) -> str:
    if comes_in:
        return "continue" if goes_on else "end"
    return "begin" if goes_on else "forward hook" if is_first else "backward hook"
