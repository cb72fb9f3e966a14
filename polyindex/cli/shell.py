"""What all commands share: the application, common options, and output that keeps users' text as text.

Command modules import heavy libraries inside their functions, so that ``--help`` is instant.
"""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer(
    help="Find melodies, themes and versions in a collection of polyphonic MIDI.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

DEFAULT_INDEX = Path(".polyindex")
IndexOption = Annotated[
    Path, typer.Option("--index", envvar="POLYINDEX", metavar="DIR", help="The index's folder.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
JobsOption = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Worker processes [default: all cores].")
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """`text` with the characters that would steer a terminal spelled out."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def say(text: str) -> None:
    """Print a result to stdout."""
    print(plain(text))


def tell(text: str) -> None:
    """Print a remark or a warning to stderr."""
    print(plain(text), file=sys.stderr)


def print_json(document: Any) -> None:
    """Print one JSON document to stdout."""
    print(json.dumps(document, allow_nan=False))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table. A column whose name ends with ``>`` is aligned right. Piped output is never folded."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for name in columns:
        numeric = name.endswith(">")
        heading = Text(plain(name.removesuffix(">")))
        table.add_column(heading, justify="right" if numeric else "left", no_wrap=numeric, overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell).replace("\n", "\\n")) for cell in row))
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)
