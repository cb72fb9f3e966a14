"""The MIDI reader on a folder: what it reads, how fast, and whether mido sees the same notes.

python -m benchmarks.reader FOLDER [--sample 200] [--fuzz SECONDS]
"""

import argparse
import contextlib
import io
import random
import re
import time
import warnings
from collections import Counter
from pathlib import Path

import mido
import numpy as np
import pretty_midi

from corpus_tools.collection import unpack, walk
from corpus_tools.errors import ReadError
from corpus_tools.reading import parse_notes
from tests.corpus_tools.mutation import check_midi, mutate
from tests.music import SCALE, line, midi_bytes


def survey(sources, sample_size):
    """Read every file, print the outcomes, and return a uniform sample of the files with notes."""
    outcomes, repairs, seconds, sample = Counter(), Counter(), [], []
    rng = random.Random(0)
    note_count = 0
    for item in (item for source in sources for item in unpack(source)):
        started = time.process_time()
        try:
            if item.cause:
                raise ReadError(item.cause)
            notes = parse_notes(item.data, item.id)
        except ReadError as error:
            outcomes[f"skipped: {error}"] += 1
            continue
        seconds.append(time.process_time() - started)
        note_count += len(notes)
        outcomes["no pitched notes" if not len(notes) else "repaired" if notes.warnings else "read"] += 1
        repairs.update(re.sub(r"\b\d+$", "N", warning) for warning in notes.warnings)
        if len(notes):
            sample.append(item)
            if len(sample) > sample_size:
                newest = sample.pop()
                if (place := rng.randrange(len(seconds))) < sample_size:
                    sample[place] = newest
    for outcome, count in outcomes.most_common() + repairs.most_common():
        print(f"{count:7,}  {outcome}")
    print(
        f"{np.median(seconds) * 1e3:.2f} ms a file (median), {note_count / sum(seconds):,.0f} notes a second"
    )
    return sample


def mido_notes(midi):
    """Onsets and pitches outside channel 10, as mido plays them."""
    now, rows = 0.0, []
    for message in midi:
        now += message.time
        if message.type == "note_on" and message.velocity and message.channel != 9:
            rows.append((now, message.note))
    return np.array(sorted(rows)).reshape(-1, 2)


def compare(sample):
    """Time the three readers on the files that all of them open, and name those on which mido differs."""
    spent, outcomes = np.zeros(3), Counter()
    for item in sample:
        clock = [time.process_time()]
        notes = parse_notes(item.data, item.id)
        clock.append(time.process_time())
        try:
            midi = mido.MidiFile(file=io.BytesIO(item.data))
            clock.append(time.process_time())
            with warnings.catch_warnings(action="ignore"):
                pretty_midi.PrettyMIDI(io.BytesIO(item.data))
            clock.append(time.process_time())
            theirs = mido_notes(midi)
        except Exception:  # they refuse files with errors of every kind
            outcomes["refused by mido or pretty_midi"] += 1
            continue
        spent += np.diff(clock)
        ours = np.column_stack((notes.onset, notes.pitch))
        same = ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=0, atol=1e-6)
        outcomes["equal to mido" if same else "different"] += 1
        if not same:
            print(f"differs: {item.id}: {len(ours)} notes, mido {len(theirs)}")
    print(dict(outcomes))
    print(f"{spent[1] / spent[0]:.0f}x as fast as mido, {spent[2] / spent[0]:.0f}x as fast as pretty_midi")


def fuzz(sample, seconds):
    """Mutate real files until the time is up. Anything but sound notes or a ReadError stops the run."""
    rng, count = random.Random(0), 0
    deadline = time.process_time() + seconds
    while time.process_time() < deadline:
        with contextlib.suppress(ReadError):
            check_midi(mutate(rng.choice(sample).data[: rng.choice([200, 2000, None])], rng))
        count += 1
    print(f"{count:,} mutated files without a fault")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sample", type=int, default=200, help="files to compare or mutate")
    parser.add_argument("--fuzz", type=float, metavar="SECONDS", help="mutate instead of comparing")
    options = parser.parse_args()
    parse_notes(midi_bytes(line(SCALE)), "")  # compile before timing
    sample = survey(walk(options.folder).sources, options.sample)
    if options.fuzz:
        fuzz(sample, options.fuzz)
    else:
        compare(sample)


if __name__ == "__main__":
    main()
