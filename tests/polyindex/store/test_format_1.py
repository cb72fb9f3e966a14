"""Every later release must pass these with the stored index as it is."""

import shutil
from pathlib import Path

import pytest

import polyindex
from tests.music import tune
from tests.polyindex.indexing.building import add, best, ids, write


@pytest.fixture
def index(tmp_path):
    return polyindex.Index.open(shutil.copytree(Path(__file__).parent / "format_1/index", tmp_path / "ix"))


def test_it_opens_and_is_searched(index):
    assert (index.check(), ids(index)) == ([], ["one.mid", "set.zip/four.mid", "two.mid"])
    for method in ("melody", "nested", "patterns"):
        assert index.search(tune(2)[:14], method=method)[0].id == "two.mid"
    assert index.search(tune(4)[5:17])[0].start == tune(4)[5][0]
    assert ids(index, "composer:trad year:[1800 TO 1900]") == ["two.mid"]
    assert len(index.patterns("one.mid")[0].occurrences) >= 2
    assert index.info()["skipped"] == [{"id": "empty.mid", "cause": "empty file"}]


def test_it_takes_new_pieces(index, tmp_path):
    add(index, write(tmp_path / "music", {"five.mid": 5}))
    assert (best(index, 5), best(index, 1), index.check()) == ("five.mid", "one.mid", [])
