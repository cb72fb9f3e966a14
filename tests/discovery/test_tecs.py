from hypothesis import given

from discovery import conjugate, cosiatec, siatec, siatec_compress
from tests.discovery import naive
from tests.discovery.naive import FIGURE, examples, point_sets, tuples


def shape(pattern):
    return tuple(naive.minus(point, pattern[0]) for point in pattern)


@examples
@given(point_sets(most=12))
def test_siatec_has_one_class_for_each_shape_of_mtp(piece):
    tecs = siatec(piece)
    assert sorted(shape(tuples(tec.pattern)) for tec in tecs) == sorted(
        {shape(p) for _, p in naive.sia(piece)}
    )
    for tec in tecs:
        assert tuples(tec.translators) == naive.translators(tuples(tec.pattern), piece)
        twin = conjugate(tec)
        assert tuples(twin.cover) == tuples(tec.cover)
        assert (len(twin.pattern), len(twin.translators)) == (len(tec.translators), len(tec.pattern))


@examples
@given(point_sets(most=12))
def test_cosiatec_partitions_and_siatec_compress_covers(piece):
    assert sorted(point for tec in cosiatec(piece) for point in tuples(tec.cover)) == piece
    assert {point for tec in siatec_compress(piece) for point in tuples(tec.cover)} == set(piece)


def test_the_compressors_prefer_the_compact_pattern_to_its_conjugate():
    vectors = [(0, 0), (10, 1), (23, 0), (41, 2)]
    piece = [naive.plus(point, vector) for point in FIGURE for vector in vectors] + [(5, 90)]
    for compress in (cosiatec, siatec_compress):
        best, rest = compress(piece)
        assert (tuples(best.pattern), tuples(best.translators)) == (FIGURE, vectors)
        assert tuples(rest.pattern) == [(5, 90)]


def test_of_tecs_that_compress_alike_the_one_alone_in_its_box_is_chosen():
    figure = [(0, 60), (1, 62), (2, 61)]
    piece = [(tick + 10 * turn, pitch + turn**2) for tick, pitch in figure for turn in range(3)]
    [tec] = cosiatec(piece)
    assert tec.pattern.tolist() == [list(point) for point in figure]
