"""Motifs: short figures of the melody that SIARCT finds repeated, cut where a listener would cut them.

Every stretch of a trawled pattern is a candidate *figure*. Its *variants* are the stretches with the same
rhythm and much the same contour. Figures are weighed on a few traits, and chosen by weight and by what they
newly cover. Each variant is then trimmed or lengthened to the nearest clear break in the line.
"""

from collections import Counter
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from discovery.following import Following
from discovery.found import Found, Match, rated
from discovery.lines import breaks
from discovery.points import Subsets
from discovery.texture import Texture
from discovery.trawling import compact_runs
from kernel_tools.arrays import Floats, Ints, unsigned
from kernel_tools.jit import inner_kernel, kernel

_ROUNDING = 1e-6
_SMALLEST_LEAP = 4  # steps: a fifth
_FEWEST_NOTES = 3
_INTERVALS = 512


@dataclass(frozen=True)
class Traits:
    """The weight of each trait of a figure. See ``[motifs.weights]`` in config/presets/default.toml."""

    variety: float
    length: float
    smoothness: float
    breaks: float
    independence: float
    metre: float
    succession: float
    spread: float


@dataclass(frozen=True)
class Motifs:
    """What counts as a motif. See ``[motifs]`` in config/presets/default.toml."""

    count: int
    max_size: int
    usual_length: float
    leeway: float
    overlap: float
    clear_break: float
    weights: Traits


class _Moves(NamedTuple):
    """From each note of a line to the next: the time, how far a variant's may differ, and the direction."""

    gaps: Floats
    slack: Floats
    contour: Ints
    phases: Ints  # each note's place in the beat


class _Figures:
    """The candidate figures of a melody. Places and sizes count its notes."""

    def __init__(self, line: Texture, settings: Motifs, following: Following, **trawler: Any) -> None:
        self._line, self._settings = line, settings
        self._gaps, self._steps, self._breaks = np.diff(line.times), np.diff(line.pitches), breaks(line)
        jitter, rubato = following.timing(line)
        self._slack = jitter + rubato * self._gaps
        ticks = line.points[:, 0] if line.ticks else np.arange(len(line))
        self._phases = ticks % max(line.ticks, 1)
        starts, sizes = self._repeated(np.stack((ticks, line.pitches), axis=1), trawler)
        places, bounds = np.empty((len(line) // sizes).sum(), np.int64), np.zeros(len(starts) + 1, np.int64)
        moves = _Moves(self._gaps, self._slack, np.sign(self._steps), self._phases)
        _vary(moves, starts, sizes, settings.leeway, places, bounds)
        recurring = np.diff(bounds) > 1
        self._variants = Subsets(places, bounds[:-1], bounds[1:]).take(recurring).packed()
        self._starts, self._sizes = starts[recurring], sizes[recurring]

    def __len__(self) -> int:
        return len(self._starts)

    def _repeated(self, points: Ints, trawler: dict[str, Any]) -> tuple[Ints, Ints]:
        """The first place and the size of each distinct figure that lies within a trawled pattern."""
        runs = compact_runs(points, **trawler).subsets
        reach = np.zeros(len(points), np.int64)
        np.maximum.at(reach, runs.members[runs.starts], runs.members[runs.stops - 1])
        reach = np.maximum.accumulate(reach)
        moves = np.unique(np.diff(points, axis=0) @ (_INTERVALS, 1), return_inverse=True)[1]
        shapes, starts, sizes = self._phases, [reach[:0]], [reach[:0]]
        for size in range(2, min(self._settings.max_size, len(points)) + 1):
            longer = shapes[:-1] * len(points) + moves[size - 2 :]
            _, firsts, shapes = np.unique(longer, return_index=True, return_inverse=True)
            if size >= _FEWEST_NOTES:
                starts.append(firsts[reach[firsts] >= firsts + size - 1])
                sizes.append(np.full(len(starts[-1]), size))
        return np.concatenate(starts), np.concatenate(sizes)

    def _traits(self) -> Floats:
        """A row for each figure, with a column for each field of `Traits`, in standard deviations."""
        line, counts, places = self._line, self._variants.sizes, self._variants.members
        origins, sizes = np.repeat(self._starts, counts), np.repeat(self._sizes, counts)
        lasts = places + sizes - 1

        def inside(values: NDArray[Any]) -> Floats:
            sums = np.concatenate(([0.0], np.cumsum(values)))
            return np.asarray((sums[lasts] - sums[places]) / (sizes - 1))

        lengths = np.log2(self._gaps)
        pace, around = inside(lengths), np.concatenate(([np.inf], lengths, [np.inf]))
        moves = np.concatenate(([0], np.round(lengths * 2) * 3 + np.sign(self._steps), [0]))
        crotchets = (line.times[lasts] - line.times[places]) * line.crotchets_per_unit
        wait = np.diff(places, append=0) - sizes
        first_and_last = line.times[places[[self._variants.starts, self._variants.stops - 1]]]
        columns = (
            np.sqrt(np.maximum(inside(lengths**2) - pace**2, 0)),
            -(np.log(crotchets / self._settings.usual_length) ** 2),
            -inside(np.abs(self._steps) >= _SMALLEST_LEAP),
            np.clip(around[[places, lasts + 1]] - pace, -2, 2).mean(axis=0),
            (moves[[places, lasts + 1]] != moves[[origins, origins + sizes]]).mean(axis=0),
            (self._phases[[places, lasts]] == 0).mean(axis=0),
            ((wait >= 0) & (wait <= 2)).astype(float),
            np.repeat(np.diff(first_and_last, axis=0)[0] / np.ptp(line.times), counts),
        )
        means = np.add.reduceat(np.stack(columns), self._variants.starts, axis=1).T / counts[:, None]
        return np.asarray(means / np.maximum(means.std(axis=0), _ROUNDING))

    def _notes_of(self, number: int) -> Ints:
        """A row of notes for each variant of a figure."""
        return np.asarray(self._variants[number][:, None] + np.arange(self._sizes[number]))

    def choose(self, weights: Floats) -> list[Found]:
        """The motifs, weightiest first. A figure passed over joins the category that covers most of it."""
        owners = np.full(len(self._line), -1)
        motifs: list[Found] = []
        for number in np.argsort(-(self._traits() @ weights), kind="stable").tolist():
            if len(motifs) == self._settings.count:
                break
            notes = self._notes_of(number).ravel()
            claims = owners[notes][owners[notes] >= 0]
            if len(claims) > self._settings.overlap * len(notes):
                motifs[np.bincount(claims).argmax()].category_size += 1
                continue
            exemplar, matches = self._phrased(number)
            if len(matches) > 1:
                owners[notes[owners[notes] < 0]] = len(motifs)
                motifs.append(rated(self._line, exemplar, "motif", matches))
        return motifs

    def _phrased(self, number: int) -> tuple[Ints, list[Match]]:
        """The exemplar, which is the first variant cut in the commonest way, and all the occurrences."""
        size = int(self._sizes[number])
        cuts: dict[tuple[int, int], int] = {}
        for place in self._variants[number].tolist():
            stop = self._clearest(place + size, place + _FEWEST_NOTES, place + 2 * size)
            start = self._clearest(place, place - size, min(stop, place + size) - _FEWEST_NOTES)
            cuts.setdefault((start, stop), place)
        forms = [(start - place, stop - place) for (start, stop), place in cuts.items()]
        usual = Counter(forms).most_common(1)[0][0]
        model = list(cuts.values())[forms.index(usual)]
        exemplar = np.arange(*usual) + model
        matches = [self._compared(exemplar, place - model, *cut) for cut, place in sorted(cuts.items())]
        return exemplar, [match for match in matches if match]

    def _clearest(self, cut: int, earliest: int, latest: int) -> int:
        choices = np.arange(max(earliest, 0), min(latest, len(self._line)) + 1)
        best = int(choices[(self._breaks[choices] - np.abs(choices - cut) / 100).argmax()])
        return best if self._breaks[best] > self._breaks[cut] + self._settings.clear_break else cut

    def _compared(self, exemplar: Ints, shift: int, start: int, stop: int) -> Match | None:
        """A note earns a third each for its timing, its direction and its interval."""
        shared = (exemplar + shift >= start) & (exemplar + shift < stop)
        moves = exemplar[shared][:-1]
        if not len(moves):
            return None
        ours, theirs = self._steps[moves], self._steps[moves + shift]
        inverted = ours.any() and np.array_equal(np.sign(ours), -np.sign(theirs))
        theirs = -theirs if inverted else theirs
        timely = np.abs(self._gaps[moves] - self._gaps[moves + shift]) <= self._slack[moves]
        earned = 1 + np.sum([timely, np.sign(ours) == np.sign(theirs), ours == theirs]) / 3
        score = float(earned / max(len(exemplar), stop - start))
        images = np.where(shared, exemplar + shift, -1)
        exact = score == 1 and not inverted
        return Match(np.arange(start, stop), score, exact, "inversion" if inverted else "", images)


def find_motifs(melody: Texture, settings: Motifs, following: Following, **trawler: Any) -> list[Found]:
    """The motifs of a melody. `trawler` holds the arguments of `compact_runs`."""
    figures = _Figures(melody, settings, following, **trawler)
    return figures.choose(np.array(astuple(settings.weights))) if len(figures) else []


@kernel
def _vary(moves: _Moves, starts: Ints, sizes: Ints, leeway: float, places: Ints, bounds: Ints) -> None:
    """List each figure's variants. None overlaps another; the figure is among them."""
    filled = 0
    for number in range(len(starts)):
        start, size, place = starts[number], sizes[number], 0
        while place + size <= len(moves.phases):
            is_apart = place == start or abs(place - start) >= size
            if is_apart and _is_variant(moves, start, size, place, leeway):
                places[filled] = place
                filled += 1
                place += size
            else:
                place += 1
        bounds[number + 1] = filled


@inner_kernel
def _is_variant(moves: _Moves, start: int, size: int, place: int, leeway: float) -> bool:
    """Whether the notes from `place` have the figure's rhythm, and much the same contour or its inversion."""
    if moves.phases[unsigned(place)] != moves.phases[start]:
        return False
    upright = inverted = 0
    for step in range(size - 1):
        ours, theirs = unsigned(start + step), unsigned(place + step)
        if abs(moves.gaps[theirs] - moves.gaps[ours]) > moves.slack[ours]:
            return False
        upright += moves.contour[theirs] != moves.contour[ours]
        inverted += moves.contour[theirs] != -moves.contour[ours]
    return upright <= leeway * (size - 1) + _ROUNDING or inverted == 0
