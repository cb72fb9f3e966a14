"""Commands for the patterns stored in an index: list, search and show."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polyindex.cli.outputs import check_outputs
from polyindex.cli.search import FormatOption, export_formats, search_command
from polyindex.cli.shell import (
    DEFAULT_INDEX,
    IndexOption,
    JsonOption,
    ShardsOption,
    WhereOption,
    app,
    print_json,
    print_table,
    say,
    tell,
)
from polyindex.display.times import clock
from polyindex.errors import InputError
from polyindex.exporting import SUFFIXES, write_new

if TYPE_CHECKING:
    from polyindex.index import Index
    from polyindex.patterns.records import StoredPattern

_SHOWN_NOTES = 32
_FORMATS = {suffix: format for format, suffix in SUFFIXES.items()} | {".midi": "midi"}

commands = typer.Typer(help="List, search and show the stored patterns.", no_args_is_help=True)
app.add_typer(commands, name="patterns")


@commands.command("list")
def list_command(
    piece: Annotated[str | None, typer.Argument(metavar="[ID]", help="A piece; by default all.")] = None,
    index: IndexOption = DEFAULT_INDEX,
    where: WhereOption = None,
    top: Annotated[int | None, typer.Option(min=1, metavar="N", help="List only the first N.")] = None,
    scheduler: ShardsOption = None,
    json: JsonOption = False,
) -> None:
    """List patterns, piece by piece and best first."""
    from polyindex.index import Index

    patterns = Index.open(index, scheduler=scheduler).patterns(piece, where=where)[:top]
    if json:
        print_json([pattern.to_dict() for pattern in patterns])
    elif patterns:
        print_table(
            ["id", "kind", "rating>", "size>", "category>", "occurrences>", "start>"],
            [
                [
                    p.id,
                    p.kind,
                    f"{p.rating:.2f}",
                    p.size,
                    p.category_size,
                    len(p.occurrences),
                    clock(p.notes[0].onset),
                ]
                for p in patterns
            ],
        )
    else:
        tell("No patterns.")


commands.command("search", help="Find a melody or a structured query in the patterns.")(
    search_command(patterns=True)
)


@commands.command()
def show(
    pattern_id: Annotated[str, typer.Argument(metavar="PATTERN_ID")],
    index: IndexOption = DEFAULT_INDEX,
    export: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR|FILE", help="Write the exemplar. A file may end in .mid, .svg or .musicxml."
        ),
    ] = None,
    export_as: FormatOption = None,
    scheduler: ShardsOption = None,
    json: JsonOption = False,
) -> None:
    """Show a pattern's notes and occurrences."""
    from corpus_tools.melody_text import note_to_name
    from polyindex.index import Index

    opened = Index.open(index, scheduler=scheduler)
    pattern = opened.pattern(pattern_id)
    formats = export_formats(export, export_as)
    if export and (format := _FORMATS.get(export.suffix.lower())):
        if export_as and formats != [format]:
            raise InputError(f"{export} is named as {format}: give a folder, or leave out --export-as")
        check_outputs([export], index)
        export.parent.mkdir(parents=True, exist_ok=True)
        export.write_bytes(_exemplar(opened, pattern, format))
        tell(f"Wrote {export}.")
    elif export:
        for format in formats:
            tell(f"Wrote {write_new(export, pattern.id, _exemplar(opened, pattern, format), format)}.")
    if json:
        print_json(pattern.to_dict())
        return
    say(f"{pattern.id}: a {pattern.kind} of {pattern.size} notes, rated {pattern.rating:.2f}")
    notes = opened.notes(pattern.piece)
    names = [note_to_name(notes, index) for index in pattern.indices[:_SHOWN_NOTES]]
    say(" ".join(names) + (" ..." if pattern.size > _SHOWN_NOTES else ""))
    if pattern.limited:
        say(f"Discovery was limited: {pattern.limited}")
    print_table(
        ["time>", "bar>", "shift>", "score>", "form"],
        [
            [
                f"{clock(found.start)}-{clock(found.end)}",
                found.bar,
                f"{found.transposition:+d}",
                f"{found.score:.2f}",
                found.transform or ("exact" if found.exact else "inexact"),
            ]
            for found in pattern.occurrences
        ],
    )


def _exemplar(index: "Index", pattern: "StoredPattern", format: str) -> bytes:
    return (
        index.pattern_to_midi(pattern)
        if format == "midi"
        else index.engrave(pattern, alone=True).to_bytes(format)
    )
