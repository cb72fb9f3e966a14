"""A piece's notes as discovery takes them: as a point set, and as the lines of its parts."""

import numpy as np

from corpus_tools.notes import Notes
from discovery.lines import Lines, Sound, find_lines
from discovery.spelling import ps13
from discovery.texture import Placed, Texture, find_grid, lag_of, merged, played, written
from polyindex.errors import InputError
from polyindex.patterns.presets import Preset


def texture_of(notes: Notes, preset: Preset) -> Texture:
    """The piece as points."""
    return merged(place(notes, preset))


def place(notes: Notes, preset: Preset) -> Placed:
    """The notes on their beat grid if they have one, and spelled as the file spells them if it does."""
    if not len(notes):
        raise InputError("the piece has no pitched notes")
    pitches = notes.morphetic.astype(np.int64)
    if not pitches.all():
        pitches = np.where(pitches, pitches, ps13(notes.pitch))
    parts, beats = notes.part, notes.beat
    for aligned in (beats, beats - lag_of(beats)):
        if ticks := find_grid(aligned, preset.grid_share):
            return written(aligned, notes.beat_duration, pitches, parts, ticks)
    return played(notes.onset, notes.duration, pitches, parts, preset.chord_spread)


def lines_of(notes: Notes, placed: Placed) -> Lines:
    """The top line of each part, and that of all parts."""
    keys, velocities = notes.pitch.astype(np.int64), notes.velocity.astype(float)
    return find_lines(placed, Sound(notes.onset, notes.end, keys, velocities))
