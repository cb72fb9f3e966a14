"""Occurrences made of matched notes, found by following a pattern through the piece.

Two neighbouring notes of the pattern are a pair token. Wherever the piece has that token, the pattern is
followed both ways, each note being sought at its distance from the last one found. So rubato does not add up,
and ornaments in between do no harm. Following stops when too much has been missed since the best point.
"""

from dataclasses import dataclass

import numpy as np

from discovery._jit import kernel
from discovery.found import Match
from discovery.points import Flags, Floats, Ints
from discovery.texture import Texture

_TRANSFORMS = {"": (1, 1.0), "inversion": (-1, 1.0), "augmentation": (1, 2.0), "diminution": (1, 0.5)}
_ROUNDING = 1e-6
_ANCHORS = 4


@dataclass(frozen=True)
class Following:
    """How closely an occurrence must keep to its pattern.

    Attributes
    ----------
    jitter, rubato
        Off the grid, a note may be early or late by `jitter` seconds plus `rubato` of the time since the last.
    miss
        What a missing note costs, where a matched note earns 1.
    patience
        How far the earnings may fall below their best.
    """

    jitter: float
    rubato: float
    miss: float
    patience: float


class Follower:
    """Follows patterns through one texture. With `melodic`, a line may bend by a step, as in a tonal answer."""

    def __init__(self, texture: Texture, settings: Following, *, melodic: bool) -> None:
        self.texture, self.melodic, self._pitches = texture, melodic, texture.pitches
        timing = (_ROUNDING, 0.0) if texture.ticks else (settings.jitter, settings.rubato)
        self._rules = np.array([*timing, settings.miss, settings.patience, melodic])

    def extend(self, source: int, target: int) -> Ints:
        """Grow the repeat that takes point `source` to point `target`: each point's image, or -1."""
        times, anchor = self.texture.times, np.array([source])
        return self._align(times, self._pitches, anchor, np.array([target]), keep=1)[1][0]

    def alignments(self, indices: Ints, least: float, transform: str = "", head: int | None = None) -> Ints:
        """A row of images for each place that earns `least`, best first, sharing at most half of their notes.

        With `head`, only places that match within that many first notes are tried.
        """
        direction, pace = _TRANSFORMS[transform]
        times, pitches = self.texture.times[indices] * pace, self._pitches[indices] * direction
        reach, count = min(head or len(indices), len(indices)) - 1, len(self.texture)
        anchors = np.unique(np.arange(_ANCHORS) * reach // _ANCHORS)
        sources, targets = np.repeat(anchors, count), np.tile(np.arange(count), len(anchors))
        earnings, _ = self._align(times, pitches, sources, targets, keep=0)
        good = np.flatnonzero(earnings >= least)
        good = good[np.argsort(-earnings[good], kind="stable")]
        room = min(len(good), int(2 * count / max(least, 1)) + 1)
        return self._align(times, pitches, sources[good], targets[good], keep=room)[1]

    def _align(
        self, times: Floats, pitches: Ints, sources: Ints, targets: Ints, keep: int
    ) -> tuple[Floats, Ints]:
        earnings, rows = np.zeros(len(sources)), np.empty((keep + 1, len(times)), np.int64)
        piece, taken = (self.texture.times, self._pitches), np.zeros(len(self.texture), bool)
        kept = _follow(times, pitches, *piece, sources, targets, self._rules, earnings, rows, taken)
        return earnings, rows[:kept]

    def credits(self, indices: Ints, rows: Ints, transform: str = "") -> Floats:
        """For each cell of `rows`: 1 for a matched note, a half where the line bends, 0 for a missing note."""
        found = rows >= 0
        if not self.melodic:
            return found.astype(float)
        shifts = self._pitches[rows] - self._pitches[indices] * _TRANSFORMS[transform][0]
        latest = np.maximum.accumulate(np.where(found, np.arange(len(indices)), found.argmax(1)[:, None]), 1)
        shifts = np.take_along_axis(shifts, latest, 1)
        credits = found.astype(float)
        credits[:, 1:] -= (shifts[:, 1:] != shifts[:, :-1]) / 2
        return credits

    def occurrences(self, indices: Ints, threshold: float, transforms: tuple[str, ...] = ()) -> list[Match]:
        """The places that score at least `threshold`, the pattern itself among them, in order of time."""
        matches, taken = [Match(indices, images=indices)], np.zeros(len(self.texture), bool)
        taken[indices] = True
        least = len(indices) * threshold * threshold
        for transform in ("", *transforms):
            rows = self.alignments(indices, least, transform)
            for row, score in zip(
                rows, self.credits(indices, rows, transform).mean(axis=1).tolist(), strict=True
            ):
                notes = np.unique(row[row >= 0])
                if score >= threshold and 2 * taken[notes].sum() <= len(notes):
                    taken[notes] = True
                    label = transform or ("tonal answer" if self._is_answer(indices, row) else "")
                    matches.append(Match(notes, score, score == 1 and not transform, label, row))
        return sorted(matches, key=lambda match: match.indices[0])

    def _is_answer(self, indices: Ints, row: Ints) -> bool:
        """Whether the line lies partly a fourth and partly a fifth above the pattern, changing once or twice."""
        if not self.melodic:
            return False
        steps = (self._pitches[row] - self._pitches[indices])[row >= 0] % 7
        return set(steps.tolist()) == {3, 4} and np.count_nonzero(np.diff(steps)) <= 2


@kernel
def _follow(
    query_times: Floats,
    query_pitches: Ints,
    times: Floats,
    pitches: Ints,
    sources: Ints,
    targets: Ints,
    rules: Floats,
    earnings: Floats,
    rows: Ints,
    taken: Flags,
) -> int:
    """Follow the query from each pair of a source in it and a target in the piece.

    Alignments that are mostly of notes not yet `taken` are kept, as long as `rows` has one more to work in.
    """
    jitter, rubato, miss, patience, bend = rules[0], rules[1], rules[2], rules[3], int(rules[4])
    kept = 0
    for attempt in range(len(sources)):
        source, target = sources[attempt], targets[attempt]
        shift, total, first, last = pitches[target] - query_pitches[source], 1.0, source, source
        rows[kept, source] = target
        for way in range(1, -2, -2):
            known, image, low, drift, earned, best = source, target, target, 0, 0.0, 0.0
            note = source + way
            while 0 <= note < len(query_times) and earned >= best - patience:
                gap = query_times[note] - query_times[known]
                due, slack = times[image] + gap, jitter + rubato * abs(gap)
                while low > 0 and times[low - 1] >= due - slack:
                    low -= 1
                while low < len(times) and times[low] < due - slack:
                    low += 1
                wanted, choice, error, other = query_pitches[note] + shift, -1, np.inf, low
                while other < len(times) and times[other] <= due + slack:
                    if abs(pitches[other] - wanted) <= bend and other != image:
                        distance = abs(times[other] - due) + (pitches[other] - wanted != drift) * 2 * slack
                        if distance < error and (bend == 0 or (times[other] - times[image]) * way > 0):
                            choice, error = other, distance
                    other += 1
                rows[kept, note] = choice
                if choice < 0:
                    earned -= miss
                else:
                    earned += 1 if pitches[choice] - wanted == drift else -miss / 2
                    known, image, drift = note, choice, pitches[choice] - wanted
                if note == source + 1 and earned < 1:
                    break
                if earned > best or (
                    choice >= 0 and earned >= best - miss and note % (len(query_times) - 1) == 0
                ):
                    best, first, last = max(earned, best), min(first, note), max(last, note)
                note += way
            total += best
            if last == source:
                break
        earnings[attempt] = total
        if kept + 1 < len(rows):
            balance = 0
            for note in range(len(query_times)):
                if note < first or note > last:
                    rows[kept, note] = -1
                elif rows[kept, note] >= 0:
                    balance += -1 if taken[rows[kept, note]] else 1
            if balance >= 0:
                for note in range(first, last + 1):
                    if rows[kept, note] >= 0:
                        taken[rows[kept, note]] = True
                kept += 1
    return kept
