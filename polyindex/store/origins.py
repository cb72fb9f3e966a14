"""How a result finds its piece again, to show itself in notation."""

from contextlib import suppress
from copy import copy
from typing import NamedTuple, TypeVar

from corpus_tools.melody import Melody
from corpus_tools.notes import Notes
from polyindex.errors import PolyindexError
from polyindex.store.handle import Handle

Result = TypeVar("Result", bound="Traceable")


class Origin(NamedTuple):
    """The commit that gave some results, and the melody that was searched for."""

    handle: Handle | None  # None for shards on a cluster
    melody: Melody | None = None

    @classmethod
    def of(cls, handle: Handle | None, melody: Melody | None = None) -> "Origin":
        """A copied handle holds no file open, so results do not keep a closed index mapped."""
        return cls(copy(handle), melody)

    def mark(self, result: Result) -> Result:
        """The result, which now knows this origin."""
        result._origin = self
        return result


class Traceable:
    """A result that may know its origin. That is no field of it, so it stays out of JSON and data frames."""

    __slots__ = ("_origin",)
    _origin: Origin
    piece: str

    def _melody(self) -> Melody | None:
        return self._origin.melody if hasattr(self, "_origin") else None

    def _piece_notes(self) -> Notes | None:
        """None if the index has changed or gone since."""
        if hasattr(self, "_origin") and self._origin.handle:
            with suppress(PolyindexError, OSError):
                pieces = copy(self._origin.handle).open().pieces
                return pieces.notes(pieces.find(self.piece))
        return None
