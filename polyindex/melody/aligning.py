"""Aligning a tune with stored notes.

An alignment grows from its anchor, forwards and then backwards, keeping the best few ways to reach
each query note. Each way carries its own tempo and transposition, so it follows rubato and octave
shifts. A matched note earns a point, less the costs of the step that reaches it. The costs for notes
passed over matter most: without them a dense texture matches any tune.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_tools.notes import Floats
from polyindex._jit import kernel
from polyindex.melody.anchors import Anchors
from polyindex.melody.settings import Costs
from polyindex.melody.tune import CONTOUR, PITCH, Tune
from polyindex.store.rows import ON_TOP
from polyindex.store.snapshot import RecordSet
from polyindex.words.leading import MAX_LEAP, Bytes, Ints, count_passed, pitch_bit, soft_log
from polyindex.words.voice import TICK

_SECONDS_OF_HALF = (
    np.arange(1 << 15, dtype=np.uint16).view(np.float16).astype(np.float32)
)  # numba has no float16
_TOGETHER = 0.035  # seconds; a note this close to a matched one is not passed over
_SHORTEST_STEP, _LONGEST_STEP = 0.015, 3.0  # seconds; the second holds only when the rhythm is unknown
_TIMING_FLOOR = 0.05  # seconds added to both gaps, as short notes are timed loosely
_MAX_TIMING_ERROR = 1.0
_LOOK_AHEAD, _MAX_ANCHOR_NOTES = 200, 4
_NEVER = 1e9
_SCORE, _NOTE, _STRETCH, _SHIFT, _FROM = range(5)  # the columns of a way


class Effort(NamedTuple):
    """How widely to search.

    Attributes
    ----------
    ways, reach
        The ways kept to each query note, and how many query notes one step may advance.
    give_up
        A way that falls this many points behind the best is dropped.
    lenient
        Whether wrong pitches and octave shifts can match.
    """

    ways: int
    reach: int
    give_up: float
    lenient: bool


QUICK, THOROUGH = Effort(2, 3, 1.2, False), Effort(5, 5, 2.5, True)


class Alignments(NamedTuple):
    """For each anchor: its points, its transposition, and each query note's match (or -1) and points."""

    points: Floats
    transposition: Ints
    notes: Ints
    note_points: Floats


def align(
    tune: Tune, records: RecordSet, anchors: Anchors, costs: Costs, mode_change: float, effort: Effort
) -> Alignments:
    """The best alignment through each anchor. Matches are indices into the record's own notes."""
    count, length = len(anchors.number), len(tune.onsets)
    found = Alignments(
        np.zeros(count), np.zeros(count, np.int64), np.full((count, length), -1), np.zeros((count, length))
    )
    pitch_costs = _pitch_costs(tune, costs, effort)
    for segment, base in zip(records.segments, records.bases, strict=False):
        own = np.flatnonzero((anchors.number >= base) & (anchors.number < base + segment.count))
        if len(own):
            table, bounds = segment.table("notes"), segment.bounds["notes"]
            starts, stops = bounds[anchors.number[own] - base], bounds[anchors.number[own] - base + 1]
            table.verify(starts.tolist(), stops.tolist())
            stored = (
                table["onset"],
                table["duration"].view(np.uint16),
                table["pitch"],
                table["velocity"],
                table["part"],
            )
            _align_all(
                *stored, _SECONDS_OF_HALF, own, starts, stops, *anchors[1:6],
                tune.onsets, tune.readings, tune.rule, tune.has_rhythm, pitch_costs, costs,
                mode_change * length, *effort[:3], *found,
            )  # fmt: skip
    return found


def _pitch_costs(tune: Tune, costs: Costs, effort: Effort) -> Floats:
    """The cost of a note that is off by each number of semitones, indexed modulo 256."""
    table = np.full(256, _NEVER)
    if effort.lenient or len(tune.readings) > 1:
        table[[-2, -1, 1, 2]] = costs.near_pitch
    if effort.lenient or not tune.has_octaves:
        table[[-12, 12]] = costs.octave if tune.has_octaves else costs.octave / 8
    table[0] = 0
    return table


@kernel
def _align_all(
    onset: NDArray[np.float32],
    duration: NDArray[np.uint16],
    pitch: Bytes,
    velocity: Bytes,
    part: NDArray[np.uint16],
    seconds_of_half: NDArray[np.float32],
    own: Ints,
    starts: Ints,
    stops: Ints,
    tick: Ints,
    pitch_class: Ints,
    query_note: Ints,
    query_pitch: Ints,
    stretch: Floats,
    onsets: Floats,
    readings: Ints,
    rule: int,
    has_rhythm: bool,
    pitch_costs: Floats,
    costs: Costs,
    mode_change: float,
    width: int,
    reach: int,
    give_up: float,
    points: Floats,
    transposition: Ints,
    notes: Ints,
    note_points: Floats,
) -> None:
    """Try each reading from each note that the anchor may mean, and keep the best."""
    length = len(onsets)
    ways = np.empty((length, width, 5))
    path, gains = np.empty(length, np.int64), np.empty(length)
    for row in range(len(own)):
        anchor, start, stop = own[row], starts[row], stops[row]
        middle, time = query_note[anchor], onset[start] + tick[anchor] * TICK
        low, high = start, stop
        while low < high:
            half = (low + high) // 2
            low, high = (half + 1, high) if onset[half] < time else (low, half)
        tried = 0
        for note in range(low, stop):
            if onset[note] >= time + TICK or tried == _MAX_ANCHOR_NOTES:
                break
            if pitch[note] % 12 != pitch_class[anchor]:
                continue
            tried += 1
            shift = pitch[note] - query_pitch[anchor]
            for reading in range(len(readings)):
                pitches = readings[reading]
                for step in range(length):
                    path[step], gains[step] = -1, 0.0
                gain = 1 - costs.inner * (velocity[note] < ON_TOP)
                gain -= costs.near_pitch * (query_pitch[anchor] != pitches[middle])
                path[middle], gains[middle] = note, gain
                total = gain - mode_change * (reading > 0)
                for direction in (1, -1):
                    for step in range(length):
                        for way in range(width):
                            ways[step, way, _SCORE], ways[step, way, _NOTE] = -_NEVER, -1
                    first = ways[middle, 0]
                    first[_SCORE], first[_NOTE], first[_STRETCH], first[_SHIFT] = (
                        0.0,
                        note,
                        stretch[anchor],
                        shift,
                    )
                    end = _grow(
                        onset, duration, pitch, velocity, part, seconds_of_half, start, stop,
                        onsets, pitches, rule, has_rhythm, pitch_costs, costs, middle, direction, reach, give_up, ways,
                    )  # fmt: skip
                    total += ways[end // width, end % width, _SCORE]
                    while end // width != middle:
                        last = ways[end // width, end % width]
                        step, end = end // width, int(last[_FROM])
                        path[step] = last[_NOTE]
                        gains[step] = last[_SCORE] - ways[end // width, end % width, _SCORE]
                if total > points[anchor]:
                    points[anchor], transposition[anchor] = total, shift
                    for step in range(length):
                        notes[anchor, step] = path[step] - start if path[step] >= 0 else -1
                        note_points[anchor, step] = gains[step]


@kernel
def _grow(
    onset: NDArray[np.float32],
    duration: NDArray[np.uint16],
    pitch: Bytes,
    velocity: Bytes,
    part: NDArray[np.uint16],
    seconds_of_half: NDArray[np.float32],
    start: int,
    stop: int,
    onsets: Floats,
    pitches: Ints,
    rule: int,
    has_rhythm: bool,
    pitch_costs: Floats,
    costs: Costs,
    middle: int,
    direction: int,
    reach: int,
    give_up: float,
    ways: Floats,
) -> int:
    """Extend the way at query note `middle` in one direction. Returns the best end, as note * width + way.

    Steps only lead away from `middle`, so a query note's ways are final when its turn comes.
    """
    width, remaining = ways.shape[1], len(onsets) - 1 - middle if direction > 0 else middle
    best_end, best_score = middle * width, 0.0
    for done in range(remaining):
        here, steps = middle + done * direction, min(reach, remaining - done)
        for way in range(width):
            score = ways[here, way, _SCORE]
            if score < best_score - give_up:
                continue
            note, stretch, shift = (
                int(ways[here, way, _NOTE]),
                ways[here, way, _STRETCH],
                int(ways[here, way, _SHIFT]),
            )
            limit = _LONGEST_STEP
            if has_rhythm:
                next_gap = abs(onsets[here + direction] - onsets[here])
                limit = (
                    stretch * max(2.5 * next_gap, 1.3 * abs(onsets[here + steps * direction] - onsets[here]))
                    + 0.1
                )
            own_pitch = np.int64(pitch[note])
            passed, waits, passed_until, waited = 0, 0, note + direction, 0.0
            for ahead in range(1, min(stop - 1 - note if direction > 0 else note - start, _LOOK_AHEAD) + 1):
                other = note + ahead * direction
                gap = abs(onset[other] - onset[note])
                if gap > limit:
                    break
                if gap < _SHORTEST_STEP:
                    continue
                leap = pitch[other] - own_pitch
                for step in range(1, steps + 1):
                    there = here + step * direction
                    error = pitch[other] - shift - pitches[there]
                    if rule == PITCH:
                        cost = pitch_costs[error & 255]
                    elif velocity[other] < ON_TOP or part[other] != part[note] or abs(leap) > MAX_LEAP:
                        break
                    else:
                        wanted = pitches[there] - pitches[there - direction]
                        cost = 1.0 * (
                            rule == CONTOUR and ((leap > 0) != (wanted > 0) or (leap < 0) != (wanted < 0))
                        )
                    if cost == _NEVER:
                        continue
                    expected = abs(onsets[there] - onsets[here]) * stretch
                    late = (
                        2 * (gap - expected) / (gap + expected + 2 * _TIMING_FLOOR)
                    )  # close to the log ratio
                    if has_rhythm and abs(late) > _MAX_TIMING_ERROR:
                        continue
                    mistiming = costs.timing * late * late
                    cost += mistiming / (1 + mistiming / costs.timing_limit) + costs.skip * (step - 1)
                    slot = 0
                    for rival in range(width):
                        if ways[there, rival, _NOTE] == other:
                            slot = rival
                            break
                        if ways[there, rival, _SCORE] < ways[there, slot, _SCORE]:
                            slot = rival
                    needed = max(ways[there, slot, _SCORE], best_score - give_up)
                    if score + 1 - cost <= needed:
                        continue
                    while abs(onset[other] - onset[passed_until]) > _TOGETHER:
                        since = abs(onset[passed_until] - onset[note])
                        if part[passed_until] == part[note] and since > _TOGETHER:
                            passed |= pitch_bit(pitch[passed_until] - own_pitch)
                            if since > waited + _TOGETHER and (
                                rule == PITCH or velocity[passed_until] >= ON_TOP
                            ):
                                waits, waited = waits + 1, since
                        passed_until += direction
                    near, same, above = count_passed(passed, leap)
                    # A query note that is left out may stand for one of the notes passed over.
                    cost += costs.near * max(near - step + 1, 0) + costs.same * same + costs.above * above
                    cost += costs.wait * soft_log(max(waits - step + 1.0, 0.0))
                    cost += costs.inner * (velocity[other] < ON_TOP) + costs.part * (
                        part[other] != part[note]
                    )
                    cost += costs.layer * (velocity[other] ^ velocity[note] >= ON_TOP)
                    cost += costs.loudness * abs(
                        np.int64(velocity[other] & 127) - np.int64(velocity[note] & 127)
                    )
                    rest = gap / step - seconds_of_half[duration[min(note, other)] & 0x7FFF]
                    cost += (costs.silence if rest > 0 else costs.overlap) * soft_log(abs(rest) / gap * 4)
                    if score + 1 - cost > needed:
                        ways[there, slot, _SCORE], ways[there, slot, _NOTE] = score + 1 - cost, other
                        ways[there, slot, _STRETCH] = stretch * (1 + costs.drift * max(min(late, 0.5), -0.5))
                        ways[there, slot, _SHIFT] = shift + error * (abs(error) == 12)
                        ways[there, slot, _FROM] = here * width + way
        for way in range(width):
            if ways[here + direction, way, _SCORE] > best_score:
                best_end, best_score = (here + direction) * width + way, ways[here + direction, way, _SCORE]
    return best_end
