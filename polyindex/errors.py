"""What polyindex raises and warns. Every message is written for the user."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from polyindex.escaping import plain

_COLLECTED: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


class PolyindexError(Exception):
    """The root of polyindex's errors."""


class InputError(PolyindexError, ValueError):
    """A file, option or setting that cannot be used."""


class QueryError(InputError):
    """A query that cannot be run."""


class NotFoundError(InputError):
    """An id that the index does not hold."""


class StoreError(PolyindexError):
    """An index that is missing, locked, or of an unknown format."""


class DamagedIndexError(StoreError):
    """An index whose files are not what was written."""


class PolyindexWarning(UserWarning):
    """Something that was skipped or repaired while the work went on."""

    def __str__(self) -> str:
        return plain(super().__str__())  # Python prints it, with any file's name in it


def require_type(name: str, value: object, kinds: Any, accepted: str) -> None:
    """Raise an InputError that says what is `accepted`, unless `value` is an instance of `kinds`."""
    if not isinstance(value, kinds):
        raise InputError(f"{name} must be {accepted}, not {type(value).__name__}")


def warn(message: str) -> None:
    """Tell the user of something that does not stop the work."""
    if (collected := _COLLECTED.get()) is None:
        warnings.warn(message, PolyindexWarning, stacklevel=2)
    else:
        collected.append(message)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Keep what this thread `warn`s of, for another process. Python's own way is not safe with threads."""
    token = _COLLECTED.set(collected := list[str]())
    try:
        yield collected
    finally:
        _COLLECTED.reset(token)
