"""How much each note of a piece's lines is like the start of a theme."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from discovery.lines import Lines
from discovery.repeats import Repeats
from kernel_tools.arrays import Floats, Ints, Mask

HEAD = 6  # notes by which a theme is recognised
_PHRASE, _PERIOD = 12, 20  # notes that are judged; notes of a whole statement
_AROUND = 4.0  # seconds of the texture that are heard on each side of a start
_TOGETHER = 0.05  # seconds
_LONGEST_WAIT, _LONGEST_REST = 6.0, 3.0  # seconds from a theme's note, and from its end, to the next
_WIDEST = 11  # steps that a singer may leap: a twelfth
_UNEQUAL = 0.45  # octaves of time by which two lengths must differ to make a rhythm
_ENOUGH, _TOO_MANY = 5, 12  # statements
_LOUDER = 30  # velocity above the accompaniment's that counts in full
_CYCLES = (1, 2, 3, 4, 6)  # notes after which an accompaniment figure comes round
_SCALES = np.array([np.roll([1.0, 0, 1, 0, 1, 1, 0, 1, 0, 1, 0, 1], tonic) for tonic in range(12)]).T


@dataclass(frozen=True)
class ThemeTraits:
    """The weight of each trait. See ``[themes.weights]`` in config/presets/default.toml."""

    entrance: float
    contrast: float
    novelty: float
    recurrence: float
    commonness: float
    independence: float
    prominence: float
    stability: float
    smoothness: float
    patchwork: float


class Starts:
    """The notes of the lines, as starts of themes. Each method that `ThemeTraits` names measures that."""

    def __init__(self, lines: Lines) -> None:
        texture, self._sound, self._lines = lines.texture, lines.sound, lines
        self.onsets = self._sound.onsets[texture.notes]
        self._keys = self._sound.keys[texture.notes]
        is_last = np.diff(texture.parts, append=-1) != 0
        #: Seconds to the next note.
        self.waits: Floats = np.where(is_last, np.inf, np.diff(self.onsets, append=0))
        #: Seconds of silence before the next note.
        self.rests: Floats = self.waits - (self._sound.ends[texture.notes] - self.onsets)
        #: Where a line breaks off.
        self.is_end: Mask = (self.waits > _LONGEST_WAIT) | (self.rests > _LONGEST_REST)
        self._steps = np.where(is_last, 0, np.diff(texture.pitches, append=0))
        lengths = np.log2(np.diff(texture.times, append=texture.times[-1] + 1))
        changes = np.diff(lengths, prepend=0)
        self._rhythms = (changes > _UNEQUAL).astype(np.int64) - (changes < -_UNEQUAL)
        #: Where a note is that before the last again, at the same pace, as in a trill or a tremolo.
        self.is_circling: Mask = (self._keys == np.roll(self._keys, 2)) & (np.roll(self._rhythms, 1) == 0)
        # A player's rhythm is too free to tell repeats by.
        self.repeats = Repeats(self._steps, self._rhythms * bool(texture.ticks))
        self.heads = self.repeats.classes(HEAD)
        self._counts = self._statements(HEAD)
        edges = self.onsets + np.array([[-_AROUND], [-_TOGETHER], [_AROUND]])
        self._before, self._now, self._after = self._sound.onsets.searchsorted(edges)

    def weighed(self, weights: ThemeTraits) -> Floats:
        """The merit of each start, or minus infinity where no theme can start."""
        merits = sum(weight * getattr(self, trait)() for trait, weight in vars(weights).items())
        return np.where(self.possible(), merits, -np.inf)

    def possible(self) -> Mask:
        """Where the head comes back, and is no accompaniment figure, scale or tremolo."""
        is_broken = _ahead(self.is_end | (np.abs(self._steps) > _WIDEST), HEAD - 1) > 0
        is_broken |= self.rests > _LONGEST_REST / 2  # the last note of what went before
        is_even = _ahead(np.roll(self._rhythms != 0, -1), _PHRASE - 2) < 0.15
        circles = np.max([_ahead(self._keys == np.roll(self._keys, -size), _PHRASE) for size in _CYCLES], 0)
        runs = _ahead((np.abs(self._steps) == 1) & (self._steps == np.roll(self._steps, -1)), _PHRASE)
        is_figure = is_even & (np.maximum(circles, runs) > 0.6)
        is_figure |= np.roll(is_figure, HEAD) & (_ahead(self.is_end, _PHRASE) > 0)  # and its last notes
        return np.asarray((self._counts > 1) & ~is_broken & ~is_figure & ~self._is_drone())

    def _is_drone(self) -> Mask:
        """Whether no third pitch class comes soon, as with drums and pedal notes."""
        classes, places = self._keys % 12, np.arange(len(self._keys))
        changes = np.flatnonzero(np.diff(classes, prepend=-1))
        thirds = 2 + np.flatnonzero(classes[changes[2:]] != classes[changes[:-2]])
        arrivals = np.append(changes[thirds], len(places))[
            thirds.searchsorted(changes.searchsorted(places, "right") + 1)
        ]
        ends = np.flatnonzero(self.is_end)
        return np.asarray(arrivals > np.minimum(ends[ends.searchsorted(places)], places + _PERIOD))

    def new_seconds(self) -> float:
        """How long the piece is without its repeats."""
        last = self._lines.texture.parts == self._lines.texture.parts[-1]
        return float(self.waits[last & self._is_new(_PHRASE)].clip(0, _LONGEST_WAIT).sum())

    def entrance(self) -> Floats:
        """A rest or a leap comes before it."""
        rests = np.roll(self.rests, 1)
        leaps = np.where(np.isinf(rests), 9, np.abs(np.roll(self._steps, 1)).clip(0, 9))
        waits = np.log2(self.waits.clip(_TOGETHER, _AROUND))
        pauses = (np.roll(waits, 1) - _ahead(waits, _PHRASE)).clip(-1, 4)
        own = np.log1p(4 * rests.clip(0, _AROUND)) + np.log1p(leaps) / 2 + pauses / 2
        return self._with_usual(own)

    def contrast(self) -> Floats:
        """The texture thickens or thins there."""
        change = np.log((self._after - self._now + 2) / (self._now - self._before + 2))
        return np.asarray(np.abs(change).clip(0, 1.5))

    def novelty(self) -> Floats:
        """It has not been heard before, and nor has what follows it in any line."""
        is_new = self._is_new(HEAD)
        heard = np.bincount(self._lines.texture.notes, minlength=len(self._sound.onsets))
        new = np.bincount(self._lines.texture.notes, is_new, len(heard))
        return np.asarray((is_new + _ahead(is_new, _PHRASE) + self._soon(new) / (self._soon(heard) + 1)) / 3)

    def recurrence(self) -> Floats:
        """It comes back at length."""
        return np.asarray(np.log(np.minimum(self._statements(_PERIOD), _ENOUGH)))

    def commonness(self) -> Floats:
        """Its head is everywhere."""
        return np.asarray(np.log(np.maximum(self._counts / _TOO_MANY, 1)))

    def independence(self) -> Floats:
        """What leads to it varies."""
        led = np.where(np.isinf(np.roll(self.waits, 1)), 1, np.roll(self._statements(HEAD + 1), 1))
        return np.asarray(np.log(self._counts / led))

    def prominence(self) -> Floats:
        """It is the top line or doubles it, and is louder than the rest."""
        notes, velocities = self._lines.texture.notes, self._sound.velocities
        louder = _ahead(velocities[notes], _PHRASE) - self._soon(velocities) / (self._after - self._now)
        own = _ahead(self._lines.twins >= 0, _PHRASE) + (louder / _LOUDER).clip(-1, 1) / 2
        return self._with_usual(own)

    def stability(self) -> Floats:
        """The music stays in one key."""
        shares = self._soon(_SCALES[self._sound.keys % 12])
        return np.asarray(shares.max(axis=1) / (self._after - self._now))

    def smoothness(self) -> Floats:
        """It moves by step."""
        return _ahead(np.abs(self._steps) == 1, _PHRASE)

    def patchwork(self) -> Floats:
        """It takes up another part while its own plays on, as the top line of all parts often does."""
        return (_ahead(self._lines.is_patch, _PHRASE) > 0).astype(float)

    def _is_new(self, size: int) -> Mask:
        """Whether the `size` notes from each start are heard for the first time."""
        classes, firsts = self.repeats.classes(size), np.full(len(self.onsets), np.inf)
        np.minimum.at(firsts, classes, self.onsets)
        return np.asarray(self.onsets - firsts[classes] < _TOGETHER)

    def _statements(self, size: int) -> Ints:
        """How often the `size` notes from each start are heard. Parts that double each other count once."""
        classes, span = self.repeats.classes(size), self._lines.moments.max() + 1
        distinct = np.sort(classes * span + self._lines.moments)
        return np.bincount(distinct[np.diff(distinct, prepend=-1) > 0] // span)[classes]

    def _with_usual(self, values: Floats) -> Floats:
        """Halfway between each value and the mean over all the places that have the same head."""
        return (
            np.asarray(values + (np.bincount(self.heads, values) / np.bincount(self.heads))[self.heads]) / 2
        )

    def _soon(self, values: NDArray[Any]) -> Floats:
        """For each start, the sum of a value over the piece's notes of the next few seconds."""
        sums = np.cumsum(np.concatenate((0 * values[:1], values)), axis=0, dtype=float)
        return np.asarray(sums[self._after] - sums[self._now])


def _ahead(values: NDArray[Any], size: int) -> Floats:
    """The mean of each `size` values in a row. Those past the end count as 0."""
    sums = np.cumsum(np.concatenate(([0.0], values, np.zeros(size - 1))))
    return np.asarray((sums[size:] - sums[:-size]) / size)
