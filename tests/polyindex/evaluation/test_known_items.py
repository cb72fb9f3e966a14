import numpy as np
import pytest

import polyindex
from polyindex import InputError, evaluate, make_queries
from tests.music import line, tune, write_midi


def test_a_query_is_a_phrase_of_the_tune_in_another_key_and_tempo(tunes_index):
    made = make_queries(tunes_index, count=8, where="path:p7.mid")
    onsets, pitches, _ = np.array(tune(7, 60)).T
    assert len(made.queries) == 8
    for name, notes in made.queries.items():
        times, steps, _ = np.array(notes).T
        windows = np.lib.stride_tricks.sliding_window_view(pitches, len(notes))
        (start,) = np.flatnonzero(np.ptp(windows - steps, axis=1) == 0)
        stretch = np.diff(times) / np.diff(onsets[start : start + len(notes)])
        assert made.qrels[name] == {"p7.mid": 1}
        assert 12 <= len(notes) <= 18
        assert steps[0] != pitches[start]
        assert np.ptp(stretch) < 0.01 < abs(stretch[0] - 1)


def test_the_seed_decides_and_errors_keep_the_pieces(tunes_index):
    clean, sloppy = (make_queries(tunes_index, count=15, errors=errors) for errors in (False, True))
    assert clean == make_queries(tunes_index, count=15) != make_queries(tunes_index, count=15, seed=1)
    assert len({piece for grades in clean.qrels.values() for piece in grades}) == 15
    assert sloppy.qrels == clean.qrels
    assert any(len(sloppy.queries[name]) != len(notes) for name, notes in clean.queries.items())
    assert evaluate(tunes_index, sloppy.queries, sloppy.qrels).weighted_precision_at_15 > 0.8


def test_figuration_is_no_melody(tmp_path):
    write_midi(tmp_path / "music/alberti.mid", line([48, 55, 52, 55] * 30))
    with polyindex.Index.create(tmp_path / "ix") as index:
        index.add(tmp_path / "music", patterns=False, jobs=1)
        with pytest.raises(InputError, match="no piece has a melody"):
            make_queries(index)
