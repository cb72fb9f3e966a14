"""What all commands share: the application, common options, and output that keeps users' text as text.

Command modules import heavy libraries inside their functions, so that ``--help`` is instant.
"""

import errno
import io
import json
import re
import sys
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from polyindex.errors import InputError
from polyindex.escaping import plain
from polyindex.search.options import OPTIONS

app = typer.Typer(
    help="Find melodies, themes and versions in a collection of polyphonic MIDI.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

_ROWS_AT_ONCE = 10_000
DEFAULT_INDEX = [Path(".polyindex")]


def _index_option(meaning: str) -> Any:
    """A list even where only one is wanted: of a plain option, typer keeps the last in silence."""
    return typer.Option("--index", envvar="POLYINDEX", metavar="DIR", help=meaning)


IndexOption = Annotated[list[Path], _index_option("The index's folder. Give it again to use several as one.")]
OneIndexOption = Annotated[list[Path], _index_option("The index's folder.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
JobsOption = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Worker processes [default: all cores].")
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]
ShardsOption = Annotated[
    str | None,
    typer.Option(
        "--scheduler", metavar="ADDRESS", help="Use the shards that this Dask scheduler's workers hold."
    ),
]


def search_option(name: str) -> Any:
    """One of a search's `Options`, as typer takes it."""
    about = OPTIONS[name].metadata
    return typer.Option(f"--{name.replace('_', '-')}", metavar=about["metavar"], help=about["help"])


WhereOption = Annotated[str | None, search_option("where")]
TopOption = Annotated[int, search_option("top")]
MatchOption = Annotated[str, search_option("match")]
NotationOption = Annotated[str, search_option("notation")]
WordsOption = Annotated[str, search_option("words")]

_POINTER = re.compile(r"^ +\^+$", re.MULTILINE)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"polyindex {version('polyindex')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """The options that go before a command."""


def only_index(folders: list[Path]) -> Path:
    """The value of a `OneIndexOption`."""
    if len(folders) > 1:
        given = ", ".join(map(str, folders))
        raise InputError(f"this command changes one index, and {len(folders)} are given: {given}")
    return folders[0]


def load_numba() -> None:
    """Get ready to run kernels, more quickly than numba would by itself."""
    from kernel_tools.jit import load_without_blas

    load_without_blas()


def say(*lines: str) -> None:
    """Print a result to stdout. Each argument is one line, whatever it holds."""
    print("\n".join(map(plain, lines)))


def tell(*lines: str) -> None:
    """As `say`, for a remark or a warning on stderr."""
    print("\n".join(map(plain, lines)), file=sys.stderr)


def tell_error(message: str) -> None:
    """Only a message that points into a query has several lines, and the later ones are indented."""
    first, *rest = message.split("\n") if _POINTER.search(message) else [message]
    tell(f"error: {first}", *(line if line.startswith("  ") else f"  {line}" for line in rest))


class _Outlet(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # the second is Windows' way to say it
                raise
            return len(data)


def outlast_reader(stream: TextIO) -> TextIO:
    """A standard stream that drops its text once its reader has gone, so that ``| head`` loses no work."""
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    stream.reconfigure(errors="backslashreplace")
    if stream.isatty() or stream not in (sys.__stdout__, sys.__stderr__):
        return stream
    outlet = io.BufferedWriter(_Outlet(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(outlet, stream.encoding, stream.errors, line_buffering=True)


def print_json(document: Any) -> None:
    """Print one JSON document to stdout."""
    print(json.dumps(document, allow_nan=False))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table, one line a row, so that ids can be copied whole. Names ending in ``>`` align right.

    A column that is None in every row is left out.
    """
    print("\n".join(table_lines(columns, rows)))


def table_lines(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """What `print_table` prints."""
    rows = list(rows)
    shown = [at for at in range(len(columns)) if not rows or any(row[at] is not None for row in rows)]
    columns = [columns[at] for at in shown]
    lines = [_headings(columns), *([row[at] for at in shown] for row in rows)]
    return _aligned(columns, lines, [0] * len(shown))[0]


def print_long_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As `print_table`, but as the rows come, so a column widens when it must. No rows, no heading."""
    remaining, widths, lines = iter(rows), [0] * len(columns), [_headings(columns)]
    while some := list(islice(remaining, _ROWS_AT_ONCE)):
        (text, widths), lines = _aligned(columns, [*lines, *some], widths), []
        print("\n".join(text))


def _headings(columns: Sequence[str]) -> Sequence[object]:
    return [name.removesuffix(">") for name in columns]


def _aligned(
    columns: Sequence[str], lines: list[Sequence[object]], least_widths: list[int]
) -> tuple[list[str], list[int]]:
    """The lines as text, and the columns' widths."""
    from rich.cells import cell_len  # rich's own tables take a millisecond a row

    cells = [[plain(cell) for cell in line] for line in lines]
    lengths = [[len(cell) if cell.isascii() else cell_len(cell) for cell in line] for line in cells]
    widths = [max(column) for column in zip(least_widths, *lengths, strict=True)]
    text = []
    for line, sizes in zip(cells, lengths, strict=True):
        padded = (
            " " * (width - size) + cell if name.endswith(">") else cell + " " * (width - size)
            for name, cell, size, width in zip(columns, line, sizes, widths, strict=True)
        )
        text.append("  ".join(padded).rstrip())
    return text, widths
