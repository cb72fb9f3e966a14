"""Which segments to merge. Size is counted in postings, since pieces differ a thousandfold."""

from collections.abc import Iterable

from polyindex.store.postings import MAX_SPAN
from polyindex.store.segment import MusicSegment

_MAX_WEIGHT = 1 << 27  # of one field; keeps a merge well under 2 GB
_MAX_RECORDS = 1 << 17
_SMALL = 1 << 21  # segments lighter than this count as equals
_GROWTH = 8  # a segment is rewritten once the smaller ones together reach this fraction of it
_MAX_DELETED = 0.25


def _load(entry: MusicSegment) -> dict[str, float]:
    """The share that a segment uses of each limit."""
    load = {
        "notes": 4 * entry.layout["notes"][0] / _MAX_WEIGHT,
        "records": entry.doc_count_all() / _MAX_RECORDS,
    }
    for field, span in entry.spans.items():
        load[f"{field}.span"] = span / MAX_SPAN
        load[f"{field}.weight"] = (entry.postings[field] + 2 * entry.words[field]) / _MAX_WEIGHT
    return load


def _postings(entry: MusicSegment) -> int:
    return sum(entry.postings.values())


def plan_merges(entries: Iterable[MusicSegment]) -> list[list[MusicSegment]]:
    """Groups of segments of one kind, each to become one segment."""
    plan = []
    for group in _fitting_groups(sorted(entries, key=_postings)):
        lighter = worth = 0
        for rank, entry in enumerate(group):
            if rank and (lighter * _GROWTH >= _postings(entry) or _postings(entry) < _SMALL):
                worth = rank + 1
            lighter += _postings(entry)
        plan += [group[:worth]] if worth else []
        plan += [[e] for e in group[worth:] if e.deleted_count() > _MAX_DELETED * e.doc_count_all()]
    return plan


def _fitting_groups(entries: list[MusicSegment]) -> list[list[MusicSegment]]:
    """Runs of `entries` that one segment could hold."""
    groups: list[list[MusicSegment]] = []
    total: dict[str, float] = {}
    for entry in entries:
        load = _load(entry)
        total = {limit: total.get(limit, 0) + share for limit, share in load.items()}
        if not groups or max(total.values()) > 1:
            groups.append([])
            total = load
        groups[-1].append(entry)
    return groups
