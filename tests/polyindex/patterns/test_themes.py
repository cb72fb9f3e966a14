import random

import numpy as np
import pytest

from corpus_tools.notes import Notes
from discovery import siarct
from discovery.repeats import Repeats
from polyindex.patterns.finding import discover
from tests.music import moved, notes_of
from tests.polyindex.patterns.pieces import RHYTHM, SUBJECT, diatonic, played, rondo, wandering

LENGTHS = [0.5, 0.25, 0.25, 0.5, 0.5, 0.75, 0.25, 0.5, 0.25, 0.25, 0.5, 0.5, 0.25, 0.25, 1.5]
FIRST = diatonic([7, 9, 10, 11, 14, 13, 12, 11, 10, 9, 8, 11, 9, 8, 7], LENGTHS)
SECOND = diatonic([11, 12, 11, 10, 11, 15, 14, 13, 15, 14, 12, 13, 12, 10, 11], [*LENGTHS[-2::-1], 1.5])


def scored(*parts):
    onsets, pitches, lengths = zip(*(row for part in parts for row in part), strict=True)
    return Notes.of(onsets, pitches, lengths, track=np.repeat(range(len(parts)), list(map(len, parts))))


def at(rows, *starts):
    return [row for start in starts for row in moved(rows, start=start)]


def alberti(stop):
    steps = [root + step - 7 for root in [0, 3, 4, 0] * (stop // 8) for step in (0, 4, 2, 4) * 4]
    return diatonic(steps, [0.125] * len(steps))


def described(patterns, kind="theme"):
    """The pitches of each pattern of a kind, and when it starts."""
    return [
        (patterns.notes.pitch[pattern.indices].tolist(), [each.start for each in pattern.occurrences])
        for pattern in patterns
        if pattern.kind == kind
    ]


def pitches(rows):
    return [pitch for _, pitch, _ in rows]


def test_both_subjects_of_a_sonata_are_found_without_their_accompaniment():
    violin = at(FIRST, 0, 12, 48) + moved(FIRST, 12, start=60)
    oboe = at(SECOND, 24, 36) + moved(SECOND, 5, start=72)
    assert described(discover(scored(violin, oboe, alberti(80)))) == [
        (pitches(FIRST), [0, 12, 48, 60]),
        (pitches(SECOND), [24, 36, 72]),
    ]


def test_a_performance_in_one_track_has_the_same_theme():
    [(notes, starts), *_] = described(discover(notes_of(played(at(FIRST, 0, 12, 24) + alberti(32)))))
    assert (notes, len(starts)) == (pitches(FIRST), 3)


def test_a_theme_may_pass_between_instruments():
    def bars(rows, first, stop):
        return [row for start in (0, 16, 32) for row in moved(rows, start=start)[first:stop]]

    strings, winds = bars(FIRST, 0, 3) + bars(FIRST, 9, None), bars(FIRST, 3, 9)
    assert described(discover(scored(strings, winds)))[0] == (pitches(FIRST), [0, 16, 32])


def test_the_exemplar_is_the_first_full_statement():
    patterns = discover(scored(FIRST[:9] + at(FIRST, 12, 24, 36), alberti(48)))
    assert described(patterns)[0] == (pitches(FIRST), [0, 12, 24, 36])
    assert patterns.notes.onset[patterns[0].indices[0]] == 12


def test_a_tune_that_is_repeated_at_once_is_the_theme_and_its_drone_is_not():
    drone = [(2 * bar, 43, 1) for bar in range(7)]
    assert described(discover(scored(at(FIRST, 0, 7), drone))) == [(pitches(FIRST), [0, 7])]


def test_a_part_that_doubles_a_statement_adds_none():
    patterns = discover(scored(at(FIRST, 0, 16), moved(FIRST, -12, start=16)))
    assert [(each.start, each.transposition) for each in patterns[0].occurrences] == [(0, 0), (16, 0)]


@pytest.mark.parametrize(
    "steps", [[0, 4, 2, 4] * 8, [*range(15), *range(15, -1, -1)], [4, 5] * 16, [0] * 32], ids=str
)
def test_figures_scales_and_tremolos_are_no_themes(steps):
    assert not described(discover(notes_of(at(diatonic(steps, [0.125] * len(steps)), 0, 8, 16))))


def test_themes_come_before_sections():
    kinds = [pattern.kind for pattern in discover(scored(at(FIRST, 62, 74), moved(rondo(), -24)))]
    assert (kinds[0], kinds[-1], kinds) == ("theme", "section", sorted(kinds, reverse=True))


@pytest.mark.parametrize("size", [3, 4, 7, 12])
def test_the_repeats_of_a_line_are_those_that_siarct_trawls(size):
    rng = random.Random(size)
    figures = [[rng.randrange(-2, 3) for _ in range(9)] for _ in range(3)]
    steps = np.array([step for _ in range(14) for step in rng.choice(figures)])
    line = np.c_[np.arange(len(steps) + 1), np.cumsum([60, *steps])]
    trawled = {first for run in siarct(line, a=1, b=size) for first in run.points[: 1 - size, 0].tolist()}
    classes = Repeats(steps, 0 * steps).classes(size)[: len(line) - size + 1].tolist()
    assert trawled == {first for first, own in enumerate(classes) if own in classes[first + 1 :]}


def entry(start, shift=0, direction=1):
    return diatonic([shift + direction * step for step in SUBJECT], RHYTHM, start)


def test_a_subject_may_be_answered_by_inversion_in_stretto():
    lower = entry(0) + wandering(1, 4.5, 20, -3) + entry(20)
    upper = entry(3, 18, -1) + wandering(2, 7.5, 12, 10) + entry(12, 11)
    [subject] = [pattern for pattern in discover(scored(lower, upper)) if pattern.kind == "subject"]
    entries = [(each.start, each.transform) for each in subject.occurrences]
    assert (subject.size, entries) == (12, [(0, ""), (3, "inversion"), (12, ""), (20, "")])


def test_a_double_fugue_has_two_subjects():
    second = [0, 4, 5, 3, 4, 1, 2, 6, 5, 3, 4], [0.75, 0.25, *[0.25] * 4, 0.5, 0.5, 0.25, 0.25, 0.5]
    starts = [24, 32, 40, 48, 56]
    lower = entry(0) + wandering(1, 4.5, 10, -3) + entry(10, -7) + wandering(2, 14.5, 24, -7)
    upper = entry(4.5, 11) + wandering(3, 9, 24, 10)
    for start, shift in zip(starts, (0, 4, 2, 3, 0), strict=True):
        lower += entry(start, shift - 7) + wandering(start, start + 4.5, start + 7, -7)
        upper += diatonic([step + 10 + shift for step in second[0]], second[1], start)
    subjects = described(discover(scored(lower, upper)), "subject")
    assert [own for _, own in subjects] == [[0, 4.5, 10, *starts], starts]


def test_a_riff_that_moves_to_the_fourth_is_no_subject():
    riff = [row for bar, shift in enumerate((0, 3, 0, 4, 0, 3)) for row in entry(4.5 * bar, shift - 7)]
    chords = [(4.5 + beat, pitch, 1) for beat in range(22) for pitch in (72, 76, 79)]
    assert not described(discover(scored(riff)), "subject")
    assert not described(discover(scored(riff, chords)), "subject")
