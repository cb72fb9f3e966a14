"""The fine vote: chains of sightings that come in the query's order and agree on key, tempo and time."""

import math
from typing import NamedTuple

import numpy as np

from kernel_tools.arrays import Floats, Ints, signed
from kernel_tools.jit import inner_kernel, kernel
from polyindex.melody.lookups import Lookups
from polyindex.melody.settings import CHAINING
from polyindex.melody.sightings import key_of, lookup_of, payload_of, position_of
from polyindex.melody.tune import Tune
from polyindex.store.postings import Cells, record_of
from polyindex.words.voice import LENGTHS_PER_OCTAVE, SHORTEST, TICK, WORD_NOTES, length_class_of

_LOOK_BACK, _RIVALS = 32, 4  # sightings, and places
_LOG_LENGTH_STEP = math.log(2) / LENGTHS_PER_OCTAVE


class Chains(NamedTuple):
    """For each chain: its weightiest sighting, its weight, and the piece's seconds for one of the tune."""

    sighting: Ints
    weight: Floats
    stretch: Floats


class _Work(NamedTuple):
    """Sorted sightings, and the best chain that ends in each."""

    sightings: Ints
    ending: Chains
    log_stretch: Floats
    tune: Tune
    lookups: Lookups
    log_spans: Floats  # each lookup's length in the tune, on the scale of length classes


def find_chains(sightings: Ints, tune: Tune, lookups: Lookups, cells: Cells, crowding: Floats) -> Chains:
    """The best chain at each place among sorted sightings. A word weighs less by its record's `crowding`."""
    size, spans = len(sightings), tune.onsets[lookups.last] - tune.onsets[lookups.first]
    ending, places = (Chains(np.empty(size, np.int64), np.empty(size), np.empty(size)) for _ in range(2))
    work = _Work(sightings, ending, np.empty(size), tune, lookups, np.log(spans / SHORTEST))
    count = _chain_all(work, cells, crowding, places)
    return Chains._make(column[:count] for column in places)


@kernel
def _chain_all(work: _Work, cells: Cells, crowding: Floats, places: Chains) -> int:
    """Chain each group of one record and transposition. Returns the number of places written."""
    count, first_row, first_place, group = signed(0), signed(0), signed(0), (-1, -1)
    for row in range(len(work.sightings)):
        record = signed(record_of(cells, position_of(work.sightings[row])))
        if (key_of(work.sightings[row]), record) != group:
            first_row, first_place, group = row, count, (key_of(work.sightings[row]), record)
        _end_chain(work, row, max(first_row, row - _LOOK_BACK), crowding[record])
        count = _file_chain(work, row, places, max(first_place, count - _RIVALS), count)
    return count


@inner_kernel
def _end_chain(work: _Work, row: int, earliest: int, crowding: float) -> None:
    """Find the best chain that ends in `row`, among those that end in the rows from `earliest`."""
    sighting, lookups, ending = work.sightings[row], work.lookups, work.ending
    lookup = lookup_of(sighting)
    log_stretch = length_class_of(payload_of(sighting)) * _LOG_LENGTH_STEP - work.log_spans[lookup]
    worth = max(lookups.weight[lookup] - crowding, CHAINING.least_worth)
    weight, best = worth, -1
    for earlier in range(row - 1, earliest - 1, -1):
        before = lookup_of(work.sightings[earlier])
        steps = min(
            lookups.first[lookup] - lookups.first[before], lookups.last[lookup] - lookups.last[before]
        )
        # Overlapping words share intervals, so only the new notes count.
        joined = ending.weight[earlier] + worth * min(steps, WORD_NOTES) / (WORD_NOTES - 1)
        if steps > 0 and joined > weight and _carries_on(work, earlier, sighting, steps, log_stretch):
            weight, best = joined, earlier
    if best >= 0:
        log_stretch = (log_stretch + 2 * work.log_stretch[best]) / 3
        if lookups.weight[lookup_of(ending.sighting[best])] >= lookups.weight[lookup]:
            sighting = ending.sighting[best]
    ending.sighting[row], ending.weight[row] = sighting, weight
    ending.stretch[row], work.log_stretch[row] = math.exp(log_stretch), log_stretch


@inner_kernel
def _carries_on(work: _Work, earlier: int, sighting: int, steps: int, log_stretch: float) -> bool:
    """Whether a sighting comes when, and at the tempo that, the chain ending in row `earlier` expects."""
    seconds, expected = _times_between(work, work.sightings[earlier], sighting, work.ending.stretch[earlier])
    if not work.tune.has_rhythm:
        return (steps - 1) * TICK / 3 <= seconds <= steps * CHAINING.longest_gap
    is_in_time = abs(seconds - expected) <= CHAINING.time_slack + CHAINING.time_spread * expected
    return is_in_time and bool(abs(log_stretch - work.log_stretch[earlier]) <= CHAINING.tempo_spread)


@inner_kernel
def _times_between(work: _Work, earlier: int, later: int, stretch: float) -> tuple[float, float]:
    """The seconds between two sightings, and those that the tune would take at this stretch."""
    onsets, first = work.tune.onsets, work.lookups.first
    expected = (onsets[first[lookup_of(later)]] - onsets[first[lookup_of(earlier)]]) * stretch
    return (position_of(later) - position_of(earlier)) * TICK, expected


@inner_kernel
def _file_chain(work: _Work, row: int, places: Chains, first_rival: int, count: int) -> int:
    """Add a chain to the places, or let it compete with one that puts the tune at nearly the same time."""
    ending, slot = work.ending, count
    for rival in range(count - 1, first_rival - 1, -1):
        seconds, expected = _times_between(
            work, places.sighting[rival], work.sightings[row], ending.stretch[row]
        )
        if places.sighting[rival] == ending.sighting[row] or abs(seconds - expected) <= CHAINING.time_slack:
            slot = rival
            break
    if slot == count or ending.weight[row] > places.weight[slot]:
        places.sighting[slot], places.weight[slot] = ending.sighting[row], ending.weight[row]
        places.stretch[slot] = ending.stretch[row]
    return count + (slot == count)
