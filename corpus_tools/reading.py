"""Any source of music to notes: the way in for files, lists and other libraries' objects."""

import io
import os
from typing import Any

import numpy as np

from corpus_tools.errors import ReadError
from corpus_tools.files import (
    POINT_SUFFIXES,
    SCORE_SUFFIXES,
    FilePath,
    error_to_cause,
    is_archive,
    naming,
    read_bytes,
)
from corpus_tools.limits import MAX_SECONDS, check_note_count, check_size
from corpus_tools.notes import Notes, Timeline
from corpus_tools.timing import gaps_to_next, metre_table, tempo_table

_LIST_FORM = "notes are a list of (onset, pitch) or (onset, pitch, duration), such as [(0, 60), (0.5, 62)]"
_LAST_DURATION = 0.5


def read_notes(path: FilePath) -> Notes:
    """The pitched notes of a MIDI file, a score or a point set.

    Raises
    ------
    ReadError
        With the path and the cause, if the file cannot be read.

    Examples
    --------
    >>> read_notes("scale.mid").pitch[:3]
    array([60, 62, 64], dtype=uint8)
    """
    with naming(path):
        return parse_notes(read_bytes(path), os.fspath(path))


def parse_notes(data: bytes, name: str) -> Notes:
    """The notes in a file's bytes. The suffix of `name` marks scores and point sets; the rest is MIDI.

    Repairs are listed in `Notes.warnings`. A ReadError gives the cause alone, without the name.
    """
    if not data:
        raise ReadError("empty file")
    check_size(len(data))
    if is_archive(name):  # the MIDI reader would find the first uncompressed member's header
        raise ReadError("an archive, not one piece; unpack the file that you want")
    name = name.lower()
    if name.endswith(SCORE_SUFFIXES):
        from corpus_tools.scores import parse_score

        return parse_score(data, name[name.rindex(".") :])
    if name.endswith(POINT_SUFFIXES):
        from corpus_tools.points import parse_points

        return parse_points(data)
    from corpus_tools.midi import parse_midi

    return parse_midi(bytes(data))


def to_notes(source: Any) -> Notes:
    """Notes from a path, Notes, a list of ``(onset, pitch[, duration])``, a PrettyMIDI or a MidiFile.

    Times in a list are seconds. A note without a duration lasts until the next onset.
    """
    if isinstance(source, Notes):
        return source
    if isinstance(source, list | tuple | np.ndarray):
        return _rows_to_notes(source)
    if isinstance(source, str | os.PathLike):
        return read_notes(source)
    # Looking at attributes spares importing either library.
    if hasattr(source, "instruments") and hasattr(source, "time_to_tick"):
        return _pretty_midi_to_notes(source)
    if hasattr(source, "tracks") and hasattr(source, "save"):
        file = io.BytesIO()
        try:
            source.save(file=file)
        except (ValueError, TypeError) as error:
            raise ReadError(f"not a valid MidiFile: {error_to_cause(error)}") from error
        return parse_notes(file.getvalue(), "")
    raise ReadError(
        f"cannot read music from {type(source).__name__}: give a path, a list of notes, "
        "a PrettyMIDI or a MidiFile"
    )


def _rows_to_notes(rows: Any, **columns: Any) -> Notes:
    try:
        table = np.array(rows, np.float64)
    except (ValueError, TypeError, OverflowError) as error:
        raise ReadError(_LIST_FORM) from error
    if table.shape == (0,):
        return Notes.of([], [], **columns)
    if table.ndim != 2 or table.shape[1] not in (2, 3):
        raise ReadError(_LIST_FORM)
    check_note_count(len(table))
    onset, pitch = table[:, 0], table[:, 1]
    sound = (abs(onset) <= MAX_SECONDS) & (pitch >= 0) & (pitch <= 127) & (pitch == pitch.round())
    if table.shape[1] == 3:
        sound &= (table[:, 2] >= 0) & (table[:, 2] <= MAX_SECONDS)
    if not sound.all():
        place = int(sound.argmin())
        raise ReadError(
            f"note {place + 1} is {table[place].tolist()}: a pitch is a whole number from 0 to 127, and "
            f"times are seconds up to {MAX_SECONDS:,}; {_LIST_FORM}"
        )
    duration = table[:, 2] if table.shape[1] == 3 else gaps_to_next(onset, _LAST_DURATION)
    return Notes.of(onset - onset.min(initial=0), pitch, duration, **columns)


def _pretty_midi_to_notes(midi: Any) -> Notes:
    """Read the object's own times: saving it would round them to ticks."""
    played = [
        (track, note)
        for track, part in enumerate(midi.instruments)
        if not part.is_drum
        for note in part.notes
    ]
    seconds, bpm = midi.get_tempo_changes()
    paces = 60 / bpm
    beats = np.concatenate(([0], np.cumsum(np.diff(seconds) / paces[:-1])))
    tempos = tempo_table(beats, paces)
    to_beats = Timeline(tempos).seconds_to_beats
    signatures = sorted(midi.time_signature_changes, key=lambda change: change.time)
    metres = metre_table((float(to_beats(s.time)), s.numerator, s.denominator) for s in signatures)
    return _rows_to_notes(
        [(note.start, note.pitch, note.end - note.start) for _, note in played],
        velocity=np.clip([note.velocity for _, note in played], 1, 127),
        track=[track for track, _ in played],
        timeline=Timeline(tempos, metres),
        track_names=tuple(part.name for part in midi.instruments),
    )
