"""The one writer of an index: it holds Whoosh's lock, adopts drafts, deletes records and commits."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from whoosh.filedb.filestore import FileStorage

from polyindex.errors import StoreError
from polyindex.profile import Profile
from polyindex.store import commits
from polyindex.store.commits import INDEX_NAME, MARKER, Commit
from polyindex.store.drafts import Draft, Drafter
from polyindex.store.segment import ARRAYS, COMPOUND, MusicSegment, Segment

_LOCK, _WORK_PREFIX = f"{INDEX_NAME}_WRITELOCK", f"{INDEX_NAME}_work_"
_WORK = re.compile(rf"{_WORK_PREFIX}[0-9a-z_]{{8}}")
_STAMPS = f"{INDEX_NAME}_stamps.json"
_OWN_FILE = re.compile(rf"_{INDEX_NAME}_\d+\.toc|{INDEX_NAME}_[0-9a-z]{{16}}(\{ARRAYS}|\{COMPOUND})")


@contextmanager
def _locked(folder: Path) -> Iterator[Path]:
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


def create_index(folder: Path, profile: Profile) -> None:
    """Make an empty index in a folder that is new, empty, or left by a creation that was cut short."""
    if folder.exists() and not folder.is_dir():
        raise StoreError(f"{folder} is a file: an index needs a folder")
    folder.mkdir(parents=True, exist_ok=True)
    _check_vacant(folder)
    with _locked(folder) as work:
        _check_vacant(folder)  # another process may have been quicker
        commits.write_commit(folder, work, Commit(profile))
        (work / MARKER).write_text(json.dumps({"format": commits.FORMAT}), encoding="utf-8")
        commits.publish(work / MARKER, folder)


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
        return Drafter(self.folder, self._work, self.state.profile, tuple(self.state.metadata_fields))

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

    def _records_of(self, entry: MusicSegment, piece_keys: list[int]) -> list[int]:
        if entry.segid not in self._keys:
            self._keys[entry.segid] = Segment(self.folder, entry).records["piece"].copy()
        return list(np.flatnonzero(np.isin(self._keys[entry.segid], piece_keys)).tolist())

    def delete_pieces(self, piece_keys: list[int]) -> None:
        """Delete pieces, and their patterns with them."""
        for entry in self.state.segments if piece_keys else ():
            for record in self._records_of(entry, piece_keys):
                entry.delete_document(record)
        self.state.segments = [entry for entry in self.state.segments if entry.doc_count()]

    def mark_discovered(self, piece_keys: list[int]) -> None:
        """Note that the patterns of these pieces, if they have any, are stored."""
        for entry in self.segments("piece"):
            entry.discovered.update(self._records_of(entry, piece_keys))

    def read_stamps(self) -> dict[str, list[Any]]:
        """What `write_stamps` last saved. It only spares reading, so damage to it does no harm."""
        try:
            return dict(json.loads((self.folder / _STAMPS).read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def write_stamps(self, stamps: dict[str, list[Any]]) -> None:
        """Save the stamp and content hash of files that were touched or copied since they were stored."""
        (self._work / _STAMPS).write_text(json.dumps(stamps), encoding="utf-8")
        commits.publish(self._work / _STAMPS, self.folder)

    def commit(self) -> None:
        """Make the changes visible and lasting."""
        commits.write_commit(self.folder, self._work, self.state)
        self.sweep()

    def sweep(self) -> None:
        """Delete our files that the newest commit does not use. Call only when `state` is that commit."""
        used = {commits.toc_name(self.state.generation)}
        used |= {e.make_filename(suffix) for e in self.state.segments for suffix in (ARRAYS, COMPOUND)}
        for path in self.folder.iterdir():
            if path.name not in used and _OWN_FILE.fullmatch(path.name):
                with suppress(OSError):  # Windows keeps a file that a reader has mapped; the next run retries
                    path.unlink()


@contextmanager
def open_writer(folder: Path) -> Iterator[Writer]:
    """Lock an index for writing, and clear away what a crash left behind."""
    commits.check_format(folder)
    with _locked(folder) as work:
        writer = Writer(folder, work)
        writer.sweep()
        yield writer
