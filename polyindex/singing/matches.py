"""An alignment of slices, told in terms of the notes that were heard."""

from statistics import mode

import numpy as np
from numpy.typing import NDArray

from corpus_tools.melody_text import note_to_name
from corpus_tools.notes import Notes
from kernel_tools.arrays import Ints
from polyindex.hits import Hit
from polyindex.ranking import Explanation, Match
from polyindex.singing.aligning import Alignments
from polyindex.singing.hearing import FRAME
from polyindex.singing.singing import Singing


def path_to_match(singing: Singing, notes: Notes, path: NDArray[np.int32], score: float) -> Match:
    """Each note of the piece matches the heard note in whose time it was sung, which several may share."""
    firsts, stops = _runs(path)
    indices, onsets = path[firsts], singing.slices.onset
    heard = singing.notes.onset.searchsorted((onsets[firsts] + onsets[stops]) / 2, "right") - 1
    shifts = notes.pitch[indices].astype(np.int64) - singing.notes.pitch[heard]
    played = notes.onset[indices[-1]] - notes.onset[indices[0]]
    tempo_ratio = round(float((onsets[firsts[-1]] - onsets[firsts[0]]) / singing.slowed / played), 3)
    return Match(indices.tolist(), score, heard.tolist(), mode(shifts.tolist()), tempo_ratio)


def explain(singing: Singing, notes: Notes, found: Alignments, row: int, score: float) -> Explanation:
    """What each note of the piece earned, and how far from it the singer was."""
    slices, path, parts = singing.slices, found.notes[row], []
    for first, stop in zip(*_runs(path), strict=True):
        pitch, own = notes.pitch.item(path[first]), slice(first, stop)
        off = np.average(slices.pitch[own], weights=slices.weight[own]) + found.seeds.key[row] - pitch
        sung = f"sung at {slices.onset[first]:.2f} s, {off:+.1f} semitones off"
        label = f"{note_to_name(notes, path[first])} at {notes.onset[path[first]]:.2f} s: {sung}"
        parts.append(Explanation(label, found.note_nats.item(row, first)))
    context = found.nats.item(row) - sum(part.value for part in parts)
    parts.append(Explanation("where the match starts, its tempo, and how like a tune it is", context))
    return Explanation("the nats below, as a share of a flawless match's", score, parts)


def sung_line(singing: Singing, hit: Hit) -> list[tuple[float, float | None]]:
    """The sung pitch as rows of time and pitch, moved onto a hit's notes. Silence has no pitch."""
    heard, firsts = np.unique(np.array(hit.matched, np.int64), return_index=True)
    if len(heard) < 2 or hit.transposition is None:
        return []
    sung = np.append(singing.notes.onset[heard], singing.notes.end[heard[-1]])
    played = np.append([hit.notes[first].onset for first in firsts], hit.end)
    times = np.arange(len(singing.frames)) * FRAME
    inside = (times >= sung[0]) & (times <= sung[-1])
    moved, pitches = np.interp(times[inside], sung, played), singing.frames[inside] + hit.transposition
    rows = zip(moved.round(3).tolist(), pitches.round(2).tolist(), strict=True)
    return [(time, None if np.isnan(pitch) else pitch) for time, pitch in rows]


def _runs(path: NDArray[np.int32]) -> tuple[Ints, Ints]:
    """The slices at which each matched note starts and stops."""
    padded = np.concatenate(([-1], path, [-1]))
    bounds = np.flatnonzero(padded[1:] != padded[:-1])
    return bounds[:-1], bounds[1:]
