"""Recordings and pitch tracks as people have them give the notes that clean ones give."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

from corpus_tools.errors import ReadError
from corpus_tools.reading import parse_notes
from polyindex.errors import QueryError
from polyindex.evaluation.queries import read_queries
from polyindex.search.source import Upload, read_singing
from tests.music import line, write_midi
from tests.singing import encode, sing, track_to_csv, voice

RATE = 16_000
PITCHES = [60, 64, 67, 65, 62, 69, 67, 72]
TIME, FREQUENCY = sing(line(PITCHES, 0.5), shift=-5, drift=0)
SAMPLES = voice(TIME, FREQUENCY)


def heard(source):
    return (read_singing(source).notes.pitch + 5).tolist()


def quiet(seconds):
    return np.zeros(seconds * RATE, np.float32)


def test_channels_out_of_phase_do_not_cancel():
    stereo, file = np.column_stack([SAMPLES, -SAMPLES]), io.BytesIO()
    wavfile.write(file, RATE, stereo)
    assert heard((stereo, RATE)) == heard(Upload(file.getvalue(), "A.WAV")) == PITCHES


def test_a_tap_does_not_drown_a_soft_voice():
    tap = np.random.default_rng(0).uniform(-1, 1, 300)
    assert heard((np.concatenate([tap, quiet(1), SAMPLES / 500, tap]), RATE)) == PITCHES


def test_a_sound_long_before_or_after_the_singing_is_left_out():
    cough = SAMPLES[RATE // 4 : RATE // 2]
    assert heard((np.concatenate([cough, quiet(32), SAMPLES, quiet(5), cough]), RATE)) == PITCHES


def test_a_long_pause_does_not_use_up_the_time():
    table = {"time": np.append(TIME, TIME + 50), "frequency": np.tile(FREQUENCY, 2)}
    assert heard(table) == PITCHES * 2


@pytest.mark.filterwarnings("ignore:.*did not use these options")
@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [
        ("adts", "aac", {}),
        ("mp3", "libmp3lame", {"write_xing": "0", "flags": "+qscale", "global_quality": "236"}),
        ("webm", "libopus", {"live": "1"}),
    ],
)
def test_a_file_that_states_no_length_is_not_taken_for_cut_off(container, codec, options):
    assert heard(encode(np.append(quiet(5), SAMPLES), RATE, container, codec, **options)) == PITCHES


def test_a_gap_in_a_recorder_s_clock_is_no_missing_end():
    assert heard(encode(np.append(quiet(2), SAMPLES), RATE, "webm", "libopus", gap=2)) == PITCHES


def test_a_recording_needs_no_name(tmp_path):
    data = encode(SAMPLES)
    (tmp_path / "take").write_bytes(data)
    with open(tmp_path / "take", "rb") as file:
        assert heard(file) == heard(io.BytesIO(data)) == heard(Upload(data, "blob")) == PITCHES


def test_midi_behind_a_tag_is_not_a_recording(tmp_path):
    write_midi(tmp_path / "a.mid", line(PITCHES, 0.5))
    assert read_singing(b"ID3" + bytes(20) + (tmp_path / "a.mid").read_bytes()) is None


def test_a_dataframe_may_be_a_pitch_track():
    table = pd.DataFrame({"Time": TIME, "F0": np.where(FREQUENCY, FREQUENCY, np.nan)})
    assert heard(table) == heard(table.set_index("Time")) == PITCHES
    assert read_singing(table.assign(pitch=60)) is None


def test_midi_numbers_are_not_taken_for_hertz():
    text = track_to_csv(TIME, np.repeat(PITCHES, len(TIME))[:: len(PITCHES)] + 7, "time,pitch")
    with pytest.raises(QueryError, match="MIDI numbers"):
        read_singing(Upload(text.encode(), "a.csv"))


def test_misplaced_sound_is_called_by_its_name():
    with pytest.raises(QueryError, match="need their rate"):
        read_singing(SAMPLES)
    with pytest.raises(ReadError, match="a recording"):
        parse_notes(encode(SAMPLES), "a.WAV")


def test_a_folder_of_queries_may_hold_pitch_tracks(tmp_path):
    (tmp_path / "q1.csv").write_text(track_to_csv(TIME, FREQUENCY))
    (tmp_path / "qrels.csv").write_text("query,piece\nq1,a.mid\n")
    assert read_queries(tmp_path) == {"q1": tmp_path / "q1.csv"}
