"""Anchors at every place where the tune may lie literally. Unlike the vote, this has no budget.

A literal place has all the tune's words, so it is among the postings of the rarest. Where those are many,
only the ones with a second word nearby, in the same key, are kept.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernel_tools.arrays import Ints, Mask, unsigned
from kernel_tools.jit import kernel
from polyindex.melody.anchors import Anchors, join_anchors
from polyindex.melody.lookups import Rows, exact_lookups
from polyindex.melody.tune import Tune
from polyindex.profile import VOICE
from polyindex.store.postings import CELL_BITS, PostingColumns, payload_at, position_at, record_of
from polyindex.store.snapshot import RecordSet
from polyindex.words.voice import LENGTH_TICKS, LENGTHS, TICK, WORD_NOTES, length_class_of, pitch_class_of

_FEW = 200  # postings, which are quicker to follow than to sift
_WITNESSES, _NEARBY = 2, 12  # other words, and how many notes away they may start
_WORTH_SIFTING = 40  # following a posting takes as long as reading so many


class _Word(NamedTuple):
    """The rows of the postings of each form of the word at one query note, in one segment."""

    starts: Ints
    stops: Ints
    pitch: int
    distance: float  # from the rarest word, in lengths of that one


class _Words(NamedTuple):
    """Each form's first query note and rows; and by query note, the postings, and the order of those."""

    first: Ints
    rows: Rows
    counts: NDArray[Any]
    by_rarity: list[int]


def literal_suspects(tune: Tune, records: RecordSet, allowed: Mask) -> Anchors:
    """The places of the tune's rarest word in the allowed records."""
    first, rows = exact_lookups(tune, records)
    counts = np.bincount(first, sum(stops - starts for starts, stops in rows), len(tune.onsets))
    by_rarity = [note for note in counts.argsort(kind="stable").tolist() if counts[note]]
    # A line that is not a top line may lack a word, so a second one is tried too if that is cheap.
    seconds = [
        note for note in by_rarity if abs(note - by_rarity[0]) >= WORD_NOTES - 1 and counts[note] <= _FEW
    ]
    words = _Words(first, rows, counts, by_rarity)
    return join_anchors(
        [_places_of(note, words, tune, records, allowed) for note in by_rarity[:1] + seconds[:1]]
    )


def _places_of(rarest: int, exact: _Words, tune: Tune, records: RecordSet, allowed: Mask) -> Anchors:
    (first, rows, counts, by_rarity), found = exact, []
    witnesses = [
        note
        for note in by_rarity
        if 1 < abs(note - rarest) <= _NEARBY and _FEW < counts[rarest] > counts[note] / _WORTH_SIFTING
    ][:_WITNESSES]
    length, pitches = tune.onsets[rarest + WORD_NOTES - 1] - tune.onsets[rarest], tune.readings[0].tolist()
    notes = [rarest, *witnesses]
    forms = np.flatnonzero((first[:, None] == notes).any(axis=1))
    sought = [
        (first[forms] == n, pitches[n], float((tune.onsets[n] - tune.onsets[rarest]) / length)) for n in notes
    ]
    for segment, base, (starts, stops) in zip(records.segments, records.bases, rows, strict=False):
        field, firsts, ends = segment.postings(VOICE).unpack(starts[forms], stops[forms])
        words = [_Word(firsts[own], ends[own], pitch, distance) for own, pitch, distance in sought]
        kept = _rows_of(field, words[0], allowed[base : base + segment.count].copy())
        for witness in words[1:]:
            kept = _sift(field, kept, words[0].pitch, witness, tune.has_rhythm)
        position, payload = position_at(field, kept), payload_at(field, kept)
        record = record_of(field, position).astype(np.int64)
        place = base + record, position - field.starts[record], pitch_class_of(payload)
        query = np.full(len(kept), rarest), np.full(len(kept), pitches[rarest])
        stretch = LENGTH_TICKS[length_class_of(payload)] * TICK / length
        found.append(Anchors(*place, *query, stretch, np.zeros(len(kept))))
    return join_anchors(found)


@kernel
def _rows_of(postings: PostingColumns, word: _Word, allowed: Mask) -> Ints:
    """The rows of a word's postings in the allowed records."""
    rows, count = np.empty((word.stops - word.starts).sum() + 1, np.int64), 0
    for form in range(len(word.starts)):
        for row in range(word.starts[form], word.stops[form]):
            rows[count] = row
            count += allowed[record_of(postings, position_at(postings, unsigned(row)))]
    return rows[:count]


@kernel
def _sift(postings: PostingColumns, rows: Ints, pitch: int, witness: _Word, has_rhythm: bool) -> Ints:
    """The rows that have the witness about where it is due. One of extreme length says nothing of that."""
    keys, count = np.zeros((postings.starts[-1] >> CELL_BITS) + 1, np.uint16), 0  # a bit for each
    for form in range(len(witness.starts)):
        for row in range(unsigned(witness.starts[form]), unsigned(witness.stops[form])):
            key = (pitch_class_of(payload_at(postings, row)) + 132 - witness.pitch) % 12
            keys[min(position_at(postings, row) >> CELL_BITS, len(keys) - 1)] |= 1 << key
    for row in rows:
        position, length, seen = position_at(postings, row), length_class_of(payload_at(postings, row)), 0
        due = witness.distance * LENGTH_TICKS[length]
        reach = 2 + abs(due) * (0.2 if has_rhythm else 4.0)
        for cell in range(
            max(int(position + due - reach) >> CELL_BITS, 0), (int(position + due + reach) >> CELL_BITS) + 1
        ):
            seen |= keys[min(cell, len(keys) - 1)]
        rows[count] = row
        count += (
            seen >> (pitch_class_of(payload_at(postings, row)) + 132 - pitch) % 12 & 1
            or not 0 < length < LENGTHS - 1
        )
    return rows[:count]
