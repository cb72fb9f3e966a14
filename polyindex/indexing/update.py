"""One run of indexing: words first, committed as they come, and then patterns."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from polyindex.errors import InputError, PolyindexWarning
from polyindex.indexing import tasks, warm_up
from polyindex.indexing.changes import Changes, Metadata, archive_name
from polyindex.store.merging import plan_merges
from polyindex.store.rows import id_to_key
from polyindex.store.schema import RESERVED
from polyindex.store.segment import MusicSegment
from polyindex.store.snapshot import RecordSet, Snapshot
from polyindex.store.writer import Writer
from polyindex.workers import Progress, Workers

Item = TypeVar("Item")

_COMMIT_SECONDS = 2.0  # at most this much finished work is lost in a crash
_MERGE_AFTER = 128  # new segments; a long run merges as it goes
_BATCH_BYTES, _MIN_BATCH_BYTES = 4 << 20, 1 << 20
_SCORE_COST = 100  # a byte of a score takes about this many times as long to read as a byte of MIDI
_BATCH_NOTES = 100_000


@dataclass
class Summary:
    """What a run did. `skipped` and `repaired` give the causes, by id."""

    added: int = 0
    replaced: int = 0
    removed: int = 0
    unchanged: int = 0
    patterns: int = 0
    skipped: dict[str, str] = field(default_factory=dict)
    repaired: dict[str, list[str]] = field(default_factory=dict)


class Update:
    """Brings an index up to date, under its writer's lock."""

    def __init__(self, writer: Writer, workers: Workers, progress: Progress) -> None:
        self._writer, self._workers, self._progress = writer, workers, progress
        self._committed, self._new_segments = time.monotonic(), 0
        self.summary = Summary()

    def add_pieces(self, paths: Sequence[Path], metadata: Metadata) -> None:
        """Add new files, replace changed ones, and drop those that are gone."""
        writer, state, summary = self._writer, self._writer.state, self.summary
        pieces = _pieces(writer)
        held = set(pieces.keys[pieces.live].tolist())
        before = repr((state.roots, state.archives, state.metadata_fields))
        state.metadata_fields = _with_fields(state.metadata_fields, metadata)
        changes = Changes(state, pieces, paths, metadata)
        size = min(max(changes.total_bytes // (4 * self._workers.jobs), _MIN_BATCH_BYTES), _BATCH_BYTES)
        batches = _batches(changes.uploads(), _reading_cost, size)
        task, done = partial(tasks.index_files, writer.drafter), 0
        for outcome in self._workers.map(task, batches, warm_up=partial(warm_up.words, state.profile)):
            writer.delete_pieces([key for key in outcome.keys if key in held])
            replaced = sum(id_to_key(piece_id) in held for piece_id in outcome.ids)
            summary.added, summary.replaced = (
                summary.added + len(outcome.ids) - replaced,
                summary.replaced + replaced,
            )
            summary.removed += sum(id_to_key(piece_id) in held for piece_id in outcome.skipped)
            summary.skipped |= {piece_id: entry["cause"] for piece_id, entry in outcome.skipped.items()}
            summary.repaired |= outcome.repaired
            for piece_id in outcome.ids:
                state.skipped.pop(piece_id, None)
            state.skipped |= outcome.skipped
            self._adopt(outcome, "piece")
            done = min(done + outcome.size, changes.read_bytes)  # archives hold more than their size
            self._progress("Reading", done, changes.total_bytes)
        gone = [id_to_key(piece_id) for piece_id in changes.gone if state.skipped.pop(piece_id, None) is None]
        writer.delete_pieces(gone)
        summary.removed += len(gone)
        summary.unchanged = len(held) - summary.replaced - summary.removed
        summary.skipped |= changes.unreadable
        state.archives |= changes.finished
        touched = summary.added or summary.replaced or summary.skipped or changes.gone
        if touched or before != repr((state.roots, state.archives, state.metadata_fields)):
            self._commit()
        self._merge("piece")
        _warn_of_unused(metadata.keys() - changes.seen)

    def add_patterns(self) -> None:
        """Discover the patterns of every piece that has not been through discovery."""
        pieces = _pieces(self._writer)
        batches, total = list(_undiscovered(pieces)), 0
        if batches:
            from polyindex.patterns.finding import load_preset

            preset, done = load_preset(self._writer.state.profile.patterns), 0
            total = sum(len(records) for _, records in batches)
            self._progress("Finding patterns", 0, total)
            task = partial(tasks.index_patterns, self._writer.drafter, preset)
            for outcome in self._workers.map(
                task, batches, warm_up=partial(warm_up.patterns, pieces.profile, preset)
            ):
                self._writer.mark_discovered(outcome.keys)
                self.summary.patterns += sum(draft.entry.doc_count() for draft in outcome.drafts)
                self._adopt(outcome, "pattern")
                done += len(outcome.ids)
                self._progress("Finding patterns", done, total)
            self._commit()
        self._merge("pattern")

    def _adopt(self, outcome: tasks.Outcome, kind: str) -> None:
        for draft in outcome.drafts:
            self._writer.adopt(draft)
        self._new_segments += len(outcome.drafts)
        if self._new_segments >= _MERGE_AFTER:
            self._commit()
            self._merge(kind)
        elif time.monotonic() - self._committed > _COMMIT_SECONDS:
            self._commit()

    def _commit(self) -> None:
        self._writer.commit()
        self._committed = time.monotonic()

    def _merge(self, kind: str) -> None:
        self._new_segments = 0
        groups = plan_merges(self._writer.segments(kind))
        if groups:
            self._progress("Merging", 0, len(groups))
        task = partial(tasks.merge_segments, self._writer.drafter)
        for done, (draft, merged) in enumerate(self._workers.map(task, groups), 1):
            self._writer.adopt(draft, replacing=merged)
            self._commit()
            self._progress("Merging", done, len(groups))


def remove_pieces(writer: Writer, ids: Sequence[str]) -> int:
    """Delete pieces and their patterns. If any id is unknown, nothing is deleted."""
    pieces = _pieces(writer)
    for number in [pieces.find(piece_id) for piece_id in ids]:
        writer.state.archives.pop(archive_name(pieces.details(number)["origin"]), None)
    writer.delete_pieces([id_to_key(piece_id) for piece_id in ids])
    writer.commit()
    return len(set(ids))


def _pieces(writer: Writer) -> RecordSet:
    return Snapshot(writer.folder, writer.state).pieces


def _with_fields(known: list[str], metadata: Metadata) -> list[str]:
    names = {name for fields in metadata.values() for name in fields}
    if taken := sorted(names & RESERVED):
        raise InputError(f"the metadata column '{taken[0]}' has the name of a built-in field: rename it")
    return sorted(names.union(known))


def _warn_of_unused(ids: set[str]) -> None:
    if ids:
        message = f"{len(ids):,} metadata row(s) name no file in the given folders, such as '{min(ids)}'"
        warnings.warn(message, PolyindexWarning, stacklevel=2)


def _reading_cost(upload: tasks.Upload) -> int:
    return (len(upload.data) + 1000) * (1 if upload.data.startswith((b"MThd", b"RIFF")) else _SCORE_COST)


def _batches(items: Iterable[Item], weigh: Callable[[Item], int], size: int) -> Iterator[list[Item]]:
    batch: list[Item] = []
    weight = 0
    for item in items:
        batch.append(item)
        weight += weigh(item)
        if weight >= size:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch


def _undiscovered(pieces: RecordSet) -> Iterator[tuple[MusicSegment, list[int]]]:
    for segment in pieces.segments:
        waiting = [n for n in np.flatnonzero(segment.live).tolist() if n not in segment.entry.discovered]
        for batch in _batches(waiting, segment.records["notes.rows"].tolist().__getitem__, _BATCH_NOTES):
            yield segment.entry, batch
