"""Patterns as the index keeps them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_tools.notes import Notes
from kernel_tools.arrays import Ints
from polyindex.display import notebook
from polyindex.hits import Note, picked_notes
from polyindex.patterns.results import Occurrence, Pattern
from polyindex.store.origins import Traceable
from polyindex.store.snapshot import RecordSet


@dataclass(kw_only=True)
class StoredPattern(Pattern, Traceable):
    """A pattern in an index. Its id is the piece's, then ``#p`` and its rank in the piece.

    `limited` says how the piece was windowed or capped in discovery, and `notes` are the exemplar's.
    """

    id: str
    piece: str
    title: str
    composer: str
    limited: str
    notes: list[Note]

    def to_dict(self) -> dict[str, Any]:
        """The pattern as JSON data."""
        return {"id": self.id, **super().to_dict(), "notes": [note._asdict() for note in self.notes]}

    def _row(self, piece: Notes | None = None) -> notebook.Row:
        row = {"id": self.id, **super()._row(piece or self._piece_notes())}
        return row | {"notes": row["notes"] or notebook.roll(self.notes)}


def pattern_details(piece: dict[str, Any], rank: int, pattern: Pattern, limited: str) -> dict[str, Any]:
    """What a pattern's record says of it. It repeats the piece's fields, so that one filter can use both."""
    occurrences = [
        [
            found.start,
            found.end,
            found.bar,
            int(found.transposition),
            found.score,
            bool(found.exact),
            found.transform,
            len(found.indices),
        ]
        for found in pattern.occurrences
    ]
    return {
        "id": f"{piece['id']}#p{rank}",
        "piece": piece["id"],
        **{name: piece[name] for name in ("title", "composer", "fields")},
        "kind": pattern.kind,
        "rating": pattern.rating,
        "size": len(pattern.indices),
        "category_size": int(pattern.category_size),
        "limited": limited,
        "occurrences": occurrences,
    }


def with_bars(details: dict[str, Any], members: Ints, bars: NDArray[Any]) -> dict[str, Any]:
    """A pattern's details with its occurrences in `bars`, which has the bar of each note of the piece."""
    rows, start = [], details["size"]
    for row in details["occurrences"]:
        rows.append([*row[:2], bars.item(members[start]), *row[3:]])
        start += row[-1]
    return details | {"occurrences": rows}


def read_pattern(patterns: RecordSet, number: int) -> StoredPattern:
    """A stored pattern by its record's number."""
    segment, record = patterns.locate(number)
    details = segment.details(record)
    sizes = [details["size"], *(row[-1] for row in details["occurrences"])]
    own, *members = (part.tolist() for part in np.split(segment.members(record), np.cumsum(sizes)[:-1]))
    plain = ("id", "piece", "title", "composer", "kind", "rating", "category_size", "limited")
    return StoredPattern(
        **{name: details[name] for name in plain},
        notes=picked_notes(segment.notes(record, details), list(range(len(own)))),
        indices=own,
        occurrences=[
            Occurrence(indices, *row[:-1])
            for row, indices in zip(details["occurrences"], members, strict=True)
        ],
    )
