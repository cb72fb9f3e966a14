"""Note-for-note copies. A hash finds them even where a piece is too short or plain for its words to tell."""

import numpy as np
from xxhash import xxh3_64_intdigest

from corpus_tools.notes import Floats
from polyindex.store.snapshot import Mask, RecordSet
from polyindex.words.leading import Bytes, Ints

_STEPS_PER_NOTE = 8  # how finely onsets are compared
_OFF_GRID = 0.37  # of a step: keeps the onsets of a score away from the edges of steps


def find_twins(records: RecordSet, allowed: Mask, onset: Floats, pitch: Bytes) -> Ints:
    """The allowed records with these notes in any key and tempo, in order of key."""
    if (find_twins, len(onset)) not in records.cache:
        numbers = np.flatnonzero(records.live & (note_counts(records) == len(onset)))
        numbers = numbers[records.keys[numbers].argsort()]
        rows = (segment.rows(record, "notes") for segment, record in map(records.locate, numbers.tolist()))
        hashes = np.array([_hash(row["onset"].astype(float), row["pitch"] & 0x7F) for row in rows], np.uint64)
        records.cache[find_twins, len(onset)] = numbers, hashes
    numbers, hashes = records.cache[find_twins, len(onset)]
    return numbers[(hashes == np.uint64(_hash(onset, pitch))) & allowed[numbers]]


def note_counts(records: RecordSet) -> Ints:
    """Each record's number of notes."""
    if note_counts not in records.cache:
        records.cache[note_counts] = records.column("notes.rows")
    counts: Ints = records.cache[note_counts]
    return counts


def _hash(onset: Floats, pitch: Bytes) -> int:
    steps = (onset - onset[0]) * (_STEPS_PER_NOTE * len(onset) / (onset[-1] - onset[0] or 1)) + _OFF_GRID
    return xxh3_64_intdigest(steps.astype(np.int32).tobytes() + (pitch - pitch[0]).tobytes())
