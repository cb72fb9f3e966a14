import json

import pytest
from typer.testing import CliRunner

from polyindex.cli import app
from polyindex.errors import InputError, PolyindexWarning
from polyindex.patterns import mirex
from polyindex.patterns.finding import discover
from tests.music import line, moved, write_midi
from tests.polyindex.patterns.pieces import rondo


def run(*arguments):
    return CliRunner().invoke(app, ["discover", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def midi(tmp_path):
    return write_midi(tmp_path / "rondo.mid", rondo())


@pytest.fixture
def triplets(tmp_path):
    rows = [f"{onset * 4 / 3 - 1:.5f},{pitch}" for onset, pitch, _ in rondo()]
    (tmp_path / "rondo.csv").write_text("\n".join(["onset,pitch", *rows]))
    return tmp_path / "rondo.csv"


def test_the_table_lists_bars(midi):
    assert run(midi).stdout.splitlines()[1].endswith("1, 13, 25")


def test_json_indexes_its_own_notes(midi):
    document = json.loads(run(midi, "--json", "--preset", "paper", "--set", "a=2/3").stdout)
    occurrences = document["patterns"][0]["occurrences"]
    assert [document["notes"]["onset"][each["indices"][0]] for each in occurrences] == [0, 24, 48]


def test_a_point_set_keeps_its_own_onsets(triplets):
    lines = run(triplets, "--format", "mirex", "--set", "themes.count=0").stdout.splitlines()
    assert lines[:2] == ["pattern1", "occurrence1"]
    assert [text.split(",")[0] for text in lines[2:9:3]] == ["-1.00000", "-0.66667", "-0.33333"]


def test_a_truth_with_rounded_onsets_and_blank_lines_scores_in_full(triplets, tmp_path):
    listing = mirex.listing(discover(triplets))
    rounded = [[[(round(onset, 3), pitch) for onset, pitch in notes] for notes in each] for each in listing]
    text = mirex.to_text(rounded).replace("occurrence", "\nOccurrence").replace("\n", "\r\n")
    (tmp_path / "truth.txt").write_bytes(text.encode("utf-8-sig"))
    measures = json.loads(run(triplets, "--truth", tmp_path / "truth.txt", "--json").stdout)["measures"]
    assert tuple(measures) == mirex.MEASURES
    assert {value for parts in measures.values() for value in parts.values()} == {1}


def test_the_two_occurrence_thresholds_differ(midi):
    patterns = discover(midi, themes={"count": 0})
    measures = mirex.measure(patterns, [[notes[:96] for notes in mirex.listing(patterns)[0]]])
    assert measures["occurrence_0.5"]["f1"] == pytest.approx(2 / 3)
    assert measures["occurrence_0.75"]["f1"] == 0


def test_nothing_found_scores_nothing_and_a_foreign_truth_warns():
    with pytest.warns(PolyindexWarning, match="not in the piece"):
        measures = mirex.measure(discover(moved(line([60, 62]), 1)), [[[(0.0, 20.0)]]])
    assert {value for parts in measures.values() for value in parts.values()} == {0}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "no patterns"), ("pattern1\n0, 60", "line 2"), ("pattern1\noccurrence1", "no notes")],
)
def test_a_bad_truth_file_is_explained(midi, tmp_path, text, cause):
    (tmp_path / "truth.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        run(midi, "--truth", tmp_path / "truth.txt")


def test_the_three_plots(midi, tmp_path):
    titles = {"plot": "section, 144 notes", "plot-similarity": "categories", "plot-scores": "fingerprints"}
    run(midi, *(f"--{option}={tmp_path / option}.svg" for option in titles))
    for option, title in titles.items():
        assert title in (tmp_path / f"{option}.svg").read_text()


@pytest.mark.parametrize(
    ("option", "cause"), [("--plot=roll.mid", "end the name"), ("--set=b", "NAME=VALUE")]
)
def test_a_bad_option_is_explained(midi, option, cause):
    with pytest.raises(InputError, match=cause):
        run(midi, option)


def test_a_plot_makes_its_folder_and_two_may_not_share_a_name(midi, tmp_path):
    picture = tmp_path / "new" / "roll.svg"
    with pytest.raises(InputError, match="another name"):
        run(midi, "--plot", picture, "--plot-scores", picture)
    run(midi, "--plot", picture)
    assert "C4" in picture.read_text()


def test_a_piece_without_pitched_notes_is_explained(tmp_path):
    with pytest.raises(InputError, match="no pitched notes"):
        run(write_midi(tmp_path / "silence.mid", []))
