"""The search for singing as a Whoosh query: align candidates, and look deeper if nothing is clear."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from corpus_tools.melody import Melody, melody_to_text
from corpus_tools.notes import Notes
from kernel_tools.arrays import Floats, Ints, Mask
from polyindex.melody.anchors import Anchors, ranks_in_groups
from polyindex.ranking import Explanation, Match, MusicQuery, Ranking
from polyindex.singing.aligning import Alignments, Seeds, align, anchors_to_seeds, join_alignments, join_seeds
from polyindex.singing.candidates import budgets, find_seeds
from polyindex.singing.matches import explain, path_to_match
from polyindex.singing.settings import SETTINGS, Effort
from polyindex.singing.singing import Singing
from polyindex.store.peers import gather, total
from polyindex.store.snapshot import RecordSet

_QUICK, _PATIENT, _THOROUGH = (
    Effort(*each) for each in (SETTINGS.quick, SETTINGS.patient, SETTINGS.thorough)
)


class SungQuery(MusicQuery):
    """Singing, in any key and voice. Its score is the share of a flawless match's evidence, from 0 to 1."""

    def __init__(self, singing: Melody) -> None:
        assert isinstance(singing, Singing)
        self.singing, costs, slices = singing, SETTINGS.costs, singing.slices
        self.remarks = [singing.doubt] if singing.doubt else []
        notes = np.count_nonzero(slices.split[:-1] == 0)
        self._flawless = float(costs.gain * slices.weight.sum() + costs.note * notes + costs.opening)

    def __str__(self) -> str:
        return f"sung({melody_to_text(self.singing)})"

    __repr__ = __unicode__ = __str__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SungQuery) and self.singing is other.singing

    def __hash__(self) -> int:
        return hash(self.singing)

    def rank(self, records: RecordSet, allowed: Mask, top: int) -> Ranking:
        """`top` only cuts the list, so the first hits never depend on it."""
        notes_searched = total("notes", int(records.note_counts @ allowed))
        chance, passes = self._chance(notes_searched), []
        for budget in budgets(self.singing.slices, notes_searched):
            *sources, anchors = find_seeds(self.singing.slices, records, allowed, budget)
            passes += self._align(records, sources, budget)
            best_score = max(gather("best", self._scores(passes[-1].nats).max(initial=0)))
            if self.singing.doubt or best_score >= chance:
                break
        found = join_alignments(passes)
        order, ranks = _best_first(records, found)
        best = order[ranks == 0][:top]
        numbers, scores = found.seeds.number[best], self._scores(found.nats[best])

        @cache
        def all_places() -> Alignments:
            return join_alignments([found, self._other_places(records, anchors, numbers)])

        def matches(rank: int, notes: Notes) -> list[Match]:
            places = all_places()
            rows = _distinct_places(places, best[rank])
            shares = np.minimum(self._scores(places.nats[rows]), scores[rank]).tolist()
            paths = zip(places.notes[rows], shares, strict=True)
            return [path_to_match(self.singing, notes, path, share) for path, share in paths]

        def explained(rank: int) -> Explanation:
            return explain(
                self.singing, records.notes(numbers.item(rank)), found, best[rank], scores.item(rank)
            )

        return Ranking(numbers, scores, matches, explained, chance, merits=[found.nats[best].round(6)])

    def _align(self, records: RecordSet, sources: Sequence[Seeds], budget: Any) -> list[Alignments]:
        """Align each source's likeliest seeds with patience, and its others quickly.

        The best places are then aligned thoroughly, from both their old and new seeds.
        """
        slices, cut = self.singing.slices, budget.likeliest
        likeliest = join_seeds([each.take(np.s_[:cut]) for each in sources])
        others = join_seeds([each.take(np.s_[cut:]) for each in sources])
        seeds = join_seeds([likeliest, others])
        found = join_alignments(
            [align(slices, records, likeliest, _PATIENT), align(slices, records, others, _QUICK)]
        )
        order, ranks = _best_first(records, found)
        best = order[ranks < budget.finals_a_piece][: budget.finals]
        finals = [align(slices, records, each.take(best), _THOROUGH) for each in (seeds, found.seeds)]
        return [found, join_alignments(finals)]

    def _other_places(self, records: RecordSet, anchors: Anchors, numbers: Ints) -> Alignments:
        """More alignments in the hits, which show where else the tune occurs and leave the scores alone."""
        anchors = anchors.take(np.isin(anchors.number, numbers))
        anchors = anchors.take(ranks_in_groups(anchors.number, len(records.live))[0] < SETTINGS.placing.most)
        return align(self.singing.slices, records, anchors_to_seeds(anchors, records), _QUICK)

    def _scores(self, nats: Floats) -> Floats:
        return np.asarray(np.clip(nats / self._flawless, 0, 1).round(6))

    def _chance(self, notes_searched: int) -> float:
        """The score that unrelated singing of this length seldom gets, among so many notes."""
        if self.singing.doubt:
            return math.inf
        chance = SETTINGS.chance
        size = math.log(max(notes_searched, chance.least_notes) / 1e6)
        return float(chance.score + chance.growth * size + chance.nats / self._flawless)


def _best_first(records: RecordSet, found: Alignments) -> tuple[Ints, Ints]:
    """The rows that match at all, best first, and the rank of each within its piece."""
    numbers = found.seeds.number
    order = np.lexsort((found.seeds.note, records.keys[numbers], -found.nats.round(6)))
    order = order[found.nats[order] > 0]
    return order, ranks_in_groups(numbers[order], len(records.live))[0]


def _distinct_places(found: Alignments, best: int) -> list[int]:
    """The row `best`, and its piece's other good rows that do not mostly overlap a better one."""
    placing, numbers = SETTINGS.placing, found.seeds.number
    rows = np.flatnonzero((numbers == numbers[best]) & (found.nats >= placing.score_share * found.nats[best]))
    places: dict[int, range] = {}
    for row in [best, *rows[np.argsort(-found.nats[rows], kind="stable")].tolist()]:
        notes = found.notes[row][found.notes[row] >= 0]
        own = range(notes[0], notes[-1] + 1)
        shared = (min(own.stop, other.stop) - max(own.start, other.start) for other in places.values())
        if max(shared, default=0) <= placing.overlap * len(own):
            places[row] = own
    return list(places)
