"""The objects of pretty_midi, mido and symusic."""

import io
from typing import Any

import numpy as np

from corpus_tools.errors import ReadError
from corpus_tools.files import error_to_cause
from corpus_tools.notes import Notes, Timeline
from corpus_tools.objects.lists import NO_BARS, rows_to_notes
from corpus_tools.timing import DEFAULT_PACE, key_table, metre_table, tempo_table

_SYMUSIC_UNITS = {"Second": 1.0, "Quarter": DEFAULT_PACE}  # in seconds


def pretty_midi_to_notes(midi: Any) -> Notes:
    """Read the object's own times: saving it would round them to ticks."""
    seconds, bpm = midi.get_tempo_changes()
    paces = 60 / bpm
    beats = np.concatenate(([0], np.cumsum(np.diff(seconds) / paces[:-1])))
    tempos = tempo_table(beats, paces)
    to_beats = Timeline(tempos).seconds_to_beats
    signatures = sorted(midi.time_signature_changes, key=lambda change: change.time)
    metres = metre_table((float(to_beats(s.time)), s.numerator, s.denominator) for s in signatures)
    keys = sorted((float(to_beats(key.time)), *_key_of(key.key_number)) for key in midi.key_signature_changes)
    return tracks_to_notes(midi.instruments, Timeline(tempos, metres, key_table(keys)))


def _key_of(number: int) -> tuple[int, bool]:
    """The fifths and mode of pretty_midi's key, which gives only a pitch class: 0 is C, and 12 is C minor."""
    is_minor = number >= 12
    return (7 * (number + 3 * is_minor) + 5) % 12 - 5, is_minor


def tracks_to_notes(tracks: Any, timeline: Timeline = NO_BARS) -> Notes:
    """pretty_midi's instruments or symusic's tracks. Each may also be a bare list of their notes."""
    played = [
        (number, note)
        for number, track in enumerate(tracks)
        if not getattr(track, "is_drum", False)
        for note in getattr(track, "notes", track)
    ]
    unit = _unit_of(played[0][1]) if played else 1.0
    return rows_to_notes(
        [(note.start * unit, note.pitch, (note.end - note.start) * unit) for _, note in played],
        velocity=np.clip([note.velocity for _, note in played], 1, 127),
        track=[number for number, _ in played],
        timeline=timeline,
        track_names=tuple(getattr(track, "name", "") for track in tracks),
    )


def _unit_of(note: Any) -> float:
    kind = type(note).__name__.removeprefix("Note")
    if kind == "Tick":
        raise ReadError(
            "symusic's tracks and notes do not say how long a tick is: "
            "give the whole Score, or take them from score.to('second')"
        )
    return _SYMUSIC_UNITS.get(kind, 1.0)


def midi_object_to_bytes(midi: Any) -> bytes:
    """The file that mido's ``MidiFile`` or symusic's ``Score`` would save."""
    try:
        if hasattr(midi, "dumps_midi"):
            return bytes(midi.dumps_midi())
        file = io.BytesIO()
        midi.save(file=file)
    except (ValueError, TypeError, RuntimeError) as error:
        raise ReadError(f"not a valid {type(midi).__name__}: {error_to_cause(error)}") from error
    return file.getvalue()
