import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from discovery import point_set, sia, siar
from tests.discovery import naive
from tests.discovery.naive import DIAGONAL, EXAMPLE, FIGURE, examples, point_sets, tuples


def plain(mtps):
    return [(mtp.vector, tuples(mtp.points)) for mtp in mtps]


def test_sia_on_the_worked_example():
    mtps = plain(sia(EXAMPLE))
    assert len(mtps) == 15
    assert {vector: points for vector, points in mtps if len(points) > 1} == {
        (1, -1): [(1, 62), (5, 64)],
        (1, 2): [(0, 60), (4, 62)],
        (2, 1): DIAGONAL,
        (4, 2): FIGURE,
    }


def test_siar_on_the_worked_example():
    assert plain(siar(EXAMPLE)) == [((4, 2), FIGURE)]
    assert plain(siar(EXAMPLE, r=2)) == [((4, 2), FIGURE), ((2, 1), DIAGONAL)]


@examples
@given(point_sets(), st.sampled_from([1, 10**4, 10**9]), st.integers(1, 4))
def test_sia_and_siar_follow_their_definitions_however_fine_the_ticks(piece, scale, r):
    piece = [(tick * scale, pitch) for tick, pitch in piece]
    assert plain(sia(piece[::-1] + piece)) == naive.sia(piece)
    assert plain(siar(piece, r=r)) == naive.siar(piece, r)


def test_siar_ranks_a_repeated_section_first():
    section = np.stack((np.arange(300), np.random.default_rng(0).integers(50, 70, 300)), axis=1)
    first = next(siar(np.concatenate((section, section + np.array([400, 3])))))
    assert first.vector == (400, 3)
    assert tuples(first.points) == tuples(section)


@pytest.mark.parametrize("points", [[(0.5, 60)], [0, 60], [(0, 60, 1)], [(np.nan, 60)], [(np.inf, 60)]])
def test_anything_but_pairs_of_whole_numbers_is_refused(points):
    with pytest.raises(ValueError, match="whole numbers"):
        point_set(points)


def test_r_must_be_positive():
    with pytest.raises(ValueError, match="at least 1"):
        next(siar(EXAMPLE, r=0))
