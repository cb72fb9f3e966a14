"""Short pieces of one line, such as folk tunes, in the form in which they are aligned as wholes.

Conventions
-----------
A note's *length* is the time to the next note, in doublings of its tune's usual length, so tempo does not
count. Its *weight* is in proportion to that time, and is 1 on average: variants keep the long notes and
differ in the short ones. A *sketch* is a unit vector of the weight of each pitch, about the tune's mean:
in each third of the tune, and by whether the note is reached from below, from above or by repeating.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernel_tools.arrays import Floats, Ints, Mask
from polyindex.passages.plain_notes import Plain, by_segment
from polyindex.store.note_columns import duration_of
from polyindex.store.snapshot import RecordSet
from polyindex.versions.settings import SETTINGS

Sketches = NDArray[np.float32]

SHIFTS = np.arange(-5, 6)  # semitones from one tune's centre to another's
_TUNE = SETTINGS.tune
_INSTANT = 1e-3  # seconds
_REACH = 15  # semitones on each side of a tune's centre, within which a sketch tells pitches apart
_ROWS, _WIDTH = 6, 2 * _REACH + 1  # of a sketch
_READ_AT_ONCE = 5000  # pieces


class Tunes(NamedTuple):
    """Tunes end to end.

    Attributes
    ----------
    bounds, centres, is_line
        For each tune: where its notes start, its mean pitch, and whether it has hardly any chords.
    pitch, length, weight, turn
        For each note. `pitch` is above the centre, and `turn` is its length less that of the note before.
    """

    bounds: Ints
    centres: Ints
    is_line: Mask
    pitch: Ints
    length: Floats
    weight: Floats
    turn: Floats


class _Sketched(NamedTuple):
    numbers: Ints
    sketches: Sketches


def to_tune(notes: Plain) -> Tunes | None:
    """The piece as a tune, if it is one."""
    if not _TUNE.fewest_notes <= len(notes.onset) <= _TUNE.most_notes:
        return None
    tune = _to_tunes(notes, np.array([len(notes.onset)]))
    return tune if tune.is_line[0] else None


def read_tunes(records: RecordSet, numbers: Ints) -> Tunes:
    """Some records, which are in rising order."""
    sizes, parts = records.note_counts[numbers], []
    for notes, bounds, base, share in by_segment(records, numbers):
        own = sizes[share]
        rows = np.repeat(bounds[numbers[share] - base] - (own.cumsum() - own), own) + np.arange(own.sum())
        parts.append((notes.onset[rows], duration_of(notes, rows), notes.pitch[rows]))
    onset, duration, pitch = map(np.concatenate, zip(*parts, strict=True))
    return _to_tunes(Plain(onset.astype(float), duration.astype(float), pitch.astype(np.int64)), sizes)


def count_tunes(records: RecordSet) -> int:
    """How many of the records are tunes."""
    return len(records.derive(_sketch_all).numbers)


def nearest_tunes(records: RecordSet, allowed: Mask, tune: Tunes, count: int) -> Ints:
    """The allowed tunes whose sketches are most like this one's, in rising order."""
    numbers, sketches = records.derive(_sketch_all)
    numbers, fits = numbers[allowed[numbers]], fit_sketches(tune, sketches).max(1)[allowed[numbers]]
    nearest: Ints = np.sort(numbers[np.lexsort((records.keys[numbers], -fits))[:count]])
    return nearest


def fit_sketches(tune: Tunes, sketches: Sketches) -> Sketches:
    """How well a tune fits each sketch, at each of `SHIFTS`."""
    own = sketch(tune).reshape(_ROWS, _WIDTH)
    return sketches @ np.array([np.roll(own, shift, 1).ravel() for shift in SHIFTS]).T


def sketch(tunes: Tunes) -> Sketches:
    """A row for each tune, scaled to whole numbers so that sums of products are exact in any order."""
    sizes = np.diff(tunes.bounds)
    owners = np.arange(len(sizes)).repeat(sizes)
    # A tune's weights add up to its number of notes.
    middles = (tunes.weight.cumsum() - tunes.weight / 2 - tunes.bounds[owners]).round(4)
    thirds = (3 * middles / sizes[owners]).astype(np.int64)
    ways = np.sign(np.diff(tunes.pitch, prepend=0))
    ways[tunes.bounds[:-1]] = 0
    cells = (owners * _ROWS + [thirds, 4 + ways]) * _WIDTH + tunes.pitch.clip(-_REACH, _REACH) + _REACH
    shares = np.tile(tunes.weight / sizes[owners] / 2, 2)
    roots = np.sqrt(np.bincount(cells.ravel(), shares, len(sizes) * _ROWS * _WIDTH))
    return np.asarray(np.rint(255 * roots).reshape(len(sizes), -1), np.float32)


def _to_tunes(notes: Plain, sizes: Ints) -> Tunes:
    bounds = np.append(0, sizes.cumsum())
    firsts, lasts = bounds[:-1], bounds[1:] - 1

    def means(values: NDArray[np.generic]) -> Floats:
        return np.asarray(np.add.reduceat(values.astype(float), firsts) / sizes)

    gaps = np.diff(notes.onset, append=0)
    gaps[lasts] = notes.duration[lasts]
    least = np.maximum(notes.duration / 2, _INSTANT)  # a note that starts sooner makes a chord
    length = np.log2(np.maximum(gaps, least))
    length = np.clip(length - means(length).repeat(sizes), -_TUNE.longest, _TUNE.longest)
    weight = 2**length / means(2**length).repeat(sizes)
    turn = np.diff(length, prepend=0)
    turn[firsts] = 0
    centres = np.rint(means(notes.pitch * weight)).astype(np.int64)
    is_line = means(gaps < least) <= _TUNE.chord_share
    return Tunes(bounds, centres, is_line, notes.pitch - centres.repeat(sizes), length, weight, turn)


def _sketch_all(records: RecordSet) -> _Sketched:
    sizes = records.note_counts
    short = np.flatnonzero(records.live & (sizes >= _TUNE.fewest_notes) & (sizes <= _TUNE.most_notes))
    numbers, sketches = [short[:0]], [np.empty((0, _ROWS * _WIDTH), np.float32)]
    for start in range(0, len(short), _READ_AT_ONCE):
        some = short[start : start + _READ_AT_ONCE]
        tunes = read_tunes(records, some)
        numbers.append(some[tunes.is_line])
        sketches.append(sketch(tunes)[tunes.is_line])
    return _Sketched(np.concatenate(numbers), np.concatenate(sketches))
