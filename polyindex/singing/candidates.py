"""The places worth aligning with some singing, from the votes of the index's voice-led words."""

from typing import Any

import numpy as np

from corpus_tools.melody import Melody
from corpus_tools.notes import Notes
from kernel_tools.arrays import Ints, Mask
from polyindex.melody.anchors import Anchors, join_anchors, ranks_in_groups
from polyindex.melody.settings import SETTINGS as MELODY
from polyindex.melody.tune import Tune, make_tune
from polyindex.melody.voting import vote
from polyindex.singing.aligning import Seeds, anchors_to_seeds
from polyindex.singing.hearing import Slices
from polyindex.singing.lookups import choose_lookups
from polyindex.singing.phrases import fit_phrases
from polyindex.singing.settings import SETTINGS
from polyindex.store.snapshot import RecordSet
from polyindex.words.voice import pitch_class_of

_SCALED = ("postings", "alignments", "openings", "phrases", "likeliest")


def budgets(slices: Slices, notes_searched: int) -> list[Any]:
    """The budget of each pass. Short singing matches so much by chance that only a small index repays two."""
    budget, deeper, seconds = SETTINGS.budget, SETTINGS.deeper, slices.onset[-1] - slices.onset[0]
    share = max(min(seconds / budget.full_seconds, 1) ** budget.shortening, budget.least)
    second = budget._replace(**deeper.budget._asdict())
    if seconds >= deeper.least_seconds:
        return [_scaled(budget, share), second]
    return [_scaled(budget, share), _scaled(second, share)][: 2 if notes_searched <= deeper.most_notes else 1]


def _scaled(budget: Any, share: float) -> Any:
    return budget._replace(**{name: round(getattr(budget, name) * share) for name in _SCALED})


def find_seeds(
    slices: Slices, records: RecordSet, allowed: Mask, budget: Any
) -> tuple[Seeds, Seeds, Anchors]:
    """Seeds from words and seeds from phrases, each most promising first; and all the words' anchors."""
    anchors = _find_anchors(slices, records, allowed, budget)
    ranks = ranks_in_groups(anchors.number, len(records.live))[0]
    best = anchors.take(np.flatnonzero(ranks < budget.tries_a_piece)[: budget.alignments])
    starts = anchors_to_seeds(_openings(records, anchors.number[ranks == 0], budget.openings), records)
    return anchors_to_seeds(best, records), fit_phrases(slices, records, starts, budget.phrases), anchors


def _find_anchors(slices: Slices, records: RecordSet, allowed: Mask, budget: Any) -> Anchors:
    """Their query notes are slices."""
    lookups, rows = choose_lookups(slices, records, budget)
    voting = MELODY.voting._replace(phrase_notes=len(slices.pitch), share_of_best=budget.share_of_best)
    anchors = vote(_as_tune(slices), records, allowed, lookups, rows, budget.pieces, voting)
    promise = anchors.promise - budget.tempo * np.log(anchors.stretch) ** 2
    place = (
        records.keys[anchors.number] & 0xFFFFFF
    ) << 32 | anchors.spots()  # ties must not depend on segments
    return anchors._replace(promise=promise).take(np.lexsort((place, -promise.round(6))))


def _as_tune(slices: Slices) -> Tune:
    """The slices as the notes of a tune, at the singer's own pace."""
    onsets = slices.onset[:-1] - slices.onset[0]
    melody = Melody(Notes.of(onsets, slices.pitch.round().clip(0, 127)))
    return make_tune(melody, "both", 0)._replace(onsets=onsets)


def _openings(records: RecordSet, numbers: Ints, most: int) -> Anchors:
    """The openings of as many of these records, from the first, as have at most so many together."""
    counts = np.zeros(len(records.live), np.int64)
    for segment, base in zip(records.segments, records.bases, strict=False):
        counts[base : base + segment.count] = np.diff(segment.bounds["incipits"])
    numbers, found = numbers[counts[numbers].cumsum() <= most], []
    for segment, base, places in records.by_segment(numbers):
        own = numbers[places]
        table, sizes = segment.table("incipits").verified(), counts[own]
        rows = np.repeat(segment.bounds["incipits"][own - base] - sizes.cumsum() + sizes, sizes)
        rows += np.arange(len(rows))
        place = table["tick"][rows].astype(np.int64), pitch_class_of(table["payload"][rows].astype(np.int64))
        first, stretch = np.zeros(len(rows), np.int64), np.ones(len(rows))
        found.append(Anchors(np.repeat(own, sizes), *place, first, first, stretch, np.zeros(len(rows))))
    anchors = join_anchors(found)
    return anchors.take(records.keys[anchors.number].argsort(kind="stable"))  # whatever the segments
