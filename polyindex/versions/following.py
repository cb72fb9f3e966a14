"""Following two pieces note by note from their seeds, for as long as they agree.

From each seed the whole texture is followed, and also the seed's own top line, which is all that two
arrangements may have in common. The tempo follows the notes, so rubato does not end a run.
"""

from typing import NamedTuple

import numpy as np

from corpus_tools.notes import Floats
from polyindex._jit import kernel
from polyindex.store.snapshot import Mask
from polyindex.versions.probe import Probe
from polyindex.versions.seeding import Seeds
from polyindex.versions.settings import load_settings
from polyindex.words.leading import Ints
from polyindex.words.voice import TICK

_SLACK, _SPREAD, _WIDEST = 0.07, 0.3, 0.6  # a note may be off by seconds, plus a share of the gap, at most
_TEMPO_SECONDS = 1.5  # the tempo is that of about this much music
_MISS, _LINE_MISS = 1.2, 2.0  # a matched note gains 1
_DROP, _LINE_DROP = 14.0, 7.0  # a run ends when it falls this far below its best
_FEWEST_NOTES = 8
_STRICTNESS = 4  # chance runs are as long as short true ones, but less exact
_STEPS_PER_NOTE = 12  # bounds the work on music that repeats itself endlessly
_MAX_SCAN = 64  # notes


class Alignment(NamedTuple):
    """The notes that two pieces share.

    Attributes
    ----------
    runs
        A row for each run: its first and last note in the probe, the same in the other piece, the
        transposition, and the weight of its different shapes, reduced for missed and mistimed notes.
    partners
        For each of the probe's notes, its counterpart in the first run that has it, or -1.
    taken
        Which of the other piece's notes are in a run.
    """

    runs: Ints
    partners: Ints
    taken: Mask


def align(probe: Probe, seeds: Seeds | None, onset: Floats, pitch: Ints) -> Alignment:
    """Follow a piece with these notes from each seed that no earlier run has passed, or pair a twin's off."""
    notes = probe.notes
    if seeds is None:
        whole = 0, len(notes) - 1, 0, len(notes) - 1, pitch[0] - notes.pitch[0], 1
        return Alignment(np.array([whole]), np.arange(len(notes)), np.ones(len(notes), bool))
    lines = np.where(probe.on_top, notes.track.astype(np.int64) * 16 + notes.channel, -1)
    found = Alignment(
        np.empty((len(seeds.notes) * 2, 6), np.int64), np.full(len(notes), -1), np.zeros(len(onset), bool)
    )
    ticks = ((onset - onset[0]) / TICK).astype(np.int64)
    pairs, stamps = np.empty((len(notes), 2), np.int64), np.zeros(len(probe.starts) + 1, np.int64)
    count = _follow_seeds(
        notes.onset, notes.pitch.astype(np.int64), lines, probe.shapes, probe.nats, onset, pitch,
        seeds.notes, ticks.searchsorted(seeds.ticks), seeds.classes, seeds.stretches,
        load_settings().seed_nats, pairs, stamps, *found,
    )  # fmt: skip
    return found._replace(runs=found.runs[:count])


@kernel
def _follow_seeds(
    own_onset: Floats,
    own_pitch: Ints,
    lines: Ints,
    shapes: Ints,
    nats: Floats,
    onset: Floats,
    pitch: Ints,
    seeds: Ints,
    tick_starts: Ints,
    classes: Ints,
    stretches: Floats,
    least_nats: float,
    pairs: Ints,
    stamps: Ints,
    runs: Ints,
    partners: Ints,
    taken: Mask,
) -> int:
    """Write the runs that are long and telling enough, and mark their notes. Returns their number."""
    count = attempts = 0
    steps = _STEPS_PER_NOTE * (len(own_onset) + len(onset))
    for seed in range(len(seeds)):
        own_seed, other_seed = seeds[seed], -1
        for note in range(tick_starts[seed], min(tick_starts[seed] + _MAX_SCAN, len(onset))):
            if onset[note] - onset[tick_starts[seed]] > TICK:
                break
            nearer = other_seed < 0 or abs(pitch[note] - own_pitch[own_seed]) < abs(
                pitch[other_seed] - own_pitch[own_seed]
            )
            if pitch[note] % 12 == classes[seed] and nearer:
                other_seed = note
        if other_seed < 0 or steps < 0 or (partners[own_seed] >= 0 and taken[other_seed]):
            continue
        shift = pitch[other_seed] - own_pitch[own_seed]
        for alone in range(1 + (lines[own_seed] >= 0)):
            pairs[0, 0], pairs[0, 1], length = own_seed, other_seed, 1
            first = last = 0
            tried = fit = 1.0
            for way in range(-1, 2, 2):
                own_time, time, cursor = own_onset[own_seed], onset[other_seed], other_seed
                stretch, score, best, kept = stretches[seed], 0.0, 0.0, length
                own, now_tried, now_fit = own_seed + way, tried, fit
                while 0 <= own < len(own_onset) and score > best - (_LINE_DROP if alone else _DROP):
                    if not alone or lines[own] == lines[own_seed]:
                        steps, now_tried = steps - 1, now_tried + 1
                        gap = abs(own_onset[own] - own_time)
                        due = time + way * gap * stretch
                        reach = min(_SLACK + _SPREAD * gap * stretch, _WIDEST)
                        while cursor > 0 and onset[cursor - 1] >= due - reach:
                            cursor -= 1
                        while cursor < len(onset) and onset[cursor] < due - reach:
                            cursor += 1
                        match = -1
                        for note in range(cursor, min(cursor + _MAX_SCAN, len(onset))):
                            if onset[note] > due + reach:
                                break
                            if pitch[note] == own_pitch[own] + shift:
                                match, reach = note, abs(onset[note] - due)
                        if match < 0:
                            score -= _LINE_MISS if alone else _MISS
                        else:
                            error = onset[match] - due
                            stretch = max(stretch + way * error / (gap + _TEMPO_SECONDS), stretches[seed] / 3)
                            own_time, time = own_onset[own], due + error * (gap + 0.05) / (gap + 0.15)
                            pairs[length, 0], pairs[length, 1] = own, match
                            length, score = length + 1, score + 1
                            now_fit += max(1 - abs(error) / (gap * stretch + _SLACK), 0.0)
                            if score > best:
                                best, kept, tried, fit = score, length, now_tried, now_fit
                    own += way
                if way < 0:
                    first = kept - 1
                elif kept > first + 1:
                    last = kept - 1
                length = kept
            attempts += 1
            weight = 0.0
            for pair in range(length):
                if stamps[shapes[pairs[pair, 0]]] != attempts:
                    stamps[shapes[pairs[pair, 0]]] = attempts
                    weight += nats[pairs[pair, 0]]
            if length < _FEWEST_NOTES or weight < least_nats:
                continue
            for pair in range(length):
                taken[pairs[pair, 1]] = True
                if partners[pairs[pair, 0]] < 0:
                    partners[pairs[pair, 0]] = pairs[pair, 1]
            runs[count, 0], runs[count, 1] = pairs[first, 0], pairs[last, 0]
            runs[count, 2], runs[count, 3] = pairs[first, 1], pairs[last, 1]
            runs[count, 4], runs[count, 5] = shift, weight * (fit / tried) ** _STRICTNESS
            count += 1
    return count
