"""Packed lists and the dictionary, against plain arrays."""

import numpy as np
import pytest

import polyindex
from corpus_tools.export import notes_to_midi
from corpus_tools.notes import Notes
from polyindex import StoreError
from polyindex.store import commits
from polyindex.store.dictionary import CODING, Dictionary
from polyindex.store.packing import BLOCK, Packed, pack
from polyindex.store.postings import coding_of
from polyindex.store.tables import Table, map_file, write_tables
from tests.polyindex.indexing.building import build, numbered, tree, write


def packed(path, values, ends, coding):
    layout = write_tables(path, zip(("cells", "blocks"), pack(values, np.array(ends), coding), strict=True))
    data = map_file(path, path.stat().st_size)
    return Packed(*(Table(path, data, name, layout) for name in layout), coding, len(values))


def rising(rng, size, bits):
    """Steps of every length, which often repeat."""
    steps = rng.integers(0, 1 << rng.integers(0, bits + 1, 5))[rng.integers(0, 5, size)]
    return np.sort(steps.cumsum() & (1 << bits) - 1)


@pytest.mark.parametrize("field", ["env", "voice"])
def test_any_lists_come_back(tmp_path, field):
    rng = np.random.default_rng(0)
    sizes = [BLOCK, 1, BLOCK - 1, 3 * BLOCK, *rng.integers(1, 4, 300), *rng.integers(1, 500, 100)]
    lists = [rising(rng, size, 24) << 8 for size in sizes] + [np.array([0, 0xFFFFFF00])]
    if field == "voice":
        lists = [np.sort(own | rng.choice([7, 7, 7, 0, 255], len(own))) for own in lists]
    ends = np.cumsum(list(map(len, lists)))
    table = packed(tmp_path / "a", np.concatenate(lists).astype(np.uint32), ends, coding_of(field))
    order, starts = rng.permutation(len(lists)), np.append(0, ends[:-1])
    assert table.unpack(starts[order], ends[order]).tolist() == [v for n in order for v in lists[n].tolist()]


@pytest.mark.parametrize(("size", "bits"), [(0, 8), (1, 8), (BLOCK, 12), (1000, 12), (1000, 32), (1000, 62)])
def test_the_dictionary_finds_its_words_and_no_others(tmp_path, size, bits):
    rng = np.random.default_rng(size)
    codes = np.unique(np.append(rising(rng, size, bits - 4), [0, (1 << bits) - 2]))[: size or 0]
    stops, one = rng.integers(1, 1 << rng.integers(1, 12, len(codes))).cumsum(), [len(codes)]
    words = Dictionary(
        packed(tmp_path / "a", codes.astype(np.uint32 if bits <= 32 else np.int64), one, CODING),
        packed(tmp_path / "b", stops.astype(np.uint32), one, CODING),
    )
    expected = dict(zip(codes.tolist(), zip([0, *stops], stops, strict=False), strict=True))
    near = np.sort(np.concatenate([codes, codes + 1, [0, 1 << bits]]))
    for asked in (near, rng.permutation(near)):
        found = zip(asked.tolist(), *words.find(asked), strict=True)
        assert {code: (start, stop) for code, start, stop in found if start < stop} == expected
    assert {code: (start, stop) for code, start, stop in zip(*words.entries(), strict=True)} == expected


def test_a_piece_with_hundreds_of_parts_keeps_them_apart(tmp_path):
    parts = np.arange(600) % 300
    many = Notes.of(np.arange(600) / 4, 40 + np.arange(600) % 37, track=parts)
    music = write(tmp_path / "music", {**numbered([0]), "many.mid": notes_to_midi(many)})
    stored = build(tmp_path / "ix", music).notes("many.mid")
    assert len(set(stored.part)) == 300
    assert stored.part[:300].tolist() == stored.part[300:].tolist()


def test_an_unreleased_layout_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(commits, "_LAYOUT", None)
        folder = build(tmp_path / "ix", write(tmp_path / "music", numbered([0]))).path
    before = tree(folder)
    with pytest.raises(StoreError, match=r"unreleased version.*index into a new folder"):
        polyindex.Index.open(folder)
    assert tree(folder) == before
