from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from discovery import point_set, rate, siarct, trawl
from discovery.trawling import compact_runs
from tests.discovery import naive
from tests.discovery.naive import DIAGONAL, EXAMPLE, FIGURE, examples, point_sets, tuples

REGIONS = st.sampled_from(["lexicographic", "hull"])
THRESHOLDS = st.sampled_from([Fraction(1, 2), Fraction(2, 3), Fraction(4, 5), 1])


def plain(runs):
    return [(tuples(run.points), run.span) for run in runs]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"a": 3 / 4, "b": 3}, [(FIGURE, 4)]),
        ({"a": 4 / 5, "b": 3}, []),
        ({"a": 1, "b": 2}, [([(0, 60), (1, 62)], 2), ([(2, 61), (4, 62)], 2)]),
        ({"a": 1, "b": 3, "region": "hull"}, [(FIGURE, 3), (DIAGONAL, 3)]),
    ],
)
def test_siarct_on_the_worked_example(settings, expected):
    assert plain(siarct(EXAMPLE, r=2, **settings)) == expected


def test_the_first_failure_ends_a_run():
    piece = [(tick, 60) for tick in range(6)]
    assert plain(trawl(piece[:2] + piece[3:], piece, a=4 / 5, b=3)) == [(piece[3:], 3)]


@examples
@given(point_sets(1), st.data(), THRESHOLDS, st.integers(1, 4), REGIONS)
def test_the_trawler_follows_its_definition(piece, data, a, b, region):
    pattern = sorted(data.draw(st.sets(st.sampled_from(piece), min_size=1)))
    assert plain(trawl(pattern, piece, a=float(a), b=b, region=region)) == naive.trawl(
        pattern, piece, a, b, region
    )


@examples
@given(point_sets(), st.integers(1, 3), THRESHOLDS, st.integers(2, 4), REGIONS, st.integers(1, 5))
def test_siarct_trawls_siar_in_order_and_a_budget_takes_the_top(piece, r, a, b, region, budget):
    trawled = [naive.trawl(mtp, piece, a, b, region) for _, mtp in naive.siar(piece, r)]
    settings = {"r": r, "a": float(a), "b": b, "region": region}
    assert plain(siarct(piece, **settings)) == [run for runs in trawled for run in runs]
    top = compact_runs(point_set(piece), budget=budget, **settings).subsets
    assert [[piece[i] for i in run] for run in top] == [run for runs in trawled[:budget] for run, _ in runs]


@pytest.mark.parametrize(
    ("pattern", "span", "value", "expected", "ratio"),
    [
        (FIGURE, 4, 5.065822915, 13 / 49, 1.5),
        (FIGURE, 3, 5.976566896, 5 / 49, 1.5),
        (DIAGONAL, 3, 5.651030310, 5 / 49, 1),
    ],
)
def test_ratings_of_the_worked_example(pattern, span, value, expected, ratio):
    assert rate(pattern, EXAMPLE, span=span) == pytest.approx((value, 3 / span, expected, ratio), abs=1e-8)


@examples
@given(point_sets(1), st.data())
def test_the_rating_follows_its_formula(piece, data):
    pattern = sorted(data.draw(st.sets(st.sampled_from(piece), min_size=1)))
    span = naive.span(pattern, piece, "lexicographic")
    assert rate(pattern, piece, span=span).value == pytest.approx(naive.rating(pattern, piece, span))


def test_bad_arguments_name_their_cause():
    with pytest.raises(ValueError, match="not in the piece"):
        trawl([(9, 60)], EXAMPLE, a=1, b=1)
    with pytest.raises(ValueError, match="0 < a <= 1"):
        siarct(EXAMPLE, a=2)
    with pytest.raises(ValueError, match="must occur"):
        rate([(0, 60), (9, 90)], EXAMPLE, span=2)
