"""Variants of a tune, found by aligning whole melodies.

Singers keep a tune's outline and change its details, so two variants may share no word that is rare. A tune's
*likeness* to another is the points of their best global alignment for each note: 1 if they are the same.
"""

import math
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np

from kernel_tools.arrays import Floats, Ints, Mask
from kernel_tools.jit import inner_kernel, kernel
from polyindex.passages.plain_notes import Plain
from polyindex.store.peers import gather
from polyindex.store.snapshot import RecordSet
from polyindex.versions.settings import SETTINGS
from polyindex.versions.tunes import (
    SHIFTS,
    Tunes,
    count_tunes,
    fit_sketches,
    nearest_tunes,
    read_tunes,
    sketch,
    to_tune,
)

_TUNE = SETTINGS.tune
_KEYS = 2  # the likeliest shifts, which are aligned
_STEP = 2  # semitones
_NEVER = -1e9


class Variant(NamedTuple):
    """A record, its score from 0 to 1, its transposition, and whether it is more alike than by chance."""

    number: int
    score: float
    shift: int
    convincing: bool


class _Lead(NamedTuple):
    likeness: float
    key: int
    tune: Tunes


def find_variants(
    records: RecordSet, allowed: Mask, notes: Plain, count: int, left_out: Callable[[int], bool]
) -> list[Variant]:
    """The `count` tunes or fewer that are most like these notes, if they are a tune."""
    if (own := to_tune(notes) if count else None) is None:
        return []
    if not len(numbers := nearest_tunes(records, allowed, own, max(_TUNE.pieces, count + 1))):
        _choose_leads(records, numbers, np.empty(0))  # the other shards wait for this one's
        return []
    others = read_tunes(records, numbers)
    likeness, shifts = align_tunes(own, others)
    order = np.lexsort((records.keys[numbers], -likeness))
    best = np.fromiter(
        islice((place for place in order if not left_out(int(numbers[place]))), count), np.int64
    )
    leads = _choose_leads(records, numbers[best], likeness[best])
    if not len(best):
        return []
    scores = _with_kin(records, numbers[best], likeness[best], leads)
    sizes = np.minimum(np.sqrt(len(notes.onset) * np.diff(others.bounds)), _TUNE.varied_notes)
    is_convincing = likeness >= _chance(sizes, records.whole(count_tunes))
    return [
        Variant(int(numbers[place]), min(score, 1), int(shifts[place]), bool(is_convincing[place]))
        for place, score in zip(best.tolist(), scores.tolist(), strict=True)
        if score >= _TUNE.hit_score
    ]


def _chance(sizes: Floats, tunes: int) -> Floats:
    """The likeness that chance seldom reaches. It is higher for short tunes and in a large collection."""
    return np.asarray(np.sqrt(_TUNE.chance_notes * math.log(max(tunes, _TUNE.usual_tunes)) / sizes))


def _choose_leads(records: RecordSet, numbers: Ints, likeness: Floats) -> list[_Lead]:
    """The closest tunes of all shards. This shard's are given best first."""
    own = [
        _Lead(likeness.item(at), records.keys.item(numbers[at]), read_tunes(records, numbers[at : at + 1]))
        for at in range(min(_TUNE.leads, len(numbers)))
    ]
    leads = (lead for each in gather("leads", own) for lead in each)
    return sorted(leads, key=lambda lead: (-lead.likeness, lead.key))[: _TUNE.leads]


def _with_kin(records: RecordSet, numbers: Ints, likeness: Floats, leads: list[_Lead]) -> Floats:
    """Raise each tune towards the closest ones that it resembles: a family is a chain of variants.

    None passes the tune through which it rose.
    """
    order = numbers.argsort()
    others, through = read_tunes(records, numbers[order]), likeness.copy()
    for lead in leads:
        onward, _ = align_tunes(lead.tune, others)
        through[order] = np.maximum(through[order], np.minimum(onward, lead.likeness))
    return np.asarray(likeness + _TUNE.kin_share * (through - likeness))


def align_tunes(own: Tunes, others: Tunes) -> tuple[Floats, Ints]:
    """The likeness of one tune to each of the others, and the semitones up to it."""
    shifts = SHIFTS[np.argsort(-fit_sketches(own, sketch(others)), 1, kind="stable")[:, :_KEYS]]
    points = np.empty(shifts.shape)
    _align_all(own, others, shifts, np.empty((3, len(own.pitch) + 1)), points)
    likeness = points.max(1) / np.sqrt(len(own.pitch) * np.diff(others.bounds))
    best = shifts[np.arange(len(shifts)), points.argmax(1)]
    return likeness.round(6), best + others.centres - own.centres[0]


@kernel
def _align_all(own: Tunes, others: Tunes, shifts: Ints, room: Floats, points: Floats) -> None:
    """Gotoh's global alignment with each tune at each of its shifts, one row at a time.

    For each number of own notes, `totals` has the best points, and `in_gap` the best that end by skipping
    a note of the other tune.
    """
    totals, in_gap, gains = room[0], room[1], room[2]
    for tune in range(len(shifts)):
        for key in range(_KEYS):
            for place in range(len(totals)):
                totals[place], in_gap[place] = -_TUNE.gap * (place > 0) - _TUNE.skip * place, _NEVER
            for note in range(others.bounds[tune], others.bounds[tune + 1]):
                _fill_gains(own, others, note, shifts[tune, key], gains)
                _advance(totals, in_gap, gains)
            points[tune, key] = totals[-1]


@inner_kernel
def _fill_gains(own: Tunes, others: Tunes, note: int, shift: int, gains: Floats) -> None:
    """The points for pairing a note of the other tune with each own note."""
    pitch, length = others.pitch[note] - shift, others.length[note]
    turn, weight = others.turn[note], others.weight[note]
    for place in range(len(own.pitch)):
        apart = abs(own.pitch[place] - pitch)
        by_pitch = (apart == 0) - _TUNE.leap * (apart > _STEP)
        by_rhythm = min(abs(own.length[place] - length), 1.0) + min(abs(own.turn[place] - turn), 1.0)
        gains[place] = (by_pitch - _TUNE.rhythm * by_rhythm) * min(own.weight[place], weight)


@inner_kernel
def _advance(totals: Floats, in_gap: Floats, gains: Floats) -> None:
    """Take one more note of the other tune."""
    before, in_own_gap = totals[0], _NEVER
    totals[0] = in_gap[0] = max(in_gap[0], before - _TUNE.gap) - _TUNE.skip
    for place in range(1, len(totals)):
        in_gap[place] = max(in_gap[place], totals[place] - _TUNE.gap) - _TUNE.skip
        unskipped = max(before + gains[place - 1], in_gap[place])
        before, totals[place] = totals[place], max(unskipped, in_own_gap)
        in_own_gap = max(in_own_gap, unskipped - _TUNE.gap) - _TUNE.skip
