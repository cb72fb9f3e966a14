"""partitura's scores, read by the rules for score files, and its performances."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from corpus_tools.notes import Notes
from corpus_tools.objects import is_a
from corpus_tools.objects.lists import NO_BARS, rows_to_notes
from corpus_tools.objects.note_tables import DRUM_CHANNEL
from corpus_tools.scores.bars import printed_numbers
from corpus_tools.scores.draft import STEPS, ScoreDraft, spell

#: The classes that hold music.
HOLDERS = ("Score", "PartGroup", "Part", "Performance", "PerformedPart")


def parts_to_notes(source: Any) -> Notes:
    """An object of one of the `HOLDERS`, or a list of them."""
    parts = list(_parts_in(source))
    if any(is_a(part, "PerformedPart") for part in parts):
        return _performance_to_notes(parts)
    draft = ScoreDraft()
    draft.title = getattr(source, "work_title", "") or getattr(source, "title", "") or ""
    draft.movement = getattr(source, "movement_title", "") or ""
    draft.composer = getattr(source, "composer", "") or ""
    for part in parts:
        _add_notes(draft, part)
    _add_marks(draft, parts)
    return draft.to_notes()


def _parts_in(source: Any) -> Iterator[Any]:
    if is_a(source, "Part", "PerformedPart"):
        yield source
    else:
        for inner in getattr(source, "children", source):
            yield from _parts_in(inner)


def _performance_to_notes(parts: list[Any]) -> Notes:
    """A note ends when its key is released, whatever the pedal does."""
    played = [note for part in parts for note in part.notes if note.get("channel") != DRUM_CHANNEL]
    return rows_to_notes(
        [(note["note_on"], note["midi_pitch"], note["note_off"] - note["note_on"]) for note in played],
        velocity=np.clip([note["velocity"] for note in played], 1, 127),
        track=[note.get("track") or 0 for note in played],
        channel=[note.get("channel") or 0 for note in played],
        timeline=NO_BARS,
    )


def _clock(part: Any) -> Callable[[Any], float]:
    """A part's time points to crotchets. Its own ``quarter_map`` starts only after an upbeat."""
    starts, divisions = part.quarter_durations().T.tolist()
    beats = np.cumsum([0, *(np.diff(starts) / divisions[:-1])]).tolist()

    def to_beat(point: Any) -> float:
        row = max(bisect_right(starts, point.t) - 1, 0)
        return float(beats[row] + (point.t - starts[row]) / divisions[row])

    return to_beat


def _of_class(part: Any, name: str) -> list[Any]:
    return [element for element in part.iter_all() if type(element).__name__ == name]


def _add_notes(draft: ScoreDraft, part: Any) -> None:
    track, to_beat = draft.add_part(part.part_name or ""), _clock(part)
    shifts = _of_class(part, "Transposition")
    changes = [shift.start.t for shift in shifts]
    for note in part.notes:
        pitch, morphetic = spell(STEPS.index(note.step.upper()), note.octave, note.alter or 0)
        if count := bisect_right(changes, note.start.t):
            pitch += shifts[count - 1].chromatic or 0
            morphetic += shifts[count - 1].diatonic or 0
        beat, ties = to_beat(note.start), (note.tie_next is not None, note.tie_prev is not None)
        draft.add_note(beat, to_beat(note.end) - beat, pitch, morphetic, track, *ties, note.voice or 0)


def _add_marks(draft: ScoreDraft, parts: list[Any]) -> None:
    """The top part's marks win, since they are added last."""
    for part in reversed(parts):
        for beat, tempo in _timed(part, _of_class(part, "Tempo")):
            if tempo.bpm > 0:
                draft.set_tempo(beat, 60e6 / tempo.microseconds_per_quarter)
        for beat, metre in _timed(part, part.time_sigs):
            draft.set_metre(beat, metre.beats, metre.beat_type)
    for part in parts[:1]:
        numbers = printed_numbers([_number(measure) for measure in part.measures])
        for (beat, _), number in zip(_timed(part, part.measures), numbers, strict=True):
            draft.add_bar(beat, number)
        draft.extend_to(_clock(part)(part.last_point) if part.last_point else 0)
    at_pitch = [part for part in parts if not any(s.chromatic for s in _of_class(part, "Transposition"))]
    for part in at_pitch[:1]:
        for beat, key in _timed(part, part.key_sigs):
            draft.set_key(beat, key.fifths or 0, key.mode == "minor")


def _timed(part: Any, elements: Iterable[Any]) -> list[tuple[float, Any]]:
    to_beat = _clock(part)
    return [(to_beat(element.start), element) for element in elements]


def _number(measure: Any) -> int | None:
    """A measure's name is its printed number, and its number only counts."""
    digits = re.match(r"\d{1,9}", str(measure.number if measure.name is None else measure.name))
    return int(digits[0]) if digits else None
