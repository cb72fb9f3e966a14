"""Where a ``#tune`` or an ``#exact`` is found. Each such place is an *entry*."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from corpus_tools.melody import Melody
from corpus_tools.notes import Notes
from kernel_tools.arrays import Floats, Ints, Mask
from polyindex.concordance.figure import doubt_about_leaps, make_figure
from polyindex.concordance.occurrences import Occurrences, find_occurrences
from polyindex.concordance.rule import Rule
from polyindex.errors import QueryError
from polyindex.melody.query import MelodyQuery
from polyindex.passages.query import PassageQuery
from polyindex.profile import VOICE
from polyindex.query.settings import TUNES
from polyindex.query.tree import Node
from polyindex.ranking import Match, Ranking
from polyindex.store.excerpts import LazyNotes
from polyindex.store.peers import total
from polyindex.store.snapshot import RecordSet

_PITCH_STEP = 1e7  # seconds, more than any piece lasts: pitch times this plus onset sorts notes by both


def check_tune(node: Node) -> None:
    """Raise QueryError unless the operand can be searched for."""
    if node.name == "tune" and node.melody.wildcards:
        raise QueryError("a wildcard note (?) works in #exact, not in #tune")
    if len(node.melody.notes) > 1 and not np.ptp(node.melody.notes.onset):
        raise QueryError(f"#{node.name} needs more than one chord: add a note or a chord before or after it")
    try:
        if node.name == "tune":
            _tolerant_query(node.melody)
        make_figure(_highest_notes(node.melody), Rule())
    except QueryError as error:
        hint = "; #exact takes as few as 2" * (node.name == "tune")
        raise QueryError(f"in #{node.name}, {error}{hint}") from None


def _tolerant_query(melody: Melody) -> MelodyQuery | PassageQuery:
    return PassageQuery(melody) if melody.is_passage else MelodyQuery(melody)


class Entries:
    """One operand's entries in the records of `scope`.

    Attributes
    ----------
    counts
        The number of entries in each record.
    is_aligned
        The records in which the tolerant search has found it.
    least_score
        From which a tolerant match counts.
    """

    def __init__(self, node: Node, records: RecordSet, scope: Mask) -> None:
        self.node, self._records, self.least_score = node, records, 1.0
        self._exact = _occurrences(records, scope, node.melody)
        self._near: dict[int, list[Match]] = {}
        self.counts: Ints = np.bincount(self._exact.record, minlength=len(scope))
        self._has_exact, self._best_near = self.counts > 0, np.zeros(len(scope))
        self.is_aligned: Mask = np.zeros(len(scope), bool)
        self.remarks: list[str] = []
        self._remark(node.melody.remark)
        if node.name == "tune":
            records.profile.require_words(VOICE)
            self._query = _tolerant_query(node.melody)
            self.remarks += [] if node.melody.is_passage else self._query.remarks
            self._align_everywhere(scope)
        else:
            self._remark(doubt_about_leaps(node.melody))

    def _remark(self, text: str) -> None:
        tune = self.node.text if len(self.node.text) <= 40 else f"{self.node.text[:36]}...)"
        self.remarks += [f"In {tune}: {text}"] if text else []

    def remark_on_chance(self) -> None:
        """Call this once all searching is done."""
        found, aligned = total("entries", (int(self.counts.sum()), int(self.is_aligned.sum())))
        if self.node.name == "tune" and found and not aligned:
            self._remark("Nothing really matches: its notes lie only among others, as chance would give.")

    def _align_everywhere(self, scope: Mask) -> None:
        """Search the rest again for as long as that finds more, since a search stops at a clear leader."""
        top = TUNES.pieces_a_search
        # Chance is judged among all records, or a narrow search would find what a wide one calls chance.
        first = self._query.rank(self._records, self._records.live, top)
        self.least_score = min(first.convincing or 0.0, 1.0)  # a flawless line counts, however common
        self._keep(first, scope)
        while self._keep(self._query.rank(self._records, scope & ~self.is_aligned, top), scope):
            top = min(2 * top, len(scope))

    def align_within(self, numbers: Ints) -> None:
        """Search these records so few at a time that none is passed over for more promising ones."""
        for start in range(0, len(numbers), TUNES.pieces_a_search):
            allowed = np.zeros_like(self.is_aligned)
            allowed[numbers[start : start + TUNES.pieces_a_search]] = True
            self._keep(self._query.rank(self._records, allowed, TUNES.pieces_a_search), allowed)

    def _keep(self, ranking: Ranking, scope: Mask) -> bool:
        """Add the convincing places, and tell whether there were any."""
        ranks = np.flatnonzero((ranking.scores >= self.least_score) & scope[ranking.numbers])
        for rank, number in zip(ranks.tolist(), ranking.numbers[ranks].tolist(), strict=True):
            best, *others = ranking.matches(rank, LazyNotes.at(self._records, number))
            found = [best, *(match for match in others if match.score >= self.least_score)]
            known, exact = self._near.get(number, []), self._exact.indices[self._rows(number)].tolist()
            is_new = newness([*exact, *(match.indices for match in known)])
            new = [match._replace(query_notes=None) for match in found if is_new(match.indices)]
            self._near[number], self.is_aligned[number] = known + new, True
            self.counts[number] += len(new)
            self._best_near[number] = max([self._best_near[number], *(match.score for match in new)])
        self.remarks += [
            remark for remark in ranking.remarks if "places" in remark and remark not in self.remarks
        ]
        return len(ranks) > 0

    @property
    def best(self) -> Floats:
        """The score of each record's best entry."""
        return np.maximum(self._has_exact * self._exact_score(slice(None)), self._best_near).clip(max=1.0)

    def _exact_score(self, numbers: int | slice) -> Floats:
        """Dense music holds almost any tune exactly, somewhere among its notes. The tolerant search knows."""
        return np.where(self.is_aligned[numbers] | (self.node.name == "exact"), 1.0, TUNES.unconvincing_score)

    def _rows(self, number: int) -> slice:
        return slice(*self._exact.record.searchsorted([number, number + 1]).tolist())

    def exact_count(self, number: int) -> int:
        """How many of a record's entries are exact."""
        return len(self._exact.record[self._rows(number)])

    def matches(self, number: int, notes: Notes) -> list[Match]:
        """A record's entries, the exact ones first."""
        rows, melody = self._rows(number), self.node.melody
        indices = self._exact.indices[rows]
        ratios = np.full(len(indices), None)
        if melody.has_rhythm:
            ratios = (melody.notes.onset[-1] / np.ptp(notes.onset[indices], axis=1)).round(3)
        columns = indices.tolist(), self._exact.transposition[rows].tolist(), ratios.tolist()
        score = float(self._exact_score(number))
        exact = [Match(own, score, None, shift, ratio) for own, shift, ratio in zip(*columns, strict=True)]
        return exact + self._near.get(number, [])


def newness(known: list[Sequence[int]]) -> Callable[[Sequence[int]], bool]:
    """A test of whether some notes are another entry than these: none of these has over half of them."""
    owners = defaultdict(list)
    for number, indices in enumerate(known):
        for index in indices:
            owners[index].append(number)

    def is_new(indices: Sequence[int]) -> bool:
        shared = Counter(owner for index in indices for owner in owners.get(index, ()))
        return 2 * max(shared.values(), default=0) <= len(indices)

    return is_new


def _is_highest(notes: Notes) -> Mask:
    return np.append(notes.onset[1:] > notes.onset[:-1], True)


def _highest_notes(melody: Melody) -> Melody:
    return replace(melody, notes=melody.notes.take(_is_highest(melody.notes)), is_passage=False)


def _occurrences(records: RecordSet, scope: Mask, melody: Melody) -> Occurrences:
    """The occurrences of the chords' highest notes at which their other notes start too, in any part."""
    asked, is_highest = melody.notes, _is_highest(melody.notes)
    found = find_occurrences(records, scope, _highest_notes(melody))
    if is_highest.all():
        return found
    chords: Ints = np.cumsum(is_highest) - is_highest
    indices, drops = found.indices[:, chords], asked.pitch[is_highest][chords].astype(int) - asked.pitch
    for number, first, count in zip(
        *np.unique(found.record, return_index=True, return_counts=True), strict=True
    ):
        own = indices[first : first + count]
        own[:, drops > 0] = _notes_below(records.notes(int(number)), own[:, drops > 0], drops[drops > 0])
    return found._replace(indices=np.sort(indices)).take(indices.min(axis=1) >= 0)


def _notes_below(notes: Notes, uppers: NDArray[np.int32], drops: Ints) -> Ints:
    """A note that starts with each of `uppers`, so many semitones below it; or -1."""
    keys = notes.pitch * _PITCH_STEP + notes.onset
    order, wanted = keys.argsort(kind="stable"), keys[uppers] - drops * _PITCH_STEP
    nearest = order[keys[order].searchsorted(wanted - TUNES.together).clip(max=len(keys) - 1)]
    return np.where(abs(keys[nearest] - wanted) <= TUNES.together, nearest, -1)
