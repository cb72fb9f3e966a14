"""One run of indexing: words first, committed as they come, and then patterns."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from polyindex.errors import InputError
from polyindex.indexing import tasks, warm_up
from polyindex.indexing.changes import Changes, Metadata, origin_key
from polyindex.indexing.roots import warn
from polyindex.store.commits import Commit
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
_BATCH_BYTES, _BATCH_NOTES = (1 << 20, 4 << 20), (10_000, 100_000)  # the least and the most
_SCORE_COST = 100  # a byte of a score takes about this many times as long to read as a byte of MIDI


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
        pieces, stamps, before = _pieces(writer), writer.read_stamps(), _outline(state)
        held = set(pieces.keys[pieces.live].tolist())
        state.metadata_fields = _with_fields(state.metadata_fields, metadata)
        changes = Changes(state, pieces, paths, metadata, stamps)
        del pieces  # its mappings would keep merged segments on the disk
        batches = _batches(changes.uploads(), _reading_cost, self._share(changes.total_bytes, _BATCH_BYTES))
        task, done = partial(tasks.index_files, writer.drafter), 0
        for outcome in self._workers.map(task, batches, warm_up=partial(warm_up.words, state.profile)):
            self._store_pieces(outcome, held)
            done = min(done + outcome.size, changes.read_bytes)  # archives hold more than their size
            self._progress("Reading", done, changes.total_bytes)
        if 0 < done < changes.total_bytes:  # the last files were unchanged, or not counted yet
            self._progress("Reading", changes.total_bytes, changes.total_bytes)
        gone = [id_to_key(piece_id) for piece_id in changes.gone if state.skipped.pop(piece_id, None) is None]
        writer.delete_pieces(gone)
        summary.removed += len(gone)
        summary.unchanged = len(held) - summary.replaced - summary.removed
        summary.skipped |= changes.unreadable
        state.archives |= changes.finished
        if summary.added or summary.replaced or summary.removed or before != _outline(state):
            self._commit()
        if changes.stamps != stamps:
            writer.write_stamps(changes.stamps)
        self._merge("piece")
        changes.warn_of_unused_metadata()

    def _store_pieces(self, outcome: tasks.Outcome, held: set[int]) -> None:
        skipped, summary = self._writer.state.skipped, self.summary
        self._writer.delete_pieces([key for key in outcome.keys if key in held])
        replaced = sum(id_to_key(piece_id) in held for piece_id in outcome.ids)
        summary.added += len(outcome.ids) - replaced
        summary.replaced += replaced
        summary.removed += sum(id_to_key(piece_id) in held for piece_id in outcome.skipped)
        summary.skipped |= {piece_id: entry["cause"] for piece_id, entry in outcome.skipped.items()}
        summary.repaired |= outcome.repaired
        for piece_id in outcome.ids:
            skipped.pop(piece_id, None)
        skipped |= outcome.skipped
        self._adopt(outcome, "piece")

    def add_patterns(self) -> None:
        """Discover the patterns of every piece that has not been through discovery."""
        profile, waiting = self._writer.state.profile, list(_undiscovered(_pieces(self._writer)))
        if total := sum(len(sizes) for _, sizes in waiting):
            from polyindex.patterns.presets import load_preset

            preset, done = load_preset(profile.patterns), 0
            size = self._share(sum(sum(sizes.values()) for _, sizes in waiting), _BATCH_NOTES)
            batches = (
                (e, batch) for e, sizes in waiting for batch in _batches(sizes, sizes.__getitem__, size)
            )
            self._progress("Finding patterns", 0, total)
            task = partial(tasks.index_patterns, self._writer.drafter, preset)
            for outcome in self._workers.map(
                task, batches, warm_up=partial(warm_up.patterns, profile, preset)
            ):
                self._writer.mark_discovered(outcome.keys)
                self.summary.patterns += sum(draft.entry.doc_count() for draft in outcome.drafts)
                self._adopt(outcome, "pattern")
                for piece_id, cause in outcome.failed.items():
                    warn(f"discovery failed on {piece_id}, which the next run will try again: {cause}")
                done += len(outcome.ids) + len(outcome.failed)
                self._progress("Finding patterns", done, total)
            self._commit()
        self._merge("pattern")

    def _share(self, total: int, limits: tuple[int, int]) -> int:
        """The size of a batch: small enough for each worker to get several."""
        return min(max(total // (4 * self._workers.jobs), limits[0]), limits[1])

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
    """Delete pieces and their patterns, or forget skipped files. If any id is unknown, nothing is deleted."""
    pieces, state = _pieces(writer), writer.state
    for piece_id in dict.fromkeys(ids):
        entry = state.skipped.pop(piece_id, None) or pieces.details(pieces.find(piece_id))
        state.archives.pop(origin_key(entry["origin"]), None)
    writer.delete_pieces([id_to_key(piece_id) for piece_id in ids])
    writer.commit()
    return len(set(ids))


def _pieces(writer: Writer) -> RecordSet:
    return Snapshot(writer.folder, writer.state).pieces


def _with_fields(known: list[str], metadata: Metadata) -> list[str]:
    names = {name for fields in metadata.values() for name, value in fields.items() if value}
    if taken := sorted(names & RESERVED):
        raise InputError(f"the metadata column '{taken[0]}' has the name of a built-in field: rename it")
    return sorted(names.union(known))


def _outline(state: Commit) -> str:
    """What a commit holds besides its segments, in a form that shows whether it has changed."""
    return repr((state.roots, state.archives, state.metadata_fields, state.skipped))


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


def _undiscovered(pieces: RecordSet) -> Iterator[tuple[MusicSegment, dict[int, int]]]:
    """Each segment, with the number of notes in each of its records that awaits discovery."""
    for segment in pieces.segments:
        sizes, live = segment.records["notes.rows"].tolist(), np.flatnonzero(segment.live).tolist()
        yield (
            segment.entry,
            {record: sizes[record] for record in live if record not in segment.entry.discovered},
        )
