"""The ledger: which files an index has read, what it made of them, and what tables said of them.

Only writers read the whole of it. Since fields are kept here, they outlive a piece.

Conventions
-----------
Paths are absolute, with ``/``. A file's pieces have *labels*: none for its only piece, else one for each
tune. An archive has an entry of its own, and one for each member.
"""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import starmap
from operator import attrgetter
from typing import Any, NamedTuple

Fields = dict[str, str]
UNREAD = 0  # no reader has this version


class Stamp(NamedTuple):
    """What the file system says of a file. Times are nanoseconds, and 0 is unknown."""

    size: int = 0
    modified: int = 0
    changed: int = 0
    inode: int = 0

    def is_unchanged(self, now: "Stamp") -> bool:
        """Whether the file need not be opened. Some disks number their files anew at each mount."""
        return self.changed != 0 and self[:3] == now[:3]

    @property
    def identity(self) -> tuple[int, int, int] | None:
        """What a renamed file keeps and a copy does not."""
        return (self.size, self.modified, self.inode) if self.inode else None


NO_STAMP = Stamp()


@dataclass(slots=True)
class Entry:
    """A file, an archive or a member of one; or, with no `path`, a piece that was given in memory.

    Attributes
    ----------
    member
        The path in the archive, with a ``/`` before it.
    content, reader
        The hash of the bytes, and the version of the reader that made the pieces from them.
    tunes
        By label: nothing for a stored piece, else the cause for which it was skipped.
    fields, tune_fields
        What tables gave the file, and each label.
    former
        Where the file lay, if only its content says that it has moved. It may turn up there again.
    """

    id: str
    path: str
    member: str = ""
    stamp: Stamp = NO_STAMP
    content: str = ""
    reader: int = UNREAD
    tunes: dict[str, str] = field(default_factory=dict)
    fields: Fields = field(default_factory=dict)
    tune_fields: dict[str, Fields] = field(default_factory=dict)
    former: str = ""

    @property
    def place(self) -> str:
        """The path, which for a member leads through its archive."""
        return self.path + self.member

    @property
    def is_file(self) -> bool:
        """False for an entry that only stands for a broken link, or a folder that cannot be seen."""
        return self.stamp != NO_STAMP

    def piece_id(self, label: str) -> str:
        """The id of one of the file's pieces."""
        return f"{self.id}#{label}" if label else self.id

    @property
    def pieces(self) -> dict[str, str]:
        """The id of each stored piece, by label."""
        return {label: self.piece_id(label) for label, cause in self.tunes.items() if not cause}

    @property
    def skipped(self) -> dict[str, str]:
        """The cause for what is not a piece, by id."""
        return {self.piece_id(label): cause for label, cause in self.tunes.items() if cause}


@dataclass
class Root:
    """A folder that was given, or the folder of files that were given one by one, which is `shallow`.

    Attributes
    ----------
    prefix
        What starts the ids of its files. It is chosen with the first of them.
    link, beside
        Other ways to it: the path through a link by which it was given, and the path from the index.
    """

    path: str
    prefix: str | None = None
    shallow: bool = False
    link: str = ""
    beside: str = ""


class Overview(NamedTuple):
    """What `info` shows of a ledger: the roots, each skipped id with its cause, and the ids of lost files."""

    folders: list[str]
    skipped: list[tuple[str, str]]
    missing: list[str]

    @classmethod
    def from_bytes(cls, data: bytes) -> "Overview":
        """The overview at the start of `Ledger.to_bytes`."""
        return cls(*json.loads(zlib.decompressobj().decompress(data)))


@dataclass
class Ledger:
    """The entries by id, and the folders that they lie in.

    Attributes
    ----------
    lost
        Entries with fields whose files have gone, the latest first. They have no pieces.
    mounts
        The folders of entries on which a disk was seen mounted.
    named
        The entries of the pieces that were given in memory, by id.
    """

    roots: list[Root] = field(default_factory=list)
    entries: dict[str, Entry] = field(default_factory=dict)
    lost: list[Entry] = field(default_factory=list)
    mounts: list[str] = field(default_factory=list)
    named: dict[str, Entry] = field(default_factory=dict)

    @property
    def held(self) -> list[Entry]:
        """Every entry that is not lost."""
        return [*self.entries.values(), *self.named.values()]

    def place_for(self, entry: Entry) -> dict[str, Entry]:
        """Whichever of `entries` and `named` keeps an entry of this kind."""
        return self.entries if entry.path else self.named

    def by_path(self) -> dict[str, list[Entry]]:
        """The entries of each file on disk, its own first."""
        files = defaultdict(list)
        for entry in sorted(self.entries.values(), key=attrgetter("member")):
            files[entry.path].append(entry)
        return dict(files)

    def file_of(self, piece_id: str) -> Entry:
        """The entry that a piece comes from."""
        files = (self.entries[name] for name, _ in readings(piece_id) if name in self.entries)
        return self.named.get(piece_id) or next(files)

    def to_bytes(self) -> bytes:
        """Two streams of compressed JSON: the `Overview`, and everything, with entries column by column."""
        flawed = (entry for entry in self.held if any(entry.tunes.values()))
        skipped = sorted(pair for entry in flawed for pair in entry.skipped.items())
        overview = Overview([root.path for root in self.roots], skipped, sorted({e.id for e in self.lost}))
        document = {
            "roots": [asdict(root) for root in self.roots],
            "entries": _to_columns(list(self.entries.values())),
            "lost": _to_columns(self.lost),
            "mounts": self.mounts,
            "named": _to_columns(list(self.named.values())),
        }
        texts = (json.dumps(part, separators=(",", ":")) for part in (overview, document))
        return b"".join(zlib.compress(text.encode(), 1) for text in texts)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Ledger":
        """The inverse of `to_bytes`."""
        overview = zlib.decompressobj()
        overview.decompress(data)
        document = json.loads(zlib.decompress(overview.unused_data))
        return cls(
            [Root(**root) for root in document["roots"]],
            {entry.id: entry for entry in _from_columns(document["entries"])},
            _from_columns(document["lost"]),
            document["mounts"],
            {entry.id: entry for entry in _from_columns(document["named"])},
        )


def readings(piece_id: str) -> Iterator[tuple[str, str]]:
    """Each way to read an id as a file's id and a label. Both may hold a ``#``."""
    yield piece_id, ""
    end = len(piece_id)
    while (end := piece_id.rfind("#", 0, end)) >= 0:
        yield piece_id[:end], piece_id[end + 1 :]


def _to_columns(entries: list[Entry]) -> dict[str, list[object]]:
    return {name: list(map(attrgetter(name), entries)) for name in Entry.__dataclass_fields__}


def _from_columns(columns: dict[str, list[Any]]) -> list[Entry]:
    typed: dict[str, list[Any]] = {**columns, "stamp": list(map(Stamp._make, columns["stamp"]))}
    return list(starmap(Entry, zip(*(typed[name] for name in Entry.__dataclass_fields__), strict=True)))
