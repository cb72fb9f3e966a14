"""Searching with every piece of a collection, and the links between pieces that it gives."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from kernel_tools.arrays import Mask
from polyindex.passages.probe import make_probe
from polyindex.store.snapshot import RecordSet
from polyindex.versions.results import Version
from polyindex.versions.similar import Effort, find_versions
from polyindex.versions.tasks import Scope, share_out
from polyindex.workers import Progress, Workers

_CELL = 4.0  # seconds


class End(NamedTuple):
    """A record, the share of its notes that a link covers, and where: a bit for each few seconds."""

    number: int
    share: float
    cells: int


class Link(NamedTuple):
    """Two records that belong together."""

    one: End
    other: End
    score: float
    is_copy: bool


class Rule(NamedTuple):
    """How far to look, which hits are links, and how many crowded pieces of a group search past it."""

    effort: Effort
    joins: Callable[[Version], bool]
    scouts: int | None


class _Job(NamedTuple):
    """A record to search with, and the records that are known to belong with it."""

    number: int
    known: list[int]


def find_links(scope: Scope, rule: Rule, workers: Workers, progress: Progress) -> list[Link]:
    """Links from each allowed piece to its nearest. The rest of its group are reached through them."""
    pieces, allowed = scope.open()
    jobs = [_Job(number, []) for number in np.flatnonzero(allowed).tolist()]
    links: list[Link] = []
    stage, crowd = "comparing", rule.effort.pieces // 2
    while jobs:
        found = share_out(scope, partial(_link_piece, rule), jobs, workers, partial(progress, stage))
        links += [link for own in found for link in own]
        crowded = [own[0].one.number for own in found if len(own) >= crowd]
        jobs, stage, crowd = _look_beyond(pieces, links, crowded, rule.scouts), "joining groups", 1
    return links


def label_components(count: int, links: list[Link]) -> list[int]:
    """A label for each of `count` records, which it shares with all that links lead to."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.array([(link.one.number, link.other.number) for link in links], np.int64).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links), bool), tuple(ends)), (count, count))
    return list(connected_components(graph, directed=False)[1].tolist())


def group_by_label(numbers: Iterable[int], labels: list[int]) -> list[list[int]]:
    """The records of each label. They keep their order, and the groups are in that of their first records."""
    groups: dict[int, list[int]] = defaultdict(list)
    for number in numbers:
        groups[labels[number]].append(number)
    return list(groups.values())


def _look_beyond(pieces: RecordSet, links: list[Link], crowded: list[int], scouts: int | None) -> list[_Job]:
    """Jobs that search past the groups of the crowded pieces.

    Dozens of edits of one file are all each other's nearest, and would hide every other arrangement.
    """
    labels = label_components(len(pieces.live), links)
    members = {labels[group[0]]: group for group in group_by_label(range(len(labels)), labels)}
    crowds = group_by_label(sorted(crowded, key=pieces.keys.__getitem__), labels)
    return [_Job(number, members[labels[number]]) for crowd in crowds for number in crowd[:scouts]]


def _link_piece(rule: Rule, pieces: RecordSet, in_scope: Mask, job: _Job) -> list[Link]:
    allowed = in_scope.copy()
    allowed[job.known] = False
    probe = make_probe(pieces, pieces.notes(job.number))
    hits = find_versions(pieces, allowed, probe, rule.effort, job.number.__eq__)
    return [_link(job.number, other, hit) for other, hit in hits.items() if rule.joins(hit)]


def _link(one: int, other: int, version: Version) -> Link:
    own_cells = _cells((passage.query_start, passage.query_end) for passage in version.passages)
    cells = _cells((passage.start, passage.end) for passage in version.passages)
    ends = End(one, version.query_share, own_cells), End(other, version.share, cells)
    return Link(*ends, version.score, version.relation == "copy")


def _cells(spans: Iterable[tuple[float, float]]) -> int:
    bits = 0
    for start, end in spans:
        first, last = (max(round(time / _CELL), 0) for time in (start, end))
        bits |= (1 << max(first, last)) - (1 << first)
    return bits
