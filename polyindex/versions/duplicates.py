"""Grouping a collection into clusters of the same piece, and checking outside files against it."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from corpus_tools.collection import Item, Source, unpack, walk
from corpus_tools.errors import ReadError
from polyindex.errors import InputError, PolyindexWarning
from polyindex.store.snapshot import Mask, RecordSet
from polyindex.versions.results import Cluster, Member, Overlap
from polyindex.versions.sharing import SharedPieces
from polyindex.versions.tasks import Link, check_files, link_pieces
from polyindex.workers import Progress, Workers

_BATCH_PIECES, _BATCH_FILES, _BATCH_BYTES = 100, 40, 4 << 20


def find_clusters(shared: SharedPieces, allowed: Mask, workers: Workers, progress: Progress) -> list[Cluster]:
    """The groups of allowed pieces that links join, largest first."""
    pieces, numbers = shared.open(), np.flatnonzero(allowed).tolist()
    task = partial(link_pieces, shared, allowed)
    batches = (numbers[start : start + _BATCH_PIECES] for start in range(0, len(numbers), _BATCH_PIECES))
    links: list[Link] = []
    done = 0
    for found in workers.map(task, batches, warm_up=lambda: task(numbers[:3])):
        links += (link for own in found for link in own)
        done += len(found)
        progress("comparing", done, len(numbers))
    return links_to_clusters(pieces, links)


def links_to_clusters(pieces: RecordSet, links: list[Link]) -> list[Cluster]:
    """The same clusters, in the same order, whatever the order of the links and the records' numbers."""
    closest: dict[int, tuple[float, int, int]] = {}
    for link in links:
        for one, other in ((link.one, link.other), (link.other, link.one)):
            nearness = -link.score, int(pieces.keys[other]), other
            closest[one] = min(nearness, closest.get(one, nearness))
    names = {}
    for number in closest:
        details = pieces.details(number)
        names[number] = details["id"], details["title"], details["composer"]
    cluster_of = _components(len(pieces.live), links)
    version_of = _components(len(pieces.live), [link for link in links if link.is_copy])
    groups: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number in sorted(names, key=names.__getitem__):
        groups[cluster_of[number]][version_of[number]].append(number)

    def member(number: int, version: int, first: int) -> Member:
        score, _, nearest = closest[number]
        copy_of = None if number == first else names[first][0]
        return Member(*names[number], version, copy_of, names[nearest][0], -score)

    clusters = [
        Cluster(
            [
                member(number, version, copies[0])
                for version, copies in enumerate(versions.values(), 1)
                for number in copies
            ]
        )
        for versions in groups.values()
    ]
    return sorted(clusters, key=lambda cluster: -len(cluster.members))


def _components(count: int, links: list[Link]) -> list[int]:
    """A label for each record, which it shares with all that links lead to."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.array([link[:2] for link in links], np.int64).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links), bool), tuple(ends)), (count, count))
    return list(connected_components(graph, directed=False)[1].tolist())


def find_overlaps(
    shared: SharedPieces, allowed: Mask, path: Path, workers: Workers, progress: Progress
) -> list[Overlap]:
    """An entry for each file at `path`, in order of id. Each that cannot be read gives a warning too."""
    try:
        listing = walk(path)
    except ReadError as error:
        raise InputError(str(error)) from None
    if not listing.sources:
        raise InputError(f"{path} holds no MIDI files, scores or archives")
    overlaps = [Overlap(name, [], cause) for name, cause in listing.unreadable.items()]
    task = partial(check_files, shared, allowed)
    warm_up = partial(link_pieces, shared, allowed, np.flatnonzero(allowed)[:3].tolist())
    for found in workers.map(task, _read_batches(listing.sources, progress), warm_up=warm_up):
        overlaps += found
    overlaps.sort(key=lambda overlap: overlap.file)
    for overlap in overlaps:
        if overlap.skipped:
            warnings.warn(
                f"{overlap.file} was not checked: {overlap.skipped}", PolyindexWarning, stacklevel=3
            )
    return overlaps


def _read_batches(sources: list[Source], progress: Progress) -> Iterator[list[Item]]:
    """The files' bytes go to the workers, so they need not see the folder."""
    batch: list[Item] = []
    for done, source in enumerate(sources, 1):
        for item in unpack(source):
            batch.append(item)
            if len(batch) == _BATCH_FILES or sum(len(each.data) for each in batch) >= _BATCH_BYTES:
                yield batch
                batch = []
        progress("checking", done, len(sources))
    if batch:
        yield batch
