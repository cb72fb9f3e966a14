"""A table of facts about pieces: one row a piece, one column a searchable field."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from corpus_tools.errors import ReadError
from corpus_tools.files import FilePath, is_music, naming, read_bytes
from corpus_tools.objects import is_a
from corpus_tools.objects.columns import table_to_columns
from corpus_tools.tables import Row, bytes_to_text, heading_to_name, parse_table

#: The fields of each piece, by its id.
Metadata = dict[str, dict[str, str]]

_ID_HEADINGS = ("id", "pieceid", "path", "filepath", "file", "filename", "midi", "midifilename", "piece")
_EXPECTED = "a header row with a column named id, path or file, and a column for each field"
_ACCEPTED = (
    "give a CSV file, a DataFrame with the ids as its index or in a column named id, path or file, "
    "or a dict such as {'a.mid': {'composer': 'Bach'}}"
)


def read_metadata(path: FilePath) -> Metadata:
    """The fields of each piece id. Field names are lower case, with ``_`` between words.

    An empty cell gives an empty text.

    Raises
    ------
    ReadError
        With the line, if the table has no id column or contradicts itself.

    Examples
    --------
    >>> read_metadata("pieces.csv")
    {'songs/one.mid': {'composer': 'Trad.', 'year_composed': '1850'}}
    """
    with naming(path):
        header, *rows = parse_table(bytes_to_text(read_bytes(path)), _is_header, _EXPECTED)
        return _rows_to_fields(header, rows, "line")


def to_metadata(source: Any) -> Metadata:
    """As `read_metadata`, also for None, a DataFrame or other table, and ``{id: {field: value}}``.

    A missing value, such as None or NaN, is an empty cell.
    """
    if isinstance(source, str | os.PathLike):
        return read_metadata(source) if source else {}
    if source is None or (isinstance(source, Mapping | list) and not source):
        return {}
    if isinstance(source, Mapping) and all(isinstance(fields, Mapping) for fields in source.values()):
        return {_cell_to_id(_to_text(name)): _to_fields(fields) for name, fields in source.items()}
    if (columns := table_to_columns(source)) is None:
        raise ReadError(f"cannot read metadata from this {type(source).__name__}: {_ACCEPTED}")
    if not any(_is_id(heading_to_name(heading)) for heading, _ in columns):
        labels = list(source.index) if hasattr(source, "columns") and hasattr(source, "index") else [0]
        if not all(isinstance(label, str | os.PathLike) for label in labels):
            raise ReadError(f"the metadata has no ids: {_ACCEPTED}")
        columns.append(("id", labels))
    rows = enumerate(zip(*(map(_to_text, cells) for _, cells in columns), strict=True), 1)
    header = Row(0, [heading for heading, _ in columns])
    return _rows_to_fields(header, [Row(number, list(cells)) for number, cells in rows if any(cells)], "row")


def _to_fields(given: Mapping[Any, Any]) -> dict[str, str]:
    names = _field_names(Row(0, list(map(str, given))))
    texts = (" ".join(_to_text(value).split()) for value in given.values())
    return {name: text for name, text in zip(names, texts, strict=True) if name and name != "id"}


def _to_text(value: Any) -> str:
    """A value as a spreadsheet would save it. pandas holds 1850 as 1850.0 in a column with gaps."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(filter(None, map(_to_text, value)))
    if value is None or is_a(value, "NAType") or value != value:
        return ""
    if isinstance(value, float | np.floating):
        return np.format_float_positional(value, trim="-")
    return str(value).removesuffix(" 00:00:00")


def _rows_to_fields(header: Row, rows: list[Row], unit: str) -> Metadata:
    names = _field_names(header)
    key = _id_column(names, rows)
    blank = {name: "" for name in names if name and name != names[key]}
    pieces: Metadata = {}
    for line, cells in rows:
        if cells == header.cells:  # two tables, one after the other
            continue
        if key >= len(cells) or not cells[key]:
            raise ReadError(f"{unit} {line} has no piece in the column {header.cells[key]!r}")
        fields = pieces.setdefault(_cell_to_id(cells[key]), dict(blank))
        for column, cell in enumerate(cells):
            if column == key or not cell:
                continue
            if column >= len(names):
                raise ReadError(f"{unit} {line} has more cells than the header; put text in quotes")
            name, value = names[column], " ".join(cell.split())
            if fields.get(name, "") not in ("", value):
                raise ReadError(f"{unit} {line} gives {cells[key]!r} a second, different {name}")
            if name:
                fields[name] = value
    return pieces


def _is_id(name: str) -> bool:
    return name.replace("_", "") in _ID_HEADINGS


def _is_header(cells: list[str]) -> bool:
    return sum(map(bool, cells)) > 1 and any(_is_id(heading_to_name(cell)) for cell in cells)


def _field_names(header: Row) -> list[str]:
    names = [heading_to_name(cell) for cell in header.cells]
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise ReadError(f"line {header.line}: " * bool(header.line) + f"two columns are named {name!r}")
        seen.add(name)
    return names


def _id_column(names: list[str], rows: list[Row]) -> int:
    """Of the columns that could be meant, the one with most file names: `id` may be a catalogue number."""
    return max(
        (column for column, name in enumerate(names) if _is_id(name)),
        key=lambda column: sum(is_music(cells[column]) for _, cells in rows if column < len(cells)),
    )


def _cell_to_id(cell: str) -> str:
    """Paths as Windows and `find` write them. With a ``/``, a backslash is part of a name."""
    return (cell if "/" in cell else cell.replace("\\", "/")).removeprefix("./")
