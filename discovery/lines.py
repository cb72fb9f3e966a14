"""Melodic lines in a texture."""

import numpy as np

from discovery.points import Ints
from discovery.texture import Texture

_HELD = 0.5  # a note is still held if it lasts through this share of the time from one chord to the next


def top_line(texture: Texture, among: Ints) -> Ints:
    """The highest of the points `among` in each chord, unless a higher one is being held over it."""
    ticks = texture.points[among, 0]
    tops = among[np.diff(ticks, append=ticks[-1:] + 1) > 0]
    times, pitches, ends = texture.times[tops], texture.points[tops, 1], texture.ends[tops]
    midway = times + _HELD * np.minimum(np.diff(times, append=np.inf), ends - times)
    covered = np.zeros(len(tops), bool)
    for lag in range(1, len(tops)):
        held = ends[:-lag] > midway[lag:]
        if lag > 16 or not held.any():
            break
        covered[lag:] |= held & (pitches[:-lag] > pitches[lag:])
    return tops[~covered]


def melodies(texture: Texture, count: int) -> list[Ints]:
    """The top lines of the `count` parts that are most like a tune: high, varied, and moving by step."""
    lines = [top_line(texture, np.flatnonzero(texture.parts == part)) for part in np.unique(texture.parts)]

    def tunefulness(line: Ints) -> float:
        pitches = texture.points[line, 1]
        steps = np.count_nonzero(np.isin(np.abs(np.diff(pitches)), (1, 2)))
        return float(np.log1p(steps) + steps / len(line) + min(pitches.mean(), 65) / 5)

    return sorted(lines, key=tunefulness, reverse=True)[:count]
