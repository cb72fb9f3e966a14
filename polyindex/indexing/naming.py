"""Choosing ids: a file's path below its root, after the root's name if that alone is taken."""

import re
from collections.abc import Iterable, Iterator
from itertools import count
from posixpath import basename

from corpus_tools.collection import name_to_text
from corpus_tools.files import ARCHIVE_SUFFIXES
from polyindex.indexing.paths import below, composed
from polyindex.indexing.roots import Roots
from polyindex.store.ledger import Entry, Root, readings

_ARCHIVE = re.compile(rf"(?is).*?({'|'.join(map(re.escape, ARCHIVE_SUFFIXES))})(?=/|\Z)")


class Namer:
    """Gives ids that none of `kept` or `named` has, and that none of `gone` had in another root."""

    def __init__(
        self, roots: Roots, kept: Iterable[Entry], gone: Iterable[Entry], named: Iterable[str]
    ) -> None:
        self._roots, self._taken = roots, {taken for name in named for taken in file_ids_in(name)}
        self._owners = {entry.id: roots.of(entry.path) for entry in gone}
        for entry in kept:
            self._claim(entry)

    def name(self, entries: list[Entry]) -> None:
        """Set the ids of files' own entries. One keeps the id that it has, if only the spelling differs."""
        for group in self._roots.group(entries).values():
            root = self._roots.of(group[0].path)
            names = [name_to_text(below(entry.path, root.path)) for entry in group]
            if root.prefix is None:
                root.prefix = next(
                    p for p in _prefixes(root) if all(self._is_free(p + n, root) for n in names)
                )
            for entry, name in zip(group, names, strict=True):
                ids = (root.prefix + prefix + name for prefix in _prefixes(root))
                spelled = (entry.id if composed(text) == composed(entry.id) else text for text in ids)
                entry.id = next(text for text in spelled if self._is_free(text, root))
                self._claim(entry)

    def _claim(self, entry: Entry) -> None:
        self._taken.add(entry.id)
        if not entry.member and (archive := _ARCHIVE.match(entry.id)):
            self._owners[archive[0]] = self._roots.of(entry.path)

    def _is_free(self, text: str, root: Root) -> bool:
        """An archive's members have the ids that the files of a folder with its name would have."""
        archive = _ARCHIVE.match(text)
        owners = (self._owners.get(name, root) for name in (text, archive[0] if archive else text))
        return text not in self._taken and all(owner is root for owner in owners)


def archive_of(piece_id: str) -> str:
    """The id of the archive that a piece lies in, or nothing."""
    return found[0] if (found := _ARCHIVE.match(piece_id)) else ""


def file_ids_in(piece_id: str) -> list[str]:
    """The id of each file, book or archive that might have a piece with this id."""
    return [name for name, _ in readings(piece_id)] + [archive_of(piece_id)] * bool(archive_of(piece_id))


def _prefixes(root: Root) -> Iterator[str]:
    name = name_to_text(basename(root.path)) or "root"
    yield from ("", f"{name}/")
    yield from (f"{name}-{number}/" for number in count(2))
