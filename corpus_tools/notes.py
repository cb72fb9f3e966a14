"""A piece as a struct of arrays.

Conventions
-----------
Times are seconds from the start of the file. A *beat* is a crotchet, counted from 0; bars count from 1.
Notes are sorted by onset, then pitch. Tracks and channels count from 0. Drums are left out.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kernel_tools.arrays import Floats, Ints

COLUMNS = ("onset", "duration", "pitch", "velocity", "track", "channel", "morphetic")
CHANNELS = 16
_NEED_BARS = ("beat", "beat_duration", "bar")
BARLINE_SLACK = 1e-3  # beats; keeps a rounded downbeat out of the bar before it


@dataclass(frozen=True, eq=False)
class Timeline:
    """Seconds to beats and bars. The first rows of `tempos` and `metres` start at 0.

    Attributes
    ----------
    tempos
        One row ``(second, beat, seconds per beat)`` for each tempo change.
    metres
        One row ``(beat, bar number, numerator, denominator)`` for each barline where the metre changes.
        Empty for music that has no bars to cite, such as a performance.
    keys
        One row ``(beat, fifths, is_minor)`` for each key signature: 2 fifths are two sharps, and -1 is one
        flat. Empty when the file states none.
    """

    tempos: Floats = field(default_factory=lambda: np.array([[0.0, 0.0, 0.5]]))
    metres: Floats = field(default_factory=lambda: np.array([[0.0, 1.0, 4.0, 4.0]]))
    keys: Floats = field(default_factory=lambda: np.empty((0, 3)))

    @property
    def has_bars(self) -> bool:
        """Whether bar numbers mean anything in this music."""
        return len(self.metres) > 0

    def seconds_to_beats(self, seconds: ArrayLike) -> Floats:
        """Crotchets since the start."""
        return np.asarray(beats_under(_rows_in_force(self.tempos, seconds), np.asarray(seconds)))

    def beats_to_bars(self, beats: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
        """The bar number, and the beat in that bar: from 1, in the time signature's own unit.

        Without bars, both arrays are full of None.
        """
        beats = np.asarray(beats)
        if not self.has_bars:
            return np.full(beats.shape, None), np.full(beats.shape, None)
        return bars_under(_rows_in_force(self.metres, beats + BARLINE_SLACK), beats)


# Kernels call these two as well, on single numbers.
def beats_under(tempos: Any, seconds: Any) -> Any:
    """`Timeline.seconds_to_beats`, given the columns of the tempo that holds at each time."""
    second, beat, pace = tempos
    return beat + (seconds - second) / pace


def bars_under(metres: Any, beats: Any) -> tuple[Any, Any]:
    """`Timeline.beats_to_bars`, given the columns of the metre that holds at each beat."""
    start, bar, numerator, denominator = metres
    counts = (beats - start) * denominator / 4
    bars = np.floor((counts + BARLINE_SLACK * denominator / 4) / numerator)
    return np.int64(bar + bars), np.maximum(counts - bars * numerator, 0) + 1


def _rows_in_force(table: Floats, times: ArrayLike) -> Floats:
    rows: Floats = table[table[1:, 0].searchsorted(np.asarray(times), "right")]
    return rows.T


class NoteRow(NamedTuple):
    """One of `Notes`, as a row of a table."""

    onset: float
    duration: float
    pitch: int
    velocity: int
    beat: float | None
    beat_duration: float | None
    bar: int | None
    track: int
    channel: int
    track_name: str


@dataclass(frozen=True, eq=False)
class Notes:
    """The pitched notes of a piece or of a query. ``pandas.DataFrame(notes)`` has a row for each.

    Attributes
    ----------
    morphetic
        The staff position as the file spells it (middle C is 60), or 0 where the file does not say.
    track_names
        By track number; empty for a track with no name.
    warnings
        What was damaged in the file, and how it was repaired.
    fields
        What the piece's header says of it, such as a tune's ``rhythm`` and ``origin``.
    """

    onset: Floats
    duration: Floats
    pitch: NDArray[np.uint8]
    velocity: NDArray[np.uint8]
    track: NDArray[np.uint16]
    channel: NDArray[np.uint8]
    morphetic: NDArray[np.uint8]
    timeline: Timeline = field(default_factory=Timeline)
    track_names: tuple[str, ...] = ()
    title: str = ""
    composer: str = ""
    warnings: tuple[str, ...] = ()
    fields: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        onset: ArrayLike,
        pitch: ArrayLike,
        duration: ArrayLike = 0.25,
        *,
        velocity: ArrayLike = 80,
        track: ArrayLike = 0,
        channel: ArrayLike = 0,
        morphetic: ArrayLike = 0,
        **details: Any,
    ) -> Self:
        """Notes from columns in any order. A single value serves every note."""
        order = np.lexsort((np.asarray(pitch), np.asarray(onset)))

        def column(values: ArrayLike, dtype: type) -> Any:
            given: NDArray[Any] = np.asarray(values, dtype)
            return given[order] if given.shape == order.shape else np.full(order.shape, given)

        return cls(
            column(onset, np.float64),
            column(duration, np.float64),
            column(pitch, np.uint8),
            column(velocity, np.uint8),
            column(track, np.uint16),
            column(channel, np.uint8),
            column(morphetic, np.uint8),
            **details,
        )

    def __len__(self) -> int:
        return len(self.onset)

    def __iter__(self) -> Iterator[NoteRow]:
        columns = self.columns(*NoteRow._fields[:-1])
        return map(NoteRow, *columns.values(), map(self.track_name, columns["track"]))

    def columns(self, *names: str) -> dict[str, list[Any]]:
        """The named attributes as lists. In a piece without bars, beats mean nothing either, and are None."""
        hidden = () if self.timeline.has_bars else _NEED_BARS
        return {
            name: [None] * len(self) if name in hidden else getattr(self, name).tolist() for name in names
        }

    def to_dict(self) -> list[dict[str, Any]]:
        """What ``polyindex notes --json`` prints: an object for each note."""
        rounded = ([round(cell, 6) if isinstance(cell, float) else cell for cell in row] for row in self)
        return [dict(zip(NoteRow._fields, row, strict=True)) for row in rounded]

    def take(self, selection: slice | list[int] | NDArray[Any]) -> "Notes":
        """The notes picked by a slice, a mask or ascending indices, on the same timeline."""
        return replace(self, **{name: getattr(self, name)[selection] for name in COLUMNS})

    @property
    def end(self) -> Floats:
        """When each note is released, in seconds."""
        return self.onset + self.duration

    @property
    def part(self) -> Ints:
        """Each note's track and channel as one number. A part is what one instrument or hand plays."""
        return self.track.astype(np.int64) * CHANNELS + self.channel

    @property
    def beat(self) -> Floats:
        """Each onset in crotchets."""
        return self.timeline.seconds_to_beats(self.onset)

    @property
    def beat_duration(self) -> Floats:
        """Each duration in crotchets."""
        return self.timeline.seconds_to_beats(self.end) - self.beat

    @property
    def bar(self) -> NDArray[Any]:
        """The bar in which each note starts; None for each, if the piece has no bars."""
        return self.timeline.beats_to_bars(self.beat)[0]

    def track_name(self, track: int) -> str:
        """The name of a track, or an empty string."""
        return self.track_names[track] if track < len(self.track_names) else ""
