"""Running a structured query: count its terms, score the records, and account for a hit."""

from functools import cached_property

import numpy as np

from corpus_tools.notes import Notes
from kernel_tools.arrays import Floats, Ints, Mask, Structs
from polyindex.query import beliefs
from polyindex.query.combining import Table
from polyindex.query.locating import Locator
from polyindex.query.plan import Plan, Step
from polyindex.query.positions import Finder, Lexicon
from polyindex.query.record_statistics import Statistics
from polyindex.query.selection import take_best
from polyindex.query.term_counts import count_terms
from polyindex.ranking import Explanation, Match, Ranking
from polyindex.store.peers import has_peers, total
from polyindex.store.segment import Segment
from polyindex.store.snapshot import RecordSet

_TABLE_CELLS = 1 << 22  # bounds the memory of a long query on many records
_BATCH = 16
_MEANINGS = {
    "sum": "the mean",
    "wsum": "the weighted mean",
    "and": "the product",
    "or": "1 - the product of (1 - belief) over those found",
    "not": "1 - the belief",
    "max": "the highest",
    "band": "the product if all are found, else 0",
    "bandnot": "the first x (1 - the second), or 0 if the second is found",
    "filreq": "the first if both are found",
    "filrej": "the first unless the second is found",
    "bm25": "the weighted sum",
}


class Execution:
    """One query on one set of records."""

    def __init__(self, plan: Plan, records: RecordSet) -> None:
        statistics = records.derive(Statistics, plan.field)
        self._plan, self._records = plan, records
        self._statistics, self._collection = statistics, statistics.collection
        self._plain_collection = statistics.plain_collection
        self._located: dict[int, list[Match]] = {}
        self._counts = count_terms(plan, statistics, self._lexicons if plan.others else ())

    def rank(self, allowed: Mask, top: int) -> Ranking:
        """See `MusicQuery.rank`."""
        plan, top = self._plan, min(top, len(allowed))
        if has_peers():
            self._count_other_shards()
        if plan.weights is None:
            best, merits, offset = self._rank_by_table(allowed, top)
            self._scores = (merits := merits[best]) + offset
        else:
            best, scores = beliefs.rank_sum(
                plan.kinds, plan.weights, self._counts, self._plain_collection, allowed, top
            )
            self._scores = merits = scores[best]
        self._best = best
        return Ranking(best, self._scores, self._matches, self._explain, None, (), (merits,))

    def _count_other_shards(self) -> None:
        own = beliefs.rate_terms(self._plan.kinds, self._counts, self._collection)["holders"]
        self._collection = self._collection._replace(elsewhere=total("holders", own) - own)
        self._plain_collection = tuple(self._collection)

    def _rank_by_table(self, allowed: Mask, top: int) -> tuple[Ints, Floats, float]:
        holds_a_term = np.full(len(allowed), "#not(" in self._plan.query.text)  # #not lists the others too
        holds_a_term[self._counts["record"]] = True
        numbers, root = np.flatnonzero(allowed & holds_a_term), self._plan.root
        listed, merits, offset = np.zeros(len(allowed), bool), np.zeros(len(allowed)), 0.0
        for chunk in np.array_split(numbers, len(numbers) * len(self._ratings) // _TABLE_CELLS + 1):
            table = Table(self._counts, self._ratings, self._collection, chunk)
            listed[chunk], (merits[chunk], offset) = table.listed(root), table.merits(root)
        return take_best(np.flatnonzero(listed), merits, self._collection.keys, top), merits, offset

    @cached_property
    def _ratings(self) -> Structs:
        return beliefs.rate_terms(self._plan.kinds, self._counts, self._collection)

    def _locator(self) -> Locator:
        records, holders = self._collection.total, self._ratings["holders"].tolist()
        rarities = [beliefs.rarity(count, records) if count else 0.0 for count in holders]
        return Locator(self._plan, self._records, rarities, self._lexicon)

    @cached_property
    def _lexicons(self) -> list[Lexicon]:
        return [Lexicon(postings, self._plan.encoding) for postings in self._statistics.postings]

    def _lexicon(self, segment: Segment) -> Lexicon:
        return self._lexicons[self._records.segments.index(segment)]

    def _matches(self, rank: int, _: Notes) -> list[Match]:
        if rank not in self._located:  # the next hits will be asked for too, and together they cost less
            batch = slice(rank, rank + _BATCH)
            places = self._locator().places(self._best[batch].tolist(), self._scores[batch].tolist())
            self._located = dict(enumerate(places, rank))
        return self._located[rank]

    def _explain(self, rank: int) -> Explanation:
        number = int(self._best[rank])
        counts = self._counts[self._counts["record"] == number]
        table = Table(counts, self._ratings, self._collection, np.array([number]))
        matches = dict(counts[["slot", "value"]].tolist())

        def explain(part: int | Step, weight: float) -> Explanation:
            if isinstance(part, int):
                label, parts = self._account_for(part, number, int(matches.get(part, 0)))
            else:
                scaled = ", scaled to a belief" if part.name == "bm25" and not part.is_root else ""
                label = f"#{part.name}: {_MEANINGS[part.name]}{scaled}"
                parts = list(map(explain, part.operands, part.weights))
            label += "" if weight == 1 else f" (weight {weight:.3g})"
            return Explanation(label, table.values(part).item(), parts)

        root, length = explain(self._plan.root, 1), self._collection.relative_lengths[number]
        if not self._plan.field:
            return root
        return root._replace(label=f"{root.label}; the record has {length:.3g} times the mean length")

    def _account_for(self, slot: int, number: int, matches: int) -> tuple[str, list[Explanation]]:
        """A term's label and parts in an explanation."""
        return self._describe(slot, number, matches), []

    def _describe(self, slot: int, number: int, matches: int) -> str:
        term, (kind, holders, _) = self._plan.terms[slot], self._ratings.item(slot)
        if not holders:
            return f"{term}: in no record" + (", so left out" if kind == beliefs.WORD else "")
        if term.name == "passage":
            return f"{term}: the mean belief in the best passage"
        if kind == beliefs.GIVEN:
            segment, record = self._records.locate(number)
            starts, lengths = Finder(self._lexicon(segment), record).longest_chains(term)
            return f"{term}: {lengths.max()} of {len(term.operands)} in order, tf {len(starts)}"
        return f"{term}: tf {matches}, df {holders} of {self._collection.total}"
