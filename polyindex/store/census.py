"""What a shard has seen of its whole collection, which tells whether shards belong together.

Shards are built apart and share no id. But each is offered every file, and notes their names and sizes.
"""

import heapq
from collections.abc import Iterable
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from polyindex.store.shard import spelled

_SAMPLED = 64


class Census(NamedTuple):
    """Hashes of files' names and sizes.

    Attributes
    ----------
    sample
        The lowest of all that the shard was ever offered, in order. Every shard draws the same ones.
    last_run
        The sum of those of the last run that was finished.
    """

    sample: tuple[int, ...] = ()
    last_run: int = 0

    def after(self, files: Iterable[tuple[str, int]]) -> "Census":
        """The census after a run that was offered these names and sizes."""
        if not (hashes := {xxh3_64_intdigest(spelled(name), seed=size) for name, size in files}):
            return self
        return Census(tuple(heapq.nsmallest(_SAMPLED, hashes.union(self.sample))), sum(hashes) % 2**64)

    def is_akin(self, other: "Census") -> bool:
        """Whether most files of the smaller collection are in the other, as when one is an earlier state."""
        full = (each.sample[-1] for each in (self, other) if len(each.sample) == _SAMPLED)
        reach = min(full, default=2**64)  # beyond it, a sample does not say what its collection has
        ours, theirs = ({value for value in each.sample if value <= reach} for each in (self, other))
        return 2 * len(ours & theirs) >= min(len(ours), len(theirs))
