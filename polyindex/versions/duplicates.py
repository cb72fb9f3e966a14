"""Grouping a collection into clusters of the same piece, and checking outside files against it."""

import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from corpus_tools.collection import Item
from polyindex.errors import PolyindexWarning
from polyindex.store.snapshot import RecordSet
from polyindex.versions.clustering import label_components, links_to_clusters
from polyindex.versions.outside import list_outside, read_batches
from polyindex.versions.results import Cluster, Overlap
from polyindex.versions.settings import SETTINGS
from polyindex.versions.tasks import Job, Link, Scope, check_files, link_pieces, warm_up
from polyindex.workers import Progress, Workers

_BATCH_PIECES = 100
_SCOUTS = 2  # the pieces of a cluster that search past it


def find_clusters(scope: Scope, workers: Workers, progress: Progress) -> list[Cluster]:
    """The groups of allowed pieces that links join, largest first."""
    (pieces, allowed), task = scope.open(), partial(link_pieces, scope)
    jobs = [Job(number, []) for number in np.flatnonzero(allowed).tolist()]
    links: list[Link] = []
    stage, is_first = "comparing", True
    while jobs:
        batches = (jobs[start : start + _BATCH_PIECES] for start in range(0, len(jobs), _BATCH_PIECES))
        crowded, done = [], 0
        for found in workers.map(task, batches, warm_up=partial(warm_up, scope)):
            for number, own in found:
                links += own
                if len(own) >= (SETTINGS.duplicates.pieces // 2 if is_first else 1):
                    crowded.append(number)
            done += len(found)
            progress(stage, done, len(jobs))
        jobs, stage, is_first = _look_beyond(pieces, links, crowded), "joining clusters", False
    return links_to_clusters(pieces, links)


def _look_beyond(pieces: RecordSet, links: list[Link], crowded: list[int]) -> list[Job]:
    """Jobs that search past the clusters of the crowded pieces.

    Dozens of edits of one file are all each other's nearest, and would hide every other arrangement.
    """
    labels = label_components(len(pieces.live), links)
    scouts: dict[int, list[int]] = defaultdict(list)
    for number in sorted(crowded, key=pieces.keys.__getitem__):
        scouts[labels[number]].append(number)
    members: dict[int, list[int]] = defaultdict(list)
    for number, label in enumerate(labels):
        if label in scouts:
            members[label].append(number)
    return [Job(number, members[label]) for label, numbers in scouts.items() for number in numbers[:_SCOUTS]]


def find_overlaps(
    scope: Scope, paths: list[Path], named: list[Item], workers: Workers, progress: Progress
) -> list[Overlap]:
    """An entry for each file and `named` piece, in order of id. Each that cannot be read gives a warning."""
    listing = list_outside(paths, named)
    overlaps = [Overlap(name, [], cause) for name, cause in listing.unreadable.items()]
    task, batches = partial(check_files, scope), read_batches([*listing.sources, *named], progress)
    for found in workers.map(task, batches, warm_up=partial(warm_up, scope)):
        overlaps += found
    overlaps.sort(key=lambda overlap: overlap.file)
    for overlap in overlaps:
        if overlap.skipped:
            warnings.warn(
                f"{overlap.file} was not checked: {overlap.skipped}", PolyindexWarning, stacklevel=3
            )
    return overlaps
