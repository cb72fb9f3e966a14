"""Opening indexes for the commands whose ``--scheduler`` may mean workers that share this machine's disk."""

from pathlib import Path
from typing import TYPE_CHECKING

from polyindex.errors import InputError

if TYPE_CHECKING:
    from polyindex.index import Index


def open_here_or_on_workers(folders: list[Path], scheduler: str | None) -> "Index":
    """Unsharded indexes that this machine has, or else what the workers hold."""
    from polyindex.index import Index
    from polyindex.store.shard import WHOLE

    here = _open_here(folders, scheduler)
    if here is not None and not (scheduler and any(p.commit.shard != WHOLE for p in here.snapshot.parts)):
        return here
    return Index.open(folders, scheduler=scheduler)


def open_on_shared_disk(folders: list[Path], scheduler: str | None) -> "Index":
    """For work that compares every piece with all others, so that each worker needs all of them."""
    here = _open_here(folders, scheduler)
    if here is None or (scheduler and here.snapshot.missing):
        raise InputError(
            "with --scheduler, this command needs all of the collection's indexes on a disk that this "
            "machine and the workers share: give each one's folder with --index"
        )
    return here


def _open_here(folders: list[Path], scheduler: str | None) -> "Index | None":
    from polyindex.index import Index
    from polyindex.store.commits import MARKER

    is_elsewhere = scheduler and not all((folder / MARKER).exists() for folder in folders)
    return None if is_elsewhere else Index.open(folders)
