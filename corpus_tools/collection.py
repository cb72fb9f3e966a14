"""The music files in a folder, and in the archives that it holds.

Conventions
-----------
An id is the path below the root, with ``/``; in an archive, the archive's id and then the member's path.
A byte that is not UTF-8 appears as ``\\xe9``. Ids that would be equal get a number: ``a (2).mid``.
"""

import os
import posixpath
import stat
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from corpus_tools.archives import read_members
from corpus_tools.errors import ReadError
from corpus_tools.files import error_to_cause, is_archive, is_collected, is_litter, read_bytes


@dataclass(frozen=True)
class Source:
    """A music file or an archive on disk. `size` and `mtime_ns` tell whether it has changed."""

    id: str
    path: Path
    size: int
    mtime_ns: int


@dataclass(frozen=True)
class Listing:
    """The sources in order of id, and the cause for each folder or link that could not be looked into.

    What lay at or below an unreadable id may still exist.
    """

    sources: list[Source]
    unreadable: dict[str, str]


@dataclass(frozen=True)
class Item:
    """The bytes of one piece, or the cause if there are none."""

    id: str
    data: bytes = b""
    cause: str = ""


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
    return Listing([Source(_claim_id(root.name, set()), root, status.st_size, status.st_mtime_ns)], {})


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
    seen: set[str] = set()
    # Linked folders wait for the real ones, so that a new link does not rename pieces.
    folders, links = deque([("", root)]), deque[tuple[str, Path]]()
    while folders or links:
        prefix, folder = (folders or links).popleft()
        real = os.path.realpath(folder)
        # A link to a folder above the root is a loop too, and would bring in the root's neighbours.
        if real in seen or (prefix and root.resolve().is_relative_to(real)):
            continue
        seen.add(real)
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
                (links if entry.is_symlink() else folders).append((name + "/", folder / entry.name))
            elif is_collected(entry.name):
                sources.append(Source(name, folder / entry.name, status.st_size, status.st_mtime_ns))
    return Listing(sorted(sources, key=lambda source: source.id), unreadable)


def name_to_text(name: str) -> str:
    """Valid Unicode for a file's name."""
    if name.isascii():
        return name
    return name.encode("utf-8", sys.getfilesystemencodeerrors()).decode("utf-8", "backslashreplace")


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
