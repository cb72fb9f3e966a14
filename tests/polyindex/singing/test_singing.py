"""Singing as a query, from synthetic pitch tracks and recordings."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import polyindex
from corpus_tools.melody import melody_to_text, read_melody
from polyindex.cli import app
from polyindex.errors import QueryError
from polyindex.evaluation.queries import read_queries
from polyindex.search.source import Upload, read_singing
from tests.music import accompaniment, line, moved, tune, write_midi
from tests.singing import encode, sing, track_to_csv, voice

PIECES = 30
PHRASE = slice(20, 36)
REPEATS = line([67, 67, 67, 69, 69, 72, 72, 72, 71, 71, 64, 64, 65, 62, 62, 62, 70, 70, 60, 60], 0.4)


def melody(seed):
    return tune(seed, 60)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("singing") / "music"
    for seed in range(PIECES):
        tracks = melody(seed), accompaniment(seed, 30)
        write_midi(folder / f"p{seed}.mid", *([sorted(tracks[0] + tracks[1])] if seed % 2 else tracks))
    write_midi(folder / "inner.mid", moved(tune(101, 60), 14), moved(melody(100), -12))
    write_midi(folder / "twice.mid", tune(102, 16) + moved(tune(102, 16), 2, start=20))
    write_midi(folder / "repeats.mid", tune(103, 8) + moved(REPEATS, start=8))
    with polyindex.Index.create(folder.parent / "ix") as index:
        index.add(folder, jobs=1, patterns=False)
        yield index


def table(rows, **manner):
    return Upload(track_to_csv(*sing(rows, **manner)).encode(), "sung.csv")


@pytest.mark.parametrize("breath", [0.06, 0])
@pytest.mark.parametrize("seed", range(6))
def test_a_phrase_is_found_in_its_own_track_or_a_merged_one(index, seed, breath):
    rows = melody(seed)[PHRASE]
    hits = index.search(table(rows, breath=breath, seed=seed))
    assert [hit.id for hit in hits if hit.convincing] == [f"p{seed}.mid"]
    assert [note.pitch for note in hits[0].notes][: len(rows)] == [row[1] for row in rows]
    assert hits[0].start == pytest.approx(rows[0][0], abs=0.01)
    assert hits[0].transposition == 14
    assert hits[0].tempo_ratio == pytest.approx(1.1, abs=0.03)


def test_a_lower_voice_is_found(index):
    best = index.search(table(melody(100)[PHRASE], stretch=0.8))[0]
    assert (best.id, best.convincing) == ("inner.mid", True)
    assert [note.pitch for note in best.notes] == [row[1] - 12 for row in melody(100)[PHRASE]]


def test_repeated_notes_may_run_together(index):
    hits = index.search(table(REPEATS, breath=0))
    assert len(hits.melody.notes) < len(REPEATS)
    assert (hits[0].id, len(hits[0].notes)) == ("repeats.mid", len(REPEATS))


def test_a_long_note_may_be_split(index):
    rows = melody(2)[PHRASE]
    halves = [(onset + length / 2, pitch, length / 2) for onset, pitch, length in rows if length == 1]
    assert halves
    best = index.search(table(sorted(rows + halves)))[0]
    assert (best.id, len(best.notes)) == ("p2.mid", len(rows))


def test_every_place_is_listed(index):
    best = index.search(table(tune(102, 16)))[0]
    assert sorted(place.start for place in [best, *best.places]) == [0, 20]


def test_an_unknown_tune_is_not_convincing(index):
    assert not any(hit.convincing for hit in index.search(table(tune(999, 16))))


def test_the_first_hits_do_not_depend_on_top(index):
    sung = table(melody(3)[PHRASE])
    assert index.search(sung, top=3).to_list() == index.search(sung, top=100).to_list()[:3]


def test_filters_explanations_and_exports_work(index, tmp_path):
    sung = table(melody(3)[PHRASE])
    assert {hit.id for hit in index.search(sung, where="id:p4.mid")} <= {"p4.mid"}
    assert not index.search(sung, where="id:nothing")
    hits = index.search(sung, top=1, explain=True)
    assert hits[0].explanation.value == hits[0].score
    assert len(hits[0].explanation.parts) == len(hits[0].notes) + 1
    assert len(index.export(hits, tmp_path)) == 1


def test_the_notes_heard_can_be_searched_again(index):
    rows = melody(4)[PHRASE]
    text = index.search(table(rows)).read_as
    assert read_melody(text).notes.pitch.tolist() == [row[1] - 14 for row in rows]
    assert index.search(text)[0].id == "p4.mid"


def test_find_says_which_notes_it_heard(index):
    sung = table(melody(4)[PHRASE])
    assert index.find(sung).remarks[0].endswith(index.search(sung).read_as)


def test_other_kinds_of_match_use_the_notes_heard(index):
    assert index.search(table(melody(4)[PHRASE]), match="pitch")[0].id == "p4.mid"


def test_long_singing_says_that_it_was_cut(index):
    hits = index.search(table(melody(4), stretch=1.4))
    assert hits[0].id == "p4.mid"
    assert hits.remarks[0].startswith("using the first 30 seconds")


def test_the_command_line_and_query_files_take_singing(index, tmp_path):
    (tmp_path / "sung.csv").write_bytes(table(melody(5)[PHRASE]).data)
    result = CliRunner().invoke(
        app, ["search", str(tmp_path / "sung.csv"), "--index", str(index.path), "--json"]
    )
    assert json.loads(result.stdout)[0]["id"] == "p5.mid"
    (tmp_path / "queries.jsonl").write_text('{"id": "q", "query": "sung.csv"}')
    assert read_queries(tmp_path / "queries.jsonl") == {"q": tmp_path / "sung.csv"}


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: text.replace("time,frequency", "Time (s), F0 (Hz)"),
        lambda text: text.partition("\n")[2],
        lambda text: "\ufeff" + text.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",0.0\n", ",nan\n"),
        lambda text: text.replace(",0.0\n", ",\n"),
        lambda text: text.replace(",0.0\n", ",-220\n"),
        lambda text: text.replace("\n", ",.9\n").replace("y,.9", "y,confidence").replace(",0.0,.9", ",99,.1"),
    ],
)
def test_pitch_tracks_are_read_as_trackers_write_them(rewrite):
    clean = table(melody(0)[PHRASE])
    other = read_singing(Upload(rewrite(clean.data.decode()).encode(), "a.csv"))
    assert melody_to_text(other) == melody_to_text(read_singing(clean))


def test_a_point_set_is_not_sung():
    assert read_singing(Upload(b"onset,pitch\n0,60\n1,62\n", "a.csv")) is None
    assert read_singing(Upload(b"0,60,60,1,0\n1,62,61,1,0\n", "a.csv")) is None
    assert read_singing(((0, 60), (1, 62))) is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,60\n1,62\n2,64\n3,65\n", "needs the header onset,pitch"),
        ("time,frequency\n0,220\n0.01,high\n", "line 3: the frequency is 'high'"),
        ("time,frequency\n0.02,220\n0.01,220\n", "line 3: the times"),
        ("time,frequency\n0,0\n0.01,0\n", "no singing was heard"),
        ("time,frequency\n0,220\n3600,220\n", "longer than 120 seconds"),
    ],
)
def test_a_bad_pitch_track_names_its_fault(text, cause):
    with pytest.raises(QueryError, match=cause):
        read_singing(Upload(text.encode(), "a.csv"))


@pytest.mark.parametrize(
    ("name", "rate", "container", "codec"),
    [
        ("a.wav", 8000, "wav", "pcm_u8"),
        ("a.flac", 96_000, "flac", "flac"),
        ("a.MP3", 44_100, "mp3", "libmp3lame"),
        ("a.ogg", 48_000, "ogg", "libopus"),
        ("a.m4a", 22_050, "ipod", "aac"),
        ("a.webm", 48_000, "webm", "libopus"),
    ],
)
def test_recordings_are_read_in_stereo_at_any_rate(index, tmp_path, name, rate, container, codec):
    samples = voice(*sing(melody(1)[PHRASE]), rate)
    (tmp_path / name).write_bytes(encode(samples, rate, container, codec, "stereo"))
    best = index.search(str(tmp_path / name))[0]
    assert (best.id, best.convincing) == ("p1.mid", True)


def test_samples_come_with_their_rate_in_either_order(index):
    samples = voice(*sing(melody(1)[PHRASE]))
    columns = (np.column_stack([samples, samples]) * 32767).astype(np.int16)
    assert index.search((samples, 16_000))[0].id == index.search((16_000, columns))[0].id == "p1.mid"


def test_a_high_whistle_keeps_its_octave(index):
    best = index.search((voice(*sing(melody(1)[PHRASE], shift=21.7), harmonics=1), 16_000))[0]
    assert (best.id, best.convincing, best.transposition) == ("p1.mid", True, -22)


@pytest.mark.parametrize("samples", [[], np.zeros(80_000), np.random.default_rng(0).normal(size=80_000)])
def test_silence_and_noise_are_no_query(index, samples):
    with pytest.raises(QueryError, match="no singing was heard"):
        index.search((samples, 16_000))


def test_gliding_speech_is_not_convincing(index):
    time = np.arange(0, 6, 0.01)
    frequency = 130 * 2 ** (0.25 * np.sin(time * 9) + 0.1 * np.sin(time * 2)) * (time % 0.27 < 0.2)
    hits = index.search((voice(time, frequency), 16_000))
    assert any("speech" in remark for remark in hits.remarks)
    assert not any(hit.convincing for hit in hits)


def test_a_band_is_not_convincing(index):
    rows = melody(1)[PHRASE]
    parts = [
        voice(*sing(rows, shift=shift)) * gain for shift, gain in ((0, 1.5), (-4, 0.8), (-15, 0.8), (5, 0.8))
    ]
    hits = index.search((sum(parts), 16_000))
    assert any("several instruments" in remark for remark in hits.remarks)
    assert not any(hit.convincing for hit in hits)


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        ("wav", "pcm_s16le"),
        ("flac", "flac"),
        ("mp3", "libmp3lame"),
        ("ipod", "aac"),
        ("ogg", "libopus"),
        ("webm", "libopus"),
    ],
)
def test_a_cut_off_file_is_refused(container, codec):
    data = encode(voice(*sing(melody(1)[PHRASE])), 16_000, container, codec)
    with pytest.raises(QueryError, match="cut off"):
        read_singing(Upload(data[: len(data) * 2 // 3], "a.wav"))


def test_a_long_recording_is_refused():
    with pytest.raises(QueryError, match="longer than 120 seconds"):
        read_singing(Upload(encode(np.zeros(8000 * 130, np.float32), 8000), "a.wav"))


def test_a_playlist_cannot_name_other_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.wav").write_bytes(encode(voice(*sing(melody(1)[PHRASE]))))
    with pytest.raises(QueryError, match="not audio"):
        read_singing(Upload(b"ffconcat version 1.0\nfile private.wav\n", "a.wav"))


def test_an_empty_index_has_no_hits(tmp_path):
    assert not polyindex.Index.create(tmp_path / "ix").search(table(melody(0)[PHRASE]))


def test_segments_make_no_difference(index, tmp_path):
    files, sung = sorted((index.path.parent / "music").iterdir()), table(melody(7)[PHRASE])
    with polyindex.Index.create(tmp_path / "ix") as parts:
        for some in (files[3:], files[:3]):
            parts.add(*some, jobs=1, patterns=False)
        assert parts.search(sung, top=5).to_list() == index.search(sung, top=5).to_list()


def test_a_recording_that_was_sped_up_is_slowed_down(index):
    best = index.search((voice(*sing(melody(1)[PHRASE])), 4 * 16_000))[0]
    assert (best.id, best.tempo_ratio) == ("p1.mid", pytest.approx(1.1 / 4, abs=0.02))


def test_a_drone_after_the_singing_is_left_out(index):
    drone = voice(np.arange(0, 15, 0.01), np.full(1500, 100.0))
    hits = index.search((np.append(voice(*sing(melody(1)[PHRASE])), drone), 16_000))
    assert [hit.id for hit in hits if hit.convincing] == ["p1.mid"]
    assert len(hits.melody.notes) <= len(melody(1)[PHRASE]) + 1


def test_mains_hum_before_the_singing_is_no_note():
    time, frequency = sing(melody(1)[PHRASE])
    hum = 60 + np.random.default_rng(0).normal(0, 0.5, 100)
    noisy = track_to_csv(np.append(time[:100], time + 1), np.append(hum, frequency))
    heard = read_singing(Upload(noisy.encode(), "a.csv"))
    assert melody_to_text(heard) == melody_to_text(read_singing(table(melody(1)[PHRASE])))


@pytest.mark.parametrize("seed", [0, 2, 4, 6])
def test_a_singer_who_makes_every_step_too_small_is_found_from_a_phrases_start(index, seed):
    rows = [(onset, 66 + 0.6 * (pitch - 66), length) for onset, pitch, length in melody(seed)[:20]]
    best = index.search(table(rows, stretch=0.9))[0]
    assert (best.id, best.start) == (f"p{seed}.mid", 0)
