"""Commands that write or verify an index: index, remove and check."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polyindex.cli.shell import (
    DEFAULT_INDEX,
    IndexOption,
    JobsOption,
    JsonOption,
    SchedulerOption,
    WhereOption,
    app,
    print_json,
    say,
    show_progress,
    tell,
)
from polyindex.errors import DamagedIndexError, InputError

if TYPE_CHECKING:
    from polyindex.index import Index

_MAX_WARNINGS = 10


@app.command("index")
def index_command(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Folders, files and archives.")],
    index: IndexOption = DEFAULT_INDEX,
    profile: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="For a new index: default, melody, paper or a TOML file."),
    ] = None,
    patterns: Annotated[bool, typer.Option(help="Discover each piece's patterns.")] = True,
    jobs: JobsOption = None,
    metadata: Annotated[Path | None, typer.Option(metavar="CSV", help="Ids and searchable fields.")] = None,
    scheduler: SchedulerOption = None,
    json: JsonOption = False,
) -> None:
    """Index music, or bring the index up to date with it."""
    with _open_or_create(index, profile, paths, metadata) as opened, show_progress() as progress:
        summary = opened.add(
            *paths, patterns=patterns, metadata=metadata, jobs=jobs, scheduler=scheduler, progress=progress
        )
        total = len(opened)
    problems = [f"skipped {name}: {cause}" for name, cause in sorted(summary.skipped.items())]
    problems += [f"repaired {name}: {'; '.join(causes)}" for name, causes in sorted(summary.repaired.items())]
    for problem in problems[:_MAX_WARNINGS]:
        tell(f"warning: {problem}")
    if len(problems) > _MAX_WARNINGS:
        tell(f"warning: and {len(problems) - _MAX_WARNINGS:,} more; 'polyindex info' lists them all")
    if json:
        print_json({"pieces": total, **asdict(summary)})
        return
    counts = {name: getattr(summary, name) for name in ("added", "replaced", "removed", "unchanged")}
    counts |= {"skipped": len(summary.skipped), "patterns found": summary.patterns}
    changes = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    say(f"Pieces in {index}: {total:,} ({changes or 'no change'}).")


def _open_or_create(folder: Path, profile: str | None, paths: list[Path], metadata: Path | None) -> "Index":
    from corpus_tools.metadata import read_metadata
    from polyindex.index import Index
    from polyindex.indexing.roots import list_paths
    from polyindex.profile import load_profile
    from polyindex.store.commits import MARKER

    if not (folder / MARKER).exists():
        # Meet mistakes first: an empty index left behind would fix the profile of the next try.
        list(list_paths(paths))
        if metadata:
            read_metadata(metadata)
        return Index.create(folder, profile or "default")
    opened = Index.open(folder)
    if profile and replace(load_profile(profile), name=opened.profile.name) != opened.profile:
        raise InputError(
            f"the index in {folder} keeps the profile that it was made with ('{opened.profile.name}'): "
            "leave out --profile, or give a new folder with --index"
        )
    return opened


@app.command()
def remove(
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID...")] = None,
    where: WhereOption = None,
    index: IndexOption = DEFAULT_INDEX,
) -> None:
    """Remove pieces and their patterns, by id or by filter. The files stay."""
    from polyindex.index import Index

    if bool(ids) == bool(where and where.strip()):
        raise InputError("give either ids or a filter, such as --where 'path:old/*'")
    opened = Index.open(index)
    chosen = ids or [piece.id for piece in opened.pieces(where=where)]
    say(f"Pieces removed: {opened.remove(*chosen):,}.")


@app.command()
def check(index: IndexOption = DEFAULT_INDEX, json: JsonOption = False) -> None:
    """Verify every checksum of the index."""
    from polyindex.catalogue import find_damage

    try:
        faults = find_damage(index)
    except DamagedIndexError as error:  # in the table of contents, which names all the rest
        faults = [str(error)]
    if json:
        print_json({"sound": not faults, "damage": faults})
    elif not faults:
        say("The index is sound.")
    for fault in faults:
        tell(f"error: {fault}")
    raise typer.Exit(bool(faults))
