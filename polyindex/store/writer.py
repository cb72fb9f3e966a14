"""The one writer of an index: it holds Whoosh's lock, adopts drafts, deletes records and commits."""

import re
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from whoosh.filedb.filestore import FileStorage

from polyindex.errors import StoreError
from polyindex.profile import Profile
from polyindex.store import commits
from polyindex.store.commits import INDEX_NAME, LEDGER, MARKER, Commit
from polyindex.store.drafts import Draft, Drafter
from polyindex.store.ledger import Ledger
from polyindex.store.segment import ARRAYS, COMPOUND, MusicSegment, Segment
from polyindex.store.shard import WHOLE, Shard
from polyindex.store.snapshot import Snapshot

_LOCK, _WORK_PREFIX = f"{INDEX_NAME}_WRITELOCK", f"{INDEX_NAME}_work_"
_WORK = re.compile(rf"{_WORK_PREFIX}[0-9a-z_]{{8}}")
_OWN_FILE = re.compile(
    rf"_{INDEX_NAME}_\d+\.toc|{INDEX_NAME}_[0-9a-z]{{16}}(\{ARRAYS}|\{COMPOUND}|\{LEDGER})"
)
#: What a migration leaves if it is cut short just after its commit. The stamps are format 1's.
STAGING, UPGRADE_LOCK, _STAMPS = (
    f"{INDEX_NAME}_{name}" for name in ("upgrade", "UPGRADELOCK", "stamps.json")
)


@contextmanager
def locked(folder: Path) -> Iterator[Path]:
    """Hold the lock, and yield a fresh work folder. The system frees the lock if the process dies."""
    lock = FileStorage(str(folder)).lock(_LOCK)
    if not lock.acquire(blocking=False):
        raise StoreError(
            f"another process is writing to the index in {folder}: try again when it has finished"
        )
    try:
        _remove_work(folder)
        yield Path(tempfile.mkdtemp(prefix=_WORK_PREFIX, dir=folder))
    finally:
        _remove_work(folder)
        lock.release()


def _remove_work(folder: Path) -> None:
    for work in folder.glob(f"{_WORK_PREFIX}*"):
        if _WORK.fullmatch(work.name):
            shutil.rmtree(work, ignore_errors=True)


def create_index(folder: Path, profile: Profile, shard: Shard = WHOLE) -> None:
    """Make an empty index in a folder that is new, empty, or left by a creation that was cut short."""
    if folder.exists() and not folder.is_dir():
        raise StoreError(f"{folder} is a file: an index needs a folder")
    folder.mkdir(parents=True, exist_ok=True)
    _check_vacant(folder)
    with locked(folder) as work:
        _check_vacant(folder)  # another process may have been quicker
        commits.write_commit(folder, work, Commit(profile, shard=shard))
        commits.write_marker(folder, work)


def _check_vacant(folder: Path) -> None:
    names = {path.name for path in folder.iterdir()}
    if MARKER in names:
        raise StoreError(f"there is already an index in {folder}: open it, or choose another folder")
    if _LOCK in names:  # it is made first. Any Whoosh index has one, but only ours has a checksummed commit
        names = {name for name in names - {_LOCK} if not _WORK.fullmatch(name)}
        with suppress(StoreError, FileNotFoundError):
            commits.read_commit(folder, 0)
            names.discard(commits.toc_name(0))
    if names:
        raise StoreError(f"{folder} holds other files and is not an index: choose a new or empty folder")


class Writer:
    """Changes gather in `state`; readers see none of them until `commit`."""

    def __init__(self, folder: Path, work: Path) -> None:
        self.folder, self._work = folder, work
        self.state = commits.read_commit(folder, commits.latest_generation(folder))
        self._keys: dict[str, NDArray[np.int64]] = {}

    @property
    def drafter(self) -> Drafter:
        """What workers need to write segments for this writer."""
        return Drafter(self.folder, self._work, self.state.profile)

    def snapshot(self) -> Snapshot:
        """The records as they are now, committed or not, with the last ledger that was committed."""
        return Snapshot(self.folder, self.state)

    def segments(self, kind: str) -> list[MusicSegment]:
        """The segments of pieces or of patterns."""
        return [entry for entry in self.state.segments if entry.kind == kind]

    def adopt(self, draft: Draft, replacing: Iterable[MusicSegment] = ()) -> None:
        """Move a draft's files into the index, in place of the segments that it merged."""
        for suffix in (ARRAYS, COMPOUND):
            commits.publish(draft.entry.path(draft.folder, suffix), self.folder)
        shutil.rmtree(draft.folder, ignore_errors=True)
        gone = {entry.segid for entry in replacing}
        self._keys = {segid: keys for segid, keys in self._keys.items() if segid not in gone}
        self.state.segments = [*(e for e in self.state.segments if e.segid not in gone), draft.entry]
        self.state.metadata_fields = sorted(draft.fields.union(self.state.metadata_fields))

    def _records_of(self, entry: MusicSegment, piece_keys: list[int]) -> list[int]:
        if entry.segid not in self._keys:
            self._keys[entry.segid] = Segment(self.folder, entry).records["piece"].copy()
        return list(np.flatnonzero(np.isin(self._keys[entry.segid], piece_keys)).tolist())

    def delete_pieces(self, piece_keys: list[int]) -> None:
        """Delete pieces, and their patterns with them."""
        self._delete(self.state.segments, piece_keys)

    def delete_patterns(self, piece_keys: list[int]) -> None:
        """Delete the patterns of these pieces."""
        self._delete(self.segments("pattern"), piece_keys)

    def _delete(self, entries: list[MusicSegment], piece_keys: list[int]) -> None:
        for entry in entries if piece_keys else ():
            for record in self._records_of(entry, piece_keys):
                entry.delete_document(record)
        self.state.segments = [entry for entry in self.state.segments if entry.doc_count()]

    def mark_discovered(self, piece_keys: list[int]) -> None:
        """Note that the patterns of these pieces, if they have any, are stored."""
        for entry in self.segments("piece") if piece_keys else ():
            entry.discovered.update(self._records_of(entry, piece_keys))

    def commit(self, ledger: Ledger | None = None) -> None:
        """Make the changes visible and lasting, with `ledger` in place of the last one."""
        if ledger is not None:
            draft = self._work / f"{INDEX_NAME}_{secrets.token_hex(8)}{LEDGER}"
            size = draft.write_bytes(commits.sealed(ledger.to_bytes()))
            commits.publish(draft, self.folder)
            self.state.ledger, self.state.ledger_size = draft.name, size
        commits.write_commit(self.folder, self._work, self.state)
        self.sweep()

    def sweep(self) -> list[Path]:
        """Delete our files that the newest commit does not use. Call only when `state` is that commit.

        Returns those that stay for now: Windows keeps a file that a reader has mapped.
        """
        used = {commits.toc_name(self.state.generation), *self.state.files}
        shutil.rmtree(self.folder / STAGING, ignore_errors=True)
        kept = []
        for path in self.folder.iterdir():
            if path.name in (UPGRADE_LOCK, _STAMPS) or (
                path.name not in used and _OWN_FILE.fullmatch(path.name)
            ):
                try:
                    path.unlink(missing_ok=True)
                except OSError:
                    kept.append(path)
        return kept


@contextmanager
def open_writer(folder: Path) -> Iterator[Writer]:
    """Lock an index for writing, and clear away what a crash left behind."""
    commits.check_format(folder)
    with locked(folder) as work:
        writer = Writer(folder, work)
        writer.sweep()
        yield writer
