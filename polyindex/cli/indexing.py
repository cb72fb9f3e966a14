"""Commands that write or verify an index: index, remove and check."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from polyindex.cli.shell import (
    DEFAULT_INDEX,
    IndexOption,
    JobsOption,
    JsonOption,
    OneIndexOption,
    SchedulerOption,
    WhereOption,
    app,
    only_index,
    print_json,
    say,
    tell,
)
from polyindex.errors import DamagedIndexError, InputError
from polyindex.progress import show_progress

if TYPE_CHECKING:
    from polyindex.index import Index
    from polyindex.indexing.summary import Summary

_MAX_WARNINGS = 10
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")]


@app.command("index")
def index_command(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH...", help="Folders, files and archives.")
    ] = None,
    indexes: OneIndexOption = DEFAULT_INDEX,
    profile: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="For a new index: default, melody, paper or a TOML file."),
    ] = None,
    patterns: Annotated[bool, typer.Option(help="Discover each piece's patterns.")] = True,
    jobs: JobsOption = None,
    metadata: Annotated[Path | None, typer.Option(metavar="CSV", help="Ids and searchable fields.")] = None,
    shard: Annotated[
        str | None, typer.Option(metavar="K/N", help="For a new index: hold only share K of N of the files.")
    ] = None,
    scheduler: SchedulerOption = None,
    dry_run: DryRunOption = False,
    json: JsonOption = False,
) -> None:
    """Index music, or bring the index up to date with it. With --metadata alone, only fields change."""
    from polyindex.rehearsal import compile_searches
    from polyindex.store.commits import MARKER

    paths, index = paths or [], only_index(indexes)
    if not paths and not metadata:
        raise typer.BadParameter("give the folders or files to index, or a table with --metadata")
    with ExitStack() as stack:
        if (index / MARKER).exists() or not paths:
            opened = _open(index, profile, shard, jobs, dry_run)
        else:
            folder = Path(stack.enter_context(TemporaryDirectory())) if dry_run else index
            opened = _create(folder, profile, shard, paths, metadata)
        with opened, show_progress() as progress:
            options: dict[str, Any] = {"jobs": jobs, "scheduler": scheduler, "progress": progress}
            summary = opened.add(*paths, patterns=patterns, metadata=metadata, dry_run=dry_run, **options)
            if not dry_run:
                compile_searches(opened, jobs, progress)
            held = opened.snapshot.commit.shard
    _tell_problems(summary, dry_run)
    if json:
        print_json(summary.to_dict())
    else:
        share = f", which takes only shard {held} of the files" + "," * dry_run if held.of > 1 else ""
        _say_changes(
            summary,
            f"Pieces in {index}{share}{' after this run' if dry_run else ''}: {summary.pieces:,}",
            dry_run,
        )


def _tell_problems(summary: "Summary", dry_run: bool) -> None:
    problems = [f"skipped {name}: {cause}" for name, cause in sorted(summary.skipped.items())]
    problems += [f"repaired {name}: {'; '.join(causes)}" for name, causes in sorted(summary.repaired.items())]
    shown = problems if dry_run else problems[:_MAX_WARNINGS]
    for problem in shown:
        tell(f"warning: {problem}")
    if len(problems) > len(shown):
        tell(f"warning: and {len(problems) - len(shown):,} more; 'polyindex info' lists them all")


def _say_changes(summary: "Summary", total: str, dry_run: bool) -> None:
    for old, new in summary.renamed.items():
        say(f"{'would rename' if dry_run else 'renamed'} {old} to {new}")
    for name in summary.removed_ids:
        say(f"{'would remove' if dry_run else 'removed'} {name}")
    counts = {"added": summary.added, "replaced": summary.replaced, "renamed": len(summary.renamed)}
    counts |= {"removed": summary.removed, "unchanged": summary.unchanged, "skipped": len(summary.skipped)}
    counts |= {"patterns found": summary.patterns}
    changes = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    say(f"{total} ({changes or 'no change'}).{' Nothing was changed.' if dry_run else ''}")


def _create(
    folder: Path, profile: str | None, shard: str | None, paths: list[Path], metadata: Path | None
) -> "Index":
    from corpus_tools.metadata import read_metadata
    from polyindex.index import Index
    from polyindex.indexing.metadata import Table
    from polyindex.indexing.scanning import list_paths

    # Meet mistakes first: an empty index left behind would fix the profile of the next try.
    list_paths(paths)
    if metadata:
        Table(read_metadata(metadata))
    return Index.create(folder, profile or "default", shard="1/1" if shard is None else shard)


def _open(folder: Path, profile: str | None, shard: str | None, jobs: int | None, dry_run: bool) -> "Index":
    from polyindex.index import Index
    from polyindex.profile import load_profile
    from polyindex.store.shard import WHOLE, Shard

    opened = Index.open(folder, jobs=jobs, upgrade=not dry_run)
    if profile and replace(load_profile(profile), name=opened.profile.name) != opened.profile:
        raise InputError(
            f"the index in {folder} keeps the profile that it was made with ('{opened.profile.name}'): "
            "leave out --profile, or give a new folder with --index"
        )
    if shard is not None and Shard.parse(shard) != (held := opened.snapshot.commit.shard):
        raise InputError(
            f"the index in {folder} holds {'a whole collection' if held == WHOLE else f'shard {held}'}, "
            f"and cannot become shard {shard}: give a new folder with --index"
        )
    return opened


@app.command()
def remove(
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID...")] = None,
    where: WhereOption = None,
    index: OneIndexOption = DEFAULT_INDEX,
    dry_run: DryRunOption = False,
) -> None:
    """Erase pieces from the index, by filter or by the id of a piece, book or archive. The files stay."""
    from polyindex.index import Index

    if bool(ids) == bool(where and where.strip()):
        raise InputError("give either ids or a filter, such as --where 'path:old/*'")
    opened = Index.open(only_index(index), upgrade=not dry_run)
    chosen = ids or [piece.id for piece in opened.pieces(where=where)]
    if dry_run:
        named = opened.named_by(*chosen)
        for name in named:
            say(f"would remove {name}")
        say(f"Pieces to remove: {len(named):,}. Nothing was changed.")
        return
    with show_progress() as progress:
        removed = opened.remove(*chosen, progress=progress)
    say(f"Pieces removed: {removed:,}.")


@app.command()
def check(index: IndexOption = DEFAULT_INDEX, json: JsonOption = False) -> None:
    """Verify every checksum of the index."""
    faults = [fault for folder in index for fault in _find_faults(folder)]
    if json:
        print_json({"sound": not faults, "damage": faults})
    elif not faults:
        say("The index is sound.")
    for fault in faults:
        tell(f"error: {fault}")
    raise typer.Exit(bool(faults))


def _find_faults(folder: Path) -> list[str]:
    from polyindex.contents import find_damage
    from polyindex.index import Index
    from polyindex.store.commits import OutdatedIndexError

    try:
        try:
            return find_damage(folder)
        except OutdatedIndexError:
            return Index.open(folder).check()
    except DamagedIndexError as error:  # in the table of contents, which names all the rest
        return [str(error)]
