import pytest

import polyindex
from tests.music import accompaniment, moved, tune, write_midi


@pytest.fixture(scope="session")
def tunes_index(tmp_path_factory):
    """Twelve tunes. The first has two exact copies, which tie with it, and the second a version."""
    folder = tmp_path_factory.mktemp("evaluation")
    for seed in range(12):
        write_midi(folder / f"music/p{seed}.mid", tune(seed, 60), accompaniment(seed, 30))
    for name in ("copy 100%.mid", "=Étude.mid"):
        write_midi(folder / "music" / name, tune(0, 60), accompaniment(0, 30))
    write_midi(folder / "music/v1.mid", moved(tune(1, 60), 2, 1.25))
    (folder / "every.toml").write_text('words = ["env", "all", "voice"]')
    with polyindex.Index.create(folder / "ix", folder / "every.toml") as index:
        index.add(folder / "music", patterns=False, jobs=1)
        yield index
