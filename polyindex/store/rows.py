"""A record's notes, timeline and details as rows of a segment's tables, and back."""

import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from corpus_tools.notes import Notes, Timeline
from polyindex.errors import require_type
from polyindex.profile import VOICE
from polyindex.store.note_columns import columns_to_notes, notes_to_columns
from polyindex.store.tables import Columns
from polyindex.words import Voices, Words

#: The tables in which each record has a run of rows.
RECORD_TABLES = ("notes", "parts", "tempos", "metres", "keys", "details", "members", "outlines", "incipits")
#: An occurrence of a theme, as `polyindex.patterns.statements` explains.
STATEMENT = np.dtype([("first", "f4"), ("last", "f4"), ("moves", "u8"), ("rank", "u2")])
_DECODER = json.JSONDecoder()
# What most details have, which zlib then need not spell out in each. A change would be one of format.
_USUAL_TEXT = (
    b'{"header":{"title":"","composer":"","fields":{}},"notes":,"seconds":,"track_names":[""],"warnings":[],'
    b'{"id":".mid#p1","piece":".mid","title":"","composer":"","fields":{},"kind":"section","kind":"theme",'
    b'"rating":,"size":,"category_size":1,"limited":"","occurrences":[[,null,0,1.0,true,"",],[,false,"",]]}'
)
_TIMELINE_COLUMNS = {
    "tempos": ("second", "beat", "pace"),
    "metres": ("beat", "bar", "numerator", "denominator"),
    "keys": ("beat", "fifths", "is_minor"),
}


@dataclass
class Record:
    """A piece or a pattern, ready to be stored.

    Attributes
    ----------
    details
        JSON data with at least ``id``; a pattern's also names its ``piece``.
    members
        For a pattern, the indices in its piece of the exemplar's notes and then of each occurrence's.
    outline
        For a piece, the outline of its chord changes.
    statements
        For a pattern that is a theme, a `STATEMENT` for each occurrence.
    """

    details: dict[str, Any]
    notes: Notes
    words: dict[str, Words]
    members: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    outline: NDArray[np.int8] = field(default_factory=lambda: np.empty(0, np.int8))
    statements: NDArray[Any] = field(default_factory=lambda: np.empty(0, STATEMENT))


def tables_of(kind: str) -> tuple[str, ...]:
    """The tables in which a piece, or a pattern, has rows."""
    return (*RECORD_TABLES, "statements") if kind == "pattern" else RECORD_TABLES


def id_to_key(record_id: str) -> int:
    """The 63-bit hash by which a record is found. It also orders hits of equal score."""
    require_type("an id", record_id, str, "text, such as 'bach/fugue.mid' or a hit's id")
    return xxh3_64_intdigest(record_id.encode(errors="surrogatepass")) >> 1


def record_to_rows(record: Record) -> dict[str, Columns]:
    """The record's rows in each table."""
    notes, voice_words = record.notes, record.words.get(VOICE)
    voices = (voice_words and voice_words.voices) or Voices.unknown(len(notes))
    members = np.diff(record.members, prepend=0).astype("<i4").tobytes()
    note_rows, part_rows = notes_to_columns(notes, voices)
    return {
        "notes": note_rows,
        "parts": part_rows,
        **{
            table: dict(zip(columns, getattr(notes.timeline, table).T, strict=True))
            for table, columns in _TIMELINE_COLUMNS.items()
        },
        "details": details_to_rows(record.details),
        "members": _compress(members),
        "outlines": {"cell": record.outline.ravel()},
        "incipits": voices.incipits,
        "statements": {name: record.statements[name] for name in STATEMENT.names or ()},
    }


def details_to_rows(details: dict[str, Any]) -> Columns:
    """A record's rows in the table ``details``."""
    return _compress(json.dumps(details, separators=(",", ":")).encode())


def bytes_to_details(stored: memoryview) -> dict[str, Any]:
    """The inverse of `details_to_rows`."""
    details: dict[str, Any] = _DECODER.raw_decode(_decompress(stored).decode())[0]
    return details


def overview_of(kind: str, details: list[dict[str, Any]]) -> dict[str, Any]:
    """What listings and totals need of a segment's pieces, so that they need not read all details."""
    pieces = details if kind == "piece" else []
    return {
        "ids": [own["id"] for own in pieces],
        "flawed": [n for n, own in enumerate(pieces) if own["warnings"] or own.get("reduced_windows")],
    }


def rows_to_members(rows: Columns) -> NDArray[np.int64]:
    """The inverse of `record_to_rows` for a pattern's members."""
    return np.cumsum(np.frombuffer(_decompress(rows["byte"].data), "<i4"), dtype=np.int64)


def rows_to_notes(rows_of: Callable[[str], Columns], details: dict[str, Any]) -> Notes:
    """The inverse of `record_to_rows` for the notes."""
    timeline = {table: np.array(list(rows_of(table).values())).T for table in _TIMELINE_COLUMNS}
    rows = rows_of("notes")
    return columns_to_notes(
        rows,
        rows_of("parts")["part"][rows["part"]],
        timeline=Timeline(**timeline),
        track_names=tuple(details.get("track_names", ())),
        title=details["title"],
        composer=details["composer"],
        warnings=tuple(details.get("warnings", ())),
        fields=details["fields"],
    )


def _compress(data: bytes) -> Columns:
    packer = zlib.compressobj(zdict=_USUAL_TEXT)
    return {"byte": np.frombuffer(packer.compress(data) + packer.flush(), np.uint8)}


def _decompress(stored: memoryview) -> bytes:
    return zlib.decompressobj(zdict=_USUAL_TEXT).decompress(stored)
