"""Reading one file into pieces, and telling which of them the index holds already."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128_digest

from corpus_tools.collection import Item
from corpus_tools.errors import ReadError
from corpus_tools.notes import COLUMNS, Notes, Timeline
from corpus_tools.reading import FilePiece, parse_pieces, reader_version
from polyindex.indexing.details import described, piece_details, with_rows
from polyindex.indexing.scanning import content_of
from polyindex.indexing.stored import Stored
from polyindex.store.ledger import UNREAD, Entry, Fields
from polyindex.store.note_columns import as_stored


class Upload(NamedTuple):
    """A file's bytes, or a piece in memory, on the way to a worker.

    Attributes
    ----------
    rows, olds
        By label, what this run's table says, and the stored pieces that the file's may turn out to be.
    """

    entry: Entry
    item: Item
    rows: dict[str, Fields]
    olds: dict[str, Stored]


@dataclass
class Reading:
    """What came of a file.

    Attributes
    ----------
    sources
        For each piece that the index had, its label now and its label before.
    written
        The labels of the pieces that are stored anew.
    skipped, repaired
        The causes, by id.
    """

    entry: Entry
    sources: dict[str, str]
    written: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    repaired: dict[str, list[str]] = field(default_factory=dict)


def read_upload(upload: Upload) -> tuple[Reading, list[Stored]]:
    """A file's new entry, and the pieces to store for it."""
    before, item = upload.entry, upload.item
    if item.cause:
        return failure(before, item.cause, may_pass=not before.member), []
    is_file = item.notes is None
    tunes, causes = parse_tunes(item.data, before.id) if is_file else _tunes([FilePiece("", item.notes, "")])
    sources = _sources(tunes, upload.olds)
    moved = {label: before.tune_fields.get(source, {}) for label, source in sources.items()}
    left = {label: own for label, own in before.tune_fields.items() if label not in sources.values()}
    entry = replace(before, content=content_of(item.data), reader=reader_version(before.id))
    entry = with_rows(
        replace(entry, tunes=dict.fromkeys(tunes, "") | causes, tune_fields=left | moved), upload.rows
    )
    held = before.pieces
    reading = Reading(entry, {new: old for new, old in sources.items() if old in held}, skipped=entry.skipped)
    pieces = []
    for label, notes in tunes.items():
        piece, old = (
            Stored(piece_details(entry, label, notes), notes),
            upload.olds.get(sources.get(label, "#")),
        )
        if old and _digest(old.notes) == _digest(notes):
            if reading.sources.get(label) == label and _is_stored(piece, old, before, label):
                continue
            piece = piece._replace(patterns=old.patterns, is_outdated=old.is_outdated)
        pieces.append(piece)
        reading.written.append(label)
        if notes.warnings:
            reading.repaired[entry.piece_id(label)] = list(notes.warnings)
    return reading, pieces


def failure(entry: Entry, cause: str, *, may_pass: bool = True) -> Reading:
    """A file that cannot be read for a cause outside it. Its pieces stay, and the next run tries again."""
    if entry.pieces:
        entry, cause = replace(entry, reader=UNREAD), f"{cause}; the index keeps the version that it has"
    else:
        entry = replace(entry, tunes={"": cause}, reader=UNREAD if may_pass else reader_version(entry.id))
    return Reading(entry, {label: label for label in entry.pieces}, skipped={entry.id: cause})


def parse_tunes(data: bytes, name: str) -> tuple[dict[str, Notes], dict[str, str]]:
    """The notes of each piece, and the cause for each that has none, by label."""
    try:
        pieces = parse_pieces(data, name)
    except ReadError as error:
        return {}, {"": str(error)}
    return _tunes(pieces)


def _tunes(pieces: list[FilePiece]) -> tuple[dict[str, Notes], dict[str, str]]:
    tunes, causes = {}, {}
    for label, notes, cause in pieces:
        if notes is None:
            causes[label] = cause
        elif not len(notes):
            causes[label] = "; ".join(["no pitched notes", *notes.warnings])
        else:
            tunes[label] = as_stored(notes)
    return tunes, causes if pieces else {"": "no tunes"}


def _sources(tunes: dict[str, Notes], olds: dict[str, Stored]) -> dict[str, str]:
    """The old label of each tune: by its notes, since books get renumbered, and else by its label."""
    if not olds:
        return {}
    digests = {label: _digest(notes) for label, notes in tunes.items()}
    sources, waiting = {}, defaultdict(list)
    for label, old in olds.items():
        if digests.get(label) == (digest := _digest(old.notes)):
            sources[label] = label
        else:
            waiting[digest].append(label)
    for label, digest in digests.items():
        if label not in sources and waiting[digest]:
            sources[label] = waiting[digest].pop(0)
    free = olds.keys() - sources.values()
    return {label: label for label in tunes if label in free} | sources


def _digest(notes: Notes) -> bytes:
    """Equal for notes that have the same patterns."""
    return xxh3_128_digest(np.concatenate([notes.onset + 0.0, notes.duration, notes.pitch]).tobytes())


def _is_stored(piece: Stored, old: Stored, entry: Entry, label: str) -> bool:
    """Whether storing `piece` would change nothing of `old`, which `entry` describes."""
    details = described(old.details, entry, label)
    pairs = [(getattr(piece.notes, name), getattr(old.notes, name)) for name in COLUMNS]
    pairs += [(getattr(piece.notes.timeline, n), getattr(old.notes.timeline, n)) for n in vars(Timeline())]
    return details | piece.details == details and all(np.array_equal(*pair) for pair in pairs)
