"""The work that goes to workers: the pieces to search, batches of jobs on them, and outside files."""

import zlib
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

import numpy as np

from corpus_tools.collection import Item
from corpus_tools.errors import ReadError
from corpus_tools.notes import Notes
from corpus_tools.reading import parse_notes
from kernel_tools.arrays import Mask
from polyindex.passages.probe import make_probe
from polyindex.store.handle import Handle
from polyindex.store.note_columns import as_stored
from polyindex.store.snapshot import RecordSet, Snapshot
from polyindex.versions.comparing import is_too_short
from polyindex.versions.results import Overlap
from polyindex.versions.settings import SETTINGS
from polyindex.versions.similar import TOO_SHORT, rank_versions
from polyindex.workers import Workers

Job = TypeVar("Job")
Result = TypeVar("Result")

_BATCH_JOBS = 100


class Scope:
    """The pieces to search. It goes with every task, so it travels as a few bytes."""

    def __init__(self, snapshot: Snapshot, allowed: Mask) -> None:
        self._handle, self._packed = Handle.of(snapshot), zlib.compress(allowed.tobytes())

    def open(self) -> tuple[RecordSet, Mask]:
        """The commit's pieces, and which of them are allowed."""
        return self._handle.open().pieces, np.frombuffer(zlib.decompress(self._packed), bool).copy()


def share_out(
    scope: Scope,
    task: Callable[[RecordSet, Mask, Job], Result],
    jobs: Sequence[Job],
    workers: Workers,
    progress: Callable[[int, int], None],
) -> list[Result]:
    """The result of each job, in any order. `task` gets the pieces, and which of them are allowed."""
    batches = (jobs[start : start + _BATCH_JOBS] for start in range(0, len(jobs), _BATCH_JOBS))
    results: list[Result] = []
    for found in workers.map(partial(_do_batch, scope, task), batches, warm_up=partial(warm_up, scope)):
        results += found
        progress(len(results), len(jobs))
    return results


def _do_batch(
    scope: Scope, task: Callable[[RecordSet, Mask, Job], Result], jobs: Sequence[Job]
) -> list[Result]:
    pieces, allowed = scope.open()
    return [task(pieces, allowed, job) for job in jobs]


def warm_up(scope: Scope) -> None:
    """Compile the kernels once, so that the workers need not each do it."""
    pieces, _ = scope.open()
    for number in islice(pieces, 1):
        rank_versions(pieces, pieces.live, make_probe(pieces, pieces.notes(number)), 1)


def check_files(scope: Scope, items: list[Item]) -> list[Overlap]:
    """What each file shares with the allowed pieces, or why it cannot be read."""
    (pieces, allowed), overlaps = scope.open(), []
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
            overlaps.append(_check_notes(pieces, allowed, item.id, notes))
    return overlaps


def _check_notes(pieces: RecordSet, allowed: Mask, name: str, notes: Notes) -> Overlap:
    probe, top = make_probe(pieces, as_stored(notes)), SETTINGS.against_top
    hits = [hit for hit in rank_versions(pieces, allowed, probe, top) if hit.convincing]
    if not hits and is_too_short(probe):
        return Overlap(name, [], TOO_SHORT)
    listed = {hit.id for hit in sorted(hits, key=lambda hit: not hit.is_leak)[:top]}
    return Overlap(name, [hit for hit in hits if hit.id in listed])
