"""Melodic lines in a texture."""

from typing import NamedTuple

import numpy as np

from discovery.texture import Placed, Texture
from kernel_tools.arrays import Floats, Ints, Mask

_BETWEEN_LINES = 64  # crotchets or seconds, so that nothing is followed from one line into the next
_LONGEST_HOLD = 16  # chords over which a melody note may be held
_HANDOVER = 1  # crotchets or seconds for which a part must be silent, to have passed its tune on
_DIP, _DIP_SECONDS, _DIP_NOTES = 12, 1.0, 6  # semitones below a note that is this near on each side
_SHORTEST_REST = 0.05
_LEAP_WEIGHT = 0.3  # an octave then counts as much as a note half as long again
_HIGH_ENOUGH = 65  # the A above middle C
_STEPS_TO_A_POINT = 5
_OCTAVE = 7  # steps
_VOICES = 3
# What a voice pays, in steps of pitch, to move on a note's length early or late, or to skip a lone note.
_EARLY_COST, _LATE_COST, _SKIP_COST = 8, 3, 8
_PART_COST = 6  # and to go over to another part


class Sound(NamedTuple):
    """Every note of a piece as it is heard, in seconds and MIDI's numbers."""

    onsets: Floats
    ends: Floats
    keys: Ints
    velocities: Floats


class Lines(NamedTuple):
    """The top line of each part, and if there are several then that of all parts, laid end to end."""

    texture: Texture  # its `parts` number the lines, and its points follow each other in time
    moments: Ints  # each point's tick in the piece itself
    twins: Ints  # the point of the line of all parts that each point is or doubles, or -1
    is_patch: Mask  # where the line of all parts goes on in another part, although this note's plays on
    parts: int  # how many of the lines belong to one part
    sound: Sound


def find_lines(placed: Placed, sound: Sound) -> Lines:
    """The lines of a piece."""
    names, parts = np.unique(placed.parts, return_inverse=True)
    order = np.lexsort((-parts, sound.keys, *placed.points.T[::-1]))
    notes = order[parts[order].argsort(kind="stable")]
    numbers = parts[notes]
    if len(names) > 1:
        notes, numbers = np.append(notes, order), np.append(numbers, np.full(len(order), len(names)))
    period = int(placed.ends.max() - placed.times.min()) + _BETWEEN_LINES
    ticks = placed.points[notes, 0] + numbers * (period * placed.ticks or len(order))
    times, ends = placed.times[notes] + numbers * period, placed.ends[notes] + numbers * period
    every = Texture(np.c_[ticks, placed.points[notes, 1]], times, ends, numbers, notes, placed.ticks)
    texture = every.take(_uncovered(every))
    texture = texture.take(~_dips(texture, sound))
    moments, is_top = placed.points[texture.notes, 0], texture.parts == numbers[-1]
    is_patch = is_top.copy()
    is_patch[is_top] = _patches(placed, texture.notes[is_top], texture.notes[~is_top])
    twins = _twins(moments, sound.keys[texture.notes], np.flatnonzero(is_top))
    return Lines(texture, moments - moments.min(), twins, is_patch, len(names), sound)


def _twins(moments: Ints, keys: Ints, top: Ints) -> Ints:
    nearest = top[moments[top].searchsorted(moments, "right") - 1]
    return np.where((moments[nearest] == moments) & ((keys[nearest] - keys) % 12 == 0), nearest, -1)


def _uncovered(texture: Texture) -> Ints:
    """The highest point of each chord, unless a higher one is held through half of it.

    The index's top line lets more through, as a search must not miss a tune. This one is nearer the melody.
    """
    ticks = texture.points[:, 0]
    tops = np.flatnonzero(np.diff(ticks, append=ticks[-1:] + 1) > 0)
    times, pitches, ends = texture.times[tops], texture.points[tops, 1], texture.ends[tops]
    midway = times + np.minimum(np.diff(times, append=np.inf), ends - times) / 2
    covered = np.zeros(len(tops), bool)
    for lag in range(1, _LONGEST_HOLD + 1):
        held = ends[:-lag] > midway[lag:]
        if not held.any():
            break
        covered[lag:] |= held & (pitches[:-lag] > pitches[lag:])
    return np.compress(~covered, tops)


def _dips(line: Texture, sound: Sound) -> Mask:
    """The notes that lie far below what comes just before and just after: accompaniment, heard in a rest."""
    onsets, keys = sound.onsets[line.notes] + line.parts * 1e6, sound.keys[line.notes]
    before, after = np.zeros((2, len(line)), bool)
    for lag in range(1, _DIP_NOTES + 1):
        is_near, rise = onsets[lag:] - onsets[:-lag] <= _DIP_SECONDS, keys[lag:] - keys[:-lag]
        before[lag:] |= is_near & (rise < -_DIP)
        after[:-lag] |= is_near & (rise > _DIP)
    return np.asarray(before & after)


def _patches(placed: Placed, top: Ints, own_lines: Ints) -> Mask:
    """Where the `top` line leaves a part, unless that falls silent and the next was silent till then."""
    times, keys = placed.times[own_lines], placed.points[own_lines, 1]
    is_same = np.diff(placed.parts[own_lines]) == 0
    goes_on, came_from, next_key = np.full((3, len(placed.times)), [[np.inf], [-np.inf], [np.nan]])
    goes_on[own_lines[:-1][is_same]], next_key[own_lines[:-1]] = times[1:][is_same], keys[1:]
    came_from[own_lines[1:][is_same]] = times[:-1][is_same]
    ahead = np.roll(top, -1)
    due = placed.times[ahead]
    is_doubled = (goes_on[top] == due) & (next_key[top] == placed.points[ahead, 1])
    is_handed = (goes_on[top] > due + _HANDOVER) & (came_from[ahead] < placed.times[top] - _HANDOVER)
    is_handed &= np.abs(placed.points[ahead, 1] - placed.points[top, 1]) < _OCTAVE
    return np.asarray((placed.parts[ahead] != placed.parts[top]) & ~is_doubled & ~is_handed)


def melody(lines: Lines) -> Texture:
    """The line of the part that is most like a tune: high, and often moving by a second or a third."""
    texture = lines.texture

    def tunefulness(line: Ints) -> float:
        pitches = texture.points[line, 1]
        moves = np.abs(np.diff(pitches))
        small = np.count_nonzero((moves == 1) | (moves == 2))
        height = min(pitches.mean(), _HIGH_ENOUGH) / _STEPS_TO_A_POINT
        return float(np.log1p(small) + small / len(line) + height)

    return texture.take(
        max((np.flatnonzero(texture.parts == n) for n in range(lines.parts)), key=tunefulness)
    )


def breaks(line: Texture) -> Floats:
    """How strongly a line breaks before each note, and after the last: by a long wait, a rest or a leap."""
    rests = line.times[1:] - line.ends[:-1] > _SHORTEST_REST
    leaps = _LEAP_WEIGHT * np.log1p(np.abs(np.diff(line.pitches)))
    return np.concatenate(([np.inf], np.log2(np.diff(line.times)) + rests + leaps, [np.inf]))


def voice(texture: Texture, first: int, free: Mask, size: int) -> Ints:
    """Up to `size` of the `free` points from `first` on, each near in pitch and time to the last's end."""
    among = np.flatnonzero(free[first:])[: _VOICES * size] + first
    times, ends, pitches = texture.times[among], texture.ends[among], texture.points[among, 1]
    early = (ends[:, None] - times) / (np.median(ends - times) + _SHORTEST_REST)
    midway = (times + ends) / 2
    alone = np.append(times[1:], np.inf) >= midway
    alone[1:] &= np.maximum.accumulate(ends)[:-1] <= midway[1:]
    lone_so_far = np.cumsum(alone)
    costs = np.abs(pitches[:, None] - pitches) + np.where(early > 0, _EARLY_COST, -_LATE_COST) * early
    costs += _SKIP_COST * (lone_so_far - alone - lone_so_far[:, None])
    costs += _PART_COST * (texture.parts[among, None] != texture.parts[among])
    costs[times[:, None] >= times] = np.inf
    following, places = costs.argmin(axis=1).tolist(), [0]
    while len(places) < size and following[places[-1]] > places[-1]:
        places.append(following[places[-1]])
    return among[places]
