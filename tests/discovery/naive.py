"""The definitions, written out on Python tuples, and the point sets to try them on."""

from collections import Counter, defaultdict
from fractions import Fraction
from itertools import combinations, product
from math import comb, floor, prod

from hypothesis import settings
from hypothesis import strategies as st

EXAMPLE = [(0, 60), (1, 62), (1, 65), (2, 61), (4, 62), (5, 64), (6, 63)]
FIGURE = [(0, 60), (1, 62), (2, 61)]
DIAGONAL = [(0, 60), (2, 61), (4, 62)]

examples = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def point_sets(least=0, most=18):
    """Crowded enough to repeat."""
    points = st.sets(st.tuples(st.integers(-2, 9), st.integers(58, 62)), min_size=least, max_size=most)
    return points.map(sorted)


def tuples(points):
    return [tuple(point) for point in points.tolist()]


def plus(point, vector):
    return point[0] + vector[0], point[1] + vector[1]


def minus(point, other):
    return point[0] - other[0], point[1] - other[1]


def mtp(piece, vector):
    return [point for point in piece if plus(point, vector) in piece]


def sia(piece):
    return [(v, mtp(piece, v)) for v in sorted({minus(q, p) for p, q in combinations(piece, 2)})]


def siar(piece, r):
    origins = defaultdict(list)
    for place, point in enumerate(piece):
        for other in piece[place + 1 : place + 1 + r]:
            origins[minus(other, point)].append(point)
    votes = Counter(minus(q, p) for group in origins.values() for p, q in combinations(group, 2))
    return [(v, mtp(piece, v)) for v in sorted(votes, key=lambda v: (votes[v], v), reverse=True)]


def translators(pattern, piece):
    vectors = [minus(point, pattern[0]) for point in piece]
    return [v for v in vectors if all(plus(point, v) in piece for point in pattern)]


def side(p, q, point):
    return (q[0] - p[0]) * (point[1] - p[1]) - (q[1] - p[1]) * (point[0] - p[0])


def span(run, piece, region):
    if region == "lexicographic":
        return piece.index(run[-1]) - piece.index(run[0]) + 1
    if not any(side(run[0], run[-1], point) for point in run):
        return len(run)
    edges = [(p, q) for p, q in product(run, run) if all(side(p, q, point) >= 0 for point in run)]
    return sum(all(side(p, q, point) >= 0 for p, q in edges) for point in piece)


def trawl(pattern, piece, a, b, region):
    runs = [[pattern[0]]]
    for point in pattern[1:]:
        if len(runs[-1]) + 1 >= a * span([*runs[-1], point], piece, region):
            runs[-1].append(point)
        else:
            runs.append([point])
    return [(run, span(run, piece, region)) for run in runs if len(run) >= b]


def rating(pattern, piece, region_size):
    size, vectors = len(pattern), translators(pattern, piece)
    shares = Counter(pitch for _, pitch in piece)
    likelihood = sum(prod(shares[pitch + k] / len(piece) for _, pitch in pattern) for k in range(-12, 13))
    choices = comb(region_size, size) + (len(piece) - region_size) * comb(region_size - 1, size - 1)
    ratio = len({plus(point, v) for point in pattern for v in vectors}) / (size + len(vectors) - 1)
    commonness = 73.5383283152 * (likelihood * choices) ** 0.02114878519
    return 4.277867 + 3.422478734 * size / region_size - 0.038536808 * commonness + 0.651073171 * ratio


def tokens(points, triples, transposable, successors):
    """Maps (pitches, timing, time) to the gap between the first two points."""

    def after(point):
        return [other for other in points if other[0] > point[0]][:successors]

    found = {}
    for p in points:
        for q in after(p):
            for rest in [[s] for s in after(q)] if triples else [[]]:
                pitches = tuple(point[1] - p[1] * transposable for point in (p, q, *rest))
                gap = q[0] - p[0]
                found.setdefault((pitches, Fraction(rest[0][0] - q[0], gap) if triples else gap, p[0]), gap)
    return found


def histogram(pattern, piece, ticks, triples, transposable, successors):
    query = [minus(point, (pattern[0][0], 0)) for point in pattern]
    asked, held = (tokens(points, triples, transposable, successors) for points in (query, piece))
    votes = Counter()
    for (pitches, timing, lead), (other_pitches, other_timing, time) in product(asked, held):
        slack = Fraction(15, 100) * (other_timing if triples else ticks)
        if pitches == other_pitches and abs(timing - other_timing) <= slack:
            pace = Fraction(held[pitches, other_timing, time], asked[pitches, timing, lead]) if triples else 1
            votes[floor(Fraction(time - lead * pace, ticks))] += 1
    return dict(votes)
