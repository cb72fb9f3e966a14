import pytest

import polyindex
from tests.music import moved, tune, write_midi


def piece(seed):
    """Chords sound only with the tune's notes, so that the paper's methods find it too."""
    melody = tune(seed, 60)
    return melody, [(onset, pitch, length) for onset, _, length in melody[::2] for pitch in (43, 50)]


@pytest.fixture(scope="session")
def tunes_index(tmp_path_factory):
    """Twelve tunes. The first has two exact copies, which tie with it, and the second a version."""
    folder = tmp_path_factory.mktemp("evaluation")
    for seed in range(12):
        write_midi(folder / f"music/p{seed}.mid", *piece(seed))
    for name in ("copy 100%.mid", "=Étude.mid"):
        write_midi(folder / "music" / name, *piece(0))
    write_midi(folder / "music/v1.mid", moved(tune(1, 60), 2, 1.25))
    (folder / "every.toml").write_text('words = ["env", "all", "voice"]')
    with polyindex.Index.create(folder / "ix", folder / "every.toml") as index:
        index.add(folder / "music", patterns=False, jobs=1)
        yield index
