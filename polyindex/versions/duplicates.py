"""Grouping a collection into clusters of the same piece, and checking outside files against it."""

from functools import partial
from pathlib import Path

from corpus_tools.collection import Item
from polyindex.contents import in_id_order
from polyindex.errors import InputError, warn
from polyindex.versions.clustering import drop_medleys, links_to_clusters
from polyindex.versions.keeping import find_spares
from polyindex.versions.linking import Rule, find_links, group_by_label, label_components
from polyindex.versions.outside import list_outside, read_batches
from polyindex.versions.results import Cluster, Overlap, Version
from polyindex.versions.settings import SETTINGS
from polyindex.versions.similar import Effort
from polyindex.versions.tasks import Scope, check_files, share_out, warm_up
from polyindex.workers import Progress, Workers


def _is_same_piece(hit: Version) -> bool:
    if hit.relation == "harmony":
        return hit.convincing and min(hit.query_share, hit.share) >= SETTINGS.most_share
    return hit.relation in ("copy", "version")


SAME_PIECE = Rule(Effort(**SETTINGS.effort.duplicates._asdict()), _is_same_piece, scouts=2)


def find_clusters(scope: Scope, workers: Workers, progress: Progress) -> list[Cluster]:
    """The groups of allowed pieces that links join, largest first."""
    pieces, allowed = scope.open()
    links = drop_medleys(len(pieces.live), find_links(scope, SAME_PIECE, workers, progress))
    labels = label_components(len(pieces.live), [link for link in links if link.is_copy])
    chains = [group for group in group_by_label(in_id_order(pieces, allowed), labels) if len(group) > 1]
    spares = share_out(scope, find_spares, chains, workers, partial(progress, "checking copies"))
    return links_to_clusters(pieces, links, [spare for some in spares for spare in some])


def find_overlaps(
    scope: Scope, paths: list[Path], named: list[Item], workers: Workers, progress: Progress
) -> list[Overlap]:
    """An entry for each file and `named` piece, in order of id. Each that cannot be read gives a warning."""
    listing = list_outside(paths, named)
    pieces, allowed = scope.open()
    if not allowed.any():  # else every file would be called clear
        cause = "no piece passes the filter" if len(pieces) else "the index is empty"
        raise InputError(f"{cause}, so there is nothing to check against")
    overlaps = [Overlap(name, [], cause) for name, cause in listing.unreadable.items()]
    task, batches = partial(check_files, scope), read_batches([*listing.sources, *named], progress)
    for found in workers.map(task, batches, warm_up=partial(warm_up, scope)):
        overlaps += found
    overlaps.sort(key=lambda overlap: overlap.file)
    for overlap in overlaps:
        if overlap.skipped:
            warn(f"{overlap.file} was not checked: {overlap.skipped}")
    return overlaps
