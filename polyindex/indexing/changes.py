"""Comparing folders with the index: which files to read, and which pieces are gone.

A file is unchanged if its *stamp* (size, and times of modification and change) is the stored one, or
else if its content has the stored hash.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from xxhash import xxh3_128_hexdigest

from corpus_tools.collection import Source, unpack
from corpus_tools.files import is_collected
from polyindex.indexing.roots import KnownFile, Origin, Roots, warn
from polyindex.indexing.tasks import Upload
from polyindex.store.commits import Commit
from polyindex.store.snapshot import RecordSet

Metadata = dict[str, dict[str, str]]


class _Known(NamedTuple):
    """A piece or a skipped file as the index has it. Without `content`, it is to be read again."""

    stamp: list[int]
    content: str
    fields: dict[str, str]


def origin_key(origin: Sequence[Any]) -> str:
    """The key of an origin in `Commit.archives`, and among the stamps of touched files."""
    return f"{origin[0]}/{origin[1]}"


class Changes:
    """The difference between some paths and an index. It is complete once `uploads` is exhausted.

    Attributes
    ----------
    unreadable
        The cause, by id, for what could not be read now. Its pieces stay as they are.
    finished
        The archives that were read to their end, to be noted once all their members are stored.
    stamps
        The stamp and hash of each file that was touched or copied but has the stored content.
    seen
        The ids in the scanned files.
    """

    def __init__(
        self,
        state: Commit,
        pieces: RecordSet,
        paths: Sequence[Path],
        metadata: Metadata,
        stamps: dict[str, list[Any]],
    ) -> None:
        self._state, self.stamps = state, dict(stamps)
        self._metadata = {_composed(piece_id): fields for piece_id, fields in metadata.items()}
        self.unreadable: dict[str, str] = {}
        self.finished: dict[str, list[int]] = {}
        self.seen: set[str] = set()
        self._known: dict[Origin, dict[str, _Known]] = defaultdict(dict)
        self._roots = Roots(state.roots, self._recall(pieces), self._is_same)
        scan = self._roots.scan(paths)
        self._missing: list[str] = []
        for origin in self._known.keys() - scan.sources.keys():
            is_looked_for = origin.lies_in(scan.covered) and not origin.lies_in(scan.unreadable)
            # A point set is indexed when named, though no listing shows it.
            if is_looked_for and (is_collected(origin.name) or not self._roots.path(origin).is_file()):
                self._missing += self._known[origin]
                self._forget_stamp(origin)
        for origin, cause in scan.unreadable.items():
            self._note_unreadable(origin, cause)
        stamped = ((origin, source, _stamp(source)) for origin, source in scan.sources.items())
        self._stale = [entry for entry in stamped if not self._is_current(entry[0], entry[2])]
        self.total_bytes, self.read_bytes = sum(source.size for _, source, _ in self._stale), 0

    @property
    def gone(self) -> list[str]:
        """The ids to drop. One may have passed to another file, as when a folder replaces an archive."""
        return [piece_id for piece_id in self._missing if piece_id not in self.seen]

    def warn_of_unused_metadata(self) -> None:
        """Report the rows that name no scanned file, with an id that one of them may mean."""
        if unused := set(self._metadata).difference(map(_composed, self.seen)):
            example = min(unused)
            alike = [piece_id for piece_id in self.seen if _loose_name(piece_id) == _loose_name(example)]
            hint = f"; a file of that name has the id '{min(alike)}'" if alike else ""
            rows = f"{len(unused):,} metadata row(s)"
            warn(f"{rows} name no file in the given folders, such as '{example}'{hint}")

    def _recall(self, pieces: RecordSet) -> dict[Origin, KnownFile]:
        files = {}
        skipped = ({"id": name, **entry} for name, entry in self._state.skipped.items())
        for details in chain(map(pieces.details, pieces), skipped):
            root, name, label, stamp, content = details["origin"]
            origin, content = Origin(root, name), "" if details.get("retry") else content
            files[origin] = KnownFile(label, self._state.archives.get(origin_key(origin), stamp)[0])
            self._known[origin][details["id"]] = _Known(stamp, content, details["fields"])
        return files

    def _is_same(self, origin: Origin, source: Source) -> bool:
        content = xxh3_128_hexdigest(b"".join(item.data for item in islice(unpack(source), 1)))
        return any(known.content == content for known in self._known[origin].values())

    def _forget_stamp(self, origin: Origin) -> None:
        self._state.archives.pop(origin_key(origin), None)
        self.stamps.pop(origin_key(origin), None)

    def _note_unreadable(self, origin: Origin, cause: str) -> None:
        """A broken link, or a folder that cannot be listed."""
        label = self._roots.label(origin)
        self.unreadable[label] = cause
        if origin.name and origin not in self._known:
            self._state.skipped[label] = {"cause": cause, "origin": [*origin, label, [0], ""], "fields": {}}

    def _fields(self, piece_id: str, known: _Known | None) -> dict[str, str]:
        fields = {**(known.fields if known else {}), **self._metadata.get(_composed(piece_id), {})}
        return {name: value for name, value in fields.items() if value}

    def _is_current(self, origin: Origin, stamp: list[int]) -> bool:
        known, label, key = self._known.get(origin, {}), self._roots.label(origin), origin_key(origin)
        if label in known:
            is_stamped = known[label].stamp == stamp or self.stamps.get(key) == [stamp, known[label].content]
        else:
            is_stamped = self._state.archives.get(key) == stamp
        if is_stamped and all(old.content and self._fields(n, old) == old.fields for n, old in known.items()):
            self.seen.update(known)
            return True
        return False

    def uploads(self) -> Iterator[Upload]:
        """Read each new or changed file, and each such member of an archive."""
        for origin, source, stamp in self._stale:
            known, label = self._known.get(origin, {}), self._roots.label(origin)
            self._forget_stamp(origin)
            whole = True
            for item in unpack(source):
                piece_id = label + item.id.removeprefix(source.id)
                self.seen.add(piece_id)
                old, content = known.get(piece_id), xxh3_128_hexdigest(item.data)
                fields = self._fields(piece_id, old)
                if item.cause and piece_id == label:  # perhaps only for now: keep what we have, and try again
                    whole, content = False, ""
                if item.cause and old and piece_id not in self._state.skipped:
                    self.unreadable[piece_id] = f"{item.cause}; the index keeps the version that it has"
                elif not old or (old.content, old.fields) != (content, fields) or item.cause:
                    yield Upload(piece_id, item.data, item.cause, [*origin, label, stamp, content], fields)
                elif piece_id == label:
                    self.stamps[origin_key(origin)] = [stamp, content]
            self.read_bytes += source.size
            if whole:
                self._missing += [piece_id for piece_id in known if piece_id not in self.seen]
                if label not in self.seen:
                    self.finished[origin_key(origin)] = stamp


def _composed(piece_id: str) -> str:
    """macOS may spell an accent in a file's name as a letter and a mark, and spreadsheets do not."""
    return unicodedata.normalize("NFC", piece_id)


def _loose_name(piece_id: str) -> str:
    return PurePosixPath(_composed(piece_id)).stem.casefold()


def _stamp(source: Source) -> list[int]:
    stamp = [source.size, source.mtime_ns]
    with suppress(OSError):  # reading the file will name the cause
        stamp.append(source.path.stat().st_ctime_ns)  # copying tools can keep the size and mtime
    return stamp
