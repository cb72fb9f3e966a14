"""The search command, and how hits are printed."""

from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from polyindex.cli.shell import (
    DEFAULT_INDEX,
    IndexOption,
    JsonOption,
    ShardsOption,
    app,
    load_numba,
    print_json,
    say,
    search_option,
    tell,
)
from polyindex.errors import InputError
from polyindex.exporting import check_format
from polyindex.search.options import OPTIONS

if TYPE_CHECKING:
    from polyindex.hits import Hits
    from polyindex.ranking import Explanation

QueryArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="QUERY",
        help="Notes such as 'E5 D#5 E5:2', a file, singing, a pattern's id, or a structured query.",
    ),
]
ExportOption = Annotated[Path | None, typer.Option(metavar="DIR", help="Write each hit as an excerpt.")]
FormatOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FORMAT", help="What --export writes: midi (the default), svg or musicxml. Repeatable."
    ),
]


def export_formats(export: Path | None, asked: list[str] | None) -> list[str]:
    """The formats that ``--export-as`` asks for."""
    if asked and not export:
        raise InputError("--export-as needs --export, which says where to write")
    return list(dict.fromkeys(map(check_format, asked or ["midi"])))


def search_command(patterns: bool) -> Any:
    """The command that searches pieces, or the one that searches patterns."""

    def command(
        query: QueryArgument,
        index: IndexOption = DEFAULT_INDEX,
        export: ExportOption = None,
        export_as: FormatOption = None,
        json: JsonOption = False,
        scheduler: ShardsOption = None,
        **options: Any,
    ) -> None:
        from polyindex.index import Index

        formats = export_formats(export, export_as)
        opened = Index.open(index, scheduler=scheduler)
        load_numba()
        hits = (opened.search_patterns if patterns else opened.search)(" ".join(query), **options)
        if export and hits:
            paths = [path for format in formats for path in opened.export(hits, export, format=format)]
            tell(f"Wrote {len(paths)} excerpt(s) to {export}.")
        _report(hits, json)

    own = list(signature(command).parameters.values())[:-1]
    command.__signature__ = Signature([*own, *map(_parameter, OPTIONS)])  # type: ignore[attr-defined]
    return command


def _parameter(name: str) -> Parameter:
    """A search's option as the parameter from which typer makes a flag."""
    default = OPTIONS[name].default
    kind = Annotated[str | None if default is None else type(default), search_option(name)]  # type: ignore[valid-type]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=kind)


app.command("search", help="Find a melody, a passage or a structured query.")(search_command(patterns=False))


def _report(hits: "Hits", json: bool) -> None:
    if hits.melody:
        tell(f"Read as: {hits.read_as}")
    for remark in hits.remarks:
        tell(remark)
    if json:
        print_json(hits.to_list())
    elif hits:
        from polyindex.cli.hit_table import print_hits

        print_hits(hits)
        for rank, hit in enumerate(hits, 1):
            if hit.explanation:
                say("", f"{rank}. {hit.id}")
                _print_explanation(hit.explanation, 1)


def _print_explanation(explanation: "Explanation", depth: int) -> None:
    say(f"{'  ' * depth}{explanation.value:.4g}  {explanation.label}")
    for part in explanation.parts:
        _print_explanation(part, depth + 1)
