"""music21's streams, read by the rules for score files. The object is left as it was."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from corpus_tools.notes import Notes
from corpus_tools.objects import is_a
from corpus_tools.objects.lists import spell_music21
from corpus_tools.objects.note_tables import DRUM_CHANNEL
from corpus_tools.scores.bars import printed_numbers
from corpus_tools.scores.books import join_pieces, read_book
from corpus_tools.scores.draft import ScoreDraft

#: By the id of a note or chord, the semitones and steps to its sounding pitch; None for a drum.
_Shifts = dict[int, tuple[int, int] | None]


class _Placed(NamedTuple):
    """An element, its beat in the whole stream, and its voice's place in its bar."""

    beat: float
    element: Any
    voice: int = 0


class _Staff(NamedTuple):
    """The elements of a part in order of time, and whether its pitches are written for its instrument."""

    part: Any
    elements: list[_Placed]
    is_written: bool

    def of_class(self, name: str) -> list[_Placed]:
        return [placed for placed in self.elements if name in placed.element.classSet]


def stream_to_notes(stream: Any) -> Notes:
    """A score, a part, any other stream, or a selection such as ``part.recurse().notes``."""
    if is_a(stream, "Opus") and (scores := list(stream.scores)):
        return join_pieces(read_book(("", partial(stream_to_notes, score)) for score in scores))
    if hasattr(stream, "srcStream"):
        return _read_selection(stream.srcStream, stream)
    staves = _staves(stream)
    return _read(stream, staves, _shifts(staves))


def elements_to_notes(elements: Sequence[Any]) -> Notes:
    """Notes, chords and rests: at their times if they are in one stream's order, else one after another."""
    if (whole := _stream_of(elements)) is not None:
        return _read_selection(whole, elements)
    beats = accumulate((float(element.quarterLength) for element in elements), initial=0.0)
    staves = [_Staff(None, list(map(_Placed, beats, elements)), False)]
    return _read(None, staves, _shifts(staves))


def _stream_of(elements: Sequence[Any]) -> Any:
    """The outermost stream around several elements, if it holds them all in this order; otherwise None."""
    whole = elements[0]
    while whole.activeSite is not None:
        whole = whole.activeSite
    if len(elements) < 2 or not whole.isStream:
        return None
    remaining = map(id, whole.recurse(restoreActiveSites=False))
    return whole if all(id(element) in remaining for element in elements) else None


def _read_selection(whole: Any, selection: Iterable[Any]) -> Notes:
    staves = _staves(whole)
    shifts = _shifts(staves)
    return _read(whole, staves, {id(element): shifts.get(id(element)) for element in selection})


def _staves(stream: Any, start: float = 0.0, is_written: bool = False) -> list[_Staff]:
    """One for each part, and a last one for what lies outside them."""
    if stream.atSoundingPitch != "unknown":
        is_written = not stream.atSoundingPitch
    staves, own = [], list[_Placed]()
    for element in stream.elements:
        beat = start + float(stream.elementOffset(element))
        if is_a(element, "Part", "Score"):
            staves += _staves(element, beat, is_written)
        else:
            own += _flatten(element, beat, 0)
    return [*staves, _Staff(stream, sorted(own, key=lambda placed: placed.beat), is_written)]


def _flatten(element: Any, beat: float, voice: int) -> Iterator[_Placed]:
    yield _Placed(beat, element, voice)
    voices = 0
    for inner in element.elements if element.isStream else ():
        is_voice = "Voice" in inner.classSet
        yield from _flatten(inner, beat + float(element.elementOffset(inner)), voices if is_voice else voice)
        voices += is_voice


def _read(stream: Any, staves: list[_Staff], shifts: _Shifts) -> Notes:
    draft, tracks, pitches = ScoreDraft(), dict[object, int](), []
    if about := getattr(stream, "metadata", None):
        draft.title, draft.movement = about.title or "", about.movementName or ""
        draft.composer = ", ".join(about.composers)
    for staff in staves:
        if staff.of_class("GeneralNote"):
            owner = _owner(staff.part)
            if owner not in tracks:
                tracks[owner] = draft.add_part(getattr(staff.part, "partName", "") or "")
            pitches += _add_notes(draft, staff, tracks[owner], shifts)
    _add_bars(draft, next((bars for staff in staves if (bars := staff.of_class("Measure"))), []))
    _add_marks(draft, staves)
    draft.extend_to(float(getattr(stream, "highestTime", 0)))
    notes = draft.to_notes()
    is_spelt = not any(pitch.spellingIsInferred for pitch in pitches)  # as when they came from MIDI
    return notes if is_spelt else replace(notes, morphetic=np.zeros_like(notes.morphetic))


def _owner(part: Any) -> object:
    """music21 divides a keyboard part into staves with the ids P1-Staff1 and P1-Staff2."""
    return (is_a(part, "PartStaff") and str(part.id).rpartition("-Staff")[0]) or id(part)


def _homes(staves: list[_Staff]) -> list[_Staff]:
    """The parts that loose notes come from, as those of a bar or of a flattened score do."""
    loose = [staff for staff in staves if not is_a(staff.part, "Part")]
    waiting, holders = [note for staff in loose for _, note, _ in staff.of_class("NotRest")], dict[int, Any]()
    while waiting:
        found = {
            id(site): site for site in waiting.pop().sites.get(excludeNone=True) if id(site) not in holders
        }
        holders |= found
        waiting += found.values()
    return [staff for holder in holders.values() if is_a(holder, "Part") for staff in _staves(holder)]


def _shifts(staves: list[_Staff]) -> _Shifts:
    shifts: _Shifts = {}
    for staff in staves + _homes(staves):
        instruments = staff.of_class("Instrument")
        changes = [placed.beat for placed in instruments[1:]]
        each = [_shift_of(placed.element, staff.is_written) for placed in instruments] or [(0, 0)]
        shifts |= {id(note): each[bisect_right(changes, beat)] for beat, note, _ in staff.of_class("NotRest")}
    return shifts


def _shift_of(instrument: Any, is_written: bool) -> tuple[int, int] | None:
    if is_a(instrument, "UnpitchedPercussion") or instrument.midiChannel == DRUM_CHANNEL:
        return None
    interval = instrument.transposition
    return (round(interval.semitones), interval.generic.staffDistance) if interval and is_written else (0, 0)


def _add_notes(draft: ScoreDraft, staff: _Staff, track: int, shifts: _Shifts) -> list[Any]:
    """Returns the pitches that were added."""
    pitches = []
    for beat, element, voice in staff.of_class("NotRest"):
        if (shift := shifts.get(id(element))) is None or "Harmony" in element.classSet:
            continue
        for note in (note for note in getattr(element, "notes", [element]) if note.isNote):
            pitch, morphetic = spell_music21(note.pitch)
            tie = note.tie.type if note.tie else ""
            ties = tie in ("start", "continue"), tie in ("stop", "continue")
            length = float(element.quarterLength)
            draft.add_note(beat, length, pitch + shift[0], morphetic + shift[1], track, *ties, voice)
            pitches.append(note.pitch)
    return pitches


def _add_bars(draft: ScoreDraft, bars: list[_Placed]) -> None:
    printed = [None if "X" in (bar.numberSuffix or "") else bar.number for _, bar, _ in bars]
    for bar, number in zip(bars, printed_numbers(printed), strict=True):
        draft.add_bar(bar.beat, number if any(printed) else None)  # music21's 0 also means no number


def _add_marks(draft: ScoreDraft, staves: list[_Staff]) -> None:
    """The top part's marks win, since they are added last."""
    for staff in reversed(staves):
        for beat, mark, _ in staff.of_class("MetronomeMark"):
            if mark.numberSounding or (mark.number and not mark.numberImplicit):
                draft.set_tempo(beat, mark.getQuarterBPM())
        for beat, metre, _ in staff.of_class("TimeSignature"):
            draft.set_metre(beat, metre.numerator, metre.denominator)
    at_pitch = (staff.of_class("KeySignature") for staff in staves if not staff.is_written)
    for beat, key, _ in next(filter(None, at_pitch), []):
        if key.sharps is not None:
            draft.set_key(beat, key.sharps, getattr(key, "mode", "") == "minor")
