"""Telling a deleted file from one whose disk is not there: both leave an empty folder."""

import os
from collections.abc import Iterable

from polyindex.indexing.paths import folders_above, real, within
from polyindex.indexing.roots import Roots
from polyindex.indexing.scanning import Scan, mount_points
from polyindex.store.ledger import Entry, Ledger, Stamp


def hiding_places(absent: Iterable[Entry], ledger: Ledger, roots: Roots, scan: Scan) -> dict[str, str]:
    """The cause for each folder above these entries that may hide their files.

    Those are where a disk was mounted and is not now, and links and roots with none of their files.
    """
    folders = folders_above(entry.path for entry in absent if entry.is_file) - scan.mounts
    filled, places = folders_above([*scan.sources, *scan.elsewhere] if folders else ()), {}
    for folder in sorted(folders - scan.unreadable.keys() - scan.sources.keys()):
        if folder in ledger.mounts and os.path.normpath(real(folder)) not in mount_points():
            places[folder] = "its disk is not mounted"
        elif folder not in filled and (folder in roots or os.path.islink(folder)):
            is_inside = within(folder)
            inside = (entry for entry in ledger.entries.values() if entry.is_file and is_inside(entry.path))
            if not any(os.path.exists(entry.path) for entry in inside):
                places[folder] = "it has none of its files now, and may be unmounted"
    return places


def note_mounts(ledger: Ledger, scan: Scan, hidden: Iterable[str]) -> None:
    """Note the disks that are mounted, and forget those that are not where no file is missed."""
    is_hidden, is_covered = within(*hidden), within(*scan.covered)
    ledger.mounts = sorted(scan.mounts.union(m for m in ledger.mounts if is_hidden(m) or not is_covered(m)))


def has_left(path: str, stamp: Stamp, identities: set[tuple[int, int, int] | None]) -> bool:
    """Whether a file outside the scan is gone, or has turned up in it and another has taken its name."""
    try:
        status = os.stat(path)
    except OSError:
        return True
    return stamp.identity in identities and status.st_ino != stamp.inode
