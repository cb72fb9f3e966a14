"""Whether a piece still has the notes that a link or an open page counts on.

Notes are named by their places in the piece, which mean other notes once its file has been replaced.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xxhash import xxh32_hexdigest

from corpus_tools.notes import Notes
from kernel_tools.arrays import Ints
from polyindex.errors import InputError
from polyindex.index import Index
from polyindex.web import requests


class ChangedError(InputError):
    """A piece that is no longer the one that a request was made for."""


def stamp(notes: Notes) -> str:
    """A short text that changes with the notes' order, times and pitches."""
    return xxh32_hexdigest(np.rint(1000 * notes.onset).astype("<i8").tobytes() + notes.pitch.tobytes())


def with_stamps(index: Index, rows: list[dict[str, Any]], key: str = "id") -> list[dict[str, Any]]:
    """Each row with the `stamp` of the piece that it names under `key`."""
    stamps = {piece: stamp(index.notes(piece)) for piece in {row[key] for row in rows}}
    return [row | {"stamp": stamps[row[key]]} for row in rows]


def unchanged_notes(index: Index, asked: requests.OnePiece) -> Notes:
    """A piece's notes, unless the request has the stamp of others."""
    notes = index.notes(asked.id)
    if asked.stamp and asked.stamp != stamp(notes):
        raise ChangedError(f"the piece {asked.id} has changed since this page was opened: reload the page")
    return notes


def checked(indices: Sequence[int], notes: Notes) -> Ints:
    """Places in a piece's notes, in order."""
    if not all(0 <= place < len(notes) for place in indices):
        raise InputError(f"the piece's notes are numbered from 0 to {len(notes) - 1}")
    return np.unique(np.array(indices, np.int64))
