"""How notes are stored, and how kernels read them where they lie."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_tools.notes import CHANNELS, Notes
from kernel_tools.arrays import Bytes
from kernel_tools.jit import formula
from polyindex.store.tables import Columns, Table
from polyindex.words import Voices

ON_TOP = 0x80  # set in a stored velocity when the note is on its part's top line
_LAST_TRACK = 0xFFFF // CHANNELS  # a part takes 16 bits
_LONGEST = float(np.finfo(np.float16).max)
_SECONDS = np.arange(1 << 15, dtype=np.uint16).view(np.float16).astype(np.float32)  # numba has no float16


class NoteColumns(NamedTuple):
    """A segment's notes as kernels take them. The last three columns are for the functions below.

    `part` is a rank among the record's own parts, which the table ``parts`` lists. It is a byte, unless some
    record of the segment has more parts than that holds.
    """

    onset: NDArray[np.float32]
    pitch: Bytes
    part: NDArray[Any]
    next_pitch: Bytes  # of the note's likeliest successor, or above 127
    flagged_velocity: Bytes
    duration_bits: NDArray[np.uint16]
    seconds_by_bits: NDArray[np.float32]

    @classmethod
    def of(cls, table: Table) -> "NoteColumns":
        """The columns of the table ``notes``. Verify rows before a kernel reads them."""
        duration_bits = table["duration"].view(np.uint16)
        return cls(
            table["onset"],
            table["pitch"],
            table["part"],
            table["next_pitch"],
            table["velocity"],
            duration_bits,
            _SECONDS,
        )


@formula
def is_on_top(notes: NoteColumns, note: Any) -> Any:
    """Whether a note is on its part's top line."""
    return notes.flagged_velocity[note] >= ON_TOP


@formula
def velocity_of(notes: NoteColumns, note: Any) -> Any:
    """How loud a note is, from 0 to 127."""
    return notes.flagged_velocity[note] % ON_TOP


@formula
def duration_of(notes: NoteColumns, note: Any) -> Any:
    """How many seconds a note lasts."""
    return notes.seconds_by_bits[notes.duration_bits[note] & 0x7FFF]


def as_stored(notes: Notes) -> Notes:
    """`notes` at the precision of the store, so that words made now agree with the notes read later."""
    duration = np.minimum(notes.duration, _LONGEST).astype(np.float16).astype(float)
    return replace(notes, onset=notes.onset.astype(np.float32).astype(float), duration=duration)


def notes_to_columns(notes: Notes, voices: Voices) -> tuple[Columns, Columns]:
    """The rows of some notes in the tables ``notes`` and ``parts``."""
    part = replace(notes, track=np.minimum(notes.track, _LAST_TRACK)).part
    is_used = np.bincount(part) > 0
    parts = np.flatnonzero(is_used).astype(np.uint16)
    return {
        "onset": notes.onset.astype(np.float32),
        "duration": notes.duration.astype(np.float16),
        "pitch": notes.pitch,
        "velocity": notes.velocity | voices.on_top * np.uint8(ON_TOP),
        "part": (is_used.cumsum() - 1).astype(np.uint8 if len(parts) <= 256 else np.uint16)[part],
        "morphetic": notes.morphetic,
        "next_pitch": voices.next_pitch,
    }, {"part": parts}


def columns_to_notes(rows: Columns, parts: NDArray[np.uint16], **details: Any) -> Notes:
    """The inverse of `notes_to_columns`, given each note's part. `details` go to Notes too."""
    return Notes(
        onset=rows["onset"].astype(float),
        duration=rows["duration"].astype(float),
        pitch=rows["pitch"] & np.uint8(0x7F),
        velocity=rows["velocity"] & np.uint8(ON_TOP - 1),
        track=parts // np.uint16(CHANNELS),
        channel=(parts & CHANNELS - 1).astype(np.uint8),
        morphetic=rows["morphetic"].copy(),
        **details,
    )
