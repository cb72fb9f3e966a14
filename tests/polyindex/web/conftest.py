import pytest
from fastapi.testclient import TestClient

import polyindex
from polyindex.web.app import create_app
from tests.music import moved, write_midi
from tests.polyindex.web.collection import MARKUP, ODD_ID, rondo, song


@pytest.fixture(scope="session")
def music(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web") / "music"
    for seed in range(26):
        write_midi(folder / f"p{seed}.mid", *song(seed), names=["Voice", "Chords"])
    write_midi(folder / "version.mid", *(moved(track, 3, 1.25) for track in song(1)))
    write_midi(folder / ODD_ID, *song(50), title=MARKUP, names=[MARKUP, "Chords"])
    write_midi(folder / "rondo.mid", rondo())
    write_midi(folder / "late.mid", moved(song(60)[0], start=180))
    return folder


@pytest.fixture(scope="session")
def web_index(music):
    with polyindex.Index.create(music.parent / "ix") as index:
        index.add(music, jobs=1)
        yield index


@pytest.fixture(scope="session")
def client(web_index):
    with TestClient(create_app(web_index), base_url="http://localhost") as client:
        yield client
