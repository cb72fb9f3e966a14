"""Listing and reading the pieces that are checked against an index."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from corpus_tools.collection import Item, Listing, Source, unpack, walk
from corpus_tools.errors import ReadError
from polyindex.errors import InputError
from polyindex.workers import Progress

_BATCH_FILES, _BATCH_BYTES = 40, 4 << 20


def list_outside(paths: list[Path], named: list[Item]) -> Listing:
    """The files by their names in their folders or, if two pieces would then share one, by their paths."""
    if not paths and not named:
        raise InputError("there is nothing to check against the index: the list is empty")
    listings = {path: _list(path) for path in paths}
    ids = [each.id for listing in listings.values() for each in listing.sources] + [item.id for item in named]
    is_distinct = len(set(ids)) == len(ids)

    def name(path: Path, inner: str) -> str:
        return inner if is_distinct else ((path if path.is_dir() else path.parent) / inner).as_posix()

    sources = {name(path, each.id): each for path, listing in listings.items() for each in listing.sources}
    if twice := sources.keys() & {item.id for item in named}:
        raise InputError(f"two pieces have the name '{min(twice)}'")
    return Listing(
        [replace(source, id=text) for text, source in sources.items()],
        {
            name(path, inner): cause
            for path, each in listings.items()
            for inner, cause in each.unreadable.items()
        },
    )


def _list(path: Path) -> Listing:
    try:
        listing = walk(path)
    except ReadError as error:
        raise InputError(str(error)) from None
    if not listing.sources:
        raise InputError(f"{path} holds no MIDI files, scores or archives")
    return listing


def read_batches(sources: list[Source | Item], progress: Progress) -> Iterator[list[Item]]:
    """The files' bytes go to the workers, so they need not see the folder."""
    batch: list[Item] = []
    for done, source in enumerate(sources, 1):
        for item in unpack(source) if isinstance(source, Source) else [source]:
            batch.append(item)
            if len(batch) == _BATCH_FILES or sum(each.size for each in batch) >= _BATCH_BYTES:
                yield batch
                batch = []
        progress("checking", done, len(sources))
    if batch:
        yield batch
