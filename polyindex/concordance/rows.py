"""Occurrences in a musician's terms. The conventions are those of `polyindex.hits`."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_tools.notes import BARLINE_SLACK, bars_under, beats_under
from kernel_tools.arrays import Floats, Ints
from kernel_tools.jit import kernel
from polyindex.concordance.music import PARTS
from polyindex.concordance.occurrences import Occurrences
from polyindex.concordance.rule import TRANSFORMS
from polyindex.display import notebook
from polyindex.display.times import clock
from polyindex.store.segment import Segment
from polyindex.store.snapshot import RecordSet


@dataclass(slots=True)
class Occurrence:
    """One place in a piece.

    Attributes
    ----------
    bar, beat
        None in a piece without bars, such as a performance.
    track
        That of the first note.
    transposition
        Semitones from the query, after `transform`, up to the passage.
    transform
        "original", "inversion", "retrograde" or "retrograde-inversion".
    indices
        The notes, as indices into ``Index.notes(id)``.
    """

    id: str
    title: str
    composer: str
    start: float
    end: float
    bar: int | None
    beat: float | None
    track: int
    track_name: str
    transposition: int
    transform: str
    indices: list[int]

    @property
    def piece(self) -> str:
        """As a hit's, so that `Index.excerpt` and `Index.export` take occurrences too."""
        return self.id

    def to_dict(self) -> dict[str, Any]:
        """The occurrence as JSON data."""
        return {name: getattr(self, name) for name in COLUMNS}

    def _row(self) -> notebook.Row:
        return {
            "id": self.id,
            "title": self.title,
            "bar": "" if self.bar is None else self.bar,
            "time": f"{clock(self.start)}–{clock(self.end)}",
            "track": f"{self.track} {self.track_name}".strip(),
            "shift": f"{self.transposition:+d}",
            "transform": "" if self.transform == TRANSFORMS[0] else self.transform,
        }


COLUMNS = [column.name for column in fields(Occurrence)]


def make_rows(records: RecordSet, found: Occurrences) -> list[Occurrence]:
    """A row for each occurrence."""
    tracks = first_tracks(records, found)
    sources, places = np.unique(found.record * PARTS + tracks, return_inverse=True)
    labels = [records.derive(_labels, *divmod(source, PARTS)) for source in sources.tolist()]
    ids, titles, composers, track_names = np.array(labels, object).reshape(-1, 4)[places].T
    columns = (
        *(ids, titles, composers, found.start.round(4), found.end.round(4), *_bars_and_beats(records, found)),
        *(
            tracks,
            track_names,
            found.transposition,
            np.array(TRANSFORMS, object)[found.transform],
            found.indices,
        ),
    )
    return list(map(Occurrence, *(column.tolist() for column in columns)))


def first_tracks(records: RecordSet, found: Occurrences) -> Ints:
    """The track in which each occurrence starts."""
    tracks = np.empty_like(found.record)
    for segment, base, own in records.by_segment(found.record):
        tracks[own] = segment.tracks(found.record[own] - base, found.indices[own, 0])
    return tracks


def _labels(records: RecordSet, number: int, track: int) -> tuple[str, str, str, str]:
    details = records.details(number)
    names = details.get("track_names", [])
    return details["id"], details["title"], details["composer"], names[track] if track < len(names) else ""


def _bars_and_beats(records: RecordSet, found: Occurrences) -> tuple[NDArray[Any], NDArray[Any]]:
    """For all records at once, since making each one's `Timeline` would take longer than the search."""
    bars, beats = np.full((2, len(found.record)), None)
    for segment, base, own in records.by_segment(found.record):
        barred = own[np.diff(segment.bounds["metres"])[found.record[own] - base] > 0]
        record, seconds = found.record[barred] - base, found.start[barred]
        crotchets = beats_under(_in_force(segment, "tempos", record, seconds), seconds)
        bar, beat = bars_under(_in_force(segment, "metres", record, crotchets + BARLINE_SLACK), crotchets)
        bars[barred], beats[barred] = bar, beat.round(2)
    return bars, beats


def _in_force(segment: Segment, table: str, records: Ints, times: Floats) -> Floats:
    """The columns of the row of a record's tempos or metres that holds at each time."""
    columns = list(segment.table(table).verified().columns.values())
    rows = _latest_rows(columns[0], segment.bounds[table], records, times)
    return np.array([column[rows] for column in columns])


@kernel
def _latest_rows(starts: Floats, bounds: Ints, records: Ints, times: Floats) -> Ints:
    rows = bounds[records]
    for place, record in enumerate(records):
        rows[place] += np.searchsorted(starts[bounds[record] + 1 : bounds[record + 1]], times[place], "right")
    return rows
