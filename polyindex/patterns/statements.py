"""Which of its piece's themes a hit is.

A theme's record has a small row for each of its statements, so that a search need not decode any pattern.
The row's `moves` has a bit for each pair of pitch classes that follow each other. So a part that doubles
the theme in another octave is the theme too, and its accompaniment is not.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from corpus_tools.notes import Notes
from corpus_tools.top_line import CHORD_SECONDS, top_line
from kernel_tools.arrays import Ints, Mask, Structs
from polyindex.hits import Hit, Note
from polyindex.store.rows import STATEMENT
from polyindex.store.snapshot import RecordSet, Snapshot

THEME_KINDS = ("theme", "subject", "countersubject", "motif")
_MOVES: list[list[int]] = (
    (np.arange(128)[:, None] % 12 * 12 + np.arange(128) % 12) % 64
).tolist()  # the bit of two pitches


def statements_of(details: dict[str, Any], members: Ints, notes: Notes) -> Structs:
    """A pattern's rows in the table ``statements``. `notes` are its piece's."""
    rank, start, rows = int(details["id"].rpartition("#p")[2]), details["size"], []
    for *_, size in details["occurrences"] if details["kind"] in THEME_KINDS else ():
        own, start = members[start : start + size], start + size
        line = own if (np.diff(notes.onset[own]) > 0).all() else own[top_line(notes.take(own))]
        moves = sum({1 << _MOVES[one][other] for one, other in pairwise(notes.pitch[line].tolist())})
        rows.append((notes.onset[own[0]], notes.onset[own[-1]], moves, rank))
    return np.array(rows, STATEMENT)


def name_themes(snapshot: Snapshot, numbers: Sequence[int], hits: Sequence[Hit]) -> None:
    """Set `theme` and `is_theme` in the hits on the pieces with these numbers."""
    shelf = snapshot.pieces.derive(_Statements, snapshot.patterns)
    for number, hit in zip(numbers, hits, strict=True):
        if shelf.is_known[number]:
            rank = _best_theme(hit.notes, shelf.during(number, hit.start, hit.end))
            hit.theme, hit.is_theme = f"{hit.piece}#p{rank}" if rank else None, rank > 0


def has_patterns(snapshot: Snapshot) -> Mask:
    """Which pieces discovery has been through."""
    return snapshot.pieces.derive(_Statements, snapshot.patterns).is_known


class _Statements:
    """Where each piece's rows lie. A piece's patterns are neighbours in one segment."""

    def __init__(self, pieces: RecordSet, patterns: RecordSet) -> None:
        self._segments = patterns.segments
        self._places = np.zeros((len(pieces.live), 3), np.int64)  # segment, first row, last row + 1
        self.is_known = np.zeros(len(pieces.live), bool)
        for segment, base in zip(pieces.segments, pieces.bases, strict=False):
            self.is_known[base + np.fromiter(segment.entry.discovered, np.int64)] = True
        live = np.flatnonzero(pieces.live if self._segments else [])
        by_key = live[pieces.keys[live].argsort()]
        for position, segment in enumerate(self._segments):
            records, bounds = np.flatnonzero(segment.live), segment.bounds["statements"]
            keys, firsts, counts = np.unique(segment.records["piece"][records], True, return_counts=True)
            owners, firsts = by_key[pieces.keys[by_key].searchsorted(keys)], records[firsts]
            self._places[owners] = np.c_[
                np.full(len(keys), position), bounds[firsts], bounds[firsts + counts]
            ]
            self.is_known[owners] = True

    def during(self, number: int, start: float, end: float) -> list[tuple[float, float, int, int]]:
        """The rows of a piece that overlap these seconds."""
        position, low, high = self._places[number].tolist()
        if low == high:
            return []
        table = self._segments[position].table("statements")
        table.verify_rows(low, high)
        firsts, lasts, moves, ranks = table.columns.values()
        spans = zip(range(low, high), firsts[low:high].tolist(), lasts[low:high].tolist(), strict=True)
        return [
            (first, last, moves.item(row), ranks.item(row))
            for row, first, last in spans
            if first < end and last > start
        ]


def _best_theme(notes: list[Note], statements: list[tuple[float, float, int, int]]) -> int:
    """The rank of the theme with most of these notes, or 0. They must share half of the shorter's time."""
    best, most = 0, 0
    for first, last, moves, rank in statements if notes else ():
        start, end = notes[0].onset, notes[-1].onset
        if 2 * (min(end, last) - max(start, first)) >= min(end - start, last - first):
            shared = _shared_moves(notes, first - CHORD_SECONDS, last + CHORD_SECONDS, moves)
            best, most = (rank, shared) if shared > most else (best, most)
    return best


def _shared_moves(notes: list[Note], first: float, last: float, moves: int) -> int:
    """How many of the notes in this time follow by one of the `moves`; 0 unless most do.

    A passage with chords has several voices, so there the time alone decides.
    """
    steps = list(pairwise(note for note in notes if first <= note.onset <= last))
    if any(following.onset - note.onset <= CHORD_SECONDS for note, following in steps):
        return len(steps)
    shared = sum(moves >> _MOVES[note.pitch][following.pitch] & 1 for note, following in steps)
    return shared if 2 * shared > len(steps) else 0
