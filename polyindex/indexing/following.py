"""Following an indexed folder to a new path, so that its pieces keep their ids.

A folder is the same for certain if the user reaches it by the same way, or if its files have kept their
inodes. Equal content alone is a guess: the old disk may only be unplugged. Then just the equal files are
followed, each remembers where it lay, and the rest stay where they were.
"""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from operator import eq
from pathlib import Path
from posixpath import basename
from typing import NamedTuple

from polyindex.errors import warn
from polyindex.indexing.paths import below, composed, joined, real, within
from polyindex.indexing.roots import Roots
from polyindex.indexing.scanning import Given, Scan
from polyindex.store.ledger import Entry, Ledger, Root, Stamp

MOVED_SHARE = 0.75  # of an absent folder's files that must turn up for it to count as moved
_CANDIDATES = 8  # new places that are tried for one folder

Files = dict[str, list[Entry]]  # as `Ledger.by_path` gives them


class _Lead(NamedTuple):
    """A place to which a root may have moved. `twins` has the new path of each equal file."""

    root: Root
    folder: str
    twins: dict[str, str]
    share: float
    is_certain: bool

    @property
    def rank(self) -> tuple[bool, float, int, int]:
        return self.is_certain, self.share, len(self.twins), _likeness(self.root.path, self.folder)


class Follower:
    """Changes the paths in a ledger, and nothing else."""

    def __init__(self, ledger: Ledger, roots: Roots, scan: Scan, index: Path) -> None:
        self._ledger, self._roots, self._scan, self._index = ledger, roots, scan, index

    def follow_ways(self, givens: Sequence[Given]) -> None:
        """Follow a link that points elsewhere now, and folders that were copied or moved with the index."""
        is_given = within(*(given.folder for given in givens if given.is_whole))
        linked = [given.named for given in givens if given.named != given.folder]
        for root in sorted(self._ledger.roots, key=lambda root: root.path):
            ways = [way for way in (root.link, root.path) if way and any(map(within(way), linked))]
            beside = [os.path.normpath(Path(real(self._index), root.beside))] if root.beside else []
            for way in ways + beside:
                folder = real(way)
                if folder == root.path or (is_given(root.path) and os.path.exists(root.path)):
                    continue
                is_wanted = is_given(folder) or any(within(folder)(given.folder) for given in givens)
                if (
                    is_wanted
                    and self._is_vacant(root, folder)
                    and self._is_related(root, folder, way in ways)
                ):
                    self._move(root, folder)
                    break

    def _is_related(self, root: Root, folder: str, by_name: bool) -> bool:
        """Whether any of a root's files is in `folder`: other music must not replace it."""
        files = self._files_by_root()[root.path]
        namesakes = _namesakes(files, root, folder)
        return any(by_name or self._is_twin(files[old], new) for old, new, _ in namesakes)

    def follow_files(self, givens: Sequence[Given]) -> None:
        """Follow the folders whose files have all left them, and are mostly among the new ones."""
        known = {entry.path for entry in self._ledger.entries.values()}
        new = defaultdict(list)
        for path, source in self._scan.sources.items():
            if path not in known:
                new[composed(basename(path)), source.size].append(path)
        sizes = {size for _, size in new}
        if not any(entry.stamp.size in sizes for entry in self._ledger.entries.values()):
            return
        files = self._files_by_root()
        leads = [
            lead
            for root in self._ledger.roots
            for folder in _candidates(files[root.path], root, new)
            if self._may_have_moved(root, files[root.path], folder, givens)
            and (lead := self._examine(root, files[root.path], folder))
        ]
        origins = {id(root): root.path for root in self._ledger.roots}
        for lead in sorted(leads, key=lambda lead: lead.rank, reverse=True):
            if origins.get(id(lead.root)) == lead.root.path and lead.folder not in self._roots:
                self._take(lead, files[origins.pop(id(lead.root))])

    def _may_have_moved(self, root: Root, files: Files, folder: str, givens: Sequence[Given]) -> bool:
        # A few single files say too little to settle the ids in a subfolder of what was given.
        if root.shallow and all(given.folder != folder for given in givens):
            return False
        has_left = not any(map(os.path.exists, files))
        return self._is_vacant(root, folder) and (has_left or self._may_be_old_copy(root, folder, givens))

    def _may_be_old_copy(self, root: Root, folder: str, givens: Sequence[Given]) -> bool:
        """Format 1 kept no ways, so until its root is next scanned, a link or a copied index is a guess."""
        if root.beside or any(map(within(root.path), self._scan.sources)):
            return False
        is_near = within(real(self._index.parent))
        is_linked = any(given.folder == folder and os.path.islink(given.named) for given in givens)
        return is_linked or (is_near(folder) and not is_near(root.path))

    def _examine(self, root: Root, files: Files, folder: str) -> _Lead | None:
        alike = [
            found for found in _namesakes(files, root, folder) if found[2].size == _size(files[found[0]])
        ]
        if len(alike) < MOVED_SHARE * len(files):
            return None
        same = {
            old for old, _, stamp in alike if stamp.inode and stamp.identity == files[old][0].stamp.identity
        }
        twins = {old: new for old, new, _ in alike if old in same or self._is_twin(files[old], new)}
        share = len(twins) / len(files)
        is_certain = len(same) >= MOVED_SHARE * len(files) and not any(map(os.path.exists, files))
        return _Lead(root, folder, twins, share, is_certain) if share >= MOVED_SHARE else None

    def _take(self, lead: _Lead, files: Files) -> None:
        root, folder = lead.root, lead.folder
        if lead.is_certain:
            self._move(root, folder)
            return
        self._roots.add(replace(root, path=folder, link="", beside=""))
        for old, new in lead.twins.items():
            for entry in files[old]:
                entry.path, entry.former = new, entry.former or old
        warn(f"{folder} has the files that were in {root.path}, so it takes that folder's place")

    def _move(self, root: Root, folder: str) -> None:
        warn(f"{folder} has the files that were in {root.path}, so it takes that folder's place")
        self._roots.move(root, folder)

    def _is_vacant(self, root: Root, folder: str) -> bool:
        """Files that move among indexed ones are followed one by one, and get the ids of their new folder."""
        if folder in self._roots or self._roots.holder(folder):
            return False
        others = (other.path for other in self._ledger.roots if other is not root)
        return root.shallow or not any(map(within(folder), others))

    def _is_twin(self, entries: list[Entry], path: str) -> bool:
        known = {entry.content for entry in entries} - {""}
        return known <= set(self._scan.contents(path).hashes.values()) and bool(known or not _size(entries))

    def _files_by_root(self) -> dict[str, Files]:
        files: dict[str, Files] = defaultdict(dict)
        for path, entries in self._ledger.by_path().items():
            if entries[0].is_file:
                files[self._roots.of(path).path][path] = entries
        return files


def _candidates(files: Files, root: Root, new: dict[tuple[str, int], list[str]]) -> list[str]:
    """The folders under which most new files have the names and sizes that a root's files had."""
    votes: Counter[str] = Counter()
    for old, entries in files.items():
        for path in new.get((composed(basename(old)), _size(entries)), ()):
            name = below(old, root.path)
            if composed(path).endswith(composed(f"/{name}")):
                votes[path.rsplit("/", name.count("/") + 1)[0] or "/"] += 1
    return sorted(votes, key=lambda folder: (-votes[folder], -_likeness(root.path, folder)))[:_CANDIDATES]


def _namesakes(files: Files, root: Root, folder: str) -> Iterator[tuple[str, str, Stamp]]:
    """The old path, new path and stamp of each file whose name is in `folder`, however it is spelled."""
    for old in files:
        name = below(old, root.path)
        for spelling in dict.fromkeys([name, composed(name), unicodedata.normalize("NFD", name)]):
            if os.path.isfile(new := joined(folder, spelling)):
                status = os.stat(new)
                yield old, new, Stamp(status.st_size, status.st_mtime_ns, 0, status.st_ino)
                break


def _size(entries: list[Entry]) -> int:
    return entries[0].stamp.size


def _likeness(one: str, other: str) -> int:
    """How many characters two paths end with alike."""
    return sum(takewhile(bool, map(eq, reversed(composed(one)), reversed(composed(other)))))
