"""Seeds at the starts of phrases, for singing that is too poor to have whole words right.

The line from each opening is compared with the singing at several fixed paces, in whichever key fits best.
"""

import numpy as np
from numpy.typing import NDArray

from kernel_tools.arrays import Floats, Ints
from kernel_tools.jit import kernel
from polyindex.singing.aligning import Seeds, tasks_by_segment
from polyindex.singing.hearing import Slices
from polyindex.singing.links import Links, Piece, slot_of
from polyindex.singing.settings import SETTINGS, load_costs
from polyindex.store.note_columns import NoteColumns
from polyindex.store.snapshot import RecordSet

_STEP, _STEPS = 0.125, 96  # seconds of a piece between samples of a line, and their number
_PACES = 0.5 * 1.08 ** np.arange(15)
_LEAST_SPREAD = 0.5  # squared semitones, so that two flat lines do not match perfectly

_Lines = NDArray[np.float32]


def fit_phrases(slices: Slices, records: RecordSet, starts: Seeds, count: int) -> Seeds:
    """The `count` starts whose lines are most like the singing, each with its key and pace."""
    lines = np.empty((len(starts.number), _STEPS), np.float32)
    for notes, tasks in tasks_by_segment(records, starts.number):
        _sample_lines(Links.empty(load_costs()[1]), notes, tasks, starts.note, lines)
    weights, pitches = _sample_singing(slices)
    sung_means = (weights * pitches).sum(axis=0)
    pitches = pitches - sung_means
    means = lines @ weights
    spreads = (lines * lines) @ weights - means**2 + (weights * pitches**2).sum(axis=0) + _LEAST_SPREAD
    unlike = 1 - 2 * (lines @ (weights * pitches)) / spreads
    unlike *= np.exp(SETTINGS.phrases.tempo * np.log(_PACES / SETTINGS.costs.usual_pace) ** 2)
    rows = np.argsort(unlike.min(axis=1, initial=np.inf).round(6), kind="stable")[:count]
    pace = unlike[rows].argmin(axis=1)
    return starts.take(rows)._replace(key=means[rows, pace] - sung_means[pace], pace=_PACES[pace])


def _sample_singing(slices: Slices) -> tuple[Floats, Floats]:
    """For each sample of a line and each pace: the weight of what is sung then, and its pitch."""
    onsets = slices.onset - slices.onset[0]
    times = (np.arange(_STEPS)[:, None] + 0.5) * _STEP * _PACES
    taken = np.minimum(onsets.searchsorted(times), len(slices.pitch)) - 1
    weights = (slices.weight / np.diff(onsets))[taken] * (times < min(SETTINGS.phrases.seconds, onsets[-1]))
    return weights / weights.sum(axis=0), slices.pitch[taken]


@kernel
def _sample_lines(links: Links, notes: NoteColumns, tasks: Ints, first_notes: Ints, lines: _Lines) -> None:
    """Follow the likeliest links from each first note. A line that ends holds its last pitch."""
    for task in range(len(tasks)):
        row, piece = tasks[task, 0], Piece(notes, tasks[task, 1], tasks[task, 2])
        note, step = piece.start + first_notes[row], 0
        origin = notes.onset[note]
        while step < _STEPS:
            after = links.target[slot_of(links, piece, note, 1), 0]
            stop = _STEPS if after < 0 else min(round((notes.onset[after] - origin) / _STEP), _STEPS)
            lines[row, step:stop] = notes.pitch[note]
            note, step = after, stop
