"""Finding the rows of a metadata table for each file and tune."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from pathlib import PurePosixPath

from corpus_tools.files import is_archive
from polyindex.errors import InputError, warn
from polyindex.indexing.matching import Pair
from polyindex.indexing.paths import composed
from polyindex.store.ledger import Entry, Fields, readings
from polyindex.store.schema import RESERVED


class Table:
    """Fields by the id of a file or of a tune."""

    def __init__(self, rows: dict[str, Fields]) -> None:
        names = {name for fields in rows.values() for name, value in fields.items() if value}
        if taken := sorted(names & RESERVED):
            raise InputError(f"the metadata column '{taken[0]}' has the name of a built-in field: rename it")
        self._ids = set(map(composed, rows))
        self._rows: dict[str, dict[str, Fields]] = defaultdict(dict)
        self._former_ids: dict[str, str] = {}
        for row_id, fields in rows.items():
            for file_id, label in readings(composed(row_id)):
                self._rows[file_id][label] = fields

    def __bool__(self) -> bool:
        return bool(self._ids)

    def follow(self, pairs: Iterable[Pair], ids: Container[str]) -> None:
        """Let the row of a file that this run has renamed still find it, unless another has that id now."""
        for old, new in pairs:
            if old.id not in ids and composed(new.id) not in self._rows:
                self._former_ids[new.id] = old.id

    def rows_of(self, entry: Entry) -> dict[str, Fields]:
        """The rows for a file and its tunes, by label."""
        return {} if is_archive(entry.id) else self._rows.get(self._key(entry), {})

    def _key(self, entry: Entry) -> str:
        return composed(self._former_ids.get(entry.id, entry.id))

    def warn_of_unused(self, entries: Iterable[Entry], where: str, is_ours: Callable[[str], bool]) -> None:
        """Report this shard's rows that name none of these entries, with an id that one of them may mean."""
        ids = {
            f"{self._key(entry)}#{label}" if label else self._key(entry)
            for entry in entries
            if not is_archive(entry.id)
            for label in ("", *entry.tunes)
        }
        if unused := set(filter(is_ours, self._ids - ids)):
            example = min(unused)
            alike = [name for name in ids if _loose_name(name) == _loose_name(example)]
            hint = f"; a file of that name has the id '{min(alike)}'" if alike else ""
            warn(f"{len(unused):,} metadata row(s) name no file {where}, such as '{example}'{hint}")


def _loose_name(piece_id: str) -> str:
    return PurePosixPath(piece_id).stem.casefold()
