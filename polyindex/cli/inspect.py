"""Commands that show what polyindex sees: info, notes and words."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from polyindex.cli.shell import (
    DEFAULT_INDEX,
    IndexOption,
    JsonOption,
    NotationOption,
    ShardsOption,
    WordsOption,
    app,
    load_numba,
    print_json,
    print_table,
    say,
    tell,
)
from polyindex.errors import PolyindexWarning
from polyindex.search.options import Options


@app.command()
def info(
    index: IndexOption = DEFAULT_INDEX, scheduler: ShardsOption = None, json: JsonOption = False
) -> None:
    """Show the index's totals, and what was skipped or repaired."""
    from polyindex.index import Index

    facts = Index.open(index, scheduler=scheduler).info()
    if json:
        print_json(facts)
        return
    skipped, repaired = facts.pop("skipped"), facts.pop("repaired")
    missing = facts.pop("missing")
    facts["words"] = [f"{count:,} {field}" for field, count in facts["words"].items()]
    for name, value in facts.items():
        if value or name in ("pieces", "notes", "patterns"):
            say(f"{name.replace('_', ' '):<18}{_fact_to_text(value)}")
    problems = [["skipped", entry["id"], entry["cause"]] for entry in skipped]
    problems += [["repaired", entry["id"], "; ".join(entry["warnings"])] for entry in repaired]
    problems += [["missing", name, "the file has gone; its fields are kept"] for name in missing]
    if problems:
        say("")
        print_table(["file", "id", "cause"], problems)


@app.command()
def notes(file: Annotated[Path, typer.Argument(metavar="FILE")], json: JsonOption = False) -> None:
    """Show the notes that the reader sees in a file."""
    from corpus_tools.notes import NoteRow
    from corpus_tools.reading import read_notes

    load_numba()
    found = read_notes(file)
    _pass_on(found.warnings)
    if json:
        print_json(found.to_dict())
    else:
        cells = ([f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row] for row in found)
        print_table([name if name == "track_name" else f"{name}>" for name in NoteRow._fields], cells)


@app.command()
def words(
    query: Annotated[list[str], typer.Argument(metavar="QUERY|FILE", help="Melody text, or a file.")],
    words: WordsOption = Options.words,
    notation: NotationOption = Options.notation,
    profile: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="[default: the index's, if there is one]")
    ] = None,
    index: IndexOption = DEFAULT_INDEX,
    json: JsonOption = False,
) -> None:
    """Show the paper's musical words of a melody or a file, with their positions."""
    from corpus_tools.melody import Melody
    from polyindex.index import Index
    from polyindex.profile import load_profile
    from polyindex.query.formulations import melody_to_words
    from polyindex.search.source import read_music
    from polyindex.store.commits import MARKER
    from polyindex.store.note_columns import as_stored
    from polyindex.words.fields import encode_field, field_encoding

    options = Options(words=words, notation=notation)
    use_index = profile is None and (index != DEFAULT_INDEX or (index[0] / MARKER).exists())
    chosen = Index.open(index).profile if use_index else load_profile(profile or "default")
    load_numba()
    music = read_music(" ".join(query), options)
    music = music.notes if isinstance(music, Melody) and music.is_passage else music
    if isinstance(music, Melody):
        if music.remark:
            tell(music.remark)
        rows = list(enumerate(melody_to_words(music, chosen)))
    else:
        _pass_on(music.warnings)
        found, spell = (
            encode_field(chosen, options.words, as_stored(music)),
            field_encoding(chosen, options.words),
        )
        pairs = sorted(set(zip(found.positions.tolist(), found.codes.tolist(), strict=True)))
        rows = [(position, spell.code_to_word(code)) for position, code in pairs]
    if json:
        print_json([{"word": word, "position": position} for position, word in rows])
    else:
        print_table(["position>", "word"], rows)


def _fact_to_text(value: int | str | list[str]) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return f"{value:,}" if isinstance(value, int) else value


def _pass_on(repairs: tuple[str, ...]) -> None:
    for repair in repairs:
        warnings.warn(repair, PolyindexWarning, stacklevel=2)
