"""From postings to anchors.

The coarse vote adds up the words that fall within a few seconds and imply one transposition. The hits
in the best pieces' best stretches are then chained: in query order, and agreeing on tempo and time.
"""

import math

import numpy as np
from numpy.typing import NDArray

from corpus_tools.notes import Floats
from polyindex._jit import kernel
from polyindex.melody.anchors import Anchors, join_anchors
from polyindex.melody.lookups import Lookups
from polyindex.melody.tune import Tune
from polyindex.store.postings import CELL_BITS, MAX_SPAN, POSITION_BITS
from polyindex.store.snapshot import Mask, RecordSet
from polyindex.words.leading import Bytes, Ints
from polyindex.words.voice import LENGTHS_PER_OCTAVE, SHORTEST, TICK

Shorts = NDArray[np.uint16]

# A tally is 11 bits of votes over 5 bits that name the last query note to vote, which votes only once.
_STAMP_BITS, _STAMPS, _MAX_VOTES = 5, 31, 2047
_VOTES_PER_NAT = 2
_CHUNK = 1 << 19  # positions tallied at a time; their tallies stay in the processor's cache
_SHARE_OF_BEST = 0.6  # of a record's best tally, for a stretch to be kept
# A hit is transposition, position, lookup and payload in one sortable integer.
_LOOKUP_SHIFT, _POSITION_SHIFT = 8, 24
_KEY_SHIFT = _POSITION_SHIFT + POSITION_BITS
_LOOK_BACK = 32  # hits
_LOG_LENGTH_STEP = math.log(2) / LENGTHS_PER_OCTAVE
_TEMPO_SPREAD, _TIME_SLACK, _TIME_SPREAD = 0.5, 0.2, 0.35
_LONGEST_GAP = 1.5  # seconds a note, when the rhythm is unknown


def vote(
    tune: Tune,
    records: RecordSet,
    allowed: Mask,
    lookups: Lookups,
    rows: list[tuple[Ints, Ints]],
    pieces: int,
) -> Anchors:
    """Anchors in the `pieces` allowed records with the highest tallies, and in any that tie with the last."""
    votes = np.ceil(lookups.weight * _VOTES_PER_NAT).astype(np.int64)
    histogram = np.zeros(_MAX_VOTES + 1, np.int64)
    tallied = []
    for segment, base, (starts, stops) in zip(records.segments, records.bases, rows, strict=False):
        field, room = segment.postings("voice"), int((stops - starts).sum())
        hits, tallies = np.empty(room, np.int64), np.empty(room, np.uint16)
        count = _tally(
            field.high, field.low, field.payload, field.starts, field.record_at,
            allowed[base : base + segment.count].copy(), starts.copy(), stops,
            lookups.first, lookups.pitch, votes, pieces, histogram, hits, tallies,
        )  # fmt: skip
        tallied.append((field, base, hits[:count], tallies[:count]))
    bar = _bar(histogram, pieces)
    found = []
    for field, base, hits, tallies in tallied:
        hits = np.sort(hits[tallies >= bar])
        kept, promise, stretch = _chain(hits, field.record_at, tune.onsets, tune.has_rhythm, *lookups)
        hits = hits[kept]
        position, lookup = hits >> _POSITION_SHIFT & MAX_SPAN - 1, hits >> _LOOKUP_SHIFT & 0xFFFF
        record = field.record_at[position >> CELL_BITS].astype(np.int64)
        place = base + record, position - field.starts[record], (hits & 255) % 12
        found.append(Anchors(*place, lookups.first[lookup], lookups.pitch[lookup], stretch, promise))
    return join_anchors(found)


@kernel
def _bar(histogram: Ints, pieces: int) -> int:
    """The highest tally that `pieces` records reach."""
    for votes in range(_MAX_VOTES, 0, -1):
        pieces -= histogram[votes]
        if pieces <= 0:
            return votes
    return 1


@kernel
def _tally(
    high: Shorts,
    low: Bytes,
    payload: Bytes,
    starts: Ints,
    record_at: NDArray[np.int32],
    allowed: Mask,
    cursors: Ints,
    stops: Ints,
    first: Ints,
    pitch: Ints,
    votes: Ints,
    pieces: int,
    histogram: Ints,
    hits: Ints,
    hit_tallies: Shorts,
) -> int:
    """Write the hits that may be among the best, with their tallies, and add each record's best to `histogram`.

    A hit votes in its cell and the next, so each tally covers two cells and no tune falls between two.
    Records end in an empty cell, so no tally mixes two. The bar only rises, so no hit above the final
    bar is missed.
    """
    widest = _CHUNK
    for record in range(len(allowed)):
        widest = max(widest, starts[record + 1] - starts[record])
    tallies = np.empty(((min(widest, starts[-1]) >> CELL_BITS) + 2) * 12, np.uint16)
    bars, begun = np.empty(len(allowed), np.int64), np.empty(len(cursors), np.int64)
    keys = np.empty((12, 256), np.uint8)  # the transposition, by the query's pitch class and the payload
    for pitch_class in range(12):
        for byte in range(256):
            keys[pitch_class, byte] = (byte + 12 - pitch_class) % 12
    count = stop_record = 0
    while stop_record < len(allowed):
        start_record, origin = stop_record, starts[stop_record]
        while stop_record < len(allowed) and starts[stop_record + 1] - origin <= widest:
            stop_record += 1
        span = np.uint64(starts[stop_record] - origin)
        for cell in range(((starts[stop_record] - origin >> CELL_BITS) + 1) * 12):
            tallies[np.uint64(cell)] = 0
        for lookup in range(len(cursors)):
            key_of, stamp = keys[pitch[lookup] % 12], first[lookup] % _STAMPS + 1
            gain = votes[lookup] << _STAMP_BITS | stamp
            row, stop = np.uint64(cursors[lookup]), np.uint64(stops[lookup])
            begun[lookup] = row
            while row < stop:
                offset = np.uint64((np.int64(high[row]) << 8 | low[row]) - origin)
                if offset >= span:
                    break
                own = (offset >> np.uint64(CELL_BITS)) * np.uint64(12) + key_of[payload[row]]
                for slot in (own, own + np.uint64(12)):
                    old = np.int64(tallies[slot])
                    new = min((old & ~_STAMPS) + gain, 0xFFFF)
                    tallies[slot] = old if old & _STAMPS == stamp else new
                row += np.uint64(1)
            cursors[lookup] = row
        for record in range(start_record, stop_record):
            cells = tallies[
                (starts[record] - origin >> CELL_BITS) * 12 : (starts[record + 1] - origin >> CELL_BITS) * 12
            ]
            best = np.uint16(0)
            for cell in range(len(cells)):
                best = max(best, cells[cell])
            histogram[best >> _STAMP_BITS] += allowed[record]
            bars[record] = int((best >> _STAMP_BITS) * _SHARE_OF_BEST) if allowed[record] else _MAX_VOTES + 1
        bar = _bar(histogram, pieces)
        for lookup in range(len(cursors)):
            key_of = keys[pitch[lookup] % 12]
            for row in range(np.uint64(begun[lookup]), np.uint64(cursors[lookup])):
                position, key = np.int64(high[row]) << 8 | low[row], key_of[payload[row]]
                own = np.uint64((position - origin >> CELL_BITS) * 12 + key)
                tally = max(tallies[own], tallies[own + np.uint64(12)]) >> _STAMP_BITS
                if tally >= bar and tally >= bars[record_at[position >> CELL_BITS]]:
                    place = np.int64(key) << _KEY_SHIFT | position << _POSITION_SHIFT
                    hits[count], hit_tallies[count] = place | lookup << _LOOKUP_SHIFT | payload[row], tally
                    count += 1
    return count


@kernel
def _chain(
    hits: Ints,
    record_at: NDArray[np.int32],
    onsets: Floats,
    has_rhythm: bool,
    first: Ints,
    last: Ints,
    pitch: Ints,
    weight: Floats,
) -> tuple[Ints, Floats, Floats]:
    """Chain sorted hits. For each place: its weightiest hit, its best chain's weight, and that chain's stretch."""
    log_spans = np.empty(len(first))
    for lookup in range(len(first)):
        log_spans[lookup] = math.log((onsets[last[lookup]] - onsets[first[lookup]]) / SHORTEST)
    totals, log_stretches, stretches = np.empty(len(hits)), np.empty(len(hits)), np.empty(len(hits))
    anchors = np.empty(len(hits), np.int64)
    kept, promise, kept_stretch = np.empty(len(hits), np.int64), np.empty(len(hits)), np.empty(len(hits))
    count = group_start = group_kept = 0
    for hit in range(len(hits)):
        lookup, place = hits[hit] >> _LOOKUP_SHIFT & 0xFFFF, hits[hit] >> _POSITION_SHIFT
        earlier_place = hits[group_start] >> _POSITION_SHIFT
        record = record_at[(place & MAX_SPAN - 1) >> CELL_BITS]
        if (
            place ^ earlier_place >= MAX_SPAN
            or record != record_at[(earlier_place & MAX_SPAN - 1) >> CELL_BITS]
        ):
            group_start, group_kept = hit, count  # another transposition or record
        own_stretch = (hits[hit] & 255) // 12 * _LOG_LENGTH_STEP - log_spans[lookup]
        total, best = weight[lookup], -1
        for other in range(hit - 1, max(group_start, hit - _LOOK_BACK) - 1, -1):
            before = hits[other] >> _LOOKUP_SHIFT & 0xFFFF
            steps = min(first[lookup] - first[before], last[lookup] - last[before])
            # Overlapping words share intervals, so only the new notes count.
            joined = totals[other] + weight[lookup] * min(steps, 4) / 3
            if steps <= 0 or joined <= total:
                continue
            seconds = (place - (hits[other] >> _POSITION_SHIFT)) * TICK
            if has_rhythm:
                expected = (onsets[first[lookup]] - onsets[first[before]]) * stretches[other]
                fits = abs(seconds - expected) <= _TIME_SLACK + _TIME_SPREAD * expected
                fits &= abs(own_stretch - log_stretches[other]) <= _TEMPO_SPREAD
            else:
                fits = (steps - 1) * TICK / 3 <= seconds <= steps * _LONGEST_GAP
            if fits:
                total, best = joined, other
        totals[hit], anchors[hit], log_stretches[hit] = total, hit, own_stretch
        if best >= 0:
            log_stretches[hit] = (own_stretch + 2 * log_stretches[best]) / 3
            if weight[hits[anchors[best]] >> _LOOKUP_SHIFT & 0xFFFF] >= weight[lookup]:
                anchors[hit] = anchors[best]
        stretches[hit] = math.exp(log_stretches[hit])
        # Chains that put the tune at nearly the same time are one place.
        slot = count
        for rival in range(count - 1, max(group_kept, count - 4) - 1, -1):
            rival_hit = hits[kept[rival]]
            expected = (
                onsets[first[lookup]] - onsets[first[rival_hit >> _LOOKUP_SHIFT & 0xFFFF]]
            ) * stretches[hit]
            seconds = (place - (rival_hit >> _POSITION_SHIFT)) * TICK
            if kept[rival] == anchors[hit] or abs(seconds - expected) <= _TIME_SLACK:
                slot = rival
                break
        if slot == count or total > promise[slot]:
            kept[slot], promise[slot], kept_stretch[slot] = anchors[hit], total, stretches[hit]
            count += slot == count
    return kept[:count], promise[:count], kept_stretch[:count]
