import random

import mido
import pytest
from whoosh.index import open_dir

import polyindex
from corpus_tools.melody import read_melody
from polyindex import Index, QueryError
from polyindex.melody.query import MelodyQuery
from tests.music import accompaniment, moved, tune, write_midi
from tests.polyindex.melody.tunes import THEME


def test_a_hit_says_where_and_how(index):
    hit = index.search(moved(THEME, 1, stretch=2))[0]
    assert (hit.id, hit.convincing, hit.track, hit.track_name) == ("twice.mid", True, 1, "Right")
    assert hit.score > 0.98
    places = sorted([hit, *hit.places], key=lambda place: place.start)
    assert [(p.start, p.bar, p.beat, p.transposition) for p in places] == [(8, 5, 1, 2), (24, 13, 1, -3)]
    assert hit.end - hit.start == THEME[-1][0] + THEME[-1][2]
    assert (hit.tempo_ratio, hit.matched, hit.missed) == (2, list(range(16)), [])
    assert hit.notes == moved(THEME, 1 + hit.transposition, start=hit.start)
    assert index.notes(hit.id).pitch[hit.indices].tolist() == [note.pitch for note in hit.notes]


@pytest.mark.parametrize(
    ("piece", "query"),
    [
        ("inner.mid", tune(101, 18)),
        ("slow.mid", tune(103, 14)),
        ("long.mid", tune(102, 300)[50:250]),
        ("long.mid", tune(102, 300)[200:212]),
    ],
)
def test_any_voice_key_tempo_and_length(index, piece, query):
    hit = index.search(moved(query, -7, stretch=0.6))[0]
    assert (hit.id, hit.transposition, hit.missed) == (piece, 7, [])


def test_a_half_remembered_tune(index):
    rng = random.Random(0)
    query = [(onset + rng.uniform(0, 0.05), pitch, length) for onset, pitch, length in THEME]
    query[4] = (query[4][0], query[4][1] + 1, 0.25)
    query[8] = (query[8][0], query[8][1] + 6, 0.25)
    del query[12]
    hit = index.search(query)[0]
    assert (hit.id, hit.altered, hit.missed, hit.convincing) == ("twice.mid", [4], [8], True)
    assert hit.score < index.search(THEME)[0].score - 0.1


def test_a_tune_that_passes_between_the_hands_finds_its_own_file(tmp_path):
    hands = [[note for step, note in enumerate(THEME) if step // 3 % 2 == hand] for hand in (0, 1)]
    write_midi(tmp_path / "music/hands.mid", *hands)
    index = Index.create(tmp_path / "ix", "melody")
    index.add(tmp_path / "music", patterns=False, jobs=1)
    hit = index.search(tmp_path / "music/hands.mid")[0]
    assert (hit.missed, hit.score > 0.95) == ([], True)


def test_of_two_flawed_matches_the_louder_line_and_the_shorter_piece_win(tmp_path):
    chords = [(onset, pitch, length, 64) for onset, pitch, length in accompaniment(1, 8)]
    for name, velocity, rest in (("loud", 90, []), ("soft", 40, []), ("soft, long", 40, tune(7, 3000, 20))):
        write_midi(tmp_path / f"music/{name}.mid", [(*note, velocity) for note in THEME], chords, rest)
    index = Index.create(tmp_path / "ix", "melody")
    index.add(tmp_path / "music", patterns=False, jobs=1)
    hits = index.search([*THEME[:6], (THEME[6][0], 30, 0.25), *THEME[7:]])
    assert [hit.id for hit in hits] == ["loud.mid", "soft.mid", "soft, long.mid"]
    assert hits[0].score > hits[1].score > hits[2].score


def test_chance_is_called_chance(index):
    for seed in range(200, 210):
        hits = index.search(tune(seed, 16))
        assert not any(hit.convincing for hit in hits)
        assert hits.remarks[0].startswith("Nothing")


def test_a_filter_applies_before_the_cut(index):
    query = tune(3, 80)[:5]
    assert index.search(query, top=1)[0].id == "other/3.mid"
    assert [hit.id for hit in index.search(query, top=1, where="path:long")] == ["long.mid"]
    nothing = index.search(THEME, where="title:absent")
    assert (nothing, nothing.remarks) == ([], ["Nothing passes the filter."])


def test_the_explanation_adds_up(index):
    hit = index.search([*THEME[:6], (THEME[6][0], 30, 0.25), *THEME[7:]], explain=True)[0]
    assert sum(part.value for part in hit.explanation.parts) / 16 == pytest.approx(hit.score, abs=1e-4)
    assert hit.explanation.parts[6].label.endswith("missed")


def test_the_length_of_a_query(index):
    assert index.search(THEME[:4])[0].score > 0.95
    with pytest.raises(QueryError, match="at least 4 notes, and this one has 3"):
        index.search("C4 D4 E4")
    hits = index.search(tune(102, 300))
    assert (hits[0].id, len(hits[0].matched)) == ("long.mid", 200)
    assert "first 200 of the melody's 300" in hits.remarks[0]


@pytest.mark.parametrize("query", ["C4 C4 C4 C4 C4", "0 127 0 127 0", "C4:1e-3 D4:900 E4:1e-3 F4:900"])
@pytest.mark.parametrize("match", ["both", "contour", "diatonic"])
def test_extreme_queries_score_in_range(index, query, match):
    hits = index.search(query, match=match)
    assert all(0 < hit.score <= 1 for hit in hits)
    assert hits or hits.remarks == ["Nothing matches."]
    assert hits or match != "contour" or "C4 C4" in query  # any zigzag has the other two contours


def test_a_query_file_gives_its_top_line_or_a_track(index, tmp_path):
    path = write_midi(tmp_path / "q.mid", moved(tune(103, 14), -24), THEME, names=["Bass", "Tune"])
    hits = index.search(path, top_line=True)
    assert (hits[0].id, hits.remarks[0][:30]) == ("twice.mid", "using the top line of 2 tracks")
    hits = index.search(mido.MidiFile(path), track="bass")
    assert (hits[0].id, hits.remarks) == ("slow.mid", ["using track 0 (Bass)"])
    one_track = write_midi(tmp_path / "one.mid", THEME + accompaniment(0, 4))
    assert index.search(one_track, top_line=True)[0].id == "twice.mid"


def test_it_is_a_whoosh_query(index):
    with open_dir(index.path).searcher() as searcher:
        best = searcher.search(MelodyQuery(read_melody(THEME)), limit=1)[0]
        assert (best["id"], best.score) == ("twice.mid", index.search(THEME)[0].score)


def test_an_excerpt_has_the_match_on_its_own_track(index, tmp_path):
    hits = index.search(THEME, top=1)
    first, second = (index.export(hits, tmp_path)[0] for _ in range(2))
    assert (first.name, second.name) == ("01-twice.mid", "01-twice-2.mid")
    tracks = [
        [m.note for m in track if m.type == "note_on" and m.velocity] for track in mido.MidiFile(first).tracks
    ]
    assert [note.pitch for note in hits[0].notes] in tracks
    assert sum(map(len, tracks)) > len(THEME)


def test_an_explanation_spells_notes_as_they_were_typed_or_written(tmp_path):
    index = polyindex.Index.create(tmp_path / "ix", "melody")
    pieces = {"unspelt": [72, 75, 79, 80, 79, 77, 75], "spelt": "F4 Ab4 C5 Db5 C5 Bb4 Ab4"}
    index.add(pieces, patterns=False, jobs=1)
    hits = index.search("C4 Eb4 G4 Ab4 G4 F4 Eb4", explain=True)
    labels = {hit.id: hit.explanation.parts[1].label.split(" at ")[0] for hit in hits}
    assert labels == {"unspelt": "note 2, Eb4: Eb5", "spelt": "note 2, Eb4: Ab4"}
