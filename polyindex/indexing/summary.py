"""What a run of indexing did."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass
class Summary:
    """What a run did, or would do.

    Attributes
    ----------
    pieces
        How many the index has after it.
    replaced
        How many pieces have new notes or fields.
    skipped, repaired
        The causes, by id.
    removed_ids, renamed
        The ids of the removed pieces, and the new id of each piece that has one, by its old id.
    """

    pieces: int = 0
    added: int = 0
    replaced: int = 0
    removed: int = 0
    unchanged: int = 0
    patterns: int = 0
    skipped: dict[str, str] = field(default_factory=dict)
    repaired: dict[str, list[str]] = field(default_factory=dict)
    removed_ids: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """The summary as JSON data."""
        return asdict(self)


class Tally:
    """Follows pieces through a run's steps, so that each counts once."""

    def __init__(self) -> None:
        self.summary = Summary()
        self.replaced: set[str] = set()
        self._first_ids: dict[str, str] = {}

    def move(self, new_ids: dict[str, str], removed: Iterable[str]) -> None:
        """Note pieces that get new ids or are removed, all at once: they may swap their ids."""
        self.summary.removed_ids += [self._first_ids.pop(name, name) for name in removed]
        self._first_ids |= {new: self._first_ids.pop(old, old) for old, new in new_ids.items() if new != old}

    def total(self, pieces: int) -> None:
        """Complete the summary of a run that leaves this many pieces."""
        summary = self.summary
        summary.pieces = pieces
        summary.renamed = dict(sorted((old, new) for new, old in self._first_ids.items() if old != new))
        summary.removed_ids.sort()
        summary.removed, summary.replaced = len(summary.removed_ids), len(self.replaced)
        summary.unchanged = pieces - summary.added - len(self.replaced.union(summary.renamed.values()))
