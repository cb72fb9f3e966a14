"""Tables in memory: DataFrames, structured arrays, dicts of columns, and lists of dicts."""

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np

from corpus_tools.errors import ReadError


def table_to_columns(table: Any) -> list[tuple[str, list[Any]]] | None:
    """Each column's heading and cells, or None for anything but a table."""
    if isinstance(table, np.ndarray):
        names = table.dtype.names
        return [(name, table[name].ravel().tolist()) for name in names] if names else None
    if isinstance(table, list | tuple):
        if not table or not all(isinstance(row, Mapping) for row in table):
            return None
        headings = dict.fromkeys(heading for row in table for heading in row)
        return [(str(heading), [row.get(heading) for row in table]) for heading in headings]
    if isinstance(table, Mapping):
        if not table or not all(map(_is_column, table.values())):
            return None
        if len(set(map(len, table.values()))) > 1:
            raise ReadError("the table's columns differ in length")
        return [(str(heading), list(cells)) for heading, cells in table.items()]
    if not hasattr(table, "columns") or not hasattr(table, "dtypes"):
        return None
    # pandas gives its columns in pairs, and polars one by one.
    pairs = table.items() if hasattr(table, "items") else zip(table.columns, table, strict=True)
    columns = [(str(heading), cells.to_list()) for heading, cells in pairs]
    if (index := getattr(table, "index", None)) is not None:
        levels = [(name, index.get_level_values(at)) for at, name in enumerate(index.names)]
        columns += [(str(n), cells.to_list()) for n, cells in levels if n and n not in table.columns]
    return columns


def _is_column(cells: Any) -> bool:
    return isinstance(cells, Sized) and not isinstance(cells, str | bytes | Mapping)
