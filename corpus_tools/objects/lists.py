"""Lists and plain arrays: rows of ``(onset, pitch[, duration])`` in seconds, or pitches alone."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from corpus_tools.errors import ReadError
from corpus_tools.limits import MAX_SECONDS, check_note_count
from corpus_tools.notes import Notes, Timeline
from corpus_tools.scores.draft import STEPS, spell
from corpus_tools.timing import DEFAULT_PACE, gaps_to_next

NO_BARS = replace(Timeline(), metres=np.empty((0, 4)))

_FORM = (
    "notes are a list of (onset, pitch) or (onset, pitch, duration), such as [(0, 60), (0.5, 62)], "
    "or a list of pitches, such as [60, 62] or ['C4', 'D4']"
)
_LAST_DURATION = 0.5
_LOWEST_HEARD, _PIANO = 16, range(21, 109)
_MUSIC21_STAFF = 31  # it numbers middle C's place on the staff 29
_NAME = re.compile(r"([A-Ga-g])([#♯]*|[b♭]*|-*)(\d)")  # music21 writes a flat as -


class Pitches(Notes):
    """Notes that were given without times, and so are evenly spaced."""


def rows_to_notes(rows: Any, **columns: Any) -> Notes:
    """A note without a duration lasts until the next onset. `columns` go to `Notes.of`."""
    try:
        table = np.array(rows, np.float64)
    except (ValueError, TypeError, OverflowError) as error:
        raise ReadError(_FORM) from error
    if table.shape == (0,):
        return Notes.of([], [], **columns)
    if table.ndim != 2 or table.shape[1] not in (2, 3):
        raise ReadError(_FORM)
    check_note_count(len(table))
    onset, pitch = table[:, 0], table[:, 1]
    sound = (abs(onset) <= MAX_SECONDS) & (pitch >= 0) & (pitch <= 127) & (pitch == pitch.round())
    if table.shape[1] == 3:
        sound &= (table[:, 2] >= 0) & (table[:, 2] <= MAX_SECONDS)
    if not sound.all():
        place = int(sound.argmin())
        raise ReadError(
            f"note {place + 1} is {table[place].tolist()}: a pitch is a whole number from 0 to 127, and "
            f"times are seconds up to {MAX_SECONDS:,}; {_FORM}"
        )
    if (pitch < _LOWEST_HEARD).all() and any(np.isin(column, _PIANO).all() for column in table.T):
        raise ReadError(f"the pitches seem to be in another column than the second: {_FORM}")
    duration = table[:, 2] if table.shape[1] == 3 else gaps_to_next(onset, _LAST_DURATION)
    return Notes.of(onset - onset.min(initial=0), pitch, duration, **columns)


def pitches_to_notes(given: Any) -> Pitches:
    """One note for each pitch, as melody text without lengths has them."""
    check_note_count(len(given))
    pitch, morphetic = read_pitches(given)
    onset = DEFAULT_PACE * np.arange(len(pitch))
    return Pitches.of(onset, pitch, DEFAULT_PACE, morphetic=morphetic, timeline=NO_BARS)


def read_pitches(given: Any) -> Any:
    """The pitches and the morphetic pitches of MIDI numbers, of names, or of music21's ``Pitch`` objects."""
    spelt = [_read_pitch(place, value) for place, value in enumerate(given, 1)]
    return np.array(spelt, np.int64).reshape(-1, 2).T


def _read_pitch(place: int, value: Any) -> tuple[int, int]:
    pitch, morphetic = value, 0
    if hasattr(value, "diatonicNoteNum"):
        pitch, morphetic = spell_music21(value)
    elif isinstance(value, str) and (name := _NAME.fullmatch(value.strip())):
        letter, signs, octave = name.groups()
        alter = len(signs) if signs.startswith(("#", "♯")) else -len(signs)
        pitch, morphetic = spell(STEPS.index(letter.upper()), int(octave), alter)
    if isinstance(pitch, bool | np.bool_) or not np.isscalar(pitch) or pitch not in range(128):
        raise ReadError(
            f"the pitch of note {place} is {str(value)[:30]!r}, but must be a whole number from 0 to 127, "
            f"or a name with its octave; {_FORM}"
        )
    return int(pitch), morphetic  # type: ignore[arg-type]


def spell_music21(pitch: Any) -> tuple[int, int]:
    """As `spell`, for a ``Pitch``. A quarter tone goes to the semitone above."""
    return int(pitch.ps + 0.5), pitch.diatonicNoteNum + _MUSIC21_STAFF
