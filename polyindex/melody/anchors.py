"""Places worth aligning."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_tools.notes import Floats
from polyindex.words.leading import Ints


class Anchors(NamedTuple):
    """For each place, one note that is taken to match, from which alignment grows both ways.

    Attributes
    ----------
    number, tick, pitch_class
        The record, and the note's time and pitch class in it.
    query_note, query_pitch
        The query note that it matches, and the pitch that the query is taken to have there.
    stretch
        Seconds of the piece for a second of the tune.
    promise
        Higher for a likelier place.
    """

    number: Ints
    tick: Ints
    pitch_class: Ints
    query_note: Ints
    query_pitch: Ints
    stretch: Floats
    promise: Floats

    def take(self, selection: NDArray[Any] | slice) -> "Anchors":
        """Some of the places."""
        return Anchors._make(column[selection] for column in self)


def join_anchors(parts: Sequence[Anchors]) -> Anchors:
    """One after another."""
    return parts[0] if len(parts) == 1 else Anchors._make(map(np.concatenate, zip(*parts, strict=True)))


def ranks_in_groups(groups: Ints) -> Ints:
    """For each entry, how many earlier ones are of the same group."""
    order = groups.argsort(kind="stable")
    ordered = groups[order]
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - ordered.searchsorted(ordered)
    return ranks
