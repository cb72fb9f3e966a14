"""The steps of every search: read the query, filter the records, rank them, and make hits.

The query is read where it is asked. Every shard takes the other steps, and their lists are merged.
"""

from collections.abc import Sequence
from heapq import merge
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from corpus_tools.melody import Melody
from kernel_tools.arrays import Ints, Mask
from polyindex.contents import count_records
from polyindex.errors import collected_warnings, require_type
from polyindex.hits import Hit, Hits, forgive_mode, make_hits
from polyindex.patterns.statements import name_themes
from polyindex.profile import VOICE, Profile
from polyindex.ranking import Match, MusicQuery, Ranking
from polyindex.search.options import Options
from polyindex.search.source import read_query
from polyindex.store.excerpts import LazyNotes
from polyindex.store.peers import add_up, gather, has_peers
from polyindex.store.snapshot import RecordSet, Shards, Snapshot

_CLOSE = 0.95  # a score that few would call no match
_Key = tuple[float, ...]


class _Share(NamedTuple):
    """One shard's best hits. Among several shards, each hit has a key that sorts it into the whole list."""

    hits: list[Hit]
    order: list[_Key]
    remarks: Sequence[str]


def search(shards: Shards, source: Any, options: Options, *, of_patterns: bool = False) -> Hits:
    """The best pieces or patterns. The method ``patterns`` ranks pieces by their best pattern."""
    kind = "pattern" if of_patterns or options.method == "patterns" else "piece"
    query, hits = _make_query(read_query(source, options, shards, passages=True), options, shards.profile)
    shares = shards.ask(_search_shard, kind, query, hits.melody, options)
    hits += _merged(shares, options.top)
    hits.remarks += dict.fromkeys(remark for share in shares for remark in share.remarks)
    hits.remarks += _verdict(hits) if hits else [_why_nothing(shards, kind, options.where)]
    return hits


def _search_shard(
    snapshot: Snapshot, kind: str, query: MusicQuery, melody: Melody | None, options: Options
) -> _Share:
    records, by_piece = snapshot.records(kind), options.method == "patterns"
    allowed = filter_records(snapshot, records, options.where)
    if by_piece:
        ranking, ranks = _best_of_each_piece(query, records, allowed, options.top)
    else:
        ranking = query.rank(records, allowed, options.top)
        ranks = list(range(len(ranking.numbers)))
    order = _within_top(ranking.order(records, ranks), options.top) if has_peers() else None
    ranks = ranks if order is None else ranks[: len(order)]
    hits = _hits(snapshot, records, ranking, ranks, melody)
    for rank, hit in zip(ranks, hits, strict=True):
        hit.id = hit.piece if by_piece else hit.pattern or hit.piece
        if options.match == "diatonic":
            forgive_mode(hit, melody)
        hit.explanation = ranking.explain(rank) if options.explain else None
    return _Share(hits, order or [], ranking.remarks)


def _within_top(order: list[_Key], top: int) -> list[_Key]:
    """The start of a shard's list that the whole list will have. Only those hits are worth making."""
    kept = set(islice(merge(*gather("order", order)), top))
    return [key for key in order if key in kept]


def _merged(shares: list[_Share], top: int) -> list[Hit]:
    if len(shares) == 1:
        return shares[0].hits
    pairs = merge(*(zip(share.order, share.hits, strict=True) for share in shares), key=itemgetter(0))
    return [hit for _, hit in islice(pairs, top)]


def passes_nothing(shards: Shards, kind: str, where: str | None) -> bool:
    """Whether there are records, and a filter leaves none. Raises QueryError if it cannot be used."""
    passing, held = add_up(shards.ask(_count_passing, kind, where))
    return held > 0 == passing


def _count_passing(snapshot: Snapshot, kind: str, where: str | None) -> tuple[int, int]:
    records = snapshot.records(kind)
    return int(filter_records(snapshot, records, where).sum()), len(records)


def filter_records(snapshot: Snapshot, records: RecordSet, where: str | None) -> Mask:
    """The live records that pass a filter."""
    require_type("where", where, str | None, "a filter's text, such as 'composer:bach'")
    if where is None or not where.strip():
        return records.live
    from polyindex.store.filters import Filters

    filters = snapshot.pieces.derive(Filters, snapshot.patterns, tuple(snapshot.commit.metadata_fields))
    return filters.mask(records.kind, where)


def _make_query(asked: Melody | MusicQuery, options: Options, profile: Profile) -> tuple[MusicQuery, Hits]:
    """The Whoosh query, and an empty list of hits that says how it was read."""
    if isinstance(asked, MusicQuery):
        return asked, Hits()
    remarks = [asked.remark] if asked.remark else []
    if options.is_papers:
        from polyindex.query.formulations import formulate

        profile.require_words(options.words)
        return formulate(asked, options.method, profile, options.words), Hits((), asked, remarks)
    if asked.is_passage:
        from polyindex.passages.query import PassageQuery

        passage = PassageQuery(asked, options.match)
        return passage, Hits((), passage.melody, remarks + passage.remarks)
    profile.require_words(VOICE)
    if asked.is_sung and options.match == "both":
        from polyindex.singing.query import SungQuery

        sung = SungQuery(asked)
        return sung, Hits((), asked, remarks + sung.remarks)
    from polyindex.melody.query import MelodyQuery

    query = MelodyQuery(asked, options.match)
    return query, Hits((), query.melody, remarks + query.remarks)


def _why_nothing(shards: Shards, kind: str, where: str | None) -> str:
    if kind == "pattern" and not count_records(shards, kind):
        return "The index holds no patterns: run 'polyindex index' without --no-patterns."
    with collected_warnings():  # the search has given the filter's already
        return (
            "Nothing passes the filter."
            if where and passes_nothing(shards, kind, where)
            else "Nothing matches."
        )


def _verdict(hits: Hits) -> list[str]:
    """Why the hits are no good, if they are not."""
    if hits[0].convincing is not False:
        return []
    if hits[0].score >= _CLOSE:
        return ["The tune is so short or so common that even exact matches may be chance: give more notes."]
    return ["Nothing really matches: these hits are no closer than chance would give."]


def _best_of_each_piece(
    query: MusicQuery, patterns: RecordSet, allowed: Mask, top: int
) -> tuple[Ranking, list[int]]:
    """A ranking of patterns that is long enough to reach `top` pieces, and the rank of each piece's first."""
    wanted, owners = 3 * top, patterns.column("piece")
    while True:
        ranking = query.rank(patterns, allowed, wanted)
        ranks = np.sort(np.unique(owners[ranking.numbers], return_index=True)[1])
        if all(gather("enough pieces", len(ranks) >= top or len(ranking.numbers) < wanted)):
            return ranking, ranks[:top].tolist()
        wanted *= 4


def _hits(
    snapshot: Snapshot, records: RecordSet, ranking: Ranking, ranks: list[int], melody: Melody | None
) -> list[Hit]:
    numbers, scores = ranking.numbers[ranks].tolist(), ranking.scores[ranks].tolist()
    matches = [
        ranking.matches(rank, LazyNotes.at(records, number)) or [Match((), score)]
        for rank, number, score in zip(ranks, numbers, scores, strict=True)
    ]
    patterns: list[str | None] = [None] * len(ranks)
    for place, number in enumerate(numbers if records.kind == "pattern" else ()):
        segment, record = records.locate(number)
        details, members = segment.details(record), segment.members(record)
        patterns[place], numbers[place] = details["id"], snapshot.pieces.find(details["piece"])
        matches[place] = [_in_piece(match, members) for match in matches[place]]
    hits = make_hits(snapshot.pieces, numbers, matches, melody)
    name_themes(snapshot, numbers, hits)
    for hit, score, pattern in zip(hits, scores, patterns, strict=True):
        hit.score, hit.pattern = score, pattern
        hit.convincing = None if ranking.convincing is None else bool(score >= ranking.convincing)
    return hits


def _in_piece(match: Match, members: Ints) -> Match:
    """Where a match in a pattern lies in the pattern's piece."""
    operands = [(text, _in_piece(operand, members)) for text, operand in match.operands]
    return match._replace(indices=members[list(match.indices)].tolist(), operands=operands)
