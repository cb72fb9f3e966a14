"""Whole pieces for the tests. A piece is a list of tracks."""

import random

import polyindex
from tests.music import accompaniment, moved, tune, write_midi


def song(seed, length=120):
    melody = tune(seed, length)
    return [melody, accompaniment(seed, melody[-1][0])]


def shifted(tracks, semitones=0, stretch=1.0, start=0.0):
    return [moved(rows, semitones, stretch, start) for rows in tracks]


def played(tracks, seed, wrong=0.04):
    """A performance: the tempo drifts, and some notes are wrong."""
    rng = random.Random(seed)
    slowing = rng.uniform(0.002, 0.004)
    return [
        [
            (onset * (1 + slowing * onset) + rng.uniform(0, 0.02), pitch + (rng.random() < wrong), length)
            for onset, pitch, length in rows
        ]
        for rows in tracks
    ]


def medley(*pieces):
    tracks, start = [[], []], 0
    for piece in pieces:
        for rows, more in zip(tracks, shifted(piece, start=start), strict=True):
            rows += more
        start = tracks[0][-1][0] + 2
    return tracks


def progression(seed, bars=50):
    rng = random.Random(seed)
    return [(rng.choice([0, 2, 3, 5, 7, 9, 10]), rng.choice([3, 4])) for _ in range(bars)]


def strummed(chords, step, octave=0):
    """Each chord struck again and again for two seconds."""
    return [
        (2 * bar + beat * step, 48 + 12 * octave + root + above, step)
        for bar, (root, third) in enumerate(chords)
        for beat in range(round(2 / step))
        for above in (0, third, 7)
    ]


def broken(chords):
    """An Alberti bass."""
    return [
        (2 * bar + beat * 0.25, 40 + root + (0, 7, third, 7)[beat % 4], 0.25)
        for bar, (root, third) in enumerate(chords)
        for beat in range(8)
    ]


def build(folder, pieces):
    """An index of `folder`/music, which gets a file for each name."""
    for name, tracks in pieces.items():
        write_midi(folder / "music" / f"{name}.mid", *tracks)
    index = polyindex.Index.create(folder / "ix", "melody")
    index.add(folder / "music", patterns=False, jobs=1)
    return index


def varied(rows, seed, share=0.15):
    """A tune as another singer has it: some notes are a step off, split in two, or left out."""
    rng, sung = random.Random(seed), []
    for onset, pitch, length in rows:
        change = rng.choice(["step", "split", "drop"]) if rng.random() < share else None
        if change == "split":
            sung += [(onset, pitch, length / 2), (onset + length / 2, pitch + 2, length / 2)]
        elif change != "drop":
            sung.append((onset, pitch + 2 * (change == "step"), length))
    return sung
