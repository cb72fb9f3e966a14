"""What the records of pieces and patterns say of them: the file's own words, overlaid with tables'."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from corpus_tools.files import is_music
from corpus_tools.notes import Notes
from polyindex.store.ledger import Entry
from polyindex.store.schema import RESERVED

Details = dict[str, Any]


def piece_details(entry: Entry, label: str, notes: Notes) -> Details:
    """The details of a piece that has just been read."""
    fields = {name: value for name, value in notes.fields.items() if value and name not in RESERVED}
    details = {
        "header": {"title": notes.title, "composer": notes.composer, "fields": fields},
        "notes": len(notes),
        "seconds": round(float(notes.end.max()), 3),
        "track_names": list(notes.track_names),
        "warnings": list(notes.warnings),
    }
    return described(details, entry, label)


def described(details: Details, entry: Entry, label: str) -> Details:
    """A piece's details with the id and fields that `entry` gives it. It needs no file."""
    header, own = details["header"], entry.tune_fields.get(label, {})
    fields = header["fields"] | entry.fields | own
    path = PurePosixPath(entry.id)
    name = path.stem if entry.path or is_music(entry.id) else path.name  # "heat 0.9" has no suffix
    title = fields.get("title") or header["title"] or f"{name} {label}".rstrip()
    if label and "title" in entry.fields and "title" not in own:  # a book's title does not hide its tunes'
        title = f"{title}: {header['title'] or label}"
    composer = fields.get("composer") or header["composer"]
    return details | {"id": entry.piece_id(label), "title": title, "composer": composer, "fields": fields}


def pattern_of(piece: Details, pattern: Details) -> Details:
    """A pattern's details with what it repeats of its piece brought up to date."""
    rank = pattern["id"].rpartition("#")[2]
    repeated = {name: piece[name] for name in ("title", "composer", "fields")}
    return pattern | {"id": f"{piece['id']}#{rank}", "piece": piece["id"], **repeated}


def with_rows(entry: Entry, rows: dict[str, dict[str, str]]) -> Entry:
    """An entry after a table's rows for it, which are given by label. An empty cell clears a value."""
    whole, tunes = rows.get("", {}), dict(entry.tune_fields)
    for label in entry.tunes.keys() & (rows.keys() | tunes.keys()):
        # The only piece of a file may have fields from when it was one tune of several.
        cells = rows.get(label, {}) if label else dict.fromkeys(whole, "")
        tunes[label] = _filled(tunes.get(label, {}) | cells)
    return replace(entry, fields=_filled(entry.fields | whole), tune_fields=_filled(tunes))


def _filled(cells: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in cells.items() if value}
