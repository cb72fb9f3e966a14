from types import SimpleNamespace

import pytest

import polyindex
from polyindex.indexing import storing, update
from polyindex.store import drafts
from polyindex.store.merging import plan_merges
from tests.polyindex.indexing.building import add, best, build, contents, numbered, rankings, strays, write

MILLION = 10**6
SEEDS, METHODS = (0, 3, 4, 9, 40), ("melody", "patterns", "nested", "bm25", "or")


@pytest.mark.parametrize("merges", [True, False])
def test_many_updates_rank_as_a_fresh_build_does(tmp_path, monkeypatch, merges):
    music, index = tmp_path / "music", polyindex.Index.create(tmp_path / "ix")
    with monkeypatch.context() as patch:
        if not merges:
            patch.setattr(storing, "plan_merges", lambda entries: [])
        for seed in range(0, 12, 2):
            add(index, write(music, {**numbered([seed, seed + 1]), f"copy{seed}.mid": 0}), patterns=True)
        assert rankings(index, SEEDS, METHODS) == rankings(
            build(tmp_path / "grown", music, patterns=True), SEEDS, METHODS
        )
        (music / "p3.mid").unlink()
        add(index, write(music, {"p4.mid": 40}), patterns=True)
    assert (index.info()["segments"] == 2) == merges
    fresh = build(tmp_path / "fresh", music, patterns=True)
    # Until a merge, melody search counts deleted words too when it picks the places to align.
    methods = METHODS if merges else METHODS[2:]
    assert rankings(index, SEEDS, methods) == rankings(fresh, SEEDS, methods)
    assert [best(index, seed) for seed in (0, 9, 40)] == [best(fresh, seed) for seed in (0, 9, 40)]
    assert contents(index) == contents(fresh)
    assert (index.check(), strays(index)) == ([], set())


def test_a_long_run_merges_as_it_goes(tmp_path, monkeypatch):
    music = write(tmp_path / "music", numbered(range(9)))
    fresh = build(tmp_path / "fresh", music, patterns=True)
    for module, name, value in [
        (update, "_BATCH_BYTES", (2500, 2500)),
        (update, "_BATCH_NOTES", (1, 1)),
        (storing, "_MERGE_AFTER", 3),
        (drafts, "_MAX_DRAFT_WORDS", 1),
    ]:
        monkeypatch.setattr(module, name, value)
    index = build(tmp_path / "ix", music, patterns=True)
    assert (contents(index), rankings(index, [2])) == (contents(fresh), rankings(fresh, [2]))


def test_an_open_index_outlives_its_files(tmp_path):
    writer = build(tmp_path / "ix", write(tmp_path / "music", numbered(range(3))))
    before, reader = rankings(writer, [1]), polyindex.Index.open(writer.path)
    writer.remove("p1.mid")
    add(writer, write(tmp_path / "more", numbered([7])))
    assert rankings(reader, [1]) == before
    assert len(reader.pieces(where="title:p1")) == 1
    reader.refresh()
    assert "p1.mid" not in reader


def segment(postings, deleted=0):
    return SimpleNamespace(
        size=postings,
        layout={"notes": (postings // 8,)},
        postings={"env": postings},
        words={"env": 0},
        spans={"env": 0},
        doc_count_all=lambda: 100,
        deleted_count=lambda: deleted,
    )


@pytest.mark.parametrize(
    ("sizes", "merged"),
    [
        ([80, 1, 1], [[1, 1]]),
        ([80, 5, 6], [[5, 6, 80]]),
        ([80, 90, 1], []),  # the large two do not fit together, which is no reason to rewrite one
        ([50, 50, 50, 50], [[50, 50], [50, 50]]),
    ],
)
def test_merges_count_postings(sizes, merged):
    plan = plan_merges([segment(size * MILLION) for size in sizes])
    assert [[entry.size // MILLION for entry in group] for group in plan] == merged


def test_a_segment_with_many_deletions_is_rewritten():
    assert [len(plan_merges([segment(80 * MILLION, deleted)])) for deleted in (10, 30)] == [0, 1]
