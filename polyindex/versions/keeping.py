"""Which of some near-identical files to keep, so that each of the others is a copy of one that is kept.

Copying is not transitive: of thirty drafts, each like the one before, the first and last are different music.
"""

from typing import NamedTuple

import numpy as np

from kernel_tools.arrays import Mask
from polyindex.passages.plain_notes import read_plain
from polyindex.passages.probe import make_probe
from polyindex.store.snapshot import RecordSet
from polyindex.versions.comparing import compare
from polyindex.versions.copies import match_copy
from polyindex.versions.shortlist import find_candidates
from polyindex.versions.similar import Effort

_EFFORT = Effort.for_top(1)


class Spare(NamedTuple):
    """A record, the kept record of which it is a copy, and the score of that pair."""

    number: int
    kept: int
    score: float


def find_spares(pieces: RecordSet, _: Mask, numbers: list[int]) -> list[Spare]:
    """Go through the records in order, and keep each that is no copy of one kept before."""
    kept, spares = numbers[:1], []
    for number in numbers[1:]:
        scores = _score_copies(pieces, number, kept)
        # At the edge of the thresholds, one piece may be a copy of another that is no copy of it.
        best_first = sorted(scores, key=lambda other: (-scores[other], kept.index(other)))
        original = next((other for other in best_first if _score_copies(pieces, other, [number])), None)
        if original is None:
            kept.append(number)
        else:
            spares.append(Spare(number, original, scores[original]))
    return spares


def _score_copies(pieces: RecordSet, number: int, others: list[int]) -> dict[int, float]:
    """Those of `others` that `similar` calls copies of a record, with its scores."""
    if len(others) == 1 and (copy := match_copy(read_plain(pieces, number), read_plain(pieces, others[0]))):
        return {others[0]: round(copy.share, 4)}  # as `compare` begins, and it needs no words
    probe, allowed = make_probe(pieces, pieces.notes(number)), np.zeros(len(pieces.live), bool)
    allowed[others] = True
    candidates = list(find_candidates(pieces, allowed, probe, _EFFORT.postings, _EFFORT.alike))
    hits = {each.number: compare(pieces, probe, each) for each in candidates[: _EFFORT.pieces]}
    return {other: hit.score for other, hit in hits.items() if hit and hit.relation == "copy"}
