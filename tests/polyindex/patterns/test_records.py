import json
import shutil
from dataclasses import replace
from operator import attrgetter

import mido
import pytest

import polyindex
from tests.music import moved, tune, write_midi
from tests.polyindex.indexing.building import build, command
from tests.polyindex.patterns.pieces import fugue, played, rondo

THEME = tune(1, 20)
THEME_ID = "bach/thrice.mid#p1"


@pytest.fixture(scope="module")
def music(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patterns") / "music"
    write_midi(folder / "bach/thrice.mid", THEME + moved(THEME, 5, start=16) + moved(THEME, start=40))
    write_midi(folder / "bach/twice.mid", tune(2, 40) + tune(2, 40, start=32))
    write_midi(folder / "once.mid", tune(3, 12) + moved(THEME, -4, 1.5, start=10))
    return folder


@pytest.fixture(scope="module")
def index(music):
    return build(music.parent / "ix", music, patterns=True)


def test_a_record_holds_the_exemplar_and_its_occurrences(index):
    pattern = index.pattern(THEME_ID)
    assert (pattern.piece, pattern.size, pattern.notes, pattern.limited) == ("bach/thrice.mid", 20, THEME, "")
    found = [(each.start, each.bar, each.transposition, each.score) for each in pattern.occurrences]
    assert found == [(0, 1, 0, 1), (16, 9, 5, 1), (40, 21, 0, 1)]
    assert pattern.occurrences[1].indices == list(range(20, 40))
    assert index.info()["patterns"] == len(index.patterns()) > len(index.patterns("bach/twice.mid")) > 0


@pytest.mark.parametrize("seed", range(3))
def test_stored_patterns_are_those_of_the_file(tmp_path, seed):
    path = write_midi(tmp_path / "music/played.mid", played(rondo() + moved(fugue(), start=60), seed))
    stored = build(tmp_path / "ix", path.parent, patterns=True).patterns("played.mid")
    fields = attrgetter("kind", "rating", "category_size", "indices", "occurrences")
    assert list(map(fields, stored)) == list(map(fields, polyindex.discover(path))) != []


def test_patterns_by_field(index):
    assert [each.id for each in index.patterns(where="occurrences:>=3 size:[8 TO 30] composer:bach")] == [
        THEME_ID
    ]
    assert not index.patterns(where="size:>1000")


@pytest.mark.parametrize("method", ["melody", "nested"])
def test_patterns_by_melody_and_by_words(index, method):
    hit = index.search_patterns(moved(THEME[4:14], 2), method=method)[0]
    assert (hit.id, hit.piece, hit.start) == (THEME_ID, "bach/thrice.mid", THEME[4][0])


def test_pieces_by_their_best_exemplar(index):
    hits = index.search(THEME, method="patterns")
    assert (hits[0].id, hits[0].pattern) == ("bach/thrice.mid", THEME_ID)
    assert len({hit.id for hit in hits}) == len(hits)
    assert "once.mid" not in [hit.id for hit in hits]


def test_a_pattern_is_a_query(index):
    assert {hit.id for hit in index.search(THEME_ID) if hit.convincing} == {"bach/thrice.mid", "once.mid"}
    with pytest.raises(polyindex.NotFoundError, match="no pattern"):
        index.search("once.mid#p99")


def test_patterns_leave_the_hits_on_pieces_alone(index, music, tmp_path):
    without = build(tmp_path / "ix", music)
    for method in ("melody", "bm25", "nested"):
        hits = [replace(hit, theme=None, is_theme=None) for hit in index.search(THEME, method=method)]
        assert hits == without.search(THEME, method=method)
    assert "holds no patterns" in without.search(THEME, method="patterns").remarks[0]


def test_a_hit_says_whether_it_is_a_theme(index):
    themes = {hit.id: (hit.theme, hit.is_theme) for hit in index.search(THEME[4:16])}
    assert themes["bach/thrice.mid"] == (THEME_ID, True)
    assert themes["once.mid"] != themes["bach/thrice.mid"]
    table = command("search", *(pitch for _, pitch, _ in THEME), "--index", index.path).stdout
    assert " theme " in table
    assert " #p1 " in table


def test_a_theme_s_id_follows_its_piece_s_among_several_indexes(index, tmp_path):
    copy = shutil.copytree(index.path, tmp_path / "copy")
    both = polyindex.Index.open([index.path, copy])
    themes = {hit.theme for hit in both.search(THEME) if hit.id.endswith("thrice.mid")}
    assert themes == {THEME_ID, f"copy:{THEME_ID}"}


def test_a_doubling_is_the_theme_and_its_accompaniment_is_not(tmp_path):
    bass, statement = moved(tune(7, 20), -30), THEME + moved(THEME, -12)
    rows = statement + bass + moved(THEME, start=16) + moved(THEME, start=40)
    write_midi(tmp_path / "music/piece.mid", sorted(rows))
    index = build(tmp_path / "ix", tmp_path / "music", patterns=True)
    doubling = "#exact(" + " ".join(str(pitch - 12) for _, pitch, _ in THEME[:10]) + ")"
    for query, theme in (
        (doubling, "piece.mid#p1"),
        (statement[:10] + bass[:10], "piece.mid#p1"),
        (bass, None),
    ):
        [hit] = index.search(query)
        assert (hit.theme, hit.is_theme) == (theme, theme is not None)


def test_the_commands(index, tmp_path, monkeypatch):
    monkeypatch.setenv("POLYINDEX", str(index.path))
    assert THEME_ID in command("patterns", "list", "bach/thrice.mid").stdout
    assert THEME_ID in command("patterns", "search", *(pitch for _, pitch, _ in THEME)).stdout
    assert "of 20 notes" in command("patterns", "show", THEME_ID).stdout
    shown = command("patterns", "show", THEME_ID, "--json", "--export", tmp_path).stdout
    assert json.loads(shown) == index.pattern(THEME_ID).to_dict()
    played = mido.MidiFile(tmp_path / "bach-thrice-p1.mid")
    assert [m.note for m in played if m.type == "note_on" and m.velocity] == [note[1] for note in THEME]


def test_an_export_replaces_no_music(index, tmp_path):
    export = ["patterns", "show", THEME_ID, "--index", index.path, "--export", tmp_path / "new/theme.mid"]
    assert command(*export).exit_code == 0
    with pytest.raises(polyindex.InputError, match="give the output another name"):
        command(*export)
