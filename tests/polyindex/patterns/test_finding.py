import random

import numpy as np
import pytest

import polyindex
from corpus_tools.notes import Notes
from polyindex.errors import InputError
from polyindex.patterns.finding import discover, load_preset
from polyindex.patterns.textures import texture_of
from tests.music import line, moved, notes_of
from tests.polyindex.patterns.pieces import ENTRIES, fugue, motivic, passage, played, rondo

PRESETS = ["default", "motifs", "paper", "sections", "cosiatec", "siatec-compress"]


def the(kind, patterns):
    [pattern] = [pattern for pattern in patterns if pattern.kind == kind]
    return pattern


def starts(pattern):
    return [occurrence.start for occurrence in pattern.occurrences]


@pytest.mark.parametrize(
    ("preset", "kind"), [("default", "section"), ("paper", "pattern"), ("sections", "pattern")]
)
def test_a_refrain_is_found_with_its_bars_and_transposition(preset, kind):
    refrain = the(kind, polyindex.discover(notes_of(rondo(lambda rows: moved(rows, 12))), preset))
    assert refrain.indices == list(range(144))
    places = [
        (each.start, each.end, each.bar, each.transposition, each.exact) for each in refrain.occurrences
    ]
    assert places == [(0, 12, 1, 0, True), (24, 36, 13, 0, True), (48, 60, 25, 12, True)]


def test_an_inexact_occurrence_holds_only_the_matched_notes():
    def varied(rows):
        return [row for place, row in enumerate(rows) if place % 12 != 5] + line([105] * 6, 1.0, 49.125)

    patterns = discover(notes_of(rondo(varied)))
    reprise = the("section", patterns).occurrences[2]
    assert (reprise.exact, len(reprise.indices)) == (False, 132)
    assert reprise.score == 0.917
    assert 105 not in patterns.notes.pitch[reprise.indices]


@pytest.mark.parametrize("seed", range(3))
def test_a_performance_has_the_sections_of_its_score(seed):
    notes = notes_of(played(rondo(), seed))
    assert not texture_of(notes, load_preset()).ticks
    refrain = the("section", discover(notes))
    assert [each.indices[0] for each in refrain.occurrences] == pytest.approx([0, 288, 576], abs=3)
    assert refrain.size == pytest.approx(144, abs=6)


def test_a_sequence_that_lags_behind_its_grid_is_on_it():
    assert texture_of(notes_of(moved(rondo(), start=0.016)), load_preset()).ticks == 2


def test_doubled_parts_are_not_repeats():
    rows = passage(1, 0, 30)
    onsets, pitches, lengths = zip(*rows, *rows, *moved(rows, 24), strict=True)
    assert not discover(Notes.of(onsets, pitches, lengths, track=np.repeat([0, 1, 2], len(rows))))
    assert the("section", discover(notes_of(rondo() * 2))).size == 144


def test_the_file_s_spelling_comes_before_ps13():
    rows = line([60, 63, 67])
    assert texture_of(notes_of(rows), load_preset()).pitches.tolist() == [60, 62, 64]
    assert texture_of(notes_of(rows, morphetic=[60, 61, 64]), load_preset()).pitches.tolist() == [60, 61, 64]


def test_a_fugue_s_entries_are_labelled():
    patterns = discover(notes_of(fugue()))
    subject = the("subject", patterns)
    assert (subject.size, starts(subject)) == (12, ENTRIES)
    labels = [each.transform for each in subject.occurrences]
    assert labels == ["", "tonal answer", "", "", "", "inversion", "augmentation"]
    companion = the("countersubject", patterns)
    assert (companion.size, starts(companion)) == (10, [4.5, 12.5, 20.5, 28.5])


def test_a_played_fugue_with_a_slip_keeps_its_subject():
    subject = the("subject", discover(notes_of([*played(fugue()), (0.56, 83, 0.03)])))
    assert subject.size == pytest.approx(12, abs=1)
    assert len(subject.occurrences) == len(ENTRIES)


def test_motifs_finds_a_figure_at_every_height():
    patterns = discover(notes_of(motivic()), "motifs", motifs={"count": 1})
    motif = the("motif", patterns)
    assert (motif.size, starts(motif)) == (5, list(range(0, 32, 4)))


@pytest.mark.parametrize("preset", ["cosiatec", "siatec-compress"])
def test_a_baseline_s_segments_are_whole_windows(preset):
    notes = notes_of(line([60, 64, 62, 67]) + line([60, 64, 62, 67], start=4) + [(4.25, 90, 0.25)])
    for segments, sizes in ((False, [4, 4]), (True, [4, 5])):
        assert [
            len(each.indices) for each in discover(notes, preset, segments=segments)[0].occurrences
        ] == sizes


def test_a_windowed_or_capped_piece_says_so():
    twice = notes_of(rondo() + moved(rondo(), start=60))
    assert not discover(twice).limited
    windowed = discover(twice, max_points=720)
    assert "2 separate windows" in windowed.limited
    assert sorted(starts(each) for each in windowed if each.kind == "section") == [[0, 24, 48], [60, 84, 108]]
    assert "so repetitive" in discover(notes_of(line([60, 64, 67] * 100)), "paper", max_trawled=1000).limited


@pytest.mark.parametrize("preset", PRESETS)
def test_any_piece_gives_well_formed_patterns(preset):
    rng = random.Random(0)
    pieces = [line([60] * size) for size in (1, 2, 3, 9, 70)] + [line([0, 127] * 20), line(range(30, 90), 0)]
    pieces += [
        [(rng.random() * 9, rng.randrange(60, 64), rng.choice([0, 1])) for _ in range(n)] for n in (5, 90)
    ]
    for rows in pieces:
        for pattern in discover(notes_of(rows), preset):
            assert len(pattern.occurrences) > 1 or preset in ("paper", "sections")
            assert pattern.indices in [each.indices for each in pattern.occurrences]
            for each in pattern.occurrences:
                assert 0 < each.score <= 1
                assert (np.diff(each.indices) > 0).all()
    assert not discover(Notes.of([], []), preset)


def test_the_paper_s_presets_have_its_values():
    paper, sections = load_preset("paper"), load_preset("sections")
    assert (paper.r, paper.a, paper.b, paper.c, paper.vectors) == (1, 4 / 5, 10, 1 / 2, 0)
    assert (sections.r, sections.a, sections.b) == (1, 1, 50)


def test_a_preset_file_changes_only_what_it_names(tmp_path):
    (tmp_path / "mine.toml").write_text("b = 12\n[themes]\ncount = 2\n")
    preset = load_preset(tmp_path / "mine.toml", themes={"min_size": 8})
    assert (preset.b, preset.themes.count, preset.themes.min_size, preset.a) == (12, 2, 8, load_preset().a)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [({"a": 2}, "a must be from"), ({"themes": {"cuont": 1}}, "cuont"), ({"region": "box"}, "region")],
)
def test_a_bad_setting_is_named(overrides, cause):
    with pytest.raises(InputError, match=cause):
        load_preset(**overrides)
