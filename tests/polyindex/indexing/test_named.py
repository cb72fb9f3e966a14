"""Pieces and tables that are given in memory."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import polyindex
from polyindex import InputError, PolyindexWarning
from tests.music import tune
from tests.polyindex.indexing.building import (
    add,
    best,
    build,
    command,
    contents,
    counts,
    ids,
    numbered,
    piece,
    readable,
    write,
    zipped,
)


def fields(index):
    return {entry.id: entry.fields for entry in index.pieces()}


def test_named_pieces_are_stored_as_their_files_are(tmp_path):
    files = build(tmp_path / "files", write(tmp_path / "music", numbered(range(3))), patterns=True)
    named = build(tmp_path / "named", {f"p{seed}.mid": piece(seed) for seed in range(3)}, patterns=True)
    assert contents(named) == contents(files)
    assert contents(build(tmp_path / "listed", (tmp_path / "music").glob("*"), patterns=True)) == contents(
        files
    )


def test_a_name_holds_one_piece_until_it_is_replaced_or_removed(tmp_path):
    index = build(tmp_path / "ix", {"heat 0.9": tune(1), 7: piece(2), "typed": "C D E"}, patterns=True)
    assert [entry.title for entry in index.pieces()] == ["7", "heat 0.9", "typed"]
    assert counts(add(index, {"heat 0.9": tune(3)}, dry_run=True)) == (0, 1, 0, 2)
    assert best(index, 1) == "heat 0.9"
    assert counts(add(index, [("heat 0.9", tune(3)), ("7", piece(2))])) == (0, 1, 0, 2)
    assert (best(index, 3), len(index), bool(index.patterns("7"))) == ("heat 0.9", 3, True)
    assert index.remove("heat 0.9") == 1
    assert ids(index) == ["7", "typed"]
    assert b"heat 0.9" not in readable(index.path)


@pytest.mark.filterwarnings("ignore:.*takes that folder.s place")
def test_named_pieces_outlast_whatever_happens_to_the_folders(tmp_path):
    music = write(tmp_path / "music", numbered([1, 2]))
    names = {"late.mid": piece(3), "book.abc#1": piece(4), "set.zip/a.mid": piece(5)}
    index = build(
        tmp_path / "ix", music, names, metadata={name: {"model": "A"} for name in [*names, "p1.mid"]}
    )
    book = b"X:1\nK:C\nCDEF\n\nX:2\nK:C\nGABc\n"
    write(music, {"late.mid": 3, "book.abc": book, "set.zip": zipped({"a.mid": 6})})
    assert counts(add(index, music)) == (4, 0, 0, 5)
    (music / "p1.mid").unlink()
    add(index, music)
    add(index, {"p1.mid": piece(7)})
    add(index, shutil.move(music, tmp_path / "moved"))
    assert len(ids(index)) == len(set(ids(index))) == 9
    assert index.similar(tmp_path / "moved/late.mid")[0].id == "late.mid"
    index.remove(str(tmp_path / "moved"))
    with polyindex.Index.open(index.path) as reopened:
        assert fields(reopened) == {name: {"model": "A"} for name in names} | {"p1.mid": {}}
        assert [best(reopened, seed) for seed in (3, 4, 5, 7)] == [*names, "p1.mid"]


def test_a_piece_that_cannot_be_read_costs_only_itself(tmp_path):
    index = polyindex.Index.create(tmp_path / "ix")
    summary = add(index, {"good": tune(1), "silent": [], "broken": b"MThd", "high": [(0, 200)]})
    assert (ids(index), sorted(summary.skipped)) == (["good"], ["broken", "high", "silent"])
    assert len(index.info()["skipped"]) == 3
    assert "keeps the version" in add(index, {"good": b"MThd"}).skipped["good"]
    assert counts(add(index, {"silent": tune(2)})) == (1, 0, 0, 1)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"new": tune(2), "p1.mid": tune(2)}, "belongs to the indexed file"),
        ({"new": tune(2), "odd": object()}, "odd: cannot read music from object"),
        ({"new#p1": tune(2)}, "id of a pattern"),
        ({None: tune(2)}, "must be text"),
        ([("new", tune(2)), ("new", tune(3))], "two pieces have the name"),
        (tune(2), "by their names"),
        ([(0, 60), (1, 62)], "by their names"),
        ([tune(2)], "by their names"),
        (piece(2), "by their names"),
        (pd.DataFrame({"pitch": [60]}), "by their names"),
        ({"onset": [0, 1], "pitch": [60, 62]}, "by their names"),
        ([{"onset": 0, "pitch": 60}], "by their names"),
        (None, "by their names"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_mistake_changes_nothing(tmp_path, given, cause):
    index = build(tmp_path / "ix", write(tmp_path / "music", numbered([1])))
    with pytest.raises(InputError, match=cause):
        add(index, given)
    assert ids(polyindex.Index.open(index.path)) == ["p1.mid"]


def test_shards_share_out_named_pieces(tmp_path):
    named = {str(seed): tune(seed) for seed in range(8)}
    shards = [polyindex.Index.create(tmp_path / str(k), shard=f"{k}/2") for k in (1, 2)]
    assert sum(add(shard, named).added for shard in shards) == 8
    assert ids(polyindex.Index.open([shard.path for shard in shards])) == list(named)


TABLE = pd.DataFrame(
    {
        "id": ["p1.mid", "p2.mid"],
        "Year Made": [1850, np.nan],
        "takes": pd.array([None, 3], "Int64"),
        "day": pd.to_datetime(["2020-05-01", None]),
    }
)


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        TABLE.set_index("id"),
        TABLE.set_index("id").rename_axis(None),
        TABLE.set_index("id").to_dict("index"),
        TABLE.to_dict("list"),
        TABLE.to_dict("records"),
    ],
)
def test_metadata_in_memory_is_as_from_a_file(tmp_path, table):
    index = build(tmp_path / "ix", write(tmp_path / "music", numbered([1, 2])), metadata=table)
    assert fields(index) == {"p1.mid": {"year_made": "1850", "day": "2020-05-01"}, "p2.mid": {"takes": "3"}}
    assert ids(index, "year_made:[1800 TO 1900]") == ["p1.mid"]


def test_metadata_changes_only_what_it_names(tmp_path):
    index = build(
        tmp_path / "ix", {"a": tune(1), "b": tune(2)}, metadata={"a": {"x": 1, "y": 2}, "b": {"y": 3}}
    )
    add(index, metadata={"a": {"x": None}, "b": {"x": 0}})
    assert fields(index) == {"a": {"y": "2"}, "b": {"x": "0", "y": "3"}}
    with pytest.warns(PolyindexWarning, match="such as 'c'"):
        add(index, metadata={"c": {"x": 1}})
    for table in (7, {"a": "Bach"}, pd.DataFrame({"x": [1]}), {"a": ["Bach"]}):
        with pytest.raises(InputError, match="give a CSV file"):
            add(index, metadata=table)


def test_against_takes_what_add_takes(tmp_path):
    music = write(tmp_path / "music", numbered([1, 2]))
    index, other = build(tmp_path / "ix", music), write(tmp_path / "other", {"p1.mid": 9})

    def verdicts(against):
        return {each.file: each.verdict for each in index.duplicates(against=against, jobs=1)}

    table = pd.DataFrame(index.notes("p2.mid"))
    assert verdicts({"a": piece(1), "b": table, "c": piece(9)}) == {"a": "copy", "b": "copy", "c": "clear"}
    assert verdicts([other / "p1.mid", music / "p2.mid"]) == {"p1.mid": "clear", "p2.mid": "copy"}
    assert verdicts([other, music / "p1.mid"]) == {
        (other / "p1.mid").as_posix(): "clear",
        (music / "p1.mid").as_posix(): "copy",
    }
    printed = command(
        "duplicates", "--index", index.path, "--against", other, "--against", music, "--jobs", 1, "--json"
    )
    assert [each["verdict"] for each in json.loads(printed.stdout)] == ["copy", "copy", "clear"]
    with pytest.warns(PolyindexWarning, match="broken was not checked"):
        assert verdicts({"broken": b"MThd"}) == {"broken": "skipped"}
    with pytest.raises(InputError, match="empty"):
        verdicts([])
