import random
from collections import Counter

import pytest

import polyindex
from polyindex import InputError, PolyindexWarning
from polyindex.versions.settings import SETTINGS
from polyindex.versions.splitting import Plan, place_groups
from tests.music import moved, tune
from tests.polyindex.versions.songs import build, medley, played, progression, shifted, song, strummed

TOGETHER = [
    {"sonata": medley(song(1), song(2), song(3), song(4)), **{f"movement{n}": song(n) for n in range(1, 5)}},
    {
        "song": song(5),
        "copy": shifted(song(5), 2),
        "played": played(song(5), 1),
        "cut": [tune(5, 120)[30:60]],
    },
    {"strummed": [strummed(progression(1), 0.25)], "slower": [moved(strummed(progression(1), 0.4, 1), 3)]},
    {"quoted": song(6)},
    {
        "quoting": [
            tune(50, 60) + moved(tune(6, 120)[40:70], start=40 - tune(6, 120)[40][0]) + tune(51, 120, 60)
        ]
    },
    *({f"alone{n}": song(n)} for n in range(10, 16)),
]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    pieces = {name: tracks for group in TOGETHER for name, tracks in group.items()}
    return build(tmp_path_factory.mktemp("split"), pieces)


def of_sizes(sizes):
    return [[f"{group}/{piece}" for piece in range(size)] for group, size in enumerate(sizes)]


def count_sides(sizes, test, validation=0, seed=0):
    return Counter(row.side for row in place_groups(of_sizes(sizes), Plan(test, validation, seed)))


def test_groups_join_parts_copies_versions_excerpts_and_harmony(index):
    rows = index.split(0.25, 0.25, jobs=1)
    assert [row.id for row in rows] == [piece.id for piece in index.pieces()]
    groups = {frozenset(row.id[:-4] for row in rows if row.group == each.group) for each in rows}
    assert groups == set(map(frozenset, TOGETHER))
    sides = {row.id: row.side for row in rows}
    assert Counter(sides.values()) == {"train": 9, "test": 5, "validation": 5}
    assert all(sides[hit.id] == row.side for row in rows for hit in index.similar(row.id) if hit.is_leak)


def test_where_narrows_the_rows_and_what_joins_them(index):
    rows = index.split(0.5, where="title:movement*", jobs=1)
    assert [row.group for row in rows] == [1, 2, 3, 4]


def test_split_looks_at_least_as_far_as_similar():
    assert all(
        own >= usual for own, usual in zip(SETTINGS.effort.split, SETTINGS.effort.similar, strict=True)
    )


@pytest.mark.parametrize("seed", range(5))
def test_sizes_are_met_and_large_groups_stay_in_training(seed):
    sizes = [300, 80, *random.Random(seed).choices([1, 2, 3, 5, 8], k=200)]
    rows = place_groups(of_sizes(sizes), Plan(0.1, 0.2, seed))
    counts = Counter(row.side for row in rows)
    assert (counts["test"], counts["validation"]) == (round(0.1 * len(rows)), round(0.2 * len(rows)))
    assert {row.side for row in rows if row.group <= 2} == {"train"}
    assert len({(row.group, row.side) for row in rows}) == len(sizes)


def test_the_only_groups_that_add_up_are_found():
    assert {count_sides([7, 6, 4, 9, 74], 0.1, seed=seed)["test"] for seed in range(10)} == {10}


def test_the_seed_picks_the_pieces_and_growth_moves_few():
    def held_out(count, seed, validation=0):
        rows = place_groups(of_sizes([1] * count), Plan(0.1, validation, seed))
        return {row.id for row in rows if row.side == "test"}

    assert held_out(1000, 1) == held_out(1000, 1, validation=0.2)
    assert len(held_out(1000, 1) & held_out(1000, 2)) < 25
    assert len(held_out(1000, 1) & held_out(1100, 1)) > 90


@pytest.mark.filterwarnings("ignore:.*groups stay whole")
@pytest.mark.parametrize(
    ("sizes", "shares", "expected"),
    [
        ([90] + [1] * 10, (0.1, 0.1), (90, 5, 5)),
        ([85] + [1] * 15, (0.2, 0.1), (85, 10, 5)),
        ([60] + [1] * 40, (0.6, 0.1), (30, 60, 10)),
        ([1, 1, 1], (0.8, 0.1), (1, 1, 1)),
    ],
)
def test_the_test_side_leaves_groups_for_validation(sizes, shares, expected):
    counts = count_sides(sizes, *shares)
    assert (counts["train"], counts["test"], counts["validation"]) == expected


def test_sizes_that_cannot_be_met_are_reported():
    with pytest.warns(PolyindexWarning, match="test side has 3.0% of the pieces, not 10.0%"):
        assert count_sides([97, 1, 2], 0.1) == {"train": 97, "test": 3}
    with pytest.warns(PolyindexWarning, match="test side has 33.3%"):
        assert count_sides([1, 1, 1], 0.1) == {"train": 2, "test": 1}
    with pytest.raises(InputError, match="only 1 group"):
        count_sides([20], 0.1)


@pytest.mark.parametrize(
    "options",
    [
        {"test": 10},
        {"test": -0.1},
        {"test": float("nan")},
        {"test": "0.1"},
        {"validation": 0.9},
        {"seed": 0.5},
    ],
)
def test_bad_shares_are_refused(index, options):
    with pytest.raises(InputError, match=next(iter(options))):
        index.split(**options)


def test_an_empty_index_has_no_rows(tmp_path):
    assert polyindex.Index.create(tmp_path / "ix").split() == []
