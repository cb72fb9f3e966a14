"""Melodies as the page shows them."""

from typing import Any

import numpy as np

from corpus_tools.melody import Melody, melody_to_names, melody_to_text, read_melody
from corpus_tools.notes import Notes
from corpus_tools.timing import DEFAULT_PACE, gaps_to_next
from corpus_tools.top_line import CHORD_SECONDS, top_line
from kernel_tools.arrays import Floats, Ints
from polyindex.engraving.keys import signatures, spell
from polyindex.index import Index
from polyindex.web.settings import SETTINGS

_EXAMPLE_TRIES = 12  # pieces looked at for each example
_EXAMPLE_PITCHES = 5  # different ones, for a line to count as a tune
_DIP = 3  # semitones


def melody_to_dict(melody: Melody) -> dict[str, Any]:
    """A melody as text and as rows of onset, pitch and duration."""
    notes = melody.notes
    columns = notes.onset.round(6), notes.pitch, notes.duration.round(6)
    return {
        "text": melody_to_text(melody),
        "notes": list(zip(*(column.tolist() for column in columns), strict=True)),
        "names": melody_to_names(melody),
        "has_rhythm": melody.has_rhythm,
        "has_octaves": melody.has_octaves,
        "is_contour": bool(melody.code),
        "remark": melody.remark,
    }


def tidy(melody: Melody, most: int = SETTINGS.melody_notes) -> Melody:
    """The start of a line or passage of real music, as text that is easy to edit.

    It has no rests, its usual note is a power of two long, and lengths have three decimals at most. In a
    passage, notes that start nearly together make a chord.
    """
    notes, remark = melody.notes, melody.remark
    chords = _number_chords(notes.onset[: most + 1], CHORD_SECONDS if melody.is_passage else 0)
    onsets = notes.onset[np.unique(chords, return_index=True)[1]]
    chords = chords[:most]
    gaps = gaps_to_next(onsets, float(notes.duration[-1]) or DEFAULT_PACE)[: chords[-1] + 1] / DEFAULT_PACE
    usual = np.sort(gaps)[len(gaps) // 2]
    lengths = gaps * 2 ** np.round(np.log2(usual)) / usual
    eighths = (8 * lengths).round() / 8
    lengths = np.where(abs(eighths / lengths - 1) < 0.04, eighths, lengths.round(2).clip(0.01)) * DEFAULT_PACE
    if len(notes) > most:
        remark = "; ".join(filter(None, [f"using the first {most} notes", remark]))
    (chords, pitches), kept = np.unique([chords, notes.pitch[:most]], axis=1, return_index=True)
    onsets, steps = lengths.cumsum() - lengths, _spelling(notes, most)[kept]
    tidied = Notes.of(onsets[chords], pitches, lengths[chords], morphetic=steps)
    return Melody(tidied, remark=remark, is_passage=melody.is_passage)


def _spelling(notes: Notes, most: int) -> Ints:
    """The first notes' places on the staff, so that a tune in a flat key is not written with sharps."""
    shown = np.arange(min(len(notes), most))
    return spell(notes, shown, np.full(len(shown), signatures(notes, shown, [0])[0]))


def _number_chords(onsets: Floats, seconds: float) -> Ints:
    """Each note's chord, from 0. A chord has the notes within so many seconds of its first."""
    chords, start = np.zeros(len(onsets), np.int64), onsets[0]
    for note, onset in enumerate(onsets):
        if onset - start > seconds:
            chords[note], start = 1, onset
    return chords.cumsum()


def examples(index: Index) -> list[dict[str, Any]]:
    """Queries from pieces spread evenly through the index: the start of a theme, else of the piece."""
    pieces, found = index.pieces(), {}
    for stretch in np.array_split(np.arange(len(pieces)), SETTINGS.examples):
        for piece in (pieces[place] for place in np.roll(stretch, len(stretch) // 2)[:_EXAMPLE_TRIES]):
            notes = index.notes(piece.id)
            themes = [p.indices for p in index.patterns(piece.id) if p.kind in ("theme", "subject")]
            spans = [np.array(indices) for indices in themes[:1]] + [np.arange(min(len(notes), 400))]
            tunes = (_opening_tune(notes, span) for span in spans if len(span))
            if (tune := next(filter(None, tunes), None)) and _intervals(tune) not in found:
                names = {"id": piece.id, "title": piece.title, "composer": piece.composer}
                found[_intervals(tune)] = names | tune
                break
    return list(found.values())


def _intervals(tune: dict[str, Any]) -> tuple[int, ...]:
    """Those of its start, which the settings of one tune share."""
    return tuple(np.diff([pitch for _, pitch, _ in tune["melody"]["notes"][:_EXAMPLE_PITCHES]]).tolist())


def _opening_tune(notes: Notes, span: Ints) -> dict[str, Any] | None:
    """From the part that is on top most. The top line of all parts dips into the others in its rests."""
    leader = np.bincount(notes.part[span[top_line(notes.take(span))]]).argmax()
    own = span[notes.part[span] == leader]
    indices = own[top_line(notes.take(own))]
    line = tidy(read_melody(notes.take(indices)), SETTINGS.example_notes)
    shown = {
        "indices": indices[: SETTINGS.example_notes].tolist(),
        "melody": melody_to_dict(line) | {"remark": ""},
    }
    return shown if _is_tune(line) else None


def _is_tune(line: Melody) -> bool:
    """Not a drone, nor the leaps between a bass and its chords, nor a line that dips to a passing note."""
    pitches, lengths = line.notes.pitch.astype(int), line.notes.duration
    steps = np.diff(pitches)
    dips = (steps <= -_DIP) & (np.append(steps[1:], _DIP) >= _DIP) & (lengths[1:] < lengths[:-1] / 2)
    return len(set(pitches)) >= _EXAMPLE_PITCHES and bool(abs(steps).max() <= 12) and not dips.any()
