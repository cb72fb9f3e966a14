"""Music of our own for the tests. A note is a row ``(onset, pitch, duration)``, in seconds."""

import random
import struct
from pathlib import Path

from corpus_tools.notes import Notes

TICKS_PER_BEAT = 480
TICKS_PER_SECOND = 2 * TICKS_PER_BEAT
END_OF_TRACK = b"\x00\xff\x2f\x00"
SCALE = [60, 62, 64, 65, 67, 69, 71, 72]


def line(pitches, step=0.5, start=0.0):
    """Evenly spaced notes."""
    return [(start + place * step, pitch, step) for place, pitch in enumerate(pitches)]


def tune(seed, length=24, start=0.0):
    """A melody with a varied rhythm, different for each seed."""
    rng = random.Random(seed)
    rows, onset, pitch = [], start, 72
    for _ in range(length):
        duration = rng.choice([0.25, 0.25, 0.5, 0.5, 0.75, 1.0])
        rows.append((onset, pitch, duration))
        onset += duration
        pitch += rng.choice(
            [step for step in (-7, -5, -3, -2, -1, 1, 2, 3, 4, 5) if 62 <= pitch + step <= 86]
        )
    return rows


def accompaniment(seed, until, step=0.5):
    """Low two-note chords, below any `tune`."""
    rng = random.Random(seed)
    roots = [rng.randrange(40, 52) for _ in range(int(until / step))]
    return [(place * step, root + above, step) for place, root in enumerate(roots) for above in (0, 7)]


def moved(rows, semitones=0, stretch=1.0, start=0.0):
    """The same notes in another key, tempo and place."""
    return [(start + onset * stretch, pitch + semitones, length * stretch) for onset, pitch, length in rows]


def notes_of(rows, **details):
    """Rows as Notes."""
    return Notes.of(*zip(*rows, strict=True), **details)


def variable_length(number):
    """A number as MIDI writes delta times."""
    groups = [number & 0x7F]
    while number := number >> 7:
        groups.append(number & 0x7F | 0x80)
    return bytes(reversed(groups))


def meta(kind, content, delta=0):
    """The bytes of a meta event."""
    return variable_length(delta) + bytes([0xFF, kind]) + variable_length(len(content)) + content


def note_events(rows, channel=0):
    """The bytes of a track's notes, at 120 bpm. A row may end in a velocity."""
    events = []
    for onset, pitch, length, *loudness in rows:
        for time, command in ((onset, 0x90), (onset + length, 0x80)):
            events.append((round(time * TICKS_PER_SECOND), command, pitch, *(loudness or [80])))
    body, now = bytearray(), 0
    for tick, command, pitch, velocity in sorted(events):
        body += variable_length(tick - now) + bytes([command | channel, pitch, velocity])
        now = tick
    return bytes(body)


def raw_midi(*bodies, layout=1, division=TICKS_PER_BEAT, declared=None, ending=END_OF_TRACK):
    """A MIDI file from the event bytes of each track."""
    header = b"MThd" + struct.pack(
        ">IHHH", 6, layout, len(bodies) if declared is None else declared, division
    )
    return header + b"".join(b"MTrk" + struct.pack(">I", len(b + ending)) + b + ending for b in bodies)


def midi_bytes(*tracks, names=(), title=""):
    """A MIDI file with one track for each list of rows. A title adds a track without notes before them."""
    names = [*names, *[""] * len(tracks)]
    bodies = [
        meta(3, names[number].encode("cp1252")) + note_events(rows, number % 9)
        for number, rows in enumerate(tracks)
    ]
    return raw_midi(*([meta(3, title.encode("cp1252"))] if title else []), *bodies)


def write_midi(path, *tracks, **details):
    """Save `midi_bytes`, making the folders on the way, and return the path."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(midi_bytes(*tracks, **details))
    return path
