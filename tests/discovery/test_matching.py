from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from discovery import Fingerprinter, categorise, p1, p2, p2_scores, ps13, siarct_cfp, similarity_matrix
from tests.discovery import naive
from tests.discovery.naive import FIGURE, examples, point_sets, tuples

ORNAMENTED = [(8, 62), (10, 64), (11, 65), (12, 63)]
# In quavers: the figure, then ornamented, with another end, and at half speed.
QUERY = [(2 * tick, pitch) for tick, pitch in FIGURE]
VARIED = [*QUERY, *ORNAMENTED, (16, 60), (18, 62), (20, 63), (24, 60), (28, 62), (32, 61)]
IN_QUAVERS = Fingerprinter(ticks=2)


def table(keys, values):
    return dict(zip(tuples(keys) if keys.ndim == 2 else keys.tolist(), values.tolist(), strict=True))


def test_fingerprints_of_the_worked_example():
    assert table(*IN_QUAVERS.histogram(QUERY, VARIED)) == {0: 3, 2: 1, 4: 3, 8: 1}
    assert IN_QUAVERS.scores(QUERY, VARIED)[1] == pytest.approx([1, 3**-0.5, 1, 3**-0.5])
    assert table(*Fingerprinter(ticks=2, triples=True).histogram(QUERY, VARIED)) == {0: 1, 4: 1, 12: 1}
    assert IN_QUAVERS.similarity(QUERY, VARIED[7:10]) == pytest.approx(3**-0.5)


def test_p2_on_the_worked_example():
    strong = {vector: count for vector, count in table(*p2(QUERY, VARIED)).items() if count > 1}
    assert strong == {(0, 0): 3, (8, 2): 3, (4, 1): 2, (16, 0): 2}
    scores = table(*p2_scores(QUERY, VARIED))
    assert (scores[8], scores[16], scores[24]) == pytest.approx((1, 2 / 3, 1 / 3))


@examples
@given(point_sets(1, 3), point_sets())
def test_p1_and_p2_follow_their_definitions(pattern, piece):
    assert tuples(p1(pattern, piece)) == naive.translators(pattern, piece)
    assert table(*p2(pattern, piece)) == Counter(naive.minus(d, p) for d in piece for p in pattern)


@examples
@given(
    point_sets(1, 7),
    point_sets(),
    st.sampled_from([1, 2, 8]),
    st.booleans(),
    st.booleans(),
    st.integers(1, 5),
)
def test_histograms_follow_their_definition(pattern, piece, ticks, triples, transposable, successors):
    settings = (ticks, triples, transposable, successors)
    assert table(*Fingerprinter(*settings).histogram(pattern, piece)) == naive.histogram(
        pattern, piece, *settings
    )


def test_a_chord_has_no_tokens_and_is_like_nothing():
    chord = [(0, 60), (0, 64)]
    assert Fingerprinter().similarity(chord, chord) == 0


def test_categories_gather_round_the_best_rated_pattern():
    other_end, unlike = [(8, 60), (9, 62), (10, 63)], [(0, 70), (1, 50), (2, 80)]
    patterns = [FIGURE, unlike, other_end, [(tick + 9, pitch + 4) for tick, pitch in FIGURE]]
    assert categorise(patterns, c=0.5) == [[0, 2, 3], [1]]
    assert categorise(patterns, c=0.6) == [[0, 3], [1], [2]]
    assert similarity_matrix(patterns)[0] == pytest.approx([1, 0, 3**-0.5, 1])


def test_siarct_cfp_gives_exact_occurrences_and_then_windows():
    theme = list(enumerate([60, 67, 62, 71, 58, 66, 73, 61, 69, 55, 64, 75]))
    altered = [(tick + 60, pitch + 30 * (tick == 6)) for tick, pitch in theme]
    piece = theme + [(tick + 30, pitch + 2) for tick, pitch in theme] + altered
    [found] = siarct_cfp(piece, a=1)
    assert [match.indices.tolist() for match in found.matches] == [
        list(range(n, n + 12)) for n in (0, 12, 24)
    ]
    assert [match.exact for match in found.matches] == [True, True, False]
    assert found.matches[2].score == pytest.approx((54 / 65) ** 0.5)  # 11 of the 65 pairs hold the wrong note


@pytest.mark.parametrize(
    ("pitches", "steps"),
    [
        ([64, 66, 68, 69, 71, 73, 75, 76], range(62, 70)),
        ([65, 67, 68, 70, 72, 73, 76, 77], range(63, 71)),
        ([57, 60, 64, 68, 69, 21, 108], [58, 60, 62, 64, 65, 37, 88]),
        ([], []),
    ],
    ids=["E major", "F minor", "leading note and extremes", "nothing"],
)
def test_ps13_spells_by_the_key(pitches, steps):
    assert ps13(pitches).tolist() == list(steps)
