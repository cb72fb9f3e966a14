"""The work that workers do for `duplicates`: stored pieces to links, and outside files to overlaps."""

import zlib
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from corpus_tools.collection import Item
from corpus_tools.errors import ReadError
from corpus_tools.reading import parse_notes
from kernel_tools.arrays import Mask
from polyindex.passages.probe import make_probe
from polyindex.store.handle import Handle
from polyindex.store.note_columns import as_stored
from polyindex.store.snapshot import RecordSet, Snapshot
from polyindex.versions.comparing import compare
from polyindex.versions.results import Overlap, Version
from polyindex.versions.settings import SETTINGS
from polyindex.versions.shortlist import find_candidates
from polyindex.versions.similar import rank_versions

_MOST_ALIKE = 2  # the copies of one file are linked through the first of them
_CELL = 4.0  # seconds


class Scope:
    """The pieces to search. It goes with every task, so it travels as a few bytes."""

    def __init__(self, snapshot: Snapshot, allowed: Mask) -> None:
        self._handle, self._packed = Handle.of(snapshot), zlib.compress(allowed.tobytes())

    def open(self) -> tuple[RecordSet, Mask]:
        """The commit's pieces, and which of them are allowed."""
        return self._handle.open().pieces, np.frombuffer(zlib.decompress(self._packed), bool).copy()


class End(NamedTuple):
    """A record, the share of its notes that a link covers, and where: a bit for each few seconds."""

    number: int
    share: float
    cells: int


class Link(NamedTuple):
    """Two records that are the same piece."""

    one: End
    other: End
    score: float
    is_copy: bool


class Job(NamedTuple):
    """A record to find versions of, and the records that are known already."""

    number: int
    known: list[int]


def link_pieces(scope: Scope, jobs: list[Job]) -> list[tuple[int, list[Link]]]:
    """Each of these records with links to its nearest versions. The rest are reached through them."""
    (pieces, in_scope), effort, found = scope.open(), SETTINGS.duplicates, []
    for number, known in jobs:
        probe, allowed = make_probe(pieces, pieces.notes(number)), in_scope.copy()
        allowed[known] = False
        candidates = find_candidates(pieces, allowed, probe, effort.postings, _MOST_ALIKE)
        links = []
        for other in islice((other for other in candidates if other.number != number), effort.pieces):
            version = compare(pieces, probe, other)
            if version and version.relation in ("copy", "version"):
                links.append(_link(number, other.number, version))
        found.append((number, links))
    return found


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


def warm_up(scope: Scope) -> None:
    """Compile the kernels once, so that the workers need not each do it."""
    pieces, _ = scope.open()
    for number in islice(pieces, 1):
        rank_versions(pieces, pieces.live, pieces.notes(number), 1)


def check_files(scope: Scope, items: list[Item]) -> list[Overlap]:
    """What each file shares with the allowed pieces, or why it cannot be read."""
    (pieces, allowed), overlaps, top = scope.open(), [], SETTINGS.against_top
    for item in items:
        try:
            if item.cause:
                raise ReadError(item.cause)
            notes = parse_notes(item.data, item.id) if item.notes is None else item.notes
            if not len(notes):
                raise ReadError("no pitched notes")
        except ReadError as error:
            overlaps.append(Overlap(item.id, [], str(error)))
        else:
            versions = rank_versions(pieces, allowed, as_stored(notes), top)
            overlaps.append(Overlap(item.id, [version for version in versions if version.convincing][:top]))
    return overlaps
