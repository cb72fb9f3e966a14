"""Small pieces whose form is known. Rows are as in `tests.music`; pitches are made from steps of C major."""

import random

from tests.music import SCALE, moved


def diatonic(steps, lengths, start=0.0):
    """A line. Step 0 is middle C, and lengths are seconds, two crotchets each."""
    rows = []
    for step, length in zip(steps, lengths, strict=True):
        rows.append((start, SCALE[step % 7] + 12 * (step // 7), length))
        start += length
    return rows


def wandering(seed, start, stop, low):
    """Quavers within an octave that do not come back."""
    rng, count = random.Random(seed), round((stop - start) * 4)
    return diatonic([low + rng.randrange(8) for _ in range(count)], [0.25] * count, start)


def passage(seed, start, seconds=12):
    """Three voices, twelve notes a second."""
    return sorted(row for low in (-16, -6, 5) for row in wandering(seed + low, start, start + seconds, low))


def rondo(reprise=lambda rows: rows):
    """A B A C A, each of 12 seconds and 144 notes. The last A goes through `reprise`."""
    first, second, last = (passage(100, start) for start in (0, 24, 48))
    return first + passage(200, 12) + second + passage(300, 36) + reprise(last)


def played(rows, seed=0):
    """The same with rubato and spread chords."""
    rng, clock, times, last = random.Random(seed), 0.0, {}, 0.0
    for onset in sorted({row[0] for row in rows}):
        clock += (onset - last) * rng.uniform(1.0, 1.2)
        times[onset], last = clock, onset
    return [(times[onset] + rng.uniform(0, 0.02), pitch, length) for onset, pitch, length in rows]


SUBJECT = [4, 0, 1, 2, 5, 4, 3, 2, 6, 1, 3, 2]
RHYTHM = [0.5, 0.5, 0.25, 0.25, 0.5, 0.25, 0.25, 0.5, 0.5, 0.25, 0.25, 0.5]
COUNTERSUBJECT = [1, -1, 0, -2, -1, -4, -3, 0, -1, -3]
COUNTER_RHYTHM = [0.25, 0.125, 0.125, 0.75, 0.25, 0.5, 0.125, 0.375, 0.5, 0.5]
ENTRIES = [0, 4, 12, 20, 28, 36, 44]  # seconds


def fugue():
    """Seven entries: subject, tonal answer, three with the countersubject, inversion, augmentation."""
    answer = [7, *(step + 4 for step in SUBJECT[1:])]
    rows = (
        diatonic(SUBJECT, RHYTHM)
        + diatonic(answer, RHYTHM, 4)
        + diatonic(COUNTERSUBJECT, COUNTER_RHYTHM, 4.5)
    )
    for start, shift in zip(ENTRIES[2:5], (7, 9, 5), strict=True):
        rows += diatonic([step + shift for step in SUBJECT], RHYTHM, start)
        rows += diatonic([step + shift - 4 for step in COUNTERSUBJECT], COUNTER_RHYTHM, start + 0.5)
    rows += diatonic([12 - step for step in SUBJECT], RHYTHM, 36)
    rows += moved(diatonic(SUBJECT, RHYTHM), 12, 2, 44)
    return rows + wandering(1, 9, 54, -20)


def motivic():
    """A melody in which a dotted figure of five notes opens each four seconds, at various heights."""
    rows = []
    for number, height in enumerate((7, 9, 8, 11, 7, 10, 12, 8)):
        steps = [height + step for step in (0, 1, 2, 1, 0)]
        rows += diatonic(steps, [0.375, 0.125, 0.25, 0.25, 1], 4 * number)
        rows += wandering(number, 4 * number + 2, 4 * number + 3 + number % 3 / 4, 6)
    return rows
