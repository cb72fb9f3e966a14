"""Point sets in CSV: ``onset,pitch[,morphetic][,duration]``, or JKUPDD's five columns with no header.

Onsets and durations are crotchets. They go on the default timeline, so `Notes.beat` gives them back.
"""

import math
import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from corpus_tools.errors import ReadError
from corpus_tools.limits import MAX_SECONDS, check_note_count
from corpus_tools.notes import Notes
from corpus_tools.tables import Row, bytes_to_text, heading_to_name, parse_table
from corpus_tools.timing import DEFAULT_PACE, gaps_to_next

_MAX_BEATS = int(MAX_SECONDS / DEFAULT_PACE)
# JKUPDD's columns in order, each with its least and greatest value and whether it is whole.
_COLUMNS = {
    "onset": (-_MAX_BEATS, _MAX_BEATS, False),
    "pitch": (0, 127, True),
    "morphetic": (0, 255, True),
    "duration": (0, _MAX_BEATS, False),
    "staff": (0, 0xFFFF, True),
}
_SYNONYMS = {"ontime": "onset", "midi": "pitch", "midi_pitch": "pitch", "morphetic_pitch": "morphetic"}
_THOUSANDS = re.compile(r"\W?[1-9]\d{0,2}[.,]\d{3}")
_EXPECTED = (
    "the header onset,pitch[,morphetic][,duration], or five columns of numbers with no header "
    "(a pitch track, which only search takes, has the header time,frequency)"
)


def parse_points(data: bytes) -> Notes:
    """The notes of a point set. A ReadError gives the line and the cause."""
    rows = _table(bytes_to_text(data))
    first = next(rows)
    if _is_header(first.cells):
        names = _names(first.cells)
        if twice := [name for name in _COLUMNS if names.count(name) > 1]:
            raise ReadError(f"line {first.line}: two columns are named {twice[0]!r}")
        places = {name: names.index(name) for name in _COLUMNS if name in names and name != "staff"}
    else:
        rows = chain([first], rows)
        places = {name: place for place, name in enumerate(_COLUMNS)}
    values = {name: array("d") for name in places}
    for row in _with_one_decimal_mark(rows, list(places.values())):
        if any(row.cells[len(first.cells) :]):
            raise ReadError(f"line {row.line} has more cells than line {first.line}; use decimal points")
        for name, place in places.items():
            values[name].append(_value(row, name, place))
        check_note_count(len(values["onset"]))
    columns = {name: np.array(column) for name, column in values.items()}
    onset = columns["onset"]
    return Notes.of(
        onset * DEFAULT_PACE,
        columns["pitch"],
        columns.get("duration", gaps_to_next(onset, 1)) * DEFAULT_PACE,
        morphetic=columns.get("morphetic", 0),
        track=columns.get("staff", 0),
    )


def is_point_set(text: str) -> bool:
    """Whether a table starts as a point set does."""
    try:
        _table(text)
    except ReadError:
        return False
    return True


def _table(text: str) -> Iterator[Row]:
    return parse_table(text, lambda cells: _is_header(cells) or _is_point(cells), _EXPECTED)


def _with_one_decimal_mark(rows: Iterable[Row], places: list[int]) -> Iterator[Row]:
    """The same rows, unless a cell like 1,200 stands in a table that also has 1.5, or the other way round."""
    marks: set[str] = set()
    doubtful = ""
    for row in rows:
        for cell in (row.cells[place] for place in places if place < len(row.cells)):
            if not cell.isdigit():
                marks.update({".", ","}.intersection(cell))
                if not doubtful and _THOUSANDS.fullmatch(cell):
                    doubtful = f"line {row.line} has {cell!r}"
        yield row
    if doubtful and len(marks) > 1:
        raise ReadError(
            f"{doubtful}, and numbers have both points and commas; leave out thousands separators"
        )


def _names(cells: list[str]) -> list[str]:
    return [_SYNONYMS.get(name, name) for name in map(heading_to_name, cells)]


def _is_header(cells: list[str]) -> bool:
    return {"onset", "pitch"} <= set(_names(cells))


def _is_point(cells: list[str]) -> bool:
    """Lenient, so that a first row with a mistake is reported, not passed over as a title."""
    numbers = sum(not math.isnan(cell_to_number(cell)) for cell in cells)
    return len(cells) >= len(_COLUMNS) and not any(cells[len(_COLUMNS) :]) and numbers >= 3


def cell_to_number(cell: str) -> float:
    """A number with a decimal point or comma, or a fraction; otherwise NaN."""
    numerator, slash, denominator = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").partition("/")
    try:
        return float(numerator) / int(denominator) if slash else float(numerator)
    except (ValueError, ArithmeticError):
        return math.nan


def _value(row: Row, name: str, place: int) -> float:
    cell = row.cells[place] if place < len(row.cells) else ""
    if not cell and name == "morphetic":
        return 0
    least, greatest, is_whole = _COLUMNS[name]
    value = cell_to_number(cell)
    if not least <= value <= greatest or (is_whole and not value.is_integer()):
        raise ReadError(
            f"line {row.line}: the {name} is {cell[:30]!r}, "
            f"but must be a {'whole ' if is_whole else ''}number from {least} to {greatest}"
        )
    return value
