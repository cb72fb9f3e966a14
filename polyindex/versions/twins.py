"""Note-for-note copies. A hash finds them even where a piece is too short or plain for its words to tell."""

import numpy as np
from xxhash import xxh3_64_intdigest

from polyindex.store.snapshot import Mask, RecordSet
from polyindex.versions.stored import Plain, read_plain
from polyindex.words.leading import Ints

_STEPS_PER_NOTE = 8  # how finely onsets are compared
_OFF_GRID = 0.37  # of a step: keeps the onsets of a score away from the edges of steps


def find_twins(records: RecordSet, allowed: Mask, notes: Plain) -> Ints:
    """The allowed records with these notes in any key and tempo, in order of key."""
    count = len(notes.onset)
    if (find_twins, count) not in records.cache:
        numbers = np.flatnonzero(records.live & (note_counts(records) == count))
        numbers = numbers[records.keys[numbers].argsort()]
        hashes = np.array([_hash(read_plain(records, number)) for number in numbers.tolist()], np.uint64)
        records.cache[find_twins, count] = numbers, hashes
    numbers, hashes = records.cache[find_twins, count]
    twins: Ints = numbers[(hashes == np.uint64(_hash(notes))) & allowed[numbers]]
    return twins


def note_counts(records: RecordSet) -> Ints:
    """Each record's number of notes."""
    if note_counts not in records.cache:
        records.cache[note_counts] = records.column("notes.rows")
    counts: Ints = records.cache[note_counts]
    return counts


def _hash(notes: Plain) -> int:
    onset, _, pitch = notes
    steps = (onset - onset[0]) * (_STEPS_PER_NOTE * len(onset) / (onset[-1] - onset[0] or 1)) + _OFF_GRID
    return xxh3_64_intdigest(steps.astype(np.int32).tobytes() + (pitch - pitch[0]).tobytes())
