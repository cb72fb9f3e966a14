from dataclasses import replace

import pytest

from polyindex import NotFoundError, PolyindexWarning, QueryError
from polyindex.versions.similar import best_first
from tests.music import line, moved, tune, write_midi
from tests.polyindex.versions.songs import build, medley, progression, song, strummed


def relations(hits):
    return {hit.id: hit.relation for hit in hits if hit.convincing}


def test_copies_are_told_from_versions_and_the_piece_is_left_out(songs_index):
    hits = songs_index.similar("song0.mid")
    assert relations(hits) == {
        "=copy [red].mid": "copy",
        "edited.mid": "copy",
        "played.mid": "version",
        "arranged.mid": "version",
    }
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    copy = next(hit for hit in hits if hit.id.startswith("="))
    assert (copy.query_share, copy.share, copy.start) == (1, 1, 3)
    assert (copy.longest.transposition, copy.longest.tempo_ratio) == (5, 0.8)


def test_a_copy_goes_before_a_version_of_the_same_score(songs_index):
    copy = songs_index.similar("song0.mid")[0]
    versions = [replace(copy, id=name, relation="version") for name in "abcdefgh"]
    assert best_first([*versions, copy])[0].relation == "copy"


def test_an_indexed_file_is_left_out_but_a_copy_of_it_elsewhere_finds_it(songs_index, tmp_path):
    assert songs_index.similar(songs_index.path.parent / "music/song0.mid") == songs_index.similar(
        "song0.mid"
    )
    assert relations(songs_index.similar(write_midi(tmp_path / "a.mid", *song(2)))) == {"song2.mid": "copy"}


def test_a_borrowed_passage_is_placed_in_both_pieces(songs_index):
    hit, source = songs_index.similar("quoting.mid")[0], tune(1, 120)
    assert (hit.id, hit.relation, hit.convincing) == ("song1.mid", "passage", True)
    assert (hit.longest.query_start, hit.longest.transposition) == (40, -3)
    assert (hit.start, hit.end) == (source[40][0], source[70][0])
    assert (hit.query_share, hit.share) == pytest.approx((30 / 210, 30 / 120), abs=0.03)


def test_a_short_generated_file_finds_its_source(songs_index):
    (hit,) = songs_index.similar(moved(tune(3, 120)[50:66], -4, 1.3))
    assert (hit.id, hit.relation, hit.convincing, hit.query_share) == ("song3.mid", "passage", True, 1)


def test_sections_in_another_order_are_separate_passages(tmp_path):
    first, second = song(1, 60), song(2, 60)
    index = build(tmp_path, {"ab": medley(first, second), "ba": medley(second, first)})
    (hit,) = index.similar("ab.mid")
    assert (hit.relation, hit.query_share, hit.share) == ("version", 1, 1)
    assert [passage.start > passage.query_start for passage in hit.passages] == [True, False]


def test_another_strumming_is_found_by_its_harmony(songs_index):
    other = moved(strummed(progression(1), 0.4, octave=1), -15, 1.05)
    (hit,) = songs_index.similar(other)
    assert (hit.id, hit.relation, hit.convincing) == ("strummed.mid", "harmony", True)
    assert (hit.longest.transposition, hit.longest.tempo_ratio) == pytest.approx((3, 1.05), abs=0.02)
    assert min(hit.query_share, hit.share) > 0.9
    assert not songs_index.similar(strummed(progression(2), 0.25))


def test_a_loop_of_chords_is_no_hit(tmp_path):
    loop = [(0, 4), (7, 4), (9, 3), (5, 4)]
    index = build(tmp_path, {"one": [strummed(loop * 14, 0.25)], "other": [strummed(loop * 12, 0.5, 1)]})
    assert not index.similar("one.mid")


def test_top_and_where_narrow_the_hits(songs_index):
    assert songs_index.similar("song0.mid", top=2) == songs_index.similar("song0.mid")[:2]
    assert [hit.id for hit in songs_index.similar("song0.mid", where="title:played")] == ["played.mid"]
    assert not songs_index.similar("song0.mid", where="title:nothing")


@pytest.mark.parametrize(
    "notes",
    [[(0, 60)], [(0, 60), (0, 64), (0, 67)], line([60] * 500), [(0, 0), (9000, 127)], tune(77, 200)],
    ids=["one note", "one chord", "one pitch", "far apart", "new tune"],
)
@pytest.mark.filterwarnings("ignore:the piece is too short")
def test_unrelated_and_degenerate_queries_find_nothing(songs_index, notes):
    assert not relations(songs_index.similar(notes))


def test_finding_nothing_for_a_few_notes_comes_with_a_warning(songs_index):
    with pytest.warns(PolyindexWarning, match="too short to judge"):
        assert not songs_index.similar(tune(3, 120)[:3])


def test_bad_queries_name_the_cause(songs_index, tmp_path):
    (tmp_path / "empty.mid").touch()
    with pytest.raises(NotFoundError, match="neither a piece of the index nor a file"):
        songs_index.similar("missing.mid")
    with pytest.raises(QueryError, match="empty file"):
        songs_index.similar(tmp_path / "empty.mid")
    with pytest.raises(QueryError, match="at least 1"):
        songs_index.similar("song0.mid", top=0)


def test_results_do_not_depend_on_the_history_of_the_index(tmp_path):
    kept = {"a": song(0), "b": [tune(0, 120)], "c": song(1)}
    changed = build(tmp_path / "changed", {"a": song(0), "gone": song(0)})
    fresh = build(tmp_path / "fresh", kept)
    for name, tracks in kept.items():
        write_midi(tmp_path / f"changed/music/{name}.mid", *tracks)
    (tmp_path / "changed/music/gone.mid").unlink()
    changed.add(tmp_path / "changed/music", patterns=False, jobs=1)
    assert [hit.id for hit in fresh.similar("a.mid")] == ["b.mid"]
    assert (changed.similar("a.mid"), changed.duplicates(jobs=1)) == (
        fresh.similar("a.mid"),
        fresh.duplicates(jobs=1),
    )
