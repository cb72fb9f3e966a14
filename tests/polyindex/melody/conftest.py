import random

import pytest

import polyindex
from tests.music import accompaniment, line, moved, tune, write_midi
from tests.polyindex.melody.tunes import MAJOR, MINOR, THEME, in_rhythm


def performed(rows, seed):
    """With a slow swell in tempo, and no two onsets quite together."""
    rng = random.Random(seed)
    return [
        (onset * (1 + onset / 400) + rng.uniform(0, 0.025), pitch, length) for onset, pitch, length in rows
    ]


@pytest.fixture(scope="session")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("melody")
    music = folder / "music"
    for seed in range(20):
        write_midi(music / f"other/{seed}.mid", tune(seed, 80) + accompaniment(seed, 40, 0.3))
    twice = tune(50, 8) + moved(THEME, 3, start=8) + moved(THEME, -2, start=24)
    write_midi(music / "twice.mid", accompaniment(1, 40), twice, names=["Left", "Right"])
    chords = [(onset, pitch + above, 0.3) for onset, pitch, _ in tune(51, 60) for above in (14, 18)]
    write_midi(music / "inner.mid", performed(tune(101, 18, start=4) + chords + accompaniment(2, 30, 0.2), 1))
    write_midi(music / "minor.mid", in_rhythm(MINOR), accompaniment(3, 10))
    write_midi(music / "long.mid", performed(tune(102, 300) + accompaniment(4, 160), 2))
    write_midi(music / "slow.mid", moved(tune(103, 14), stretch=3.5) + accompaniment(5, 30, 0.25))
    write_midi(music / "tiny.mid", line(MAJOR[:2]))
    with polyindex.Index.create(folder / "ix", "melody") as created:
        created.add(music, patterns=False, jobs=1)
        yield created
