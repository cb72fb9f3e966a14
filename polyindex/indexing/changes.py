"""Comparing folders with the index: which files to read, and which pieces are gone.

A file is unchanged if its *stamp* (size, and times of modification and change) is the stored one, or
else if its content has the stored hash.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from xxhash import xxh3_128_hexdigest

from corpus_tools.collection import Source, unpack
from polyindex.indexing.roots import Origin, Roots, lies_in
from polyindex.indexing.tasks import Upload
from polyindex.store.commits import Commit
from polyindex.store.snapshot import RecordSet

Metadata = dict[str, dict[str, str]]


class _Known(NamedTuple):
    """A piece or a skipped file as the index has it."""

    stamp: list[int]
    content: str
    fields: dict[str, str]


def archive_name(origin: Sequence[Any]) -> str:
    """The key in `Commit.archives` of an origin."""
    return f"{origin[0]}/{origin[1]}"


class Changes:
    """The difference between some paths and an index. `gone` is complete once `uploads` is exhausted."""

    def __init__(self, state: Commit, pieces: RecordSet, paths: Sequence[Path], metadata: Metadata) -> None:
        self._state, self._metadata = state, metadata
        self._known: dict[Origin, dict[str, _Known]] = defaultdict(dict)
        owners: dict[str, Origin] = {}
        stored = (pieces.details(number) for number in pieces)
        for details in _chain_skipped(stored, state):
            root, name, label, stamp, content = details["origin"]
            owners[label] = origin = Origin(root, name)
            self._known[origin][details["id"]] = _Known(stamp, content, details.get("fields", {}))
        sizes = {origin: known.stamp[0] for origin, ids in self._known.items() for known in ids.values()}
        self._roots = Roots(state.roots, owners, sizes)
        self._sources: dict[Origin, Source] = {}
        scans = []
        for path in paths:
            scans.append(self._roots.scan(path))
            self._sources |= scans[-1].sources
            for origin in scans[-1].sources:
                self._roots.label(origin)  # claimed now, so that the next path sees the ids as taken
        covered = [folder for scan in scans for folder in scan.covered]
        #: What could not be read now, by id. Its pieces stay as they are.
        self.unreadable: dict[str, str] = {
            origin.name: cause for scan in scans for origin, cause in scan.unreadable.items()
        }
        blind = [folder for scan in scans for folder in scan.unreadable]
        self.gone: list[str] = []
        for origin in self._known.keys() - self._sources.keys():
            if any(lies_in(origin, f) for f in covered) and not any(lies_in(origin, f) for f in blind):
                self.gone += self._known[origin]
                state.archives.pop(archive_name(origin), None)
        #: The archives that were read to their end, to be noted once all their members are stored.
        self.finished: dict[str, list[int]] = {}
        #: The ids in the scanned files.
        self.seen: set[str] = set()
        self._stale = [(o, source, _stamp(source)) for o, source in self._sources.items()]
        self._stale = [entry for entry in self._stale if not self._is_current(entry[0], entry[2])]
        self.total_bytes, self.read_bytes = sum(source.size for _, source, _ in self._stale), 0

    def _fields(self, piece_id: str, known: _Known | None) -> dict[str, str]:
        return {**(known.fields if known else {}), **self._metadata.get(piece_id, {})}

    def _is_current(self, origin: Origin, stamp: list[int]) -> bool:
        known, label = self._known.get(origin, {}), self._roots.label(origin)
        stored = self._state.archives.get(archive_name(origin)) or (label in known and known[label].stamp)
        if stored != stamp or any(self._fields(name, old) != old.fields for name, old in known.items()):
            return False
        self.seen.update(known)
        return True

    def uploads(self) -> Iterator[Upload]:
        """Read each new or changed file, and each such member of an archive."""
        for origin, source, stamp in self._stale:
            known, label = self._known.get(origin, {}), self._roots.label(origin)
            whole = True
            for item in unpack(source):
                piece_id = label + item.id.removeprefix(source.id)
                self.seen.add(piece_id)
                old, content = known.get(piece_id), xxh3_128_hexdigest(item.data)
                fields = self._fields(piece_id, old)
                if item.cause and piece_id == label:  # perhaps only for now: keep what we have, and try again
                    whole, content = False, ""
                if item.cause and old and piece_id not in self._state.skipped:
                    self.unreadable[piece_id] = item.cause
                elif not old or (old.content, old.fields) != (content, fields) or item.cause:
                    place = [*origin, label, stamp if whole else [source.size], content]
                    yield Upload(piece_id, item.data, item.cause, place, fields)
            self.read_bytes += source.size
            if whole:
                self.gone += known.keys() - self.seen
                if label not in self.seen:
                    self.finished[archive_name(origin)] = stamp


def _chain_skipped(stored: Iterator[dict[str, Any]], state: Commit) -> Iterator[dict[str, Any]]:
    yield from stored
    yield from ({"id": name, **entry} for name, entry in state.skipped.items())


def _stamp(source: Source) -> list[int]:
    stamp = [source.size, source.mtime_ns]
    with suppress(OSError):  # reading the file will name the cause
        stamp.append(source.path.stat().st_ctime_ns)  # copying tools can keep the size and mtime
    return stamp
