"""Leaving a shard its share of what was scanned."""

from collections.abc import Sequence

from corpus_tools.collection import Item, name_to_text
from corpus_tools.files import is_archive
from polyindex.indexing.naming import Namer, archive_of
from polyindex.indexing.paths import below
from polyindex.indexing.roots import Roots
from polyindex.indexing.scanning import Scan
from polyindex.store.census import Census
from polyindex.store.commits import Commit
from polyindex.store.ledger import Entry, Ledger, readings
from polyindex.store.shard import WHOLE, Shard


def take_census(commit: Commit, scan: Scan, roots: Roots, named: Sequence[Item]) -> Census:
    """A shard's census once it has taken its share of these files and pieces. Other indexes need none."""
    if commit.shard == WHOLE:
        return commit.census
    files = [(_name_of(path, roots), source.size) for path, source in scan.sources.items()]
    return commit.census.after(files + [(item.id, item.size) for item in named])


def _name_of(path: str, roots: Roots) -> str:
    return name_to_text(below(path, roots.of(path).path))


def keep_share(scan: Scan, ledger: Ledger, roots: Roots, shard: Shard) -> None:
    """Set aside the files of other shards. An archive stays, since its members are shared out."""
    if shard == WHOLE:
        return
    if any(root.prefix is None for root in ledger.roots):
        _choose_prefixes(scan, ledger, roots)
    scan.shard = shard
    scan.elsewhere = [
        path for path in scan.sources if not is_archive(path) and not shard.holds(_name_of(path, roots))
    ]
    for path in scan.elsewhere:
        del scan.sources[path]


def _choose_prefixes(scan: Scan, ledger: Ledger, roots: Roots) -> None:
    """Name the files of all shards in a trial, so that new roots get the same prefixes in each."""
    known = {entry.path for entry in ledger.entries.values()}
    unnamed = [Entry("", path) for path in scan.sources if path not in known]
    unnamed.sort(key=lambda entry: roots.of(entry.path).prefix is None)
    Namer(roots, ledger.entries.values(), ledger.lost, ledger.named).name(unnamed)


def would_hold(shard: Shard, ledger: Ledger, piece_id: str) -> bool:
    """Whether a piece with this id would be in the shard, whichever way the id is read."""
    archive = archive_of(piece_id)
    prefixes = {archive} if archive else {root.prefix or "" for root in ledger.roots} | {""}
    names = (piece_id.removeprefix(prefix) for prefix in prefixes)
    return all(shard.holds(file) for name in names for file, _ in readings(name))
