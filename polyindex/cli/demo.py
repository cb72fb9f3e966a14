"""The demo command."""

import shlex
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polyindex.cli.shell import app, say
from polyindex.errors import InputError
from polyindex.extras import require

if TYPE_CHECKING:
    from polyindex.index import Index

_TOP = 3
_METHODS = ("melody", "nested", "bm25")


@app.command()
def demo(
    folder: Annotated[
        Path | None, typer.Argument(help="A new or empty folder to work in [default: a temporary one].")
    ] = None,
) -> None:
    """Index some real pieces, search them, and print a report."""
    from polyindex.demo import COMMANDS, HUMMING, copy_pieces, write_humming
    from polyindex.index import Index

    require("scores", "music21")
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder: give a new one, or none")
    folder = (folder or Path(tempfile.mkdtemp(prefix="polyindex-demo-"))).absolute()
    copy_pieces(folder / "music")
    write_humming(folder / HUMMING)
    say("Indexing pieces from music21's corpus. The first run also compiles, which takes a minute or two.")
    with Index.create(folder / "index") as index:
        index.add(folder / "music", jobs=1)  # too little work to share
        say("Indexed {pieces} pieces, with {notes:,} notes and {patterns:,} patterns.".format(**index.info()))
        for caption, arguments in COMMANDS:
            shown = [*arguments, "--top", str(_TOP)] if arguments[0] == "search" else arguments
            say("", f"{caption}:", f"$ polyindex {shlex.join(shown)}")
            with chdir(folder):
                app([*shown, "--index", "index"], standalone_mode=False)
        _evaluate(index, folder)
    _suggest(folder)


def _evaluate(index: "Index", folder: Path) -> None:
    from polyindex.demo import with_other_settings
    from polyindex.evaluation import evaluate, make_queries

    made = make_queries(index, count=len(index), errors=True)
    made.qrels = with_other_settings(made.qrels, [piece.id for piece in index.pieces()])
    report = evaluate(index, *made.write(folder), methods=_METHODS, jobs=1)
    report.write_html(folder / "report.html")
    say("", "How well does each method find a phrase that is played with mistakes, in another key and tempo?")
    say(*str(report).split("\n"))


def _suggest(folder: Path) -> None:
    index = shlex.join(["--index", str(folder / "index")])
    say("", f"The music, the index and report.html are in {folder}, which you may delete. Next, try:")
    for command in (
        f"search 'G G G D E F# G F# E D' {index}",
        f"patterns list joplin/maple-leaf-rag.mxl {index}",
        f"similar bach/o-haupt/bwv270.mxl {index}",
        f"catalogue {index}",
        f"serve {index}",
        "index YOUR_MIDI_FOLDER",
    ):
        say(f"  polyindex {command}")
