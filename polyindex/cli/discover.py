"""The `discover` command."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from polyindex.cli.outputs import check_outputs
from polyindex.cli.shell import JsonOption, app, load_numba, print_json, print_table, say, tell
from polyindex.display.times import bar_or_clock
from polyindex.errors import InputError

if TYPE_CHECKING:
    from polyindex.patterns.results import Occurrence, Patterns

_LISTED = 12  # occurrences in a row of the table


class Format(StrEnum):
    """How patterns are printed."""

    table = "table"
    json = "json"
    mirex = "mirex"


def _picture(what: str) -> Any:
    return typer.Option(metavar="OUT", help=f"Draw {what}, as PNG, SVG or PDF.")


@app.command()
def discover(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A MIDI file, a score or a point-set CSV.")],
    preset: Annotated[
        str,
        typer.Option(
            metavar="P", help="default, motifs, paper, sections, cosiatec, siatec-compress, or a TOML file."
        ),
    ] = "default",
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change a setting, as in a=2/3 or themes.count=3."),
    ] = None,
    output: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="How to print.")
    ] = Format.table,
    as_json: JsonOption = False,
    truth: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Give the MIREX measures against these patterns.")
    ] = None,
    plot: Annotated[Path | None, _picture("the occurrences on a piano roll")] = None,
    plot_similarity: Annotated[Path | None, _picture("the similarities of SIARCT's patterns")] = None,
    plot_scores: Annotated[Path | None, _picture("the matching scores of the best patterns")] = None,
) -> None:
    """Find the repeated sections, themes or motifs of one piece."""
    from corpus_tools.reading import read_notes
    from polyindex.patterns import mirex, plots
    from polyindex.patterns.finding import find_patterns, load_preset

    chosen = load_preset(preset, **_overrides(settings or []))
    expected = mirex.read_listing(truth) if truth else None
    pictures = [path for path in (plot, plot_similarity, plot_scores) if path]
    for path in pictures:
        plots.check_target(path)
    check_outputs(pictures, [file])
    load_numba()
    notes = read_notes(file)
    if not len(notes):
        raise InputError(f"{file}: no pitched notes")
    patterns = find_patterns(notes, chosen)
    for remark in filter(None, (*notes.warnings, patterns.limited)):
        tell(f"warning: {file}: {remark}")
    if plot:
        plots.save(plots.piano_roll(patterns), plot)
    if plot_similarity:
        plots.save(plots.similarity_matrices(notes, chosen), plot_similarity)
    if plot_scores:
        plots.save(plots.matching_scores(patterns, chosen), plot_scores)
    measures = mirex.measure(patterns, expected) if expected else {}
    _print(patterns, measures, Format.json if as_json else output)


def _overrides(settings: list[str]) -> dict[str, Any]:
    from polyindex.config_files import overlay

    overrides: dict[str, Any] = {}
    for setting in settings:
        name, equals, text = (part.strip() for part in setting.lower().partition("="))
        if not name or not equals:
            raise InputError(f"--set takes NAME=VALUE, such as b=12, not '{setting}'")
        value = _value(name, text)
        for table in reversed(name.split(".")):
            value = {table: value}
        overrides = overlay(overrides, value)
    return overrides


def _value(name: str, text: str) -> Any:
    """Lists and fractions are read here. Validation turns other text into what the setting needs."""
    from fractions import Fraction

    if name.endswith("transforms"):
        return [word.strip("\"' ") for word in text.strip("[]").split(",") if word.strip()]
    try:
        return float(Fraction(text)) if "/" in text else text
    except (ValueError, ZeroDivisionError):
        return text


def _print(patterns: "Patterns", measures: dict[str, dict[str, float]], output: Format) -> None:
    from polyindex.patterns import mirex

    if output is Format.json:
        print_json(patterns.to_dict() | ({"measures": measures} if measures else {}))
        return
    if output is Format.mirex:
        if patterns:
            say(*mirex.to_text(mirex.listing(patterns)).split("\n"))
        for name, values in measures.items():
            tell(f"{name}: " + ", ".join(f"{part} {value:.3f}" for part, value in values.items()))
        return
    if patterns:
        _print_patterns(patterns)
    else:
        tell("no repeated pattern was found")
    if measures:
        parts = ("precision", "recall", "f1")
        rows = [
            [name, *(f"{values[part]:.3f}" if part in values else "" for part in parts)]
            for name, values in measures.items()
        ]
        say("")
        print_table(("measure", "precision>", "recall>", "F1>"), rows)


def _print_patterns(patterns: "Patterns") -> None:
    rows = []
    for rank, pattern in enumerate(patterns, 1):
        places = [_place(occurrence) for occurrence in pattern.occurrences[:_LISTED]]
        places += ["..."] * (len(pattern.occurrences) > _LISTED)
        counts = (pattern.size, pattern.category_size, len(pattern.occurrences))
        rows.append((rank, pattern.kind, f"{pattern.rating:.2f}", *counts, ", ".join(places)))
    unit = "bars" if patterns.notes.timeline.has_bars else "times"
    headings = ("#>", "kind", "rating>", "notes>", "category>", "occurrences>", f"{unit} (semitones, score)")
    print_table(headings, rows)


def _place(occurrence: "Occurrence") -> str:
    remarks = [
        f"{occurrence.transposition:+d}" if occurrence.transposition else "",
        "" if occurrence.exact else f"{occurrence.score:.2f}",
        occurrence.transform,
    ]
    start = bar_or_clock(occurrence.bar, occurrence.start)
    return f"{start} ({' '.join(filter(None, remarks))})".removesuffix(" ()")
