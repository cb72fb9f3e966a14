"""Translational equivalence classes (TECs): SIATEC, and the two compressors built on it (Meredith 2013).

These hold all n(n-1)/2 differences at once, so they suit pieces of a few thousand points.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from discovery.found import Found, Match
from discovery.matching import place
from discovery.mtps import mtps_by_band
from discovery.points import Flags, Ints, Packing, Subsets, point_set


@dataclass(frozen=True, eq=False)
class TEC:
    """A pattern and its translators, the zero vector among them."""

    pattern: Ints
    translators: Ints

    @property
    def occurrences(self) -> Ints:
        """The pattern under each translator."""
        return self.pattern + self.translators[:, None]

    @property
    def cover(self) -> Ints:
        """The points of all occurrences."""
        return point_set(self.occurrences.reshape(-1, 2))

    @property
    def cost(self) -> int:
        """The points and vectors that it takes to write the TEC down."""
        return len(self.pattern) + len(self.translators) - 1


def conjugate(tec: TEC) -> TEC:
    """The TEC with the same cover in which pattern and translators have changed places.

    >>> conjugate(TEC(point_set([(0, 60), (1, 62)]), point_set([(0, 0), (4, 1)]))).pattern.tolist()
    [[0, 60], [4, 61]]
    """
    return TEC(tec.pattern[0] + tec.translators, tec.pattern - tec.pattern[0])


def siatec(points: ArrayLike) -> list[TEC]:
    """The TEC of each shape that an MTP has.

    >>> [len(tec.translators) for tec in siatec([(0, 60), (1, 62), (2, 64)])]
    [2, 3]
    """
    classes = _Classes(point_set(points))
    return [classes.tec(number) for number in range(len(classes.ratios))]


def cosiatec(points: ArrayLike) -> list[TEC]:
    """Split the piece into TECs: take the one that compresses best, and start again on what is left."""
    piece = left = point_set(points)
    packing, tecs = Packing(piece), []
    while len(left) > 1:
        best = _Classes(left).best_first(np.zeros(len(left), bool))
        tecs.append(next(best)[0])
        left = left[~np.isin(packing.pack(left), packing.pack(tecs[-1].cover))]
    return tecs + _leftover(left)


def siatec_compress(points: ArrayLike) -> list[TEC]:
    """Cover the piece from one run of SIATEC, with each TEC that newly covers as many points as it costs."""
    piece = point_set(points)
    covered, tecs = np.zeros(len(piece), bool), []
    for tec, cover in _Classes(piece).best_first(covered):
        if np.count_nonzero(~covered[cover]) >= tec.cost:
            covered[cover] = True
            tecs.append(tec)
    return tecs + _leftover(piece[~covered])


def _leftover(points: Ints) -> list[TEC]:
    return [TEC(points, np.zeros((1, 2), np.int64))] if len(points) else []


class _Classes:
    """SIATEC's output as indices."""

    def __init__(self, piece: Ints) -> None:
        self._piece, self._packing = piece, Packing(piece)
        self._keys = keys = self._packing.pack(piece)
        bands = list(mtps_by_band(keys))
        # The zero vector's MTP is the whole piece: the places where a single point can lie.
        vectors = np.concatenate([[0], *(vectors for vectors, _ in bands)])
        order = np.argsort(vectors)
        mtps = Subsets.joined([Subsets.of([np.arange(len(keys))]), *(subsets for _, subsets in bands)]).take(
            order
        )
        shapes: dict[bytes, int] = {}
        steps = np.diff(keys[mtps.members])
        for number, (start, stop) in enumerate(zip(mtps.starts.tolist(), mtps.stops.tolist(), strict=True)):
            if number:
                shapes.setdefault(steps[start : stop - 1].tobytes(), number)
        self._patterns = patterns = mtps.take(np.array(list(shapes.values()), np.int64)).packed()
        shaped = Subsets(keys[patterns.members], patterns.starts, patterns.stops)
        # A pattern can only lie where its first and last points can.
        extents = shaped.members[shaped.stops - 1] - shaped.members[shaped.starts]
        self._anchors, covers = place(keys, shaped, mtps.take(vectors[order].searchsorted(extents)))
        self._costs = patterns.sizes + self._anchors.sizes - 1
        self.ratios = covers / self._costs

    def tec(self, number: int) -> TEC:
        pattern = self._piece[self._patterns[number]]
        return TEC(pattern, self._piece[self._anchors[number]] - pattern[0])

    def best_first(self, covered: Flags) -> Iterator[tuple[TEC, Ints]]:
        """TECs and their conjugates with their covers, leaving out those that add too little to `covered`."""
        order = np.argsort(-self.ratios, kind="stable")
        for tie in np.split(order, np.flatnonzero(np.diff(self.ratios[order])) + 1):
            rivals = []
            for number in tie[self._costs[tie] <= np.count_nonzero(~covered)].tolist():
                pattern = self._keys[self._patterns[number]]
                images = self._keys[self._anchors[number], None] + pattern - pattern[0]
                cover = np.flatnonzero(np.bincount(self._keys.searchsorted(images.ravel())))
                if np.count_nonzero(~covered[cover]) >= self._costs[number]:
                    rivals += [(self.tec(number), cover), (conjugate(self.tec(number)), cover)]
            yield from sorted(rivals, key=lambda rival: self._merits(*rival), reverse=True)

    def _merits(self, tec: TEC, cover: Ints) -> tuple[float, ...]:
        """Compactness in the best bounding box, size of cover, size, narrowness, smallness of the box."""
        low, high = tec.pattern.min(axis=0), tec.pattern.max(axis=0)
        shifted = self._piece - tec.translators[:, None]
        boxed = ((shifted >= low) & (shifted <= high)).all(axis=2).sum(axis=1).min()
        width, height = (high - low).tolist()
        return len(tec.pattern) / boxed, len(cover), len(tec.pattern), -width, -width * height


def found_in(piece: Ints, tecs: list[TEC], *, segments: bool) -> list[Found]:
    """The TECs that repeat, rated by compression. With `segments`, an occurrence is its whole time window."""
    packing, ticks, found = Packing(piece), piece[:, 0], []
    for tec in tecs:
        if len(tec.translators) > 1 and len(tec.pattern) > 1:
            rows = packing.pack(piece).searchsorted(packing.pack(tec.occurrences))
            matches = [Match(row, images=row) for row in rows]
            if segments:
                starts, stops = (
                    ticks.searchsorted(ticks[rows[:, 0]]),
                    ticks.searchsorted(ticks[rows[:, -1]], "right"),
                )
                windows = dict.fromkeys(zip(starts.tolist(), stops.tolist(), strict=True))
                matches = [Match(np.arange(*window), exact=False) for window in windows]
            found.append(Found(matches[0].indices, "pattern", len(tec.cover) / tec.cost, matches))
    return found
