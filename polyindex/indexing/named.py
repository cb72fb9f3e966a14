"""Pieces that were given in memory. They have no file, so no scan moves or drops them."""

import re
from collections.abc import Iterator, Sequence

from corpus_tools.collection import Item
from corpus_tools.files import is_archive
from polyindex.errors import InputError
from polyindex.indexing.metadata import Table
from polyindex.indexing.naming import file_ids_in
from polyindex.indexing.reading import Upload
from polyindex.indexing.stored import Shelf
from polyindex.store.ledger import Entry, Ledger

_LIKE_A_PATTERN = re.compile(r"#p\d+\Z")


def check_names(items: Sequence[Item], ledger: Ledger) -> None:
    """Refuse a name that could be taken for something else in the index."""
    for item in items:
        if _LIKE_A_PATTERN.search(item.id) or is_archive(item.id):
            raise InputError(
                f"the name '{item.id}' ends like the id of a pattern or an archive: give another"
            )
        if taken := next((name for name in file_ids_in(item.id) if name in ledger.entries), None):
            raise InputError(
                f"the name '{item.id}' belongs to the indexed file {ledger.entries[taken].place}: "
                "give another, or remove that first"
            )


def uploads_of(items: Sequence[Item], ledger: Ledger, table: Table, shelf: Shelf) -> Iterator[Upload]:
    """Each piece, with any that the index has under its name."""
    for item in items:
        entry = ledger.named.get(item.id) or Entry(item.id, path="")
        olds = {label: shelf[name] for label, name in entry.pieces.items()}
        yield Upload(entry, item, table.rows_of(entry), olds)
