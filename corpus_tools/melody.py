"""A query as one line of notes or as a passage, from text, a file, a list or another library's object."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_tools.errors import ReadError
from corpus_tools.melody_text import pitch_to_name, spelling_to_name
from corpus_tools.notations import AUTO
from corpus_tools.notations.typed import read_typed
from corpus_tools.notes import Notes, Timeline
from corpus_tools.objects.lists import Pitches
from corpus_tools.reading import to_notes
from corpus_tools.timing import DEFAULT_PACE
from corpus_tools.top_line import is_one_line, top_line

__all__ = ["Melody", "melody_to_names", "melody_to_text", "pitch_to_name", "read_melody", "read_passage"]

_PASSAGE_MARK = re.compile(r"\s*\[[A-Ga-g][#b]*(-?[0-9])?\]")  # a first note in brackets
_REST = 0.25  # the share of the time to the next note that must be silent to count as a rest
_FINEST = 192  # the largest divisor in a length that is written as a fraction


@dataclass(frozen=True, eq=False)
class Melody:
    """One note at a time, with strictly rising onsets from 0; or a passage, which starts at 0 too.

    Attributes
    ----------
    has_rhythm
        False for text without lengths or a list of pitches, whose notes are evenly spaced.
    has_octaves
        False for text without octaves, where each note is the nearest to the one before.
    wildcards
        The notes, typed as ``?``, that stand for any pitch. In `notes`, each repeats the pitch before it.
    remark
        Which line was taken from a source with chords or several tracks, any repairs, and how doubtful text
        was taken; otherwise empty.
    is_typed
        True for text, whose lengths and rests are exact.
    code
        The Parsons code that the notes were made up for, if any.
    is_passage
        True if the notes have chords or several voices. Only `read_passage` gives such notes.
    is_sung
        True if the notes were heard in singing, whose unrounded pitch a subclass holds.
    """

    notes: Notes
    has_rhythm: bool = True
    has_octaves: bool = True
    wildcards: tuple[int, ...] = ()
    remark: str = ""
    is_passage: bool = False
    is_sung: bool = False
    is_typed: bool = False
    code: str = ""


def read_passage(source: Any, *, notation: str = AUTO) -> Melody:
    """All the notes of anything that `read_melody` takes. A single line gives the same as there.

    Examples
    --------
    >>> read_passage("[C4 E4 G4]:2 F4:1").notes.pitch
    array([60, 64, 67, 65], dtype=uint8)
    """
    if isinstance(source, Melody):
        return source
    is_typed = isinstance(source, str)
    whole = Melody(*read_typed(source, notation), is_typed=True) if is_typed else Melody(to_notes(source))
    notes = whole.notes
    if (is_typed and _PASSAGE_MARK.match(source)) or (len(notes) and not is_one_line(notes)):
        remark = whole.remark or "; ".join(_repairs(notes))
        return replace(whole, notes=_from_zero(notes), remark=remark, is_passage=True)
    return whole if is_typed else read_melody(notes)


def read_melody(
    source: Any, *, track: int | str | None = None, wildcards: bool = False, notation: str = AUTO
) -> Melody:
    """The melody in melody text, a Melody, or anything else that `to_notes` takes.

    Parameters
    ----------
    track
        The number (from 0) or name of the track to take. By default, the top line of all tracks.
    wildcards
        Whether the caller can use wildcard notes. If not, they are an error.
    notation
        How text is written: one of `corpus_tools.notations.NOTATIONS`.

    Raises
    ------
    ReadError
        If the source cannot be read, has no pitched notes, or has no such track.

    Examples
    --------
    >>> read_melody("E5 D# E B").notes.pitch
    array([76, 75, 76, 71], dtype=uint8)
    """
    if isinstance(source, str):
        source = read_passage(source, notation=notation)
    if isinstance(source, Melody) and source.is_passage:
        melody = read_melody(source.notes, track=track)
        remark = "; ".join(filter(None, [source.remark if source.is_typed else "", melody.remark]))
        return replace(source, notes=melody.notes, remark=remark, is_passage=False)
    if isinstance(source, Melody):
        if track is not None:
            raise ReadError("a track can be chosen only from a file, not from a single melody")
        if source.wildcards and not wildcards:
            raise ReadError("a wildcard note (?) works only in 'polyindex find': give its pitch here")
        return source
    notes = to_notes(source)
    if not len(notes):
        raise ReadError("the query has no pitched notes")
    if track is not None:
        number = _find_track(notes, track)
        notes = notes.take(notes.track == number)
    line = notes if is_one_line(notes) else notes.take(top_line(notes))
    if track is not None:
        remark = f"using {'the top line of ' if len(line) < len(notes) else ''}{_describe(notes, number)}"
    elif notes.track.any() and (tracks := np.unique(notes.track)).size > 1:
        remark = f"using the top line of {len(tracks)} tracks; the tracks are {_list_tracks(notes)}"
    else:
        remark = f"using the top line: {len(line)} of {len(notes)} notes" if len(line) < len(notes) else ""
    remark = "; ".join(filter(None, [remark, *_repairs(notes)]))
    return Melody(_from_zero(_detached(line)), has_rhythm=not isinstance(notes, Pitches), remark=remark)


def melody_to_text(melody: Melody) -> str:
    """Melody text that reads back to the same notes. It has octaves and lengths only if the melody does.

    In a passage, notes with one onset make a chord, which lasts no longer than until the next onset.

    Examples
    --------
    >>> melody_to_text(read_melody([(0, 60, 0.5), (0.5, 62, 0.25)]))
    'C4:1 D4:0.5'
    """
    notes = melody.notes
    onsets, firsts = np.unique(notes.onset, return_index=True)
    spelt = list(zip(notes.pitch.tolist(), melody_to_names(melody), strict=True))
    names = [_chord_to_text(spelt[first:end]) for first, end in pairwise([*firsts.tolist(), len(notes)])]
    if melody.is_passage and not any("[" in name for name in names):
        names[0] = f"[{names[0]}]"  # or it would read back as one line
    if not melody.has_rhythm:
        rests = [*(np.diff(onsets) / DEFAULT_PACE - 1).round().astype(int).tolist(), 0]
        return " ".join(
            name + " r" * count * melody.is_typed for name, count in zip(names, rests, strict=True)
        )
    durations = (np.maximum.reduceat(notes.duration, firsts) / DEFAULT_PACE).tolist()
    gaps = [*(np.diff(onsets) / DEFAULT_PACE).tolist(), durations[-1] or 1]
    words = []
    for name, gap, duration in zip(names, gaps, durations, strict=True):
        has_rest = gap - duration > 1e-6 if melody.is_typed else 0.01 < duration < gap * (1 - _REST)
        parts = [(name, duration), ("r", gap - duration)] if has_rest else [(name, gap)]
        words += [f"{part}:{_length_to_text(length, 9 if melody.is_typed else 4)}" for part, length in parts]
    return " ".join(words)


def melody_to_names(melody: Melody) -> list[str]:
    """Each note's name in melody text, spelt as it was given."""
    spellings = zip(melody.notes.pitch.tolist(), melody.notes.morphetic.tolist(), strict=True)
    return [
        "?" if at in melody.wildcards else spelling_to_name(*spelling, with_octave=melody.has_octaves)
        for at, spelling in enumerate(spellings)
    ]


def _length_to_text(length: float, digits: int) -> str:
    """A fraction where decimals would not end, as for a triplet."""
    if abs(round(length, 7) - length) > 1e-9:
        fraction = Fraction(length).limit_denominator(_FINEST)
        if abs(fraction - length) < 1e-8:
            return str(fraction)
    return f"{length:.{digits}g}"


def _chord_to_text(notes: list[tuple[int, str]]) -> str:
    names = list(dict(notes).values())  # one for each pitch
    return names[0] if len(names) == 1 else f"[{' '.join(names)}]"


def _repairs(notes: Notes) -> list[str]:
    return [f"the query file was repaired ({repair})" for repair in notes.warnings]


def _describe(notes: Notes, track: int) -> str:
    name = notes.track_name(track)
    return f"track {track} ({name})" if name else f"track {track}"


def _list_tracks(notes: Notes, most: int = 20) -> str:
    tracks = np.unique(notes.track).tolist()
    listed = ", ".join(_describe(notes, track).removeprefix("track ") for track in tracks[:most])
    return listed + (", ..." if len(tracks) > most else "")


def _find_track(notes: Notes, wanted: int | str) -> int:
    """The track with that number, else that name, else the one whose name contains it."""
    names = {track: notes.track_name(track).casefold() for track in np.unique(notes.track).tolist()}
    text = str(wanted).strip().casefold()
    found = [track for track in names if str(track) == text]
    if not found and isinstance(wanted, str):
        found = [track for track, name in names.items() if name == text]
    if not found and not text.isdigit():
        found = [track for track, name in names.items() if text in name]
    if len(found) != 1:
        problem = f"several tracks match {wanted!r}" if found else f"no track {wanted!r} with pitched notes"
        raise ReadError(f"{problem}; choose from {_list_tracks(notes)}")
    return int(found[0])


def _detached(line: Notes) -> Notes:
    """End each note by the next."""
    duration = line.duration.copy()
    duration[:-1] = np.minimum(duration[:-1], line.onset[1:] - line.onset[:-1])
    return replace(line, duration=duration)


def _from_zero(notes: Notes) -> Notes:
    """Start at 0. Notes that move leave their file's bars behind, but keep its written changes of tempo."""
    start, timeline = notes.onset[0], notes.timeline
    if start:
        timeline = Timeline(_tempos_from(timeline, start)) if timeline.has_bars else Timeline()
    return replace(notes, onset=notes.onset - start, timeline=timeline)


def _tempos_from(timeline: Timeline, start: float) -> NDArray[np.float64]:
    """The tempos from a time on, with seconds and beats counted from there."""
    first = max(int(timeline.tempos[:, 0].searchsorted(start, "right")) - 1, 0)
    tempos: NDArray[np.float64] = timeline.tempos[first:] - [
        start,
        float(timeline.seconds_to_beats(start)),
        0,
    ]
    tempos[0, :2] = 0
    return tempos
