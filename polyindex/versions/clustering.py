"""From links between pieces to clusters. Neither the order of the links nor the records' numbers matter."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from polyindex.store.snapshot import RecordSet
from polyindex.versions.keeping import Spare
from polyindex.versions.linking import Link, group_by_label, label_components
from polyindex.versions.results import Cluster, Member, names_of
from polyindex.versions.settings import SETTINGS


class _Part(NamedTuple):
    """A record, and the cells of another piece in which it is heard."""

    number: int
    cells: int


def links_to_clusters(pieces: RecordSet, links: list[Link], spares: list[Spare]) -> list[Cluster]:
    """The groups that the links join, largest first."""
    closest: dict[int, tuple[float, int, int]] = {}
    for link in links:
        for one, other in ((link.one.number, link.other.number), (link.other.number, link.one.number)):
            nearness = -link.score, int(pieces.keys[other]), other
            closest[one] = min(nearness, closest.get(one, nearness))
    names = {number: names_of(pieces.details(number)) for number in closest}
    in_order = sorted(names, key=names.__getitem__)
    copies: dict[int, list[Spare]] = defaultdict(list)
    for spare in sorted(spares, key=lambda spare: names[spare.number]):
        copies[spare.kept].append(spare)
    dropped = {spare.number for spare in spares}

    def members(kept: list[int]) -> Iterator[Member]:
        for version, number in enumerate(kept, 1):
            (score, _, nearest), own_id = closest[number], names[number][0]
            yield Member(*names[number], version, None, names[nearest][0], -score)
            for spare in copies[number]:
                yield Member(*names[spare.number], version, own_id, own_id, spare.score)

    labels = label_components(len(pieces.live), links)
    groups = group_by_label((number for number in in_order if number not in dropped), labels)
    clusters = [Cluster(list(members(kept))) for kept in groups]
    return sorted(clusters, key=lambda cluster: -len(cluster.members))


def drop_medleys(count: int, links: list[Link]) -> list[Link]:
    """The links without those from a medley to its parts, which would join pieces that share nothing.

    A medley, or a sonata in one file, meets two pieces in different places, and nothing else joins the two.
    Its own versions are medleys too, whichever of the parts their links happen to reach.
    """
    whole = SETTINGS.whole_share
    parts: dict[int, list[_Part]] = defaultdict(list)
    for link in links:
        for end, far in ((link.one, link.other), (link.other, link.one)):
            if end.share < SETTINGS.part_share:
                parts[end.number].append(_Part(far.number, end.cells))
    whole_links = [link for link in links if min(link.one.share, link.other.share) >= whole]
    equals = label_components(count, whole_links)

    def drop_bridges(labels: Sequence[int]) -> list[Link]:
        bridges = {equals[number] for number, own in parts.items() if _lie_apart(own, labels)}
        return [
            link
            for link in links
            if not any(end.share < whole and equals[end.number] in bridges for end in (link.one, link.other))
        ]

    # First suspect all that meet two records in different places; then clear those whose two stay joined.
    return drop_bridges(label_components(count, drop_bridges(range(count))))


def _lie_apart(parts: list[_Part], labels: Sequence[int]) -> bool:
    """Whether two parts with different labels have little of the piece in common."""
    return any(
        labels[one.number] != labels[other.number]
        and (one.cells & other.cells).bit_count()
        < SETTINGS.part_overlap * min(one.cells.bit_count(), other.cells.bit_count())
        for one, other in combinations(parts, 2)
    )
