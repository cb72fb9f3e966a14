"""Where in a record the words of a structured query match, and the notes that spell them there.

A score comes from the whole record, so the places are found afterwards.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernel_tools.arrays import Bytes, Floats, Ints, Structs
from kernel_tools.jit import kernel
from polyindex.query.joins import SIGHTING, Field, Positions, find_pairs, sight_pairs
from polyindex.query.lining_up import TERM, line_up
from polyindex.query.plan import Plan
from polyindex.query.positions import Finder, Lexicon
from polyindex.query.settings import SETTINGS
from polyindex.query.spelling import Alphabet, spell
from polyindex.query.wildcards import WILDCARD
from polyindex.ranking import Match
from polyindex.store.segment import Segment
from polyindex.store.snapshot import RecordSet
from polyindex.words.fields import paper_encoding

# Twice as quick as calling Match, and a search may make thousands.
_to_match, _DEFAULTS = partial(tuple.__new__, Match), tuple(Match._field_defaults.values())
_NO_OTHERS = np.empty(0, SIGHTING), np.empty(0, np.int64)


class _Source(NamedTuple):
    """A segment's words, and the notes that spell them. `bounds` has each record's first note."""

    field: Field
    onsets: NDArray[np.float32]
    pitches: Bytes
    bounds: Ints
    alphabet: Alphabet


def _source(records: RecordSet, segment: Segment, field: str) -> _Source:
    notes, alphabet = segment.table("notes"), Alphabet.of(paper_encoding(records.profile.paper))
    words = Field.of(segment.postings(field), 0)
    return _Source(words, notes["onset"], notes["pitch"], segment.bounds["notes"], alphabet)


class Locator:
    """Finds one query's places. `rarities` has the IDF of each slot, and `lexicon` gives a segment's."""

    def __init__(
        self, plan: Plan, records: RecordSet, rarities: Sequence[float], lexicon: Callable[[Segment], Lexicon]
    ) -> None:
        self._plan, self._records, self._lexicon = plan, records, lexicon
        slots, extents, self._pairs, self._others = plan.layout()
        reach = max(SETTINGS.drift, plan.query.width if plan.query.name == "passage" else 0)
        rows, shift = [], sum(extents)
        for slot, extent in zip(slots, extents, strict=True):
            rows.append((shift, extent * (rarities[slot] or 1.0 if slot >= 0 else 1.0), reach))
            shift -= extent
        self._terms = np.array(rows, TERM)

    def places(self, numbers: list[int], scores: list[float]) -> list[list[Match]]:
        """In each record, the best place with the record's score, and then all others with their share."""
        places: list[Any] = [None] * len(numbers)
        for segment, records, ranks in self._records.group(numbers):
            for record in records:
                segment.verify(record, "notes")
            source = self._records.derive(_source, segment, self._plan.field)
            others, other_bounds = (
                self._sight_others(self._lexicon(segment), records) if self._others else _NO_OTHERS
            )
            found = _locate(source, np.array(records), self._pairs, others, other_bounds, self._terms)
            indices, bounds, shares, counts = (column.tolist() for column in found)
            own = zip(map(indices.__getitem__, map(slice, bounds, bounds[1:])), shares, strict=True)
            for rank, count in zip(ranks, counts, strict=True):
                score = scores[rank]
                places[rank] = [
                    _to_match((notes, score * share, *_DEFAULTS)) for notes, share in islice(own, count)
                ]
        return places

    def _sight_others(self, lexicon: Lexicon, records: list[int]) -> tuple[Structs, Ints]:
        """The sightings of the terms that are no pairs, and the bounds of each record's."""
        begins, ends = lexicon.postings.starts[records], lexicon.postings.starts[1:][records]
        rows: list[tuple[Any, ...]] = []
        for finder in [Finder(lexicon)] if lexicon.kept else [Finder(lexicon, record) for record in records]:
            for number, term in self._others:
                found = finder.find(term)
                matches, owners = _in_ranges(found, begins, ends)
                starts = found[matches]
                for own, positions, word in finder.trace(term, np.arange(len(starts)), starts):
                    code = self._plan.encoding.word_to_code(word.replace(WILDCARD, "Y"))
                    rows.append((owners[own], number, matches[own], starts[own], positions, code))
        if not rows:
            return _NO_OTHERS
        sizes = [len(row[0]) for row in rows]
        owners, terms, matches, starts, positions, codes = (
            np.concatenate(column) if np.ndim(column[0]) else np.repeat(column, sizes)
            for column in zip(*rows, strict=True)
        )
        keys = (owners * len(self._terms) + terms) << 32 | matches
        order, sightings = keys.argsort(kind="stable"), np.ones(len(keys), SIGHTING)
        sightings["term"], sightings["code"] = terms[order], codes[order]
        sightings["start"] = (starts - begins[owners])[order]
        sightings["position"] = (positions - begins[owners])[order]
        sightings["is_first"][1:] = np.diff(keys[order]) > 0
        return sightings, owners[order].searchsorted(np.arange(len(records) + 1))


@kernel
def _in_ranges(positions: Positions, begins: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """The rows of the rising `positions` that lie in each of some ranges apart, and the range of each."""
    rows, ranges, count = np.empty(len(positions), np.int64), np.empty(len(positions), np.int64), 0
    for place in range(len(begins)):
        row = np.searchsorted(positions, begins[place])
        while row < len(positions) and positions[row] < ends[place]:
            rows[count], ranges[count] = row, place
            row, count = row + 1, count + 1
    return rows[:count], ranges[:count]


@kernel
def _locate(
    source: _Source, records: Ints, pairs: Structs, others: Structs, other_bounds: Ints, terms: Structs
) -> tuple[Ints, Ints, Floats, Ints]:
    """The notes of all places, the bounds of each one's, its share, and each record's number of places."""
    indices, bounds, shares = np.empty(0, np.int64), np.zeros(1, np.int64), np.empty(0)
    counts, rows = np.empty(len(records), np.int64), find_pairs(pairs, source.field)
    for place, record in enumerate(records):
        own = others[other_bounds[place] : other_bounds[place + 1]] if len(others) else others
        words, stops, own_shares = line_up(sight_pairs(pairs, rows, source.field, record, own), terms)
        notes = slice(source.bounds[record], source.bounds[record + 1])
        own_indices, ends = spell(words, stops, source.onsets[notes], source.pitches[notes], source.alphabet)
        bounds, shares = _joined(bounds, ends, len(indices)), _joined(shares, own_shares, 0)
        indices, counts[place] = _joined(indices, own_indices, 0), len(ends)
    return indices, bounds, shares, counts


@kernel
def _joined(first: NDArray[Any], second: NDArray[Any], added: int) -> NDArray[Any]:
    both = np.empty(len(first) + len(second), first.dtype)
    for row in range(len(first)):
        both[row] = first[row]
    for row in range(len(second)):
        both[len(first) + row] = second[row] + added
    return both
