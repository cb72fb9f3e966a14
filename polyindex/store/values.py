"""Comparing a field's values with what a filter asks for."""

import re
from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_tools.cells import Reading, Scale, Style, read_cell
from kernel_tools.arrays import Mask
from polyindex.errors import QueryError
from polyindex.store.filter_syntax import Bound, Condition
from polyindex.store.schema import READING, RESERVED
from polyindex.store.snapshot import RecordSet

#: One for each record. In this order, AND is the least of two verdicts and OR the greatest.
Verdicts = NDArray[np.int8]
#: Gives a field's row for each record: a number, or the two readings of a cell.
ColumnReader = Callable[[RecordSet, str], NDArray[Any]]
NO, UNSURE, YES = np.int8(0), np.int8(1), np.int8(2)

_ORDERED = {Scale.NUMBER, Scale.DATE, Scale.PERCENTAGE}
_LAST_YEAR = 9999
_NUMBER_PATTERN = re.compile(r"[\d./-]*[*?][\d./*?-]*")  # 18* would find the day of 18 May 1901
_REMEDIES = {
    Scale.DATE: "write its dates like 2024-01-31",
    Scale.KEY: "write its keys like D major and D minor",
    Scale.NUMBER: "write its numbers without thousands separators, or with other than three decimals",
}


class UnmatchedError(QueryError):
    """A condition that is taken for a slip because nothing meets it."""


class Values:
    """One field of all records. Its habits and scales are those of the whole collection."""

    def __init__(self, name: str, records: RecordSet, read: ColumnReader) -> None:
        self._name, self._records = name, records
        self._habits, self._scales = records.whole(_habits, name, read), records.whole(_scales, name, read)
        self._scale, self._low, self._high = (
            _settled(records, name, read, part) for part in ("scale", "low", "high")
        )
        self.is_present: Mask = self._scale[:, 0] != Scale.ABSENT
        self._is_text: Mask = self._scale[:, 0] == Scale.TEXT

    def judge(self, asked: Condition, has_words: Callable[[], Mask]) -> Verdicts:
        """Whether each record meets a condition. `has_words` tells which cells hold its text."""
        if asked.ends:
            return self._within(*asked.ends)
        if asked.text == "*":
            return self.is_present * YES
        is_built_in = self._name in RESERVED
        if self._scales <= {Scale.TEXT} and not is_built_in:
            return has_words() * YES
        value = self._read(asked.text)
        if value.scale == Scale.NUMBER and value.low < value.high:
            if is_built_in or not asked.is_quoted:
                ends = f"[{value.low:.0f} TO {value.high:.0f}]"
                raise QueryError(f"a filter's range is written {self._name}:{ends}, and text goes in quotes")
            return has_words() * YES
        return self._equal(value, has_words) if value.scale > Scale.TEXT else self._like(asked, has_words)

    def _like(self, asked: Condition, has_words: Callable[[], Mask]) -> Verdicts:
        """Text, asked of a field that has values. Without letters, as in ``1800+``, it may be a slip."""
        if self._name not in RESERVED and not _NUMBER_PATTERN.fullmatch(asked.text):
            has_letters = any(map(str.isalpha, asked.text))
            found = has_words() & (has_letters | self._is_text)
            if found.any() or (has_letters and Scale.TEXT in self._scales):
                return found * YES
        raise UnmatchedError(f"the filter's '{asked.text}' is no value of '{self._name}', {self._example()}")

    def _equal(self, value: Reading, has_words: Callable[[], Mask]) -> Verdicts:
        """Where values do not tell, words may: 'BWV 846' has 846, but 'D or G' is not just D major."""
        verdicts = self._compare(value, value)
        if self._name in RESERVED or not (verdicts == UNSURE).any():
            return verdicts
        by_words = has_words() * (YES if value.scale in _ORDERED else UNSURE)
        return np.where(verdicts == UNSURE, np.maximum(by_words, ~self._is_text * UNSURE), verdicts)

    def _within(self, start: Bound, end: Bound) -> Verdicts:
        given = [self._read(bound.text) for bound in (start, end) if bound.text]
        if not given or not {value.scale for value in given} <= _ORDERED:
            raise QueryError(f"a filter's range takes numbers or dates, as in {self._name}:[1900 TO 1999]")
        if self._scales and self._scales.isdisjoint(_ORDERED):
            raise QueryError(f"a filter's range cannot compare '{self._name}', {self._example()}")
        first = given[0] if start.text else Reading(given[0].scale, -inf, -inf)
        last = given[-1] if end.text else Reading(given[0].scale, inf, inf)
        if (first.low if first.scale == last.scale else first.low // 1) > last.high:
            raise QueryError(f"the filter's range runs backwards: write [{end.text} TO {start.text}]")
        return self._compare(first, last, start.is_included, end.is_included)

    def _read(self, text: str) -> Reading:
        """A value in a filter has a decimal point, whatever the column's habits."""
        one, other = read_cell(self._name, text)
        if one.style == Style.COMMA or (other.style == Style.COMMA and Style.COMMA in self._habits):
            raise QueryError(f"the filter's '{text}' is unclear: write numbers like 1250 or 1.25")
        if one != other and one.style == Style.DAY_FIRST:
            raise QueryError(f"the filter's '{text}' is unclear: write dates like 2024-01-31")
        if one.scale == Scale.NUMBER and self._scales - {Scale.TEXT} == {Scale.PERCENTAGE}:
            if 0 < abs(one.high) <= 1:
                raise QueryError(f"'{self._name}' holds percentages: in the filter, write 0.5% or 50%")
            return one._replace(scale=Scale.PERCENTAGE)
        return other if other.style == Style.SPAN and Scale.DATE not in self._scales else one

    def _compare(
        self, first: Reading, last: Reading, has_first: bool = True, has_last: bool = True
    ) -> Verdicts:
        scale, low, high, asked = self._scale, self._low, self._high, {first.scale, last.scale}
        starts, ends = np.array([first.low, last.low]), np.array([first.high, last.high])
        is_comparable = (scale == first.scale) & (scale == last.scale)
        if asked <= {Scale.NUMBER, Scale.DATE} and Scale.DATE in asked | self._scales:
            is_year = (scale == Scale.NUMBER) & (low == low.round()) & (high <= _LAST_YEAR)
            is_comparable = is_year | (scale == Scale.DATE)
            (low, high), (starts, ends) = _as_days(low, high), _as_days(starts, ends)
        least = starts[0] if has_first else np.nextafter(ends[0], inf)
        most = ends[1] if has_last else np.nextafter(starts[1], -inf)
        is_inside, is_touching = (low >= least) & (high <= most), (high >= least) & (low <= most)
        each = np.where(is_comparable, is_inside * UNSURE + is_touching, (scale != Scale.ABSENT) * UNSURE)
        one, other = each[:, 0], each[:, -1]
        if (is_split := (abs(one - other) == YES) & self._records.live).any():
            remedy = _REMEDIES.get(scale[is_split.argmax(), 0], _REMEDIES[Scale.NUMBER])
            raise QueryError(
                f"the column '{self._name}' is ambiguous, and the filter depends on how "
                f"'{self._cell(is_split)}' is read: {remedy}"
            )
        return np.where(one == other, one, UNSURE)

    def _example(self) -> str:
        cell = self._cell(self.is_present & self._records.live)
        return f"which has cells such as '{cell}'" if cell else "which holds numbers"

    def _cell(self, among: Mask) -> str:
        return str(self._records.details(int(among.argmax()))["fields"].get(self._name, ""))


def _readings(records: RecordSet, name: str, read: ColumnReader) -> NDArray[Any]:
    stored = read(records, name)
    if stored.dtype == READING:
        return stored
    return np.rec.fromarrays(np.broadcast_arrays(Scale.NUMBER, stored, stored, Style.ANY), READING)


def _habits(records: RecordSet, name: str, read: ColumnReader) -> set[int]:
    """The styles of the cells that can be read in only one way."""
    styles = records.derive(_readings, name, read)["style"]
    return _distinct(styles[records.live & (styles[:, 0] == styles[:, -1]), 0])


def _settled(records: RecordSet, name: str, read: ColumnReader, part: str) -> NDArray[Any]:
    """A part of each cell's readings, without a reading that goes against the column's habits."""
    stored = records.derive(_readings, name, read)
    is_usual = np.isin(stored["style"], list(records.whole(_habits, name, read)))
    return np.where(is_usual[:, ::-1] & ~is_usual, stored[part][:, ::-1], stored[part])


def _scales(records: RecordSet, name: str, read: ColumnReader) -> set[int]:
    scales = _settled(records, name, read, "scale")
    return _distinct(scales[records.live & (scales[:, 0] != Scale.ABSENT)].ravel())


def _distinct(codes: NDArray[np.uint8]) -> set[int]:
    return set(np.flatnonzero(np.bincount(codes)).tolist())


def _as_days(low: NDArray[Any], high: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Beside dates, a whole number is a year from its first day to its last."""
    return (low + 0.0101 * (low == low.round())).round(4), (high + 0.1231 * (high == high.round())).round(4)
