"""The find command. Its output is written as it is found, so any number of rows takes little memory."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from inspect import Parameter, Signature, signature
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from polyindex.cli.outputs import check_outputs
from polyindex.cli.shell import (
    DEFAULT_INDEX,
    IndexOption,
    JsonOption,
    NotationOption,
    ShardsOption,
    WhereOption,
    app,
    load_numba,
    print_long_table,
    search_option,
    tell,
)
from polyindex.concordance.rule import RULE_OPTIONS, Rule
from polyindex.concordance.writing import csv_part, json_part
from polyindex.display.times import clock
from polyindex.errors import InputError
from polyindex.saving import save_csv
from polyindex.search.options import Options

if TYPE_CHECKING:
    from polyindex.concordance.rows import Occurrence

QueryArgument = Annotated[
    list[str],
    typer.Argument(metavar="QUERY", help="Notes such as 'C4 D4 ? F4', a file, or a pattern's id."),
]
CountOption = Annotated[
    str | None, typer.Option(metavar="FIELD", help="Give counts and rates, such as by composer, not rows.")
]
CsvOption = Annotated[
    Path | None, typer.Option(metavar="[OUT.csv]", help="Print CSV, or write it to a file.")
]

_STDOUT = "-"
_ROWS_AT_ONCE = 5000


class _Command(TyperCommand):
    """typer has no option whose value may be left out, so a bare --csv is given one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        following = [*args[1:], ""]
        is_bare = [not (word == _STDOUT or word.lower().endswith(".csv")) for word in following]
        words = [
            f"--csv={_STDOUT}" if w == "--csv" and bare else w for w, bare in zip(args, is_bare, strict=False)
        ]
        return super().parse_args(ctx, words)


def find(
    query: QueryArgument,
    index: IndexOption = DEFAULT_INDEX,
    where: WhereOption = None,
    track: Annotated[str | None, search_option("track")] = None,
    notation: NotationOption = Options.notation,
    count_by: CountOption = None,
    csv: CsvOption = None,
    json: JsonOption = False,
    scheduler: ShardsOption = None,
    **rule: Any,
) -> None:
    """List every exact occurrence of a figure."""
    from polyindex.concordance.counts import Count
    from polyindex.concordance.rows import Occurrence
    from polyindex.index import Index

    text, prints_csv = " ".join(query), csv == Path(_STDOUT)
    if prints_csv and json:
        raise InputError("only one of CSV and JSON can be printed: give --csv a file, as in --csv rows.csv")
    if csv and not prints_csv:
        check_outputs([csv], [*index, Path(text)] if os.path.isfile(text) else index)
    opened = Index.open(index, scheduler=scheduler)
    load_numba()
    found = opened.find(text, where=where, track=track, notation=notation, **rule)
    for remark in found.remarks:
        tell(remark)
    rows: Iterable[Count | Occurrence] = found if count_by is None else found.count_by(count_by)
    if csv:
        _write_csv(None if prints_csv else csv, Occurrence if count_by is None else Count, rows)
    if json:
        sys.stdout.writelines(json_part(some, not at, not some) for at, some in enumerate(_in_parts(rows)))
    elif not csv and count_by is None:
        _print_occurrences(found, len(Rule(**rule).transforms) > 1)
    elif not csv:
        _print_counts(count_by, rows)
    tell(f"Occurrences: {len(found):,}.")


def _flag(name: str) -> Parameter:
    """One of the rule's options as the parameter from which typer makes a flag."""
    option = RULE_OPTIONS[name]
    flag = typer.Option(f"--{name.replace('_', '-')}", **option.metadata)
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=option.default, annotation=Annotated[option.type, flag]
    )


find.__signature__ = Signature(  # type: ignore[attr-defined]
    [*list(signature(find).parameters.values())[:-1], *map(_flag, RULE_OPTIONS)]
)
app.command(cls=_Command)(find)


def _in_parts(rows: Iterable[Any]) -> Iterator[list[dict[str, Any]]]:
    """The last part is empty."""
    remaining = iter(rows)
    while some := [row.to_dict() for row in islice(remaining, _ROWS_AT_ONCE)]:
        yield some
    yield []


def _write_csv(path: Path | None, kind: Any, rows: Iterable[Any]) -> None:
    columns = [column.name for column in fields(kind)]
    parts = (csv_part(columns, some, not at) for at, some in enumerate(_in_parts(rows)))
    if path:
        save_csv(path, parts)
        tell(f"Wrote {path}.")
    else:  # the stream ends lines in its platform's way
        sys.stdout.writelines(part.replace("\r\n", "\n") for part in parts)


def _print_occurrences(rows: Iterable["Occurrence"], with_transform: bool) -> None:
    columns = ["id", "time>", "bar:beat>", "track", "shift>", "transform"][: 5 + with_transform]
    print_long_table(columns, (_cells(row)[: len(columns)] for row in rows))


def _cells(row: "Occurrence") -> Sequence[str]:
    return (
        row.id,
        f"{clock(row.start)}-{clock(row.end)}",
        "" if row.beat is None else f"{row.bar}:{row.beat:g}",
        f"{row.track} {row.track_name[:16]}".strip(),
        f"{row.transposition:+d}",
        row.transform,
    )


def _print_counts(field: str | None, counts: Iterable[Any]) -> None:
    print_long_table(
        [str(field), "count>", "pieces>", "notes>", "per 1,000 notes>"],
        (
            ["(none)" if c.value is None else c.value, c.count, c.pieces, c.notes, f"{c.per_1000_notes:.3f}"]
            for c in counts
        ),
    )
