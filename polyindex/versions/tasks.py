"""The work that workers do for `duplicates`: stored pieces to links, and outside files to overlaps."""

from itertools import islice
from typing import NamedTuple

from corpus_tools.collection import Item
from corpus_tools.errors import ReadError
from corpus_tools.reading import parse_notes
from polyindex.store.rows import as_stored
from polyindex.store.snapshot import Mask
from polyindex.versions.comparing import compare
from polyindex.versions.probe import make_probe
from polyindex.versions.results import Overlap
from polyindex.versions.seeding import find_candidates
from polyindex.versions.settings import load_settings
from polyindex.versions.sharing import SharedPieces
from polyindex.versions.similar import rank_versions

_MOST_ALIKE = 2  # the copies of one file are linked through the first of them


class Link(NamedTuple):
    """Two records that are the same piece."""

    one: int
    other: int
    score: float
    is_copy: bool


def link_pieces(shared: SharedPieces, allowed: Mask, numbers: list[int]) -> list[list[Link]]:
    """For each of these pieces, links to its nearest versions. The rest are reached through them."""
    pieces, effort = shared.open(), load_settings().duplicates
    links = []
    for number in numbers:
        probe = make_probe(pieces, pieces.notes(number))
        candidates = find_candidates(pieces, allowed, probe, effort.postings, _MOST_ALIKE)
        others = islice((other for other in candidates if other.number != number), effort.pieces)
        found = ((other.number, compare(pieces, probe, other)) for other in others)
        links.append(
            [
                Link(number, other, version.score, version.relation == "copy")
                for other, version in found
                if version and version.relation != "passage"
            ]
        )
    return links


def check_files(shared: SharedPieces, allowed: Mask, items: list[Item]) -> list[Overlap]:
    """What each file shares with the allowed pieces, or why it cannot be read."""
    pieces, overlaps = shared.open(), []
    for item in items:
        try:
            if item.cause:
                raise ReadError(item.cause)
            notes = parse_notes(item.data, item.id)
            if not len(notes):
                raise ReadError("no pitched notes")
        except ReadError as error:
            overlaps.append(Overlap(item.id, [], str(error)))
        else:
            versions = rank_versions(pieces, allowed, as_stored(notes), load_settings().against_top)
            overlaps.append(Overlap(item.id, [version for version in versions if version.convincing]))
    return overlaps
