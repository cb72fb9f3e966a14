"""Users' text files and tables, as editors and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from corpus_tools.errors import ReadError
from corpus_tools.files import FilePath, naming, read_bytes
from corpus_tools.limits import MAX_TABLE_CELLS

_DELIMITERS = ",;\t|"
_TITLE_ROWS = 20  # how far down the table may start


class Row(NamedTuple):
    """The cells of a row, without surrounding spaces, and the line of the file on which it starts."""

    line: int
    cells: list[str]


def read_text(path: FilePath) -> str:
    """A UTF-8 file's text, without a byte order mark and with ``\\n`` ending its lines.

    Raises
    ------
    ReadError
        With the path and the cause.
    """
    with naming(path):
        return bytes_to_text(read_bytes(path))


def bytes_to_text(data: bytes) -> str:
    """As `read_text`, for bytes already read."""
    try:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ReadError(f"line {line} is not UTF-8 text; save the file as UTF-8 (or CSV UTF-8)") from error
    if "\0" in text:
        raise ReadError("not UTF-8 text (it holds zero bytes); save the file as UTF-8 (or CSV UTF-8)")
    return text


def parse_table(text: str, starts_table: Callable[[list[str]], bool], expected: str) -> Iterator[Row]:
    """The rows from the first that `starts_table` accepts, without blank rows.

    That row settles the delimiter, and whatever lies above it is a title. If there is no such row, a
    ReadError says what was `expected`.
    """
    if sum(map(text.count, _DELIMITERS + "\n")) > MAX_TABLE_CELLS:
        raise ReadError(f"table too large (the limit is {MAX_TABLE_CELLS:,} cells)")
    starts = []
    for delimiter in _DELIMITERS:
        try:
            rows = islice(_rows(text, delimiter), _TITLE_ROWS)
            if start := next((row for row in rows if starts_table(row.cells)), None):
                starts.append((start.line, -len(start.cells), delimiter))
        except ReadError:
            continue  # quotes make no sense with the wrong delimiter
    if not starts:
        raise ReadError(f"expected {expected}" if text.strip() else "empty file")
    line, _, delimiter = min(starts)
    return (row for row in _rows(text, delimiter) if row.line >= line)


def heading_to_name(heading: str) -> str:
    """A column heading in lower case, with ``_`` between its words.

    Examples
    --------
    >>> heading_to_name("Year (composed)")
    'year_composed'
    """
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", heading).lower()))


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    ran_out = False

    def lines() -> Iterator[str]:
        nonlocal ran_out
        yield from (found[0] for found in re.finditer(r".*\n|.+", text))
        ran_out = True

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for raw in reader:
            if ran_out:  # the reader looks past the last line only from inside quotes
                raise ReadError(f"line {line}: a quotation mark is never closed")
            if any(cells := [cell.strip() for cell in raw]):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise ReadError(f"line {line}: {error}; is a quotation mark left open?") from error
