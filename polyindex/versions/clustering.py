"""From links between pieces to clusters. Neither the order of the links nor the records' numbers matter."""

from collections import defaultdict
from itertools import combinations

import numpy as np

from polyindex.store.snapshot import RecordSet
from polyindex.versions.results import Cluster, Member
from polyindex.versions.settings import load_settings
from polyindex.versions.tasks import Link

_MOST_COMMON = 0.2  # of the shorter of two stretches, if they are to count as different music


def links_to_clusters(pieces: RecordSet, links: list[Link]) -> list[Cluster]:
    """The groups that the links join, largest first."""
    links = drop_medleys(links)
    closest: dict[int, tuple[float, int, int]] = {}
    for link in links:
        for one, other in ((link.one.number, link.other.number), (link.other.number, link.one.number)):
            nearness = -link.score, int(pieces.keys[other]), other
            closest[one] = min(nearness, closest.get(one, nearness))
    names = {}
    for number in closest:
        details = pieces.details(number)
        names[number] = details["id"], details["title"], details["composer"]
    cluster_of = label_components(len(pieces.live), links)
    version_of = label_components(len(pieces.live), [link for link in links if link.is_copy])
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


def drop_medleys(links: list[Link]) -> list[Link]:
    """The links without those from a medley to its parts, which would join pieces that share nothing.

    A medley, or a sonata in one file, holds most of two other pieces, in different places. Its own versions
    are medleys too, whichever of the parts their links happen to reach.
    """
    whole = load_settings().whole_share
    parts: dict[int, set[int]] = defaultdict(set)
    for link in links:
        for end, far in ((link.one, link.other), (link.other, link.one)):
            if far.share >= whole > end.share:
                parts[end.number].add(end.cells)
    medleys = {number for number, cells in parts.items() if any(map(_are_apart, combinations(cells, 2)))}
    if not medleys:
        return links
    equals = [link for link in links if min(link.one.share, link.other.share) >= whole]
    labels = label_components(1 + max(end.number for link in links for end in link[:2]), equals)
    marked = {labels[number] for number in medleys}
    return [
        link
        for link in links
        if not any(end.share < whole and labels[end.number] in marked for end in (link.one, link.other))
    ]


def _are_apart(cells: tuple[int, int]) -> bool:
    return (cells[0] & cells[1]).bit_count() < _MOST_COMMON * min(map(int.bit_count, cells))


def label_components(count: int, links: list[Link]) -> list[int]:
    """A label for each of `count` records, which it shares with all that links lead to."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.array([(link.one.number, link.other.number) for link in links], np.int64).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links), bool), tuple(ends)), (count, count))
    return list(connected_components(graph, directed=False)[1].tolist())
