"""From notes to a point set, whether they were written on a grid or played by hand.

A performance never repeats in clock time, so there a point's tick is the number of its *event*: the chord
that it belongs to. Notes that double each other at the unison become one point.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from discovery.rating import Rater
from kernel_tools.arrays import Floats, Ints, Mask

_DIVISIONS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 48)
_ROUGH_DIVISION = 24  # for a piece on a grid that has some notes off it
_ON_THE_DOT = 0.004  # crotchets; above the rounding of stored onsets
_NEAR_THE_DOT = 0.01  # a third of all moments are this near a twelfth or an eighth of a crotchet


@dataclass(frozen=True, eq=False)
class Texture:
    """A point set, with what else is known of each point."""

    points: Ints
    times: Floats  # when it starts: in crotchets on a grid, and in seconds otherwise
    ends: Floats
    parts: Ints  # its track or channel
    notes: Ints  # the note that it came from
    ticks: int  # in a crotchet, or 0 if ticks count events

    def __len__(self) -> int:
        return len(self.points)

    @property
    def pitches(self) -> Ints:
        """The pitch of each point."""
        return np.ascontiguousarray(self.points[:, 1])

    @property
    def crotchets_per_unit(self) -> int:
        """Crotchets in one unit of `times`. A performance is taken to have 120 a minute."""
        return 1 if self.ticks else 2

    @cached_property
    def rater(self) -> Rater:
        """What rates its patterns."""
        return Rater(self.points)

    def take(self, selection: slice | NDArray[Any]) -> "Texture":
        """Some of the points."""
        columns = ("points", "times", "ends", "parts", "notes")
        return replace(self, **{name: getattr(self, name)[selection] for name in columns})


class Placed(NamedTuple):
    """Every note of a piece, in its own order, with its tick and pitch and the other fields of `Texture`."""

    points: Ints
    times: Floats
    ends: Floats
    parts: Ints
    ticks: int


def find_grid(beats: Floats, share: float) -> int:
    """Ticks in a crotchet, or 0 if less than `share` of the onsets are on a grid.

    >>> find_grid(np.array([0, 0.5, 1.3333]), 0.75)
    6
    """

    def near(division: int, slack: float) -> Mask:
        return np.asarray(np.abs(beats * division - np.round(beats * division)) <= slack * division)

    if (near(12, _NEAR_THE_DOT) | near(8, _NEAR_THE_DOT)).mean() < share:
        return 0
    return next((division for division in _DIVISIONS if near(division, _ON_THE_DOT).all()), _ROUGH_DIVISION)


def lag_of(beats: Floats) -> float:
    """How far the onsets most often lie behind a semiquaver, as when a sequencer delays every track.

    >>> round(lag_of(np.array([0.03, 0.53, 1.28, 1.36])), 3)
    0.03
    """
    lags = (beats + 1 / 8) % (1 / 4) - 1 / 8
    slots = np.round(lags / _ON_THE_DOT).astype(np.int64)
    return float(np.median(lags[slots == np.bincount(slots - slots.min()).argmax() + slots.min()]))


def written(beats: Floats, lengths: Floats, pitches: Ints, parts: Ints, ticks: int) -> Placed:
    """Notes on a grid of `ticks` to the crotchet. Times are in crotchets."""
    places = np.round(beats * ticks).astype(np.int64)
    return Placed(np.c_[places, pitches], places / ticks, beats + lengths, parts, ticks)


def played(onsets: Floats, lengths: Floats, pitches: Ints, parts: Ints, spread: float) -> Placed:
    """Notes sorted by onset. Notes at most `spread` seconds apart are one chord."""
    fresh = np.diff(onsets, prepend=-np.inf) > spread
    events = np.cumsum(fresh) - 1
    # A smear of notes with no gap in it, as in a glissando or a busy band, is cut into short chords.
    slices = (onsets - onsets[fresh][events]) // (3 * spread)
    fresh[1:] |= slices[1:] != slices[:-1]
    events = np.cumsum(fresh) - 1
    return Placed(np.c_[events, pitches], onsets[fresh][events], onsets + lengths, parts, 0)


def merged(placed: Placed) -> Texture:
    """The notes as a point set."""
    order = np.lexsort((placed.parts, *placed.points.T[::-1]))
    points = placed.points[order]
    notes = order[np.concatenate(([True], (points[1:] != points[:-1]).any(axis=1)))]
    return Texture(
        placed.points[notes],
        placed.times[notes],
        placed.ends[notes],
        placed.parts[notes],
        notes,
        placed.ticks,
    )
