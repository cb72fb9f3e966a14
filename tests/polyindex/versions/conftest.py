import pytest

from tests.music import accompaniment, moved, tune
from tests.polyindex.versions.songs import build, played, progression, shifted, song, strummed


@pytest.fixture(scope="session")
def songs_index(tmp_path_factory):
    """Song 0 has two copies, a performance and an arrangement. `quoting` borrows from song 1."""
    pieces = {f"song{seed}": song(seed) for seed in range(8)}
    quote = moved(tune(1, 120)[40:70], 3, start=40 - tune(1, 120)[40][0])
    pieces |= {
        "=copy [red]": shifted(song(0), 5, 1.25, 3),
        "edited": [song(0)[0][:-2], song(0)[1]],
        "played": played(song(0), 1),
        "arranged": [moved(tune(0, 120), -2, 0.9), accompaniment(99, 55, 0.9)],
        "quoting": [tune(50, 60) + quote + tune(51, 120, 60)],
        "strummed": [strummed(progression(1), 0.25)],
    }
    with build(tmp_path_factory.mktemp("versions"), pieces) as index:
        yield index
