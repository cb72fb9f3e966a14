"""What only a finished alignment shows: how it fits at one tempo, and whether its notes are like a tune."""

import math

import numpy as np
from numpy.typing import NDArray

from corpus_tools.top_line import CHORD_SECONDS
from kernel_tools.arrays import signed
from kernel_tools.jit import inner_kernel
from polyindex.singing.hearing import Slices
from polyindex.singing.links import Piece
from polyindex.singing.settings import Traits

_SHORT_PIECE = 50  # notes
_MOST_LATE = 0.6  # seconds; a worse length costs no more
_LOWEST, _MOST_BELOW = 58, 10  # the middle of a tune is seldom below this pitch; semitones that count
_BREATH = 2.0  # seconds between two notes


@inner_kernel
def appraise(slices: Slices, piece: Piece, path: NDArray[np.int32], pace: float, traits: Traits) -> float:
    """The nats that a path of at least two notes loses."""
    notes, loss, longest = piece.notes, 0.0, 0.0
    count, pitches, first, last, began, sung = 0, 0.0, -1, -1, 0, 0.0
    for here in range(len(path)):
        note = piece.start + signed(path[here])
        if path[here] < 0 or note == last:
            continue
        heard = _heard_pitch(slices, path, here)
        if count:
            gap, step = notes.onset[note] - notes.onset[last], float(notes.pitch[note]) - notes.pitch[last]
            late = abs(slices.onset[here] - slices.onset[began] - gap * pace)
            loss += traits.rhythm * min(late, _MOST_LATE) - traits.leap * min(abs(step), 12)
            loss += traits.contour * abs(math.tanh(heard - sung) - math.tanh(step))
            longest = max(longest, gap)
        first, last, began, sung = first if count else note, note, here, heard
        count, pitches = count + 1, pitches + notes.pitch[note]
    loss += traits.breathless * max(math.log((1 + _BREATH) / (1 + longest)), 0.0)
    loss += traits.low * min(max(_LOWEST - pitches / count, 0.0), _MOST_BELOW)
    loss += traits.crowd * math.log(_notes_in_part(piece, first, last) / count)
    return float(loss + traits.size * math.log(max((piece.stop - piece.start) / _SHORT_PIECE, 1.0)))


@inner_kernel
def _heard_pitch(slices: Slices, path: NDArray[np.int32], first: int) -> float:
    """The pitch of the slices that share a note with slice `first`. Slides count little."""
    total, weight = 0.0, 0.0
    for here in range(first, len(path)):
        if path[here] != path[first]:
            break
        total += slices.weight[here] ** 2 * slices.pitch[here]
        weight += slices.weight[here] ** 2
    return total / weight


@inner_kernel
def _notes_in_part(piece: Piece, first: int, last: int) -> int:
    """How many notes one part starts from its note `first` to its note `last`, with the last one's chord."""
    notes, count = piece.notes, 0
    for note in range(first, piece.stop):
        if notes.onset[note] > notes.onset[last] + CHORD_SECONDS:
            break
        count += notes.part[note] == notes.part[first]
    return count
