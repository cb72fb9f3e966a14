"""Pitch tracks in CSV: ``time,frequency`` in seconds and hertz, as pitch trackers write them."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from corpus_tools.errors import ReadError
from corpus_tools.limits import MAX_SUNG_SECONDS
from corpus_tools.objects.columns import table_to_columns
from corpus_tools.objects.note_tables import PITCH_COLUMNS
from corpus_tools.points import cell_to_number, is_point_set
from corpus_tools.tables import Row, bytes_to_text, heading_to_name, parse_table
from kernel_tools.arrays import Floats

TOO_LONG = f"longer than {MAX_SUNG_SECONDS} seconds: give 5 to 30 seconds of one voice"
_HEADINGS = {
    "time": (
        "time",
        "times",
        "timestamp",
        "timestamps",
        "seconds",
        "time_s",
        "time_sec",
        "time_seconds",
        "t",
    ),
    "frequency": (
        "frequency",
        "frequencies",
        "freq",
        "f0",
        "hz",
        "frequency_hz",
        "freq_hz",
        "f0_hz",
        "pitch_hz",
    ),
    "voicing": ("voiced", "voiced_flag", "voicing", "confidence", "periodicity"),
}
_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(
    ("", "nan", "na", "none", "null", "<na>", "--undefined--"), 0.0
)
_LONGEST_STEP = 0.11  # seconds between rows, at the median
_HIGHEST = 20_000  # hertz
_HIGHEST_NOTE = 96  # no tune stays below so many hertz, and no voice goes above this MIDI number


class PitchTrack(NamedTuple):
    """The frequency of one voice at rising times, with 0 for silence.

    Attributes
    ----------
    is_alone
        False if the recording has much sound beside that voice.
    """

    time: Floats
    frequency: Floats
    is_alone: bool = True


def usual_hertz(frequency: Floats) -> float:
    """The median of the frequencies that are not silence; 0 if all are."""
    return float(np.median(frequency[frequency > 0])) if frequency.any() else 0.0


def is_pitch_track(data: bytes) -> bool:
    """Whether a table is a pitch track. A point set has the heading ``pitch``, or five bare columns."""
    text = bytes_to_text(data)
    try:
        _table(text)
    except ReadError:
        return False
    return not is_point_set(text)


def parse_pitch_track(data: bytes) -> PitchTrack:
    """The track in a table. Silence is a missing row, a frequency that is not positive, or low confidence."""
    return _rows_to_track(_table(bytes_to_text(data)))


def table_to_track(table: Any) -> PitchTrack | None:
    """The track in a DataFrame or a like table. None without its headings, or with those of notes too."""
    columns = dict(table_to_columns(table) or ())
    if not _is_header(list(columns)) or not set(PITCH_COLUMNS).isdisjoint(map(heading_to_name, columns)):
        return None
    lines = chain([columns], zip(*columns.values(), strict=True))
    return _rows_to_track(Row(number, list(map(str, cells))) for number, cells in enumerate(lines))


def _rows_to_track(rows: Iterator[Row]) -> PitchTrack:
    first = next(rows)
    places = _places(first.cells)
    if not _is_header(first.cells):
        rows, places = chain([first], rows), {"time": 0, "frequency": 1}
    values: list[tuple[float, float]] = []
    for row in rows:
        if any(row.cells[len(first.cells) :]):
            raise ReadError(f"line {row.line} has more cells than line {first.line}; use decimal points")
        time, frequency, *voicing = (_value(row, name, place) for name, place in places.items())
        if values and time <= values[-1][0]:
            raise ReadError(f"line {row.line}: the times of a pitch track must rise")
        if values and time - values[0][0] > MAX_SUNG_SECONDS:
            raise ReadError(f"the pitch track, whose times are seconds, is {TOO_LONG}")
        values.append((time, frequency if 0 < frequency < _HIGHEST and min(voicing, default=1) >= 0.5 else 0))
    if len(values) < 2 or np.median(np.diff([time for time, _ in values])) > _LONGEST_STEP:
        raise ReadError(
            "a pitch track needs ten or more rows of time,frequency a second; "
            "a table of notes needs the header onset,pitch"
        )
    track = PitchTrack(*np.array(values).T)
    if 0 < track.frequency.max() <= _HIGHEST_NOTE:
        raise ReadError(
            "the frequencies seem to be MIDI numbers: a pitch track needs hertz, "
            "and a table of notes the header onset,pitch"
        )
    return track


def _table(text: str) -> Iterator[Row]:
    return parse_table(text, lambda cells: _is_header(cells) or _is_frame(cells), "the header time,frequency")


def _places(cells: list[str]) -> dict[str, int]:
    names = [heading_to_name(cell) for cell in cells]
    found = {
        kind: [names.index(name) for name in known if name in names] for kind, known in _HEADINGS.items()
    }
    return {kind: places[0] for kind, places in found.items() if places}


def _is_header(cells: list[str]) -> bool:
    return {"time", "frequency"} <= set(_places(cells))


def _is_frame(cells: list[str]) -> bool:
    """Two bare numbers. With more, they may be the halves of numbers that have decimal commas."""
    is_pair = len(cells) >= 2 and not any(cells[2:])
    return is_pair and all(math.isfinite(cell_to_number(cell)) or cell.lower() == "nan" for cell in cells[:2])


def _value(row: Row, name: str, place: int) -> float:
    cell = row.cells[place] if place < len(row.cells) else ""
    value = cell_to_number(cell) if name == "time" else _WORDS.get(cell.lower(), cell_to_number(cell))
    if not math.isfinite(value):
        raise ReadError(f"line {row.line}: the {name} is {cell[:30]!r}, but must be a number")
    return value
