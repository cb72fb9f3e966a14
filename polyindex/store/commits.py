"""Commits: Whoosh's table of contents, followed by polyindex's own state and a checksum of both.

``polyindex.json`` marks a folder as an index and gives its format version. It is read before anything else.
"""

import json
import os
import struct
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from whoosh.fields import Schema
from whoosh.filedb.filestore import FileStorage, RamStorage
from whoosh.index import TOC
from xxhash import xxh3_64_digest

from polyindex.errors import StoreError
from polyindex.profile import Profile
from polyindex.store.census import Census
from polyindex.store.schema import build_schema
from polyindex.store.segment import ARRAYS, COMPOUND, MusicSegment
from polyindex.store.shard import WHOLE, Shard
from polyindex.store.tables import damaged
from polyindex.store.whoosh_internals import newest_toc, restricted

FORMAT, OLDEST_FORMAT = 2, 1
MARKER, INDEX_NAME = "polyindex.json", "MAIN"
LEDGER = ".files"
_LAYOUT = 2  # of the arrays. Between releases it may change while the format keeps its number
_PLAIN_STATE = "metadata_fields", "ledger", "ledger_size", "shard", "census"
_TOC_HEADER = bytes([4, 8, 4]) + struct.pack("!ii", -12345, -111)  # older versions have unguarded loaders
_STATE_SIZE, _CHECKSUM_BYTES = struct.Struct("<Q"), 8


class OutdatedIndexError(StoreError):
    """The newest commit has format 1, and awaits its migration."""


@dataclass
class Commit:
    """One whole state of an index.

    Attributes
    ----------
    metadata_fields
        The names of the fields that pieces have, from tables or from their files.
    ledger, ledger_size
        The name and size of the file that holds the ledger. A new index has none.
    """

    profile: Profile
    generation: int = -1
    segments: list[MusicSegment] = field(default_factory=list)
    metadata_fields: list[str] = field(default_factory=list)
    ledger: str = ""
    ledger_size: int = 0
    shard: Shard = WHOLE
    census: Census = field(default_factory=Census)

    @property
    def files(self) -> list[str]:
        """The names of the files that the commit refers to."""
        segments = [entry.make_filename(suffix) for entry in self.segments for suffix in (ARRAYS, COMPOUND)]
        return [*segments, self.ledger] if self.ledger else segments

    @property
    def schema(self) -> Schema:
        """The Whoosh schema."""
        return build_schema(self.profile, self.metadata_fields)


def toc_name(generation: int) -> str:
    """The file that holds a commit."""
    return f"_{INDEX_NAME}_{generation}.toc"


def latest_generation(folder: Path) -> int:
    """The number of the newest commit, or -1."""
    generation = newest_toc(folder, INDEX_NAME)
    # A listing made during a commit can miss both the old file and the new one.
    return generation if generation >= 0 else newest_toc(folder, INDEX_NAME)


def stamp_of(folder: Path, generation: int) -> tuple[int, ...]:
    """What tells a commit from any other, even from that of another index put in the folder's place."""
    try:
        status = (folder / toc_name(generation)).stat()
    except FileNotFoundError:
        return ()
    return generation, status.st_ino, status.st_mtime_ns


def check_format(folder: Path) -> None:
    """Raise StoreError unless `folder` is an index that this release reads."""
    marker = folder / MARKER
    if not marker.is_file():
        raise StoreError(
            f"there is no index in {folder}: make one with 'polyindex index FOLDER --index {folder}'"
        )
    try:
        version = json.loads(marker.read_bytes())["format"]
    except (ValueError, KeyError, TypeError):
        raise damaged(marker, "gives no format version") from None
    if version not in (OLDEST_FORMAT, FORMAT):
        raise StoreError(
            f"the index in {folder} has format version {version}, and this polyindex reads version {FORMAT}: "
            "upgrade polyindex"
        )


def write_marker(folder: Path, work: Path) -> None:
    """Mark `folder` as an index of this release's format."""
    (work / MARKER).write_text(json.dumps({"format": FORMAT}), encoding="utf-8")
    publish(work / MARKER, folder)


def read_commit(folder: Path, generation: int) -> Commit:
    """Read a commit. FileNotFoundError means that a newer one has replaced it."""
    commit, state = read_toc(folder, generation)
    if "ledger" not in state:  # the marker changes before the commit does, so it cannot tell
        raise OutdatedIndexError(f"the index in {folder} has format 1: open it again, which upgrades it")
    if state.get("layout") != _LAYOUT:
        raise StoreError(
            f"the index in {folder} was made by an unreleased version of polyindex, whose arrays this one "
            "cannot read: index into a new folder"
        )
    commit.ledger, commit.ledger_size = Path(state["ledger"]).name, state["ledger_size"]
    commit.shard = Shard(*state.get("shard", WHOLE))
    sample, last_run = state.get("census", Census())
    commit.census = Census(tuple(sample), last_run)
    return commit


def read_toc(folder: Path, generation: int) -> tuple[Commit, dict[str, Any]]:
    """What the commits of every format have, and the whole of polyindex's state as JSON data."""
    if generation < 0:
        raise damaged(folder, "has no table of contents")
    path = folder / toc_name(generation)
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        if latest_generation(folder) == generation:
            raise damaged(path, "is missing") from None
        raise
    content = unsealed(path, data)
    if not content.startswith(_TOC_HEADER):
        raise damaged(path, "is not a table of contents")
    storage = RamStorage()
    storage.files[path.name] = content
    try:
        (state_size,) = _STATE_SIZE.unpack(content[-_STATE_SIZE.size :])
        state = json.loads(content[-_STATE_SIZE.size - state_size : -_STATE_SIZE.size])
        commit = Commit(Profile.from_dict(state["profile"]), generation, [], state["metadata_fields"])
        with restricted():
            commit.segments = TOC.read(storage, INDEX_NAME, generation, commit.schema).segments
        if not all(isinstance(entry, MusicSegment) for entry in commit.segments):
            raise TypeError("it lists something that is not a segment")
    except Exception as error:  # a forged pickle can fail in any way
        raise damaged(path, f"cannot be read: {error}") from None
    return commit, state


def sealed(content: bytes) -> bytes:
    """`content` with its checksum."""
    return content + xxh3_64_digest(content)


def unsealed(path: Path, data: bytes) -> bytes:
    """The inverse of `sealed`, for the bytes of `path`."""
    content = data[:-_CHECKSUM_BYTES]
    if xxh3_64_digest(content) != data[-_CHECKSUM_BYTES:]:
        raise damaged(path, "fails its checksum")
    return content


def write_commit(folder: Path, work: Path, commit: Commit) -> None:
    """Make `commit` the next generation, in one rename. Its segments must be synced already."""
    generation = commit.generation + 1
    draft = work / toc_name(generation)
    TOC(commit.schema, commit.segments, generation).write(FileStorage(str(work)), INDEX_NAME)
    plain = {name: getattr(commit, name) for name in _PLAIN_STATE}
    state = json.dumps({"profile": commit.profile.to_dict(), "layout": _LAYOUT, **plain}).encode()
    content = draft.read_bytes() + state + _STATE_SIZE.pack(len(state))
    draft.write_bytes(sealed(content))
    publish(draft, folder)
    commit.generation = generation


def publish(draft: Path, folder: Path) -> None:
    """Move a finished file into `folder` so that, even after a power cut, it is whole or absent."""
    with draft.open("r+b") as file:
        _sync(file.fileno())
    draft.replace(folder / draft.name)
    if hasattr(os, "O_DIRECTORY"):  # Windows cannot sync a folder, and need not
        descriptor = os.open(folder, os.O_DIRECTORY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


def _sync(descriptor: int) -> None:
    if sys.platform == "darwin":  # there fsync leaves the data in the drive's cache
        import fcntl

        with suppress(OSError):  # network disks refuse this
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)
