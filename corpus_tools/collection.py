"""The music files in a folder, and in the archives that it holds.

Conventions
-----------
An id is the path below the root, with ``/``; in an archive, the archive's id and then the member's path.
A byte that is not UTF-8 appears as ``\\xe9``. Ids that would be equal get a number: ``a (2).mid``.
"""

import os
import posixpath
import re
import stat
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from corpus_tools.archives import read_members
from corpus_tools.errors import ReadError
from corpus_tools.files import error_to_cause, is_archive, is_collected, is_litter, read_bytes
from corpus_tools.notes import Notes

_BYTES_A_NOTE = 8


@dataclass(frozen=True)
class Source:
    """A music file or an archive on disk. The numbers are those of `os.stat`."""

    id: str
    path: Path
    size: int = 0
    mtime_ns: int = 0
    ctime_ns: int = 0
    inode: int = 0

    @classmethod
    def of(cls, name: str, path: Path, status: os.stat_result) -> "Source":
        """The file that has this status."""
        return cls(name, path, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


@dataclass(frozen=True)
class Listing:
    """The sources in order of id, and the cause for each folder or link that could not be looked into.

    What lay at or below an unreadable id may still exist. `folders` has each folder that was listed,
    with its path without links.
    """

    sources: list[Source]
    unreadable: dict[str, str]
    folders: dict[Path, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Item:
    """The bytes of one piece, or its `notes` if it came in memory, or the cause if there are neither."""

    id: str
    data: bytes = b""
    cause: str = ""
    notes: Notes | None = None

    @property
    def size(self) -> int:
        """Its bytes, or about those that its notes would take as MIDI."""
        return len(self.data) + _BYTES_A_NOTE * len(self.notes or ())


def walk(root: Path) -> Listing:
    """List a folder, one file or one archive. Links are followed, and no folder is listed twice.

    Raises
    ------
    ReadError
        If the root itself is missing or cannot be listed.
    """
    root = Path(root)
    try:
        status = root.stat()
        if stat.S_ISDIR(status.st_mode):
            return _walk_folder(root)
    except OSError as error:
        cause = "no such file or folder" if isinstance(error, FileNotFoundError) else error_to_cause(error)
        raise ReadError(f"{root}: {cause}") from error
    return Listing([Source.of(_claim_id(root.name, set()), root, status)], {})


def unpack(source: Source) -> Iterator[Item]:
    """One item for a plain file, or one for each music file in an archive, which is read in place.

    If an archive breaks or passes a limit, the last item has the archive's own id and the cause.
    """
    try:
        if is_archive(source.path.name):
            taken: set[str] = set()
            for name, data, cause in read_members(source.path):
                yield Item(f"{source.id}/{_claim_id(name, taken)}", data, cause)
        else:
            yield Item(source.id, read_bytes(source.path))
    except ReadError as error:
        yield Item(source.id, cause=str(error))


def _walk_folder(root: Path) -> Listing:
    sources: list[Source] = []
    unreadable: dict[str, str] = {}
    seen: dict[str, Path] = {}
    top = root.resolve()
    above = set(
        map(str, top.parents)
    )  # a link to one is a loop too, and would bring in the root's neighbours
    # Linked folders wait for the real ones, so that a new link does not rename pieces.
    folders, links = deque([("", root, str(top))]), deque[tuple[str, Path, str]]()
    while folders or links:
        prefix, folder, real = (folders or links).popleft()
        if real in seen or real in above:
            continue
        seen[real] = folder
        try:
            with os.scandir(folder) as listed:
                entries = sorted(listed, key=lambda entry: entry.name)
        except OSError as error:
            if not prefix:
                raise
            unreadable[prefix[:-1]] = error_to_cause(error)
            continue
        taken: set[str] = set()
        for entry in entries:
            if is_litter(entry.name):
                continue
            name = prefix + _claim_id(entry.name, taken)
            try:
                status = entry.stat()
            except OSError as error:
                is_broken_link = isinstance(error, FileNotFoundError) and entry.is_symlink()
                unreadable[name] = "broken link" if is_broken_link else error_to_cause(error)
                continue
            if stat.S_ISDIR(status.st_mode):
                inner = os.path.join(real, entry.name)
                if _is_link(entry):
                    links.append((name + "/", folder / entry.name, os.path.realpath(inner)))
                else:
                    folders.append((name + "/", folder / entry.name, inner))
            elif is_collected(entry.name):
                sources.append(Source.of(name, folder / entry.name, status))
    sources.sort(key=lambda source: source.id)
    return Listing(sources, unreadable, {folder: real for real, folder in seen.items()})


def _is_link(entry: os.DirEntry[str]) -> bool:
    """A junction of Windows counts too."""
    return entry.is_symlink() or bool(getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0))


def name_to_text(name: str) -> str:
    """Valid Unicode for a file's name."""
    if name.isascii():
        return name
    return name.encode("utf-8", sys.getfilesystemencodeerrors()).decode("utf-8", "backslashreplace")


def text_to_name(text: str) -> str:
    """The inverse of `name_to_text`."""
    return re.sub(r"\\x([89a-f][0-9a-f])", lambda found: chr(0xDC00 + int(found[1], 16)), text)


def _claim_id(name: str, taken: set[str]) -> str:
    """An id for a name, different from all in `taken`, to which it is added."""
    text = name_to_text(name)
    claimed, copy = text, 1
    while claimed in taken:
        copy = copy + 1 if copy < 100 else max(copy + 1, len(taken))  # stays quick for countless namesakes
        stem, suffix = posixpath.splitext(text)
        claimed = f"{stem} ({copy}){suffix}"
    taken.add(claimed)
    return claimed
