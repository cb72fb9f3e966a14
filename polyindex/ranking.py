"""What every musical query is: a Whoosh query that ranks whole arrays of records at once."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from whoosh.matching import ListMatcher, NullMatcher
from whoosh.query import Query

from corpus_tools.notes import Notes
from kernel_tools.arrays import Floats, Ints, Mask
from polyindex.store.snapshot import RecordSet
from polyindex.store.whoosh_internals import document_readers


class Match(NamedTuple):
    """One place in a record.

    Attributes
    ----------
    indices
        The record's notes that matched, in order.
    query_notes
        The query note that each one matched, where the query is aligned note by note.
    operands
        The text and the match of each tune of a structured query.
    """

    indices: Sequence[int]
    score: float
    query_notes: Sequence[int] | None = None
    transposition: int | None = None
    tempo_ratio: float | None = None
    operands: Sequence[tuple[str, Any]] = ()


class Explanation(NamedTuple):
    """How a value arose."""

    label: str
    value: float
    parts: Sequence["Explanation"] = ()

    def to_dict(self) -> dict[str, Any]:
        """The tree as JSON data."""
        return {"label": self.label, "value": self.value, "parts": [part.to_dict() for part in self.parts]}


class Ranking(NamedTuple):
    """Records, best first. The functions take a rank, so only hits that are shown pay for them.

    Attributes
    ----------
    matches
        Given a rank and that record's notes, its places, best first.
    convincing
        The score from which a hit is more than chance, or None if the scores do not tell.
    remarks
        What the user should know of these results. Calls of `matches` may add to them.
    merits
        What the records are ranked by, the first array first and higher before lower, if not their scores.
    """

    numbers: Ints
    scores: Floats
    matches: Callable[[int, Notes], list[Match]]
    explain: Callable[[int], Explanation]
    convincing: float | None = None
    remarks: Sequence[str] = ()
    merits: Sequence[Floats] = ()

    def order(self, records: RecordSet, ranks: list[int]) -> list[tuple[float, ...]]:
        """For each rank, a key by which records of different shards sort as those of one index do."""
        columns = [*(-merit for merit in self.merits or [self.scores]), records.keys[self.numbers]]
        return list(zip(*(column[ranks].tolist() for column in columns), strict=True))


class MusicQuery(Query):
    """A query that works in `polyindex.Index.search`, and in a stock Whoosh searcher beside stock queries.

    Its ``str`` says all that it asks, so queries of one kind that read the same are equal.
    """

    boost = 1.0

    def __repr__(self) -> str:
        return str(self)

    __unicode__ = __repr__  # Whoosh's compound queries print their parts with this

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def rank(self, records: RecordSet, allowed: Mask, top: int) -> Ranking:
        """The best `top` records among `allowed`, which are all live. Ties go to the lower key."""
        raise NotImplementedError

    def estimate_size(self, ixreader: Any) -> int:
        return int(ixreader.doc_count())

    def matcher(self, searcher: Any, context: Any = None) -> Any:
        if not searcher.doc_count_all():
            return NullMatcher()
        # Whoosh asks once for each segment, but statistics and ranks are those of the whole index.
        pieces, rankings = _pieces_of(searcher.get_parent())
        entry = searcher.reader().segment()
        places = [rank for rank, segment in enumerate(pieces.segments) if segment.entry is entry]
        if not places:
            return NullMatcher()
        if self not in rankings:
            if len(rankings) == _KEPT_RANKINGS:
                del rankings[next(iter(rankings))]
            rankings[self] = self.rank(pieces, pieces.live, len(pieces.live))[:2]
        numbers, scores = rankings[self]
        start, stop = pieces.bases[places[0] : places[0] + 2]
        inside = np.flatnonzero((numbers >= start) & (numbers < stop))
        inside = inside[numbers[inside].argsort()]
        return _ScoreMatcher((numbers[inside] - start).tolist(), (scores[inside] * self.boost).tolist())


class _ScoreMatcher(ListMatcher):
    def supports(self, astype: str) -> bool:
        return False

    def supports_block_quality(self) -> bool:
        return False  # Whoosh's would scan the whole list at each step

    def replace(self, minquality: float = 0) -> Any:
        return self if self.is_active() else NullMatcher()


_KEPT_RANKINGS = 8  # one query may combine several of ours
_SEARCHERS: WeakKeyDictionary[Any, tuple[RecordSet, dict[MusicQuery, Any]]] = WeakKeyDictionary()


def _pieces_of(searcher: Any) -> tuple[RecordSet, dict[MusicQuery, Any]]:
    """The pieces that a stock searcher sees, and its latest rankings."""
    if searcher not in _SEARCHERS:
        readers = document_readers(searcher)
        _SEARCHERS[searcher] = (
            RecordSet("piece", readers[0].profile, [reader.arrays for reader in readers]),
            {},
        )
    return _SEARCHERS[searcher]
