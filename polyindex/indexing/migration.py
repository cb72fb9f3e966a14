"""Upgrading an index of format 1, from what it holds alone.

Every record is made again from its stored notes, by the code that makes new ones. They gather in an index
of their own in a subfolder, so a migration that is cut short carries on, and the old index stays whole until
one commit replaces it.
"""

import atexit
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import numpy as np
from whoosh.filedb.filestore import FileStorage

from corpus_tools.collection import text_to_name
from corpus_tools.files import POINT_SUFFIXES, SCORE_SUFFIXES
from corpus_tools.grid import with_honest_bars
from corpus_tools.notes import Notes, Timeline
from polyindex.errors import warn
from polyindex.indexing import tasks, warm_up
from polyindex.indexing.details import Details, described
from polyindex.indexing.paths import joined
from polyindex.indexing.stored import Shelf, Stored
from polyindex.indexing.storing import Storer, batches
from polyindex.progress import announce
from polyindex.store import commits
from polyindex.store.commits import OutdatedIndexError
from polyindex.store.ledger import UNREAD, Entry, Ledger, Root, Stamp
from polyindex.store.note_columns import columns_to_notes
from polyindex.store.rows import id_to_key
from polyindex.store.segment import Segment
from polyindex.store.snapshot import Snapshot
from polyindex.store.writer import STAGING, UPGRADE_LOCK, Writer, create_index, locked, open_writer
from polyindex.workers import Progress, Workers

_READER = 1  # the version of every reader that wrote format 1
_BATCH_NOTES = (100_000, 500_000)  # the least and the most
_WAIT_SECONDS = 0.2


def upgrade(folder: Path, jobs: int | None, progress: Progress) -> None:
    """Upgrade an index in place, or wait for the process that is doing so."""
    with _upgrade_lock(folder):
        if not _is_outdated(folder):
            return
        with locked(folder) as work:
            announce(f"Upgrading the index to format {commits.FORMAT}. This happens once.")
            generation = commits.latest_generation(folder)
            staged = _stage(folder, _staging_folder(folder, generation), jobs, progress)
            commit = commits.read_commit(staged, commits.latest_generation(staged))
            commits.write_marker(folder, work)  # first, so that an earlier release never meets the new commit
            for name in commit.files:
                if (staged / name).exists():
                    commits.publish(staged / name, folder)
            commits.write_commit(folder, work, replace(commit, generation=generation))
            Writer(folder, work).sweep()


def upgraded_copy(folder: Path, jobs: int | None, progress: Progress) -> Path:
    """Upgrade an index into a temporary folder, which lasts as long as this process."""
    scratch = tempfile.mkdtemp(prefix="polyindex-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return _stage(folder, Path(scratch), jobs, progress)


def can_upgrade(folder: Path) -> bool:
    """Whether this process may write to an index."""
    lock = folder / f"{commits.INDEX_NAME}_WRITELOCK"
    return os.access(folder, os.W_OK) and (os.access(lock, os.W_OK) or not lock.exists())


@contextmanager
def _upgrade_lock(folder: Path) -> Iterator[None]:
    """A lock apart from the writers', so that whoever waits for it keeps no writer out afterwards."""
    lock, has_told = FileStorage(str(folder)).lock(UPGRADE_LOCK), False
    while not lock.acquire(blocking=False):
        if not has_told:
            announce("Waiting for another process, which is upgrading the index.")
        has_told = True
        time.sleep(_WAIT_SECONDS)
    try:
        yield
    finally:
        lock.release()
    with suppress(OSError):  # the index is upgraded, so whoever takes this lock now does nothing
        (folder / UPGRADE_LOCK).unlink()


def _is_outdated(folder: Path) -> bool:
    try:
        commits.read_commit(folder, commits.latest_generation(folder))
    except (OutdatedIndexError, FileNotFoundError) as error:  # the latter: a writer is at work again
        return isinstance(error, OutdatedIndexError)
    return False


def _staging_folder(folder: Path, generation: int) -> Path:
    """Work from before a later commit, which the earlier release may have made meanwhile, is of no use."""
    staged = folder / STAGING / str(generation)
    if not staged.exists():
        shutil.rmtree(folder / STAGING, ignore_errors=True)
    return staged


def _stage(folder: Path, staged: Path, jobs: int | None, progress: Progress) -> Path:
    """Write the pieces that `staged` still lacks. Its ledger comes last, and shows that it is complete."""
    commit, state = commits.read_toc(folder, commits.latest_generation(folder))
    if not (staged / commits.MARKER).exists():
        create_index(staged, commit.profile)
    elif commits.read_commit(staged, commits.latest_generation(staged)).ledger:
        return staged
    old = Snapshot(folder, commit)
    ledger = _ledger(state, map(old.pieces.details, old.pieces))
    with open_writer(staged) as writer, Workers(jobs) as workers:
        storer, shelf = Storer(writer, workers, lambda *_: None), Shelf(old, _notes)
        finished = set(writer.snapshot().pieces.keys.tolist())
        waiting = [e for e in ledger.entries.values() if e.pieces and id_to_key(e.id) not in finished]
        size = storer.share(int(old.pieces.note_counts.sum()), _BATCH_NOTES)
        work = batches(
            (_upgraded(shelf[e.id], e) for e in waiting), lambda piece: len(piece.notes) + 100, size
        )
        task, done = partial(tasks.store_pieces, writer.drafter), len(finished)
        progress("Upgrading", done, len(old.pieces))
        for outcome in workers.map(task, work, warm_up=partial(warm_up.words, commit.profile)):
            storer.adopt(outcome)
            progress("Upgrading", done := done + outcome.size, len(old.pieces))
        storer.commit()
        Storer(writer, workers, progress).merge()
        writer.state.metadata_fields = sorted({*writer.state.metadata_fields, *commit.metadata_fields})
        writer.commit(ledger)
    _warn_of_commas(ledger)
    if len(old.patterns):
        announce(
            "The stored patterns are the earlier release's, until 'polyindex index' finds today's themes."
        )
    return staged


def _ledger(state: dict[str, Any], pieces: Iterator[Details]) -> Ledger:
    """Format 1 kept each file's place in its piece's details, and skipped files in the commit."""
    roots = [
        Root(_to_posix(root["path"]), root["prefix"], bool(root.get("shallow"))) for root in state["roots"]
    ]
    ledger = Ledger(roots)
    for root, old in zip(roots, state["roots"], strict=True):
        ledger.mounts += [joined(root.path, text_to_name(name)) for name in old.get("mounts", ())]
    skipped = ({"id": name, **details} for name, details in state["skipped"].items())
    for found in (pieces, skipped):
        for details in found:
            number, name, file_id, (size, *times), content = details["origin"]
            path, member = joined(roots[number].path, text_to_name(name)), details["id"][len(file_id) :]
            # Without a time of change, each file is compared once more, and its inode is noted.
            stamp, cause = Stamp(size, *times[:1]), details.get("cause", "")
            content = content if size else ""
            entry = Entry(
                details["id"], path, member, stamp, content, UNREAD if cause else _READER, {"": cause}
            )
            if not ledger.entries.get(entry.id, entry).pieces or not cause:
                ledger.entries[entry.id] = replace(entry, fields=details["fields"])
            if member:
                ledger.entries.setdefault(file_id, Entry(file_id, path, stamp=stamp))
    return ledger


def _warn_of_commas(ledger: Ledger) -> None:
    """Format 1 turned the comma of ``92,5`` into a point, which now suggests that ``92,125`` is thousands."""
    cells = [cell for entry in ledger.entries.values() for cell in entry.fields.items()]
    pointed = {name for name, text in cells if re.fullmatch(r"-?\d+\.(\d\d?|\d{4,})", text)}
    unclear = {name: text for name, text in cells if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text)}
    for name in sorted(pointed & unclear.keys()):
        warn(
            f"in the column '{name}', filters take the comma of '{unclear[name]}' for thousands. "
            "If it is a decimal comma, give the table again with --metadata"
        )


def _to_posix(path: str) -> str:
    return path if path.startswith("/") else PureWindowsPath(path).as_posix()


def _notes(segment: Segment, record: int, details: Details) -> Notes:
    tempos, metres = (np.array(list(segment.rows(record, name).values())).T for name in ("tempos", "metres"))
    rows = segment.rows(record, "notes")
    notes = columns_to_notes(rows, rows["part"], timeline=Timeline(tempos, metres))
    return (
        notes if details["id"].lower().endswith(SCORE_SUFFIXES + POINT_SUFFIXES) else with_honest_bars(notes)
    )


def _upgraded(piece: Stored, entry: Entry) -> Stored:
    """Where a table gave a title or composer, the file's own is unknown until it is read again."""
    old = piece.details
    header = {name: "" if name in entry.fields else old[name] for name in ("title", "composer")}
    if header["title"] == PurePosixPath(entry.id).stem:  # the file had none
        header["title"] = ""
    kept = {name: old[name] for name in ("notes", "seconds", "track_names", "warnings")}
    details = described({"header": {**header, "fields": {}}, **kept}, entry, "")
    return piece._replace(details=details, is_outdated=True)
