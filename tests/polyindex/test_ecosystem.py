"""The Python API among other libraries: what goes in, what comes out, and what is refused."""

import json
import pickle
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from operator import methodcaller

import music21
import pandas as pd
import pytest
import symusic

import polyindex
from corpus_tools.melody import pitch_to_name
from corpus_tools.reading import to_notes
from tests.music import tune
from tests.polyindex.indexing.building import build, command, piece, write

TUNE = tune(1)[:14]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ecosystem")
    return build(folder / "ix", write(folder / "music", {"a.mid": 1, "b.mid": 1, "c.mid": 2}), patterns=True)


def as_stream(data):
    stream, notes = music21.stream.Stream(), to_notes(data)
    for note in notes:
        stream.insert(note.beat, music21.note.Note(note.pitch, quarterLength=note.beat_duration))
    return stream


@pytest.mark.parametrize(
    "load", [bytes, symusic.Score.from_midi, as_stream, lambda data: pd.DataFrame(to_notes(data))]
)
def test_an_object_goes_wherever_music_does(index, load):
    music = load(piece(2))
    assert index.search(music)[0].id == index.find(music, across_parts=True)[0].id == "c.mid"
    assert [(hit.id, hit.relation) for hit in index.similar(music)][:1] == [("c.mid", "copy")]
    assert polyindex.discover(music)[0].indices == polyindex.discover(piece(2))[0].indices
    report = polyindex.evaluate(
        index, {"q": music}, {"q": {"c.mid": 1}}, methods=["melody", "similar"], jobs=1
    )
    assert [result.mrr for result in report] == [1, 1]


def test_a_list_of_pitches_is_text_without_lengths(index):
    pitches = [pitch for _, pitch, _ in TUNE]
    text = " ".join(map(pitch_to_name, pitches))
    for call in (index.search, index.find, lambda query: index.search(query, method="nested")):
        assert call(pitches).to_dict() == call(text).to_dict() != []


LISTS = {
    "search": lambda index: index.search(TUNE, explain=True),
    "slice": lambda index: index.search(TUNE)[:1],
    "search_patterns": lambda index: index.search_patterns(TUNE),
    "find": lambda index: index.find(TUNE),
    "count_by": lambda index: index.find(TUNE).count_by("id"),
    "similar": lambda index: index.similar("a.mid"),
    "duplicates": lambda index: index.duplicates(jobs=1),
    "against": lambda index: index.duplicates(against={"new": piece(1)}, jobs=1),
    "split": lambda index: index.split(0.3, jobs=1),
    "pieces": lambda index: index.pieces(),
    "patterns": lambda index: index.patterns(),
    "notes": lambda index: index.notes("a.mid"),
}


@pytest.mark.parametrize("call", LISTS)
def test_results_go_into_a_dataframe_json_and_a_pickle(index, call):
    results = LISTS[call](index)
    table, rows = pd.DataFrame(results), json.loads(json.dumps(results.to_dict(), allow_nan=False))
    assert len(table) == len(rows) == len(results) > 0
    for name, value in rows[0].items():
        if isinstance(value, str | int | float):
            assert table[name][0] == pytest.approx(value, abs=1e-6)
    assert pickle.loads(pickle.dumps(results)).to_dict() == results.to_dict()


def test_to_dict_is_what_the_command_prints(index):
    file = index.path.with_name("music") / "a.mid"
    for words, results in (
        (["search", file, "--index", index.path], index.search(file)),
        (["index", file, "--index", index.path], index.add(file)),
        (["discover", file, "--format", "json"], polyindex.discover(file)),
        (["notes", file], to_notes(file)),
    ):
        flag = [] if "json" in words else ["--json"]
        assert json.loads(command(*words, *flag).stdout) == results.to_dict()
    assert pd.DataFrame(polyindex.discover(file))["size"][0] == polyindex.discover(file)[0].size


def test_an_index_works_in_a_process_pool(index):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert pool.submit(methodcaller("pieces"), index).result() == list(index.pieces())


@pytest.mark.parametrize(
    "call",
    [
        lambda index: index.search(None),
        lambda index: index.search(TUNE, top="5"),
        lambda index: index.search(TUNE, where={"composer": "Bach"}),
        lambda index: index.find(7),
        lambda index: index.find(TUNE, slowest="slow"),
        lambda index: index.similar(index.piece("a.mid")),
        lambda index: index.notes(index.piece("a.mid")),
        lambda index: index.remove(["a.mid"]),
        lambda index: index.excerpt("a.mid"),
        lambda index: index.export(index.search(TUNE)[0], "out"),
        lambda index: index.pattern_to_midi("a.mid#p1"),
        lambda index: index.duplicates(jobs="2"),
        lambda index: index.duplicates(against=7),
        lambda index: polyindex.Index.create(None),
        lambda index: polyindex.discover(None),
        lambda index: polyindex.discover(TUNE, preset=3),
        lambda index: polyindex.make_queries("ix"),
        lambda index: polyindex.evaluate("ix", {"q": TUNE}, {"q": {"a.mid": 1}}),
        lambda index: polyindex.evaluate(index, {"q": object()}, {"q": {"a.mid": 1}}),
        lambda index: polyindex.evaluate(index, {"q": TUNE}, {"q": {"a.mid": "yes"}}),
        lambda index: polyindex.evaluate(index, pd.DataFrame(), {"q": {"a.mid": 1}}),
        lambda index: polyindex.evaluate(index, {"q": TUNE}, {"q": {"a.mid": 1}}, methods=[3]),
        lambda index: polyindex.evaluate(index, {"q": TUNE}, {"q": {"a.mid": 1}}, compare=3),
    ],
)
def test_a_wrong_type_is_told_what_is_accepted(index, call):
    with pytest.raises(polyindex.InputError, match=r"give |must be|a method is|a run is"):
        call(index)
