"""Music as it is to be written down.

Conventions
-----------
Times are *ticks* from the first barline. A *step* is a staff position, as `Notes.morphetic`: middle C is 60.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

CROTCHET = 3360  # ticks; it divides by 32, 3, 5 and 7
SHORTEST = CROTCHET // 32
MATCHED, WRONG, WILDCARD = "matched", "wrong", "wildcard"

LETTERS = "CDEFGAB"
_SEMITONES = (0, 2, 4, 5, 7, 9, 11)
_STEP_OF_C0 = 32


class Head(NamedTuple):
    """One note. `number` is its place in the piece. `label` is printed above it, and `after` beside that."""

    step: int
    pitch: int
    number: int
    mark: str = ""
    label: str = ""
    after: str = ""


class Played(NamedTuple):
    """A note before its rhythm is settled, with times in crotchets."""

    start: float
    end: float
    head: Head


@dataclass(slots=True)
class Chord:
    """Notes on one stem, from the lowest up."""

    start: int
    end: int
    heads: list[Head]


@dataclass(slots=True)
class Bar:
    """A bar, or in music without bars some whole beats after which a line may break.

    Attributes
    ----------
    origin
        Where its first beat lies, which for an upbeat is before `start`.
    crotchet
        The same in the piece's crotchets.
    number
        None in music without bars.
    """

    start: int
    end: int
    origin: int
    crotchet: float
    metre: tuple[int, int]
    number: int | None = None
    fifths: int = 0

    @property
    def count(self) -> int:
        """The length of the note that the time signature counts."""
        return 4 * CROTCHET // self.metre[1]

    @property
    def beat(self) -> int:
        """The length of a beat, which is dotted in a compound metre and in 3/8."""
        upper, lower = self.metre
        return self.count * (3 if upper % 3 == 0 and (upper > 3 or lower >= 8) else 1)


class Staff(NamedTuple):
    """Voices from the top down, in none of which chords overlap, and each bar's clef."""

    voices: list[list[Chord]]
    clefs: list[str]


class Part(NamedTuple):
    """What one player reads: one staff, or two under a brace."""

    name: str
    staves: list[Staff]


@dataclass
class Sheet:
    """A passage, ready to write. `remarks` say what was left out or guessed."""

    bars: list[Bar]
    parts: list[Part]
    has_stems: bool = True
    remarks: list[str] = field(default_factory=list)
    is_cut: bool = False  # by the limits
    is_open: bool = False

    def chords(self) -> list[Chord]:
        """Those of every voice, in order of time."""
        staves = (staff for part in self.parts for staff in part.staves)
        return sorted(
            (chord for staff in staves for voice in staff.voices for chord in voice), key=lambda at: at.start
        )

    def stop_at_last_note(self) -> None:
        """End with no rests and no barline, since the music may go on. A tuplet is still completed."""
        bar = self.bars[-1]
        end = max(chord.end for chord in self.chords())
        if bar.start < end < bar.end and end % SHORTEST == 0:
            bar.end, self.is_open = end, True


def letter_and_octave(step: int) -> tuple[str, int]:
    """The name of a staff position."""
    octave, letter = divmod(step - _STEP_OF_C0, 7)
    return LETTERS[letter], octave


def alteration(step: int, pitch: int) -> int:
    """The sharps, or the flats as a negative number, that a pitch needs at a staff position."""
    octave, letter = divmod(step - _STEP_OF_C0, 7)
    return pitch - 12 * octave - 12 - _SEMITONES[letter]


def signature_alteration(step: int, fifths: int) -> int:
    """What a key signature does to a staff position."""
    return (fifths + 6 - (2 * (step - _STEP_OF_C0) + 1) % 7) // 7
