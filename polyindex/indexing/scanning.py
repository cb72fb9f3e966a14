"""What lies on the disk at the paths that the user gave."""

import os
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from posixpath import basename
from typing import NamedTuple

import psutil
from xxhash import xxh3_128, xxh3_128_hexdigest

from corpus_tools.collection import Item, Listing, Source, text_to_name, unpack, walk
from polyindex.errors import InputError
from polyindex.indexing.paths import as_named, below, joined, parent, real
from polyindex.store.ledger import Stamp
from polyindex.store.shard import WHOLE, Shard


class Given(NamedTuple):
    """A folder that was given, or some files in it. `named` is its path with the links that the user took."""

    folder: str
    named: str
    listing: Listing
    is_whole: bool


class Contents(NamedTuple):
    """The hash of a file, or of each member of an archive, and whether all of it could be read."""

    hashes: dict[str, str]
    is_whole: bool


def list_paths(paths: Sequence[Path]) -> list[Given]:
    """List folders, files and archives. Raises InputError for a folder that may be an absent disk."""
    folders, files = [], defaultdict[Path, list[Source]](list)
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist; the index is unchanged")
        if not path.is_dir():
            files[path.parent] += walk(path.parent.resolve() / path.name).sources
            continue
        listing = walk(path.resolve())
        if not listing.sources:
            cause = "".join(f" ({cause})" for cause in list(listing.unreadable.values())[:1])
            raise InputError(
                f"{path} holds no MIDI files, scores or archives{cause}; the index is unchanged. "
                "To drop the pieces of an emptied folder, use 'polyindex remove'"
            )
        folders.append(Given(real(path), as_named(path), listing, True))
    singles = [Given(real(path), as_named(path), Listing(found, {}), False) for path, found in files.items()]
    return folders + singles


@dataclass
class Scan:
    """The files that were found, by the paths under which the ledger keeps them.

    Attributes
    ----------
    covered, unreadable
        The folders that were looked through, and the cause for each place in them that could not be seen.
    mounts
        The folders on which a disk is mounted.
    shard, elsewhere
        The share of the files that is wanted, and the paths of those that belong to other shards.
    """

    sources: dict[str, Source] = field(default_factory=dict)
    covered: list[str] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)
    mounts: set[str] = field(default_factory=set)
    shard: Shard = WHOLE
    elsewhere: list[str] = field(default_factory=list)
    _contents: dict[str, Contents] = field(default_factory=dict)

    def add(self, given: Given, folder: str) -> None:
        """Take in a listing as that of `folder`, which is the given one or a link to it."""

        def kept_as(path: Path) -> str:
            return joined(folder, below(path.as_posix(), given.folder))

        listing, mounted = given.listing, mount_points()
        self.sources |= {kept_as(source.path): source for source in listing.sources}
        self.unreadable |= {joined(folder, text_to_name(n)): cause for n, cause in listing.unreadable.items()}
        self.mounts |= {kept_as(path) for path, target in listing.folders.items() if target in mounted}
        self.covered += [folder] * given.is_whole

    def merge_ways(self, known: Collection[str]) -> None:
        """Give one path to a file that links let us reach by several: a known one, or else the first."""
        new = [path for path in self.sources if path not in known]
        names, real_folder = set(map(basename, new)), cache(real)
        ways: dict[tuple[str, str], str] = {}
        for path in [*(path for path in known if basename(path) in names), *new] if new else ():
            first = ways.setdefault((real_folder(parent(path)), basename(path)), path)
            if first != path and path not in known:
                self.sources.setdefault(first, self.sources.pop(path))

    def unpack(self, source: Source) -> Iterator[Item]:
        """A file's content, or an archive's members that belong to the shard, with their paths for ids."""
        return (item for item in unpack(replace(source, id="")) if not item.id or self.shard.holds(item.id))

    def contents(self, path: str) -> Contents:
        """Read a file, once in a run. It need not be one of `sources`."""
        if path not in self._contents:
            items = [(i.id, content_of(i.data), i.cause) for i in self.unpack(Source("", Path(path)))]
            is_whole = all(member or not cause for member, _, cause in items)
            self._contents[path] = Contents({member: content for member, content, _ in items}, is_whole)
        return self._contents[path]


def mount_points() -> set[str]:
    """Where disks are mounted. Unlike `os.path.ismount`, the system's list has bind mounts too."""
    return {os.path.normpath(partition.mountpoint) for partition in psutil.disk_partitions(all=True)}


def content_of(data: bytes) -> str:
    """The hash by which a file is recognised. An empty file has none: they are all alike."""
    return xxh3_128_hexdigest(data) if data else ""


def stamp_of(source: Source) -> Stamp:
    """Copying tools can keep a file's size and time of modification, but not its time of change."""
    if sys.platform != "win32":
        return Stamp(source.size, source.mtime_ns, source.ctime_ns, source.inode)
    return _stamp_by_content(source)


def _stamp_by_content(source: Source) -> Stamp:
    """On Windows ``st_ctime`` is the time of creation, so a hash stands in for the time of change."""
    source, digest = replace(source, ctime_ns=0), xxh3_128()
    with suppress(OSError), source.path.open("rb") as file:  # reading the file again will name the cause
        while block := file.read(1 << 20):
            digest.update(block)
        source = replace(source, ctime_ns=digest.intdigest(), inode=os.fstat(file.fileno()).st_ino)
    return Stamp(source.size, source.mtime_ns, source.ctime_ns, source.inode)
