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
    rows = {name: table[0] for name, table in entry.layout.items()}
    load = {"notes": 4 * rows["notes"] / _MAX_WEIGHT, "records": entry.doc_count_all() / _MAX_RECORDS}
    for field, span in entry.spans.items():
        load[f"{field}.span"] = span / MAX_SPAN
        load[f"{field}.weight"] = (rows[f"{field}.postings"] + 2 * rows[f"{field}.words"]) / _MAX_WEIGHT
    return load


def _postings(entry: MusicSegment) -> int:
    return sum(entry.layout[f"{field}.postings"][0] for field in entry.spans)


def plan_merges(entries: Iterable[MusicSegment]) -> list[list[MusicSegment]]:
    """Groups of segments of one kind, each to become one segment."""
    ordered = sorted(entries, key=_postings)
    lighter = worth = 0
    for rank, entry in enumerate(ordered):
        if rank and (lighter * _GROWTH >= _postings(entry) or _postings(entry) < _SMALL):
            worth = rank + 1
        lighter += _postings(entry)
    groups: list[list[MusicSegment]] = []
    loads: list[dict[str, float]] = []
    for entry in ordered[:worth]:
        load = _load(entry)
        if not groups or any(loads[-1][limit] + share > 1 for limit, share in load.items()):
            groups.append([])
            loads.append(dict.fromkeys(load, 0.0))
        groups[-1].append(entry)
        loads[-1] = {limit: loads[-1][limit] + share for limit, share in load.items()}
    groups += [[entry] for entry in ordered[worth:]]
    return [
        group
        for group in groups
        if len(group) > 1 or group[0].deleted_count() > _MAX_DELETED * group[0].doc_count_all()
    ]
