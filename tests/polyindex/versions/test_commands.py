import csv
import json

import pytest
from typer.testing import CliRunner

from polyindex import InputError
from polyindex.cli import app
from tests.music import write_midi
from tests.polyindex.versions.songs import song


@pytest.fixture
def run(songs_index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POLYINDEX", str(songs_index.path))
    return lambda *words: CliRunner().invoke(app, words, catch_exceptions=False)


def read_rows(name):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_similar_as_json_table_and_csv(run, songs_index):
    hits = json.loads(run("similar", "song0.mid", "--json", "--csv", "hits.csv").stdout)
    assert hits == [hit.to_dict() for hit in songs_index.similar("song0.mid")]
    assert {"id", "score", "start", "end", "longest", "passages", "query_share", "share"} <= set(hits[0])
    assert [float(row["score"]) for row in read_rows("hits.csv")] == [hit["score"] for hit in hits]
    table = run("similar", "quoting.mid", "--passages").stdout.splitlines()
    assert table[1].split()[2:4] == ["passage", "song1.mid"]
    assert table[table.index("1. song1.mid") + 2].startswith("0:40.0-")


def test_no_hits_is_an_empty_list_and_a_remark(run):
    result = run("similar", "strummed.mid", "--json")
    assert (json.loads(result.stdout), result.stderr) == ([], "No other piece shares music with it.\n")


def test_a_file_with_the_name_of_an_id_can_be_asked_for(run, tmp_path):
    write_midi(tmp_path / "song0.mid", *song(6))
    assert "write ./song0.mid" in run("similar", "song0.mid").stderr
    assert json.loads(run("similar", "./song0.mid", "--json").stdout)[0]["id"] == "song6.mid"


def test_clusters_keep_names_as_text(run):
    result = run("duplicates", "--jobs", "1", "--csv", "clusters.csv")
    assert "=copy [red].mid" in result.stdout
    assert "Near-identical copies: 2. Further versions: 2. Different pieces: 10." in result.stderr
    assert [row["copy_of"] for row in read_rows("clusters.csv")] == ["", *["'=copy [red].mid"] * 2, "", ""]
    assert len(json.loads(run("duplicates", "--jobs", "1", "--json").stdout)[0]["members"]) == 5


def test_against_accounts_for_every_file(run, tmp_path):
    write_midi(tmp_path / "test/\x1b[31m.mid", *song(4))
    write_midi(tmp_path / "test/new, ü.mid", *song(70))
    result = run("duplicates", "--against", "test", "--csv", "test/overlap.csv")
    assert result.stdout.splitlines()[1].split()[:4] == ["\\x1b[31m.mid", "1.000", "copy", "song4.mid"]
    assert "Files: 2 (copy: 1, clear: 1)." in result.stderr
    assert [(row["file"], row["verdict"], row["id"]) for row in read_rows("test/overlap.csv")] == [
        ("\\x1b[31m.mid", "copy", "song4.mid"),
        ("new, ü.mid", "clear", ""),
    ]


def test_csv_never_replaces_music(run, tmp_path):
    before = write_midi(tmp_path / "a.mid", *song(0)).read_bytes()
    with pytest.raises(InputError, match="music file"):
        run("similar", "song0.mid", "--csv", "a.mid")
    assert (tmp_path / "a.mid").read_bytes() == before


def test_split_as_json_table_and_csv(run):
    result = run(
        "split", "--test", "0.2", "--validation", "0.2", "--seed", "3", "--json", "--csv", "sides.csv"
    )
    rows = json.loads(result.stdout)
    assert read_rows("sides.csv")[1:] == [row | {"group": str(row["group"])} for row in rows[1:]]
    assert "Pieces: 14. Groups: 10, the largest of 5. Train: 8 (57.1%)." in result.stderr
    assert run("split").stdout.splitlines()[0].split() == list(rows[0]) == ["id", "group", "side"]
