"""The places that one search has aligned, and the order of pieces that follows from them."""

from typing import Any, NamedTuple

import numpy as np

from corpus_tools.melody import Melody
from kernel_tools.arrays import Floats, Ints, Mask
from polyindex.melody.aligning import Aligner, Alignments
from polyindex.melody.anchors import NO_ANCHORS, SPOT_BITS, Anchors, join_anchors, ranks_in_groups
from polyindex.melody.settings import PLACING, SETTINGS, Effort, costs_for
from polyindex.melody.tune import PITCH, Tune
from polyindex.store.snapshot import RecordSet

_PROMISE_STEPS = 128  # in a nat
_ALWAYS_SORTED = 10_000  # anchors; of more, only the best are


class Standing(NamedTuple):
    """A shard's first piece, as its merit and points; its highest points; and whether a place is literal."""

    first: tuple[float, float]
    points: list[float]
    has_literal: bool


class Places:
    """Each row is an anchor with its best alignment so far."""

    def __init__(self, melody: Melody, tune: Tune, records: RecordSet) -> None:
        self._records, self._length = records, len(tune.onsets)
        crosses = bool(np.ptp(melody.notes.part))
        costs = costs_for(has_rhythm=tune.has_rhythm, has_pitch=tune.rule == PITCH, crosses_parts=crosses)
        self._quick = Aligner.of(tune, costs, Effort(*SETTINGS.quick))
        self._thorough = Aligner.of(tune, costs, Effort(*SETTINGS.thorough))
        self.anchors = self._voted = self._suspects = NO_ANCHORS
        self.found = Alignments.empty(0, self._length)
        self._refined = np.zeros(0, bool)
        # A short tune's held note is only a guess, so matching it exactly must not put a piece first.
        self._trusts_literals = self._length >= PLACING.sure_notes or not tune.is_held.any()

    def add(self, anchors: Anchors) -> None:
        """Align quickly those of the anchors that are new."""
        if len(self.anchors.number) and len(anchors.number):
            old, new = np.sort(self.anchors.identities()), anchors.identities()
            anchors = anchors.take(old[old.searchsorted(new) % len(old)] != new)
        if len(anchors.number):
            found = self._quick.align(self._records, anchors)
            found.is_literal[:] &= self._trusts_literals
            self.anchors, self.found = join_anchors([self.anchors, anchors]), self.found.joined(found)
            # With every note matched, a thorough alignment has next to nothing to gain.
            self._refined = np.concatenate([self._refined, found.notes.min(axis=1) >= 0])

    def try_suspects(self, suspects: Anchors) -> None:
        """Add a literal place of each piece that has one, and keep the other suspects for `complete`."""
        self.add(suspects.take(self._quick.are_literal(self._records, suspects, 1)))
        self._suspects = suspects

    def try_anchors(self, anchors: Anchors, count: int) -> None:
        """Add the most promising anchors, a few in each piece, and keep the rest for `complete`."""
        self._voted, sorted_at_most = anchors, max(_ALWAYS_SORTED, PLACING.tries_a_piece * count)
        if len(anchors.number) > sorted_at_most:
            anchors = anchors.take(
                anchors.promise >= np.partition(anchors.promise, -sorted_at_most)[-sorted_at_most]
            )
        anchors, ranks, _ = self._by_promise(anchors)
        self.add(anchors.take(np.flatnonzero(ranks < PLACING.tries_a_piece)[:count]))

    def complete(self, numbers: Ints) -> Ints:
        """Add the other hopeful anchors of these pieces. Returns the pieces that have too many to try."""
        wanted, most = self._mask(numbers), PLACING.most_notes // self._length
        suspects = self._suspects.take(wanted[self._suspects.number])
        literal = suspects.take(self._quick.are_literal(self._records, suspects, most + 1))
        voted, _, best = self._by_promise(self._voted.take(wanted[self._voted.number]))
        hopeful = voted.take(voted.promise >= PLACING.promise_share * voted.promise[best])
        own = join_anchors([literal, hopeful])
        is_within = ranks_in_groups(own.number, len(self._records.live))[0] < most
        self.add(own.take(is_within))
        return own.number.compress(~is_within)

    def refine(self, pieces: int) -> None:
        """Align thoroughly the best places of the best pieces."""
        rows, ranks = self._best_first((self.found.points + self.found.merit) / 2)  # traits may yet change
        leading = self._mask(self.anchors.number[rows[ranks == 0][:pieces]])[self.anchors.number[rows]]
        chosen = rows[leading & (ranks < PLACING.finals_a_piece) & ~self._refined[rows]]
        if len(chosen):
            better = self._thorough.align(self._records, self.anchors.take(chosen))
            better.is_literal[:] &= self._trusts_literals
            gained = better.merit > self.found.merit[chosen]
            for name in Alignments._fields:
                getattr(self.found, name)[chosen[gained]] = getattr(better, name)[gained]
            self._refined[chosen] = True

    def leaders(self) -> Ints:
        """The best row of each piece that matches at all, best first."""
        rows, ranks = self._best_first(self.found.merit)
        return rows.compress(ranks == 0)

    def standing(self) -> Standing:
        """How well the best pieces match."""
        leaders = self.leaders()
        points = self.found.points[leaders]
        first = (self.found.merit.item(leaders[0]), points.item(0)) if len(leaders) else (0.0, 0.0)
        best = np.sort(points)[-PLACING.chance_rank - 1 :].tolist()
        return Standing(first, best, bool(self.found.is_literal.any()))

    def is_clear(self, depth: Any, standings: list[Standing]) -> bool:
        """Whether a deeper pass is unlikely to find anything better than these shards have."""
        points = sorted([0.0, *(points for each in standings for points in each.points)], reverse=True)
        chance = max(points[min(PLACING.chance_rank, len(points) - 1)], PLACING.least_chance * self._length)
        _, first = max(each.first for each in standings)
        is_close = first > 0 and first >= depth.clear_score * self._length
        return (
            is_close or any(each.has_literal for each in standings) or points[0] - chance >= depth.clear_lead
        )

    def _by_promise(self, anchors: Anchors) -> tuple[Anchors, Ints, Ints]:
        """The anchors, best first, with each one's rank in its piece and the row of that piece's best."""
        # Sorting by one integer is several times as quick as by its three parts.
        promise = (anchors.promise * _PROMISE_STEPS).astype(np.int64).clip(max=(1 << 19) - 1)
        order = (-promise << 15 | self._records.keys[anchors.number] & 0x7FFF) << SPOT_BITS | anchors.spots()
        anchors = anchors.take(order.argsort(kind="stable"))  # ties must not depend on the segments
        return anchors, *ranks_in_groups(anchors.number, len(self._records.live))

    def _best_first(self, merit: Floats) -> tuple[Ints, Ints]:
        """The rows that match at all, literal ones first and then by merit, and their ranks in a piece."""
        numbers, found = self.anchors.number, self.found
        worth = merit.round(4) + found.is_literal * self._length
        rows = np.lexsort((self.anchors.tick, self._records.keys[numbers], -worth))
        rows = rows[found.points[rows] > 1]
        return rows, ranks_in_groups(numbers[rows], len(self._records.live))[0]

    def _mask(self, numbers: Ints) -> Mask:
        mask = np.zeros(len(self._records.live), bool)
        mask[numbers] = True
        return mask
