import os
import tarfile

import mido
import numpy as np
import pretty_midi
import pytest

from corpus_tools import limits
from corpus_tools.errors import ReadError
from corpus_tools.reading import read_notes, to_notes
from tests.music import notes_of, tune, write_midi


@pytest.mark.parametrize("load", [str, mido.MidiFile, lambda path: pretty_midi.PrettyMIDI(str(path))])
def test_every_source_gives_the_same_notes(tmp_path, load):
    notes = to_notes(load(write_midi(tmp_path / "a.MID", tune(1), names=["Oboe"])))
    np.testing.assert_allclose(np.column_stack((notes.onset, notes.pitch, notes.duration)), tune(1))
    assert notes.track_names == ("Oboe",)
    assert notes.bar.tolist() == notes_of(tune(1)).bar.tolist()


def test_notes_without_durations_last_to_the_next_onset():
    assert to_notes([(1, 64), (0, 60), (0, 67)]).duration.tolist() == [1, 1, 0.5]


@pytest.mark.parametrize(
    "source",
    [
        [60, 128],
        ["C", "D"],
        [True],
        [(0, 128)],
        [(0, 60.5)],
        [(np.nan, 60)],
        [(0, 60, -1)],
        [(0, "C")],
        [(0, 60), (1,)],
        7,
    ],
)
def test_bad_lists_show_the_right_form(source):
    with pytest.raises(ReadError, match="list of"):
        to_notes(source)


def test_unreadable_files_are_named_with_the_cause(tmp_path):
    (tmp_path / "empty.mid").touch()
    (tmp_path / "huge.mid").touch()
    os.truncate(tmp_path / "huge.mid", limits.MAX_FILE_BYTES + 1)
    (tmp_path / "folder.mid").mkdir()
    for name, cause in {
        "empty": "empty",
        "huge": "too large",
        "folder": "a folder",
        "lost": "no such",
    }.items():
        with pytest.raises(ReadError, match=f"{name}.mid: .*{cause}"):
            read_notes(tmp_path / f"{name}.mid")


def test_an_archive_is_not_taken_for_its_first_member(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(write_midi(tmp_path / "a.mid", tune(1)), "a.mid")
    with pytest.raises(ReadError, match="an archive"):
        read_notes(tmp_path / "a.tar")
