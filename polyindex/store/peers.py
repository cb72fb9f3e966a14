"""How a search on one shard hears from the same search on the others.

Every shard runs the same code. Where that code needs a figure of the whole collection, it calls `gather` or
`total`, or `RecordSet.whole` if the figure does not depend on the query. Outside a cluster there is one
shard, and these calls cost next to nothing.

Conventions
-----------
All shards must gather the same topics in the same order. So no call may hang on a shard's own records,
and none may stand in code whose result is cached, or that holds a lock.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from typing import Any, TypeVar

Value = TypeVar("Value")
Gather = Callable[[str, Any], list[Any]]

_GATHER: ContextVar[Gather | None] = ContextVar("gather", default=None)


class UnknownFigureError(Exception):
    """A shard needs a figure of the whole that it has not been told. The arguments say which."""


@contextmanager
def among(peers: Gather | None) -> Iterator[None]:
    """Gather through `peers` within the block. With None, this shard decides everything alone."""
    token = _GATHER.set(peers)
    try:
        yield
    finally:
        _GATHER.reset(token)


def has_peers() -> bool:
    """Whether other shards run this search too."""
    return _GATHER.get() is not None


def gather(topic: str, own: Value) -> list[Value]:
    """The value that each shard gives here. It waits for all of them."""
    peers = _GATHER.get()
    return peers(topic, own) if peers else [own]


def total(topic: str, own: Value) -> Value:
    """The sum of what each shard gives here."""
    return add_up(gather(topic, own))


def add_up(values: Iterable[Value]) -> Value:
    """Numbers and arrays are added, sets are united, and tuples are added item by item."""
    summed: Value = reduce(_add, values)
    return summed


def _add(one: Any, other: Any) -> Any:
    if isinstance(one, tuple):
        return tuple(map(_add, one, other))
    return one | other if isinstance(one, set) else one + other
