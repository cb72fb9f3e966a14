"""Removing pieces, so that nothing of them can be read in the index's files."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from corpus_tools.files import is_archive
from polyindex.errors import NotFoundError, require_type
from polyindex.indexing import tasks
from polyindex.indexing.paths import composed, real
from polyindex.indexing.roots import Roots
from polyindex.store.drafts import field_names
from polyindex.store.ledger import UNREAD, Entry, Ledger, readings
from polyindex.store.rows import id_to_key
from polyindex.store.writer import Writer
from polyindex.workers import Progress, Workers

_FEW_RECORDS = 2000  # are written again in less time than a process takes to start


def strike_out(ledger: Ledger, names: Sequence[str]) -> list[str]:
    """Take pieces, books, archives or indexed folders out of a ledger, and return the ids that go.

    Those are of pieces, of skipped files, and of lost files whose fields were kept.
    """
    whole, tunes = _resolve(ledger, names)
    ids = [name for entry in whole for name in _ids_in(entry)]
    for entry in whole:
        if ledger.place_for(entry).get(entry.id) is entry:
            del ledger.place_for(entry)[entry.id]
    for file_id, labels in tunes.items():
        if file_id in ledger.entries:
            entry = ledger.entries[file_id]
            ids += map(entry.piece_id, labels)
            left = {label: cause for label, cause in entry.tunes.items() if label not in labels}
            fields = {label: own for label, own in entry.tune_fields.items() if label not in labels}
            ledger.entries[file_id] = replace(entry, tunes=left, tune_fields=fields, reader=UNREAD)
            if not left or (entry.pieces and all(left.values())):  # the book's last piece has gone
                whole.append(ledger.entries.pop(file_id))
    _reopen_archives(ledger, {entry.path for entry in whole if entry.member})
    erased = {entry.id for entry in whole}
    ledger.lost = [entry for entry in ledger.lost if entry.id not in erased]
    Roots(ledger).prune()
    return sorted(set(ids))


def _resolve(ledger: Ledger, names: Sequence[str]) -> tuple[list[Entry], dict[str, set[str]]]:
    """The entries that are named, and the labels of the tunes that are named, by their file's id."""
    entries = [*ledger.entries.values(), *ledger.lost]
    by_id, files, folders = defaultdict(list), ledger.by_path(), Roots(ledger).group(entries)
    for entry in [*entries, *ledger.named.values()]:
        by_id[composed(entry.id)].append(entry)
    whole, tunes = [], defaultdict(set)
    for name in names:
        require_type("each id", name, str, "text; give a list of ids as remove(*ids)")
        labelled = [
            (entry, label)
            for file_id, label in readings(composed(name))
            for entry in by_id.get(file_id, ())
            if label and (label in entry.tunes or label in entry.tune_fields)
        ]
        if namesakes := by_id.get(composed(name)):
            for entry in [entry for entry in namesakes if entry.id == name] or namesakes:
                whole += (
                    files.get(entry.path, [entry]) if is_archive(entry.id) and not entry.member else [entry]
                )
        elif labelled:
            for entry, label in labelled:
                tunes[entry.id].add(label)
                entry.tune_fields = {other: own for other, own in entry.tune_fields.items() if other != label}
        elif name in folders or (name and real(name) in folders):
            whole += folders.get(name) or folders[real(name)]
        else:
            raise NotFoundError(f"the index has no piece '{name}'")
    return whole, tunes


def _ids_in(entry: Entry) -> list[str]:
    return [entry.piece_id(label) for label in entry.tunes] or [entry.id] * (not is_archive(entry.id))


def _reopen_archives(ledger: Ledger, paths: set[str]) -> None:
    """Let the next run find the members that were removed, as it finds any file that is still there."""
    for path, (own, *members) in ledger.by_path().items() if paths else ():
        if path in paths and members:
            own.reader = UNREAD
        elif path in paths:
            del ledger.entries[own.id]


def remove_pieces(writer: Writer, names: Sequence[str], progress: Progress) -> list[str]:
    """Remove what `strike_out` does. Segments with deleted records are written again without them.

    All such segments are, since any may hold an earlier version of a piece, under an earlier id.
    """
    ledger = writer.snapshot().ledger
    ids = strike_out(ledger, names)
    writer.delete_pieces([id_to_key(name) for name in ids if not _is_held(ledger, name)])
    marked = [entry for entry in writer.state.segments if entry.has_deletions()]
    if marked:
        progress("Erasing", 0, len(marked))
    worth_a_process = sum(entry.doc_count() >= _FEW_RECORDS for entry in marked)
    with Workers(None if worth_a_process > 1 else 1) as workers:
        rewritten = workers.map(partial(tasks.merge_segments, writer.drafter), ([entry] for entry in marked))
        for done, (draft, merged) in enumerate(rewritten, 1):
            writer.adopt(draft, replacing=merged)
            progress("Erasing", done, len(marked))
    if writer.state.metadata_fields:
        pieces = writer.snapshot().pieces
        writer.state.metadata_fields = sorted(field_names(map(pieces.details, pieces)))
    writer.commit(ledger)
    return ids


def _is_held(ledger: Ledger, piece_id: str) -> bool:
    """A lost file's id may be another piece's by now."""
    entries = ledger.entries
    in_files = (name in entries and label in entries[name].tunes for name, label in readings(piece_id))
    return piece_id in ledger.named or any(in_files)
