"""Where words and position operators match, in a whole segment or in one of its records."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernel_tools.arrays import Floats, Ints
from polyindex.errors import QueryError
from polyindex.query import joins
from polyindex.query.joins import Positions
from polyindex.query.settings import MAX_POSITIONS
from polyindex.query.tree import Node
from polyindex.query.wildcards import locate_word
from polyindex.store.postings import MAX_SPAN, Postings, record_of
from polyindex.store.tables import damaged
from polyindex.words.paper import PaperEncoding

_SCANS_A_POSITION = 16  # stepping over this many positions takes about as long as unpacking one
_KEPT_POSITIONS = 1 << 21  # for each segment
_TRACE_COST = 8  # a word of a match takes the memory of this many positions


class Lexicon:
    """The verified rows of a query's words in one segment, each looked up once."""

    def __init__(self, postings: Postings, encoding: PaperEncoding) -> None:
        self.postings, self.encoding = postings, encoding
        #: The positions of the terms that are made of tunes, by their text.
        self.given: dict[str, Positions] = {}
        #: The matches in the whole segment, if they were few enough to keep for locating hits.
        self.kept: tuple[dict[str, Positions], dict[str, list[Positions]]] | None = None
        self._rows: dict[str, tuple[Ints, Ints]] = {}

    def rows(self, word: str) -> tuple[Ints, Ints]:
        """Where the postings of each code that the word stands for start and stop."""
        if word not in self._rows:
            self._rows[word] = locate_word(word, self.encoding, self.postings)
        return self._rows[word]


class Finder:
    """Matches queries in one record of a segment, or in all. A match is given by its first position."""

    def __init__(self, lexicon: Lexicon, record: int | None = None) -> None:
        self.lexicon, self.postings = lexicon, lexicon.postings
        starts = self.postings.starts
        self.begin = 0 if record is None else int(starts[record])
        self._end = int(starts[-1 if record is None else record + 1])
        self._found, self._stages = (lexicon.kept if record is None else None) or ({}, {})
        self._budget = MAX_POSITIONS

    def find(self, node: Node) -> Positions:
        """The matches of a word or a position operator, in rising order."""
        if node.text not in self._found:
            self._found[node.text] = self._evaluate(node)
        return self._found[node.text]

    def records(self, positions: Positions) -> Positions:
        """The record of each position."""
        return np.asarray(record_of(self.postings.cells, positions))

    def count(self, node: Node) -> Floats:
        """The number of matches in each record."""
        return np.bincount(self.records(self.find(node)), minlength=len(self.postings.lengths)).astype(float)

    def trace(self, node: Node, matches: Ints, starts: NDArray[Any]) -> Iterator[tuple[Ints, Ints, str]]:
        """Each word of the `matches` at `starts`: those that have it, its positions, and its text."""
        if not len(starts):
            return
        if node.name == "word":
            self.spend(_TRACE_COST * len(starts))
            yield matches, starts, node.text
        elif node.name == "syn":
            for operand in node.operands:
                has = np.isin(starts, self.find(operand))
                yield from self.trace(operand, matches[has], starts[has])
                matches, starts = matches[~has], starts[~has]
        elif node.name == "mod":
            yield from self._trace_chains(node, matches, starts.astype(np.int64))
        else:
            stages = self._stages.get(node.text) or map(self.find, node.operands)
            for operand, stage in zip(node.operands, stages, strict=True):
                positions = stage[stage.searchsorted(starts)]
                yield from self.trace(operand, matches, positions)
                starts = positions + 1 if node.name == "od" else starts

    def _trace_chains(self, node: Node, matches: Ints, starts: Ints) -> Iterator[tuple[Ints, Ints, str]]:
        longest, lengths = self._chains(node)
        # A key is the length of a chain, and then its position. The next link's lies from `low` to `high`.
        low = high = longest[starts - self.begin].astype(np.int64) * MAX_SPAN + starts
        for operand, length in zip(node.operands, lengths, strict=True):
            keys = np.append(np.sort(length.astype(np.int64) * MAX_SPAN + self.find(operand)), 1 << 62)
            nearest = keys[keys.searchsorted(low)]
            fits = nearest <= high
            yield from self.trace(operand, matches[fits], nearest[fits] % MAX_SPAN)
            low = np.where(fits, nearest - MAX_SPAN + 1, low)
            high = np.where(fits, np.minimum(low + node.width - 1, low | MAX_SPAN - 1), high)

    def longest_chains(self, node: Node) -> tuple[Positions, NDArray[np.int16]]:
        """For ``#mod``: where each record's longest chains start, and their length by record."""
        longest = self._chains(node)[0]
        starts = np.flatnonzero(longest > 0).astype(np.int32)
        records, lengths = self.records(starts + self.begin), longest[starts]
        best = np.zeros(len(self.postings.lengths), np.int16)
        np.maximum.at(best, records, lengths)
        return starts[lengths == best[records]] + self.begin, best

    def offer(self) -> None:
        """Leave the matches with the lexicon, unless they take much memory."""
        if MAX_POSITIONS - self._budget <= _KEPT_POSITIONS:
            self.lexicon.kept = self._found, self._stages

    def spend(self, positions: int) -> None:
        """Count work before it is done, and refuse a query that asks for too much."""
        self._budget -= positions
        if self._budget < 0:
            raise QueryError(
                f"the query is too broad: it needs more than {MAX_POSITIONS:,} positions of one segment. "
                "Use fewer or rarer words, fewer wildcards, or narrower windows"
            )

    def _evaluate(self, node: Node) -> Positions:
        if node.has_times:
            return self.lexicon.given[node.text]
        if node.name == "word":
            return self._word(node.text)
        if node.name == "mod":
            return self.longest_chains(node)[0]
        lists = [self.find(operand) for operand in node.operands]
        self.spend(sum(map(len, lists)))
        if node.name == "syn":
            return np.sort(np.concatenate(lists))
        if not all(map(len, lists)):
            return np.empty(0, np.int32)
        if node.name == "uw":
            return self._near(lists, node.width)
        # From the last operand back, keep the positions from which the rest can be reached. That finds every
        # match that backtracking would.
        stages = [lists.pop()]
        while lists:
            stages.append(joins.followed(lists.pop(), stages[-1], node.width, self.postings.cells))
        self._stages[node.text] = stages[::-1]
        return stages[-1]

    def _word(self, word: str) -> Positions:
        found = joins.unpack(self.postings.table.columns, *self.lexicon.rows(word), self.begin, self._end)
        if not len(found):
            return found
        self.spend(len(found))
        found.sort()
        if found.item(0) < self.begin or found.item(-1) >= self._end:
            raise damaged(self.postings.table.path, "has postings that are out of order")
        return found

    def _near(self, lists: list[Positions], width: int) -> Positions:
        bounds = np.cumsum([0, *map(len, lists)])
        self.spend(int(bounds[-1]) * len(lists) // _SCANS_A_POSITION)
        found, cursors = np.empty(len(lists[0]), np.int32), bounds[:-1].copy()
        return found[
            : joins.near(np.concatenate(lists), cursors, bounds[1:], width, self.postings.cells, found)
        ]

    def _chains(self, node: Node) -> tuple[NDArray[np.int16], list[NDArray[np.int16]]]:
        """The longest chain from each position, and from each match of each operand."""
        self.spend((self._end - self.begin) // _SCANS_A_POSITION)
        longest, lengths = np.zeros(self._end - self.begin, np.int16), []
        for operand in reversed(node.operands):
            positions = self.find(operand)
            self.spend(len(positions) + min(len(positions) * node.width, len(longest)) // _SCANS_A_POSITION)
            stops = np.minimum(positions + node.width + 1, self.postings.starts[self.records(positions) + 1])
            lengths.append(np.empty(len(positions), np.int16))
            joins.extend_chains(positions - self.begin, stops - self.begin, longest, lengths[-1])
        return longest, lengths[::-1]
