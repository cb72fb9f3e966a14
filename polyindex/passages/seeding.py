"""From a probe's rarest words to candidates, each with the places from which to follow its notes.

The postings that are read are limited, so a search costs about the same in an index of any size. Every
stretch of the probe gets an equal part of them, so one borrowed passage is not crowded out.

A *sighting* is a posting of a chosen word. Its *group* is its record and its transposition.
"""

from typing import NamedTuple

import numpy as np

from kernel_tools.arrays import Bytes, Floats, Ints, Mask, Structs
from kernel_tools.jit import kernel
from polyindex.passages.probe import Probe
from polyindex.passages.settings import CHAIN, SEED_NATS
from polyindex.profile import VOICE
from polyindex.store.postings import PostingColumns, payload_at, position_at, record_of
from polyindex.store.snapshot import RecordSet
from polyindex.words import Words
from polyindex.words.voice import LENGTH_TICKS, length_class_of, pitch_class_of

_SIGHTING = np.dtype([("word", np.int32), ("tick", np.int32), ("payload", np.uint8)], align=True)
_MOST_POSTINGS = 1 << 22
# A sighting's key is its record, transposition and number in one integer, which is the quickest to sort.
_RECORD_SHIFT, _GROUP_SHIFT = 28, 24


class Seeds(NamedTuple):
    """Notes of the probe, best first, with their counterparts' tick, pitch class and relative slowness."""

    notes: Ints
    ticks: Ints
    classes: Ints
    stretches: Floats


class _Lookups(NamedTuple):
    """The chosen words, their payloads, and where their postings start and stop in one segment."""

    words: Ints
    payloads: Bytes
    starts: Ints
    stops: Ints


class Chains:
    """The allowed records that share a chain of words with the probe, as far as `postings` go.

    Attributes
    ----------
    numbers, nats
        The records in rising order, and the weight of each one's best chain.
    """

    def __init__(self, records: RecordSet, allowed: Mask, probe: Probe, postings: int) -> None:
        self._probe, self._chosen = probe, _choose_words(probe, postings)
        self._keys, sightings = find_sightings(records, allowed, probe.words, self._chosen)
        totals, ticks = np.empty(len(sightings)), probe.words.positions.astype(np.int64)
        _chain(self._keys, sightings, ticks, probe.words.payloads, probe.weights, totals)
        kept = np.flatnonzero(totals >= SEED_NATS)
        numbers, self._ends, self._totals = (
            self._keys[kept] >> _RECORD_SHIFT,
            sightings.take(kept),
            totals[kept],
        )
        firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
        self.numbers, self.nats = numbers[firsts], np.maximum.reduceat(self._totals, firsts)
        self._bounds = np.append(firsts, len(kept))

    def seeds(self, place: int) -> Seeds:
        """Where the chains of the record ``numbers[place]`` end."""
        start, stop = self._bounds[place : place + 2]
        ends = self._ends.take(start + (-self._totals[start:stop]).argsort(kind="stable"))
        words, ticks, payloads = (ends[name].astype(np.int64) for name in ("word", "tick", "payload"))
        own_lengths = LENGTH_TICKS[length_class_of(self._probe.words.payloads[words])]
        stretches = LENGTH_TICKS[length_class_of(payloads)] / own_lengths
        return Seeds(self._probe.spelling.paths[0, words], ticks, pitch_class_of(payloads), stretches)

    def crowded_groups(self, share: float) -> tuple[Ints, Ints]:
        """The record and size of each group with this share of the sightings that a copy would give."""
        groups = self._keys >> _GROUP_SHIFT
        firsts = np.flatnonzero(np.append(True, groups[1:] != groups[:-1])[: len(groups)])
        sizes, words = np.diff(firsts, append=len(groups)), self._probe.words
        in_any = _count_equals(words.codes, self._chosen)
        in_key = _count_equals(words.codes * 12 + pitch_class_of(words.payloads), self._chosen)
        enough = sizes >= share * np.sum(in_key * np.minimum(CHAIN.most_repeats / in_any, 1))
        return self._keys[firsts[enough]] >> _RECORD_SHIFT, sizes[enough]


def split_keys(keys: Ints) -> tuple[Ints, Ints]:
    """The record and the group of each sighting."""
    return keys >> _RECORD_SHIFT, keys >> _GROUP_SHIFT


def _count_equals(values: Ints, chosen: Ints) -> Ints:
    ordered = np.sort(values)
    return ordered.searchsorted(values[chosen], "right") - ordered.searchsorted(values[chosen])


def _choose_words(probe: Probe, postings: int) -> Ints:
    """The rarest words of each stretch, as far as `postings` go."""
    stretch = probe.words.positions.astype(np.int64) // CHAIN.stretch_ticks
    order = (stretch << 40 | probe.counts).argsort(kind="stable")
    counts = probe.counts[order]
    before = np.cumsum(counts) - counts
    spent = before + counts - before[stretch.searchsorted(stretch)]  # in the word's own stretch
    # In a piece with thousands of copies no word is rare, yet each stretch needs a few.
    rarest = counts[np.diff(stretch, prepend=-1) > 0]
    needed = 2 * len(rarest) * int(np.sort(rarest)[len(rarest) // 2]) if len(rarest) else 0
    postings = min(max(postings, needed), _MOST_POSTINGS)
    turns = spent.argsort(kind="stable")
    return np.sort(order[turns[np.cumsum(counts[turns]) <= postings]])


def find_sightings(records: RecordSet, allowed: Mask, words: Words, chosen: Ints) -> tuple[Ints, Structs]:
    """The keys and the sightings, by group and then in the order of `chosen`."""
    codes, code_of = np.unique(words.codes[chosen], return_inverse=True)
    fields = [segment.postings(VOICE) for segment in records.segments]
    unpacked = [field.unpack(*field.find(codes)) for field in fields]
    all_lookups = [
        _Lookups(chosen, words.payloads[chosen], starts[code_of], stops[code_of])
        for _, starts, stops in unpacked
    ]
    room, count = sum(int((lookups.stops - lookups.starts).sum()) for lookups in all_lookups) + 1, 0
    keys, sightings = np.empty(room, np.int64), np.empty(room, _SIGHTING)
    for (postings, *_), base, lookups in zip(unpacked, records.bases, all_lookups, strict=False):
        count = _gather(postings, base, lookups, allowed, (keys, sightings), count)
    keys[:count].sort()
    return keys[:count], sightings.take(keys[:count] & (1 << _GROUP_SHIFT) - 1)


@kernel
def _gather(
    postings: PostingColumns,
    base: int,
    lookups: _Lookups,
    allowed: Mask,
    out: tuple[Ints, Structs],
    count: int,
) -> int:
    """Add keys and sightings to the first `count`, and return the new count. Unwanted ones do not count."""
    (keys, sightings), record_starts = out, postings.starts
    for place, word in enumerate(lookups.words):
        previous, repeats, own_class = np.int64(-1), 0, pitch_class_of(lookups.payloads[place])
        for row in range(lookups.starts[place], lookups.stops[place]):
            position, payload = position_at(postings, np.uint64(row)), payload_at(postings, np.uint64(row))
            record = np.int64(record_of(postings, position))
            previous, repeats = record, repeats + 1 if record == previous else 0
            shift = pitch_class_of(payload) - own_class
            keys[count] = (
                (base + record) << _RECORD_SHIFT | (shift + 12 * (shift < 0)) << _GROUP_SHIFT | count
            )
            seen = sightings[count]
            seen["word"], seen["tick"], seen["payload"] = word, position - record_starts[record], payload
            count += allowed[base + record] & (repeats < CHAIN.most_repeats)
    return count


@kernel
def _chain(
    keys: Ints, sightings: Structs, ticks: Ints, payloads: Bytes, weights: Floats, totals: Floats
) -> None:
    """Write the weight of the best chain that ends in each sighting. It keeps one group and one tempo."""
    first = 0
    for place, seen in enumerate(sightings):
        if keys[place] >> _GROUP_SHIFT != keys[first] >> _GROUP_SHIFT:
            first = place
        word = np.uint32(seen["word"])
        length, own_length = length_class_of(seen["payload"]), length_class_of(payloads[word])
        stretch, total = LENGTH_TICKS[length] / LENGTH_TICKS[own_length], weights[word]
        for other in range(place - 1, max(first, place - CHAIN.look_back) - 1, -1):
            earlier = sightings[np.uint64(other)]
            gap, other_gap = ticks[word] - ticks[np.uint32(earlier["word"])], seen["tick"] - earlier["tick"]
            if gap > CHAIN.longest_gap:
                break
            if (
                other_gap <= 0
                or abs(other_gap - gap * stretch) > CHAIN.tick_slack + CHAIN.tempo_slack * gap * stretch
            ):
                continue
            slower = length_class_of(earlier["payload"]) - length_class_of(payloads[earlier["word"]])
            if (
                abs(length - own_length - slower) <= 1
            ):  # words that overlap share notes: only the new part counts
                gain = weights[word] * min(gap / LENGTH_TICKS[own_length], 1.0) - CHAIN.gap_nats * gap
                total = max(total, totals[other] + gain)
        totals[place] = total
