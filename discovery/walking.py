"""The kernel that follows a pattern through a piece.

Two neighbouring notes of the pattern are a pair token. Wherever the piece has that token, the pattern is
followed both ways, each note being sought at its distance from the last one found. Following stops when too
much has been missed since the best point.
"""

from typing import NamedTuple

import numpy as np

from kernel_tools.arrays import Floats, Ints, Mask, signed
from kernel_tools.jit import inner_kernel, kernel

_ON, _BACK = signed(1), signed(-1)


class Points(NamedTuple):
    """A pattern or a piece, in order of time."""

    times: Floats
    pitches: Ints


class Rules(NamedTuple):
    """The settings of `Following`, as they apply to one piece."""

    jitter: float
    rubato: float
    miss: float
    patience: float
    bend: int  # the steps by which a note may lie off the pattern
    may_overlap: bool  # whether an alignment is kept though better ones have most of its notes


class Attempts(NamedTuple):
    """Pairs of a note of the pattern and its image in the piece, and room for what each earns."""

    sources: Ints
    targets: Ints
    earnings: Floats


class _Sought(NamedTuple):
    """Where the next note is due."""

    time: float
    slack: float
    pitch: int
    drift: int  # how far the line has bent from `pitch` so far


@kernel
def follow(query: Points, piece: Points, rules: Rules, attempts: Attempts, rows: Ints, taken: Mask) -> int:
    """Make each attempt in the last of the `rows`. The others keep alignments that are not mostly `taken`."""
    kept, row = 0, rows[-1]
    for attempt in range(len(attempts.sources)):
        source = attempts.sources[attempt]
        row[source] = attempts.targets[attempt]
        ahead, last = _walk(query, piece, rules, row, source, _ON)
        behind, first = _walk(query, piece, rules, row, source, _BACK) if last > source else (0.0, source)
        attempts.earnings[attempt] = 1 + ahead + behind
        if kept + 1 < len(rows):
            kept += _claim(row, first, last, taken, rows[kept]) or rules.may_overlap
    return kept


@inner_kernel
def _walk(query: Points, piece: Points, rules: Rules, row: Ints, source: int, way: int) -> tuple[float, int]:
    """Fill the row from `source` one way. Return the best earnings, and their note."""
    known, image, low = source, row[source], row[source]
    shift, drift, final = piece.pitches[image] - query.pitches[source], signed(0), len(row) - 1
    note, end, earned, best = source + way, source, 0.0, 0.0
    while 0 <= note <= final and earned >= best - rules.patience:
        gap, pitch = query.times[note] - query.times[known], query.pitches[note] + shift
        sought = _Sought(piece.times[image] + gap, rules.jitter + rules.rubato * abs(gap), pitch, drift)
        low = _first_from(piece.times, sought.time - sought.slack, low)
        row[note] = choice = _nearest(piece, low, sought, rules.bend, image, way)
        if choice < 0:
            earned -= rules.miss
        else:
            earned += 1 if piece.pitches[choice] - pitch == drift else -rules.miss / 2
            known, image, drift = note, choice, piece.pitches[choice] - pitch
        if note == source + 1 and earned < 1:  # the piece lacks the pair token
            break
        # Reaching an end of the pattern makes up for a few faults on the way.
        arrived = choice >= 0 and (note == 0 or note == final) and earned >= best - rules.patience / 2
        if earned > best or arrived:
            best, end = max(earned, best), note
        note += way
    return best, end


@inner_kernel
def _first_from(times: Floats, time: float, place: int) -> int:
    """The first point at `time` or later, which lies near `place`."""
    while place > 0 and times[place - 1] >= time:
        place -= 1
    while place < len(times) and times[place] < time:
        place += 1
    return place


@inner_kernel
def _nearest(piece: Points, point: int, sought: _Sought, bend: int, image: int, way: int) -> int:
    """The best from `point` on, or -1. A line that may bend must move on in time from its last `image`."""
    choice, error = -1, np.inf
    while point < len(piece.times) and piece.times[point] <= sought.time + sought.slack:
        time, drift = piece.times[point], piece.pitches[point] - sought.pitch
        if abs(drift) <= bend and point != image:
            distance = abs(time - sought.time) + (drift != sought.drift) * 2 * sought.slack
            if distance < error and (bend == 0 or (time - piece.times[image]) * way > 0):
                choice, error = point, distance
        point += 1
    return choice


@inner_kernel
def _claim(row: Ints, first: int, last: int, taken: Mask, kept: Ints) -> bool:
    """Copy the row from `first` to `last` into `kept`, and take its notes unless most are taken already."""
    balance = 0
    for note in range(len(row)):
        kept[note] = row[note] if first <= note <= last else -1
        if kept[note] >= 0:
            balance += -1 if taken[kept[note]] else 1
    if balance >= 0:
        for image in kept:
            if image >= 0:
                taken[image] = True
    return balance >= 0
