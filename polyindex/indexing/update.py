"""One run of indexing: moves and removals, then words, committed as they come, then fields, then patterns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from corpus_tools.collection import Item
from corpus_tools.files import ABC_SUFFIXES, KERN_SUFFIXES, is_archive
from corpus_tools.reading import reader_version
from polyindex.errors import warn
from polyindex.indexing import tasks, warm_up
from polyindex.indexing.changes import Changes, scan_paths
from polyindex.indexing.details import with_rows
from polyindex.indexing.metadata import Table
from polyindex.indexing.named import check_names, uploads_of
from polyindex.indexing.paths import within
from polyindex.indexing.reading import Reading, Upload
from polyindex.indexing.roots import Roots
from polyindex.indexing.scanning import Scan
from polyindex.indexing.sharing import keep_share, take_census, would_hold
from polyindex.indexing.stored import Shelf
from polyindex.indexing.storing import Storer, batches
from polyindex.indexing.summary import Tally
from polyindex.store.ledger import Entry, Fields
from polyindex.store.rows import id_to_key
from polyindex.store.segment import MusicSegment
from polyindex.store.shard import WHOLE
from polyindex.store.snapshot import RecordSet
from polyindex.store.writer import Writer
from polyindex.workers import Progress, Workers

_BATCH_BYTES, _BATCH_NOTES = (1 << 20, 4 << 20), (10_000, 100_000)  # the least and the most
_DENSE_COST = 10  # a byte of ABC, kern or .mxl takes about this many times as long as one of MIDI or XML


class Update:
    """Brings an index up to date, under its writer's lock. A dry run changes only the ledger in memory."""

    def __init__(
        self, writer: Writer, workers: Workers, progress: Progress, *, dry_run: bool = False
    ) -> None:
        self._writer, self._workers, self._progress, self._dry_run = writer, workers, progress, dry_run
        self._storer, self._tally = Storer(writer, workers, progress), Tally()
        self._ledger = writer.snapshot().ledger
        self._is_changed, self._read_bytes = False, 0
        self.summary = self._tally.summary

    def add_pieces(
        self, paths: Sequence[Path], named: Sequence[Item], metadata: dict[str, Fields], index: Path
    ) -> None:
        """Add the `named` pieces; add, follow, replace and drop files as they have changed; set fields."""
        ledger, table, roots = self._ledger, Table(metadata), Roots(self._ledger)
        folders = repr((ledger.roots, ledger.mounts))
        scan = scan_paths(paths, ledger, roots, index)
        census = take_census(self._writer.state, scan, roots, named)
        self._add_named(named, table)
        keep_share(scan, ledger, roots, self._writer.state.shard)
        changes = Changes(ledger, roots, scan, Shelf(self._writer.snapshot()), self._progress)
        self._read(scan, table, changes)
        if table:
            self._describe(table, _is_given(scan, named) if paths or named else None)
        if self._writer.state.shard == WHOLE:  # a shard needs every root, to share out files as the others do
            roots.prune()
        if folders != repr((ledger.roots, ledger.mounts)) or census != self._writer.state.census:
            self._writer.state.census = census  # only now, so that a run that was cut short shows
            self._note_change()
        self._tally.total(sum(not cause for entry in ledger.held for cause in entry.tunes.values()))
        if not self._dry_run:
            if self._is_changed:
                self._storer.commit()
            self._storer.merge()

    def _add_named(self, named: Sequence[Item], table: Table) -> None:
        check_names(named, self._ledger)
        if own := [item for item in named if self._writer.state.shard.holds(item.id)]:
            self._read_bytes = total = sum(item.size for item in own)
            self._store(uploads_of(own, self._ledger, table, Shelf(self._writer.snapshot())), total)
            self._read_bytes = 0

    def _note_change(self) -> None:
        self._storer.ledger, self._is_changed = self._ledger, True

    def _rearrange(self, changes: Changes) -> None:
        """Drop and rename pieces. No commit comes between these, since one may take another's id."""
        gone = [name for entry in changes.gone for name in entry.pieces.values()]
        renamed = {
            name: (new, label)
            for old, new in changes.pairs
            if old.id != new.id
            for label, name in old.pieces.items()
        }
        changes.apply()
        if changes.gone or changes.new or any(old != new for old, new in changes.pairs):
            self._note_change()
        self._tally.move({name: new.piece_id(label) for name, (new, label) in renamed.items()}, gone)
        if changes.unreadable:
            files = self._ledger.by_path()
            self.summary.skipped |= {files[path][0].id: cause for path, cause in changes.unreadable.items()}
        if not self._dry_run:
            self._writer.delete_pieces(list(map(id_to_key, gone)))
            self._storer.amend(renamed)

    def _read(self, scan: Scan, table: Table, changes: Changes) -> None:
        """Read each file that is new or changed, or that a newer reader may read differently."""
        shelf: Shelf | None = Shelf(self._writer.snapshot())
        stored = {new.id: old for old, new in changes.pairs} | changes.donors  # as the shelf has them
        self._rearrange(changes)
        table.follow(changes.pairs, self._ledger.entries)
        waiting = [e for e in self._ledger.entries.values() if e.path in scan.sources and _is_unread(e)]
        paths = {entry.path for entry in waiting}
        files = {e.path: e for e in self._ledger.entries.values() if e.path in paths and not e.member}
        if not any(stored.get(entry.id, entry).pieces for entry in waiting):
            shelf = None  # its mappings would keep merged segments on the disk

        def upload(entry: Entry, item: Item) -> Upload:
            labels = stored.get(entry.id, entry).pieces
            olds = {label: shelf[name] for label, name in labels.items()} if shelf else {}
            return Upload(entry, item, table.rows_of(entry), olds)

        archives: list[Entry] = []
        items = (item for own in files.values() for item in self._unread(own, scan, archives))
        self._store((upload(*item) for item in items), sum(scan.sources[path].size for path in files))
        for entry in archives:  # only now are all their members stored
            self._put(entry)
            self.summary.skipped |= entry.skipped

    def _unread(self, own: Entry, scan: Scan, archives: list[Entry]) -> Iterator[tuple[Entry, Item]]:
        """What awaits reading in a file, with its bytes or a cause. An archive's entry joins `archives`."""
        broken, source = "", scan.sources[own.path]
        for item in scan.unpack(source):
            entry = self._ledger.entries.get(own.id + item.id) or Entry(
                own.id + item.id, own.path, item.id, own.stamp
            )
            if is_archive(own.path) and not item.id:
                broken = item.cause
            elif _is_unread(entry):
                yield entry, item
        self._read_bytes += source.size
        if broken:
            archives.append(replace(own, tunes={"": broken}))
        elif is_archive(own.path):
            # One that was broken when its members were compared needs another look.
            stamp = own.stamp._replace(changed=0) if own.tunes else own.stamp
            archives.append(replace(own, tunes={}, reader=reader_version(own.id), stamp=stamp))

    def _store(self, uploads: Iterable[Upload], total: int) -> None:
        task, done = partial(tasks.index_files, None if self._dry_run else self._writer.drafter), 0
        work = batches(uploads, _reading_cost, self._storer.share(total, _BATCH_BYTES))
        for outcome in self._workers.map(
            task, work, warm_up=partial(warm_up.words, self._writer.state.profile)
        ):
            outdated = [name for reading in outcome.readings for name in self._record(reading)]
            if not self._dry_run:
                self._writer.delete_pieces(list(map(id_to_key, outdated)))
                self._storer.adopt(outcome)
            done = min(done + outcome.size, self._read_bytes)  # archives hold more than their size
            self._progress("Reading", done, total)
        if 0 < done < total:  # the last files were unchanged, or not counted yet
            self._progress("Reading", total, total)

    def _record(self, reading: Reading) -> list[str]:
        """Put a file's entry in the ledger. Returns the ids of the stored pieces that it outdates."""
        entry, sources, written = reading.entry, reading.sources, set(reading.written)
        before = self._ledger.place_for(entry).get(entry.id)
        held = before.pieces if before else {}
        self._put(entry)
        if written:
            self._note_change()
        removed = [held[label] for label in held.keys() - sources.values()]
        self._tally.move({held[old]: entry.piece_id(new) for new, old in sources.items()}, removed)
        self._tally.replaced |= {entry.piece_id(label) for label in written if sources.get(label) == label}
        self.summary.added += len(written - sources.keys())
        self.summary.skipped |= reading.skipped
        self.summary.repaired |= reading.repaired
        return removed + [held[old] for new, old in sources.items() if new in written]

    def _put(self, entry: Entry) -> None:
        if (entries := self._ledger.place_for(entry)).get(entry.id) != entry:
            entries[entry.id] = entry
            self._note_change()

    def _describe(self, table: Table, is_given: Callable[[Entry], bool] | None) -> None:
        """Give the table's rows to the given pieces, or to all. It opens no file."""
        ledger, amended = self._ledger, dict[str, tuple[Entry, str]]()
        entries = [entry for entry in ledger.held if not is_given or is_given(entry)]
        for old in entries:
            new = with_rows(old, table.rows_of(old))
            self._put(new)
            amended |= {
                name: (new, label)
                for label, name in old.pieces.items()
                if (old.fields, old.tune_fields.get(label)) != (new.fields, new.tune_fields.get(label))
            }
        for rank, old in enumerate(ledger.lost):
            is_taken = old.id in ledger.entries or old.id in ledger.named
            if not is_taken and (not is_given or is_given(old)):
                ledger.lost[rank] = with_rows(old, table.rows_of(old))
                if ledger.lost[rank] != old:
                    self._note_change()
        self._tally.replaced |= amended.keys()
        if not self._dry_run:
            self._storer.amend(amended)
        is_ours = partial(would_hold, self._writer.state.shard, ledger)
        table.warn_of_unused(entries, "in the given folders" if is_given else "in the index", is_ours)

    def add_patterns(self) -> None:
        """Discover the patterns of every piece that has not been through discovery."""
        profile, waiting = self._writer.state.profile, list(_undiscovered(self._writer.snapshot().pieces))
        if not (total := sum(len(sizes) for _, sizes in waiting)):
            return
        from polyindex.patterns.presets import load_preset

        preset, done = load_preset(profile.patterns), 0
        size = self._storer.share(sum(sum(sizes.values()) for _, sizes in waiting), _BATCH_NOTES)
        work = (
            (entry, batch) for entry, sizes in waiting for batch in batches(sizes, sizes.__getitem__, size)
        )
        self._progress("Finding patterns", 0, total)
        task = partial(tasks.index_patterns, self._writer.drafter, preset)
        for outcome in self._workers.map(task, work, warm_up=partial(warm_up.patterns, profile, preset)):
            self.summary.patterns += sum(draft.entry.doc_count() for draft in outcome.drafts)
            self._writer.delete_patterns(outcome.discovered)  # those that an upgrade kept
            self._storer.adopt(outcome)
            for piece_id, cause in outcome.failed.items():
                warn(f"discovery failed on {piece_id}, which the next run will try again: {cause}")
            done += outcome.size
            self._progress("Finding patterns", done, total)
        self._storer.commit()
        self._storer.merge()


def _is_given(scan: Scan, named: Sequence[Item]) -> Callable[[Entry], bool]:
    """A test of whether an entry is among what this run was given."""
    is_covered, names = within(*scan.covered), {item.id for item in named}
    return lambda e: (e.path in scan.sources or is_covered(e.path)) if e.path else e.id in names


def _is_unread(entry: Entry) -> bool:
    return entry.reader != reader_version(entry.id)


def _reading_cost(upload: Upload) -> int:
    is_dense = upload.entry.id.lower().endswith((*ABC_SUFFIXES, *KERN_SUFFIXES, ".mxl"))
    return (upload.item.size + 1000) * (_DENSE_COST if is_dense else 1)


def _undiscovered(pieces: RecordSet) -> Iterator[tuple[MusicSegment, dict[int, int]]]:
    """Each segment, with the number of notes in each of its records that awaits discovery."""
    for segment in pieces.segments:
        sizes, live = segment.records["notes.rows"].tolist(), np.flatnonzero(segment.live).tolist()
        yield (
            segment.entry,
            {record: sizes[record] for record in live if record not in segment.entry.discovered},
        )
