"""Occurrences made of matched notes, found by following a pattern through the piece.

Rubato does not add up, and ornaments do no harm: see `discovery.walking`.

An *alignment* is a row that holds, for each note of the pattern, its image in the piece, or -1.
"""

from dataclasses import dataclass

import numpy as np

from discovery.found import Match
from discovery.texture import Texture
from discovery.walking import Attempts, Points, Rules, follow
from kernel_tools.arrays import Floats, Ints

#: The direction and the pace of each.
TRANSFORMS = {"": (1, 1.0), "inversion": (-1, 1.0), "augmentation": (1, 2.0), "diminution": (1, 0.5)}
TRANSFORMS |= {"inverted augmentation": (-1, 2.0), "inverted diminution": (-1, 0.5)}
_ROUNDING = 1e-6
_ANCHORS = 4
FOURTH, FIFTH, OCTAVE = 3, 4, 7  # steps
_CLIPPED = 0.4  # of the length of the pattern's note
_TONAL_BEND, _OTHER_BEND = 0.25, 0.75  # notes lost where a line changes its distance from the pattern


@dataclass(frozen=True)
class Following:
    """How closely an occurrence keeps to its pattern. See ``[following]`` in config/presets/default.toml."""

    jitter: float
    rubato: float
    miss: float
    patience: float

    def timing(self, texture: Texture) -> tuple[float, float]:
        """The jitter and rubato to allow. A grid has none."""
        return (_ROUNDING, 0.0) if texture.ticks else (self.jitter, self.rubato)


class Follower:
    """Follows patterns through a texture. With `melodic`, a line may bend by a step, as tonal answers do.

    With `tokens`, a note of the pattern is tried only against the points that have the same one. The
    texture must then be lines, and alignments may overlap, as those of a line that repeats itself do.
    """

    def __init__(
        self, texture: Texture, settings: Following, *, melodic: bool, tokens: Ints | None = None
    ) -> None:
        self._tokens, self._phases = tokens, 2 * texture.points[:, 0] % max(texture.ticks, 1)
        self.texture, self._pitches = texture, texture.pitches
        self._piece = Points(texture.times, self._pitches)
        self._rules = Rules(
            *settings.timing(texture), settings.miss, settings.patience, int(melodic), tokens is not None
        )

    def extend(self, source: int, target: int) -> Ints:
        """Align the piece with itself, from where point `source` comes back as point `target`.

        Written repeats are exact, so on a grid two missing notes close together end this.
        """
        rules = self._rules._replace(patience=self._rules.miss) if self.texture.ticks else self._rules
        row: Ints = self._align(self._piece, np.array([source]), np.array([target]), rules, keep=1)[1][0]
        return row

    def alignments(self, indices: Ints, least: float, transform: str = "", head: int | None = None) -> Ints:
        """The alignments that earn `least`, best first, each sharing at most half with better ones.

        With `head`, only places that match within that many first notes are tried.
        """
        direction, pace = TRANSFORMS[transform]
        piece_times, start = self.texture.times, self.texture.times[indices[0]]
        times, pitches = start + (piece_times[indices] - start) * pace, self._pitches[indices] * direction
        sources, targets = self._anchors(indices[:head], times)
        query = Points(times, pitches)
        earnings, _ = self._align(query, sources, targets, self._rules, keep=0)
        good = np.flatnonzero(earnings >= least)
        # Of parts that double each other, the one nearest in pitch stands for the occurrence.
        shifts = np.abs(self._pitches[targets[good]] - self._pitches[indices[sources[good]]])
        good = good[np.lexsort((shifts, piece_times[targets[good]], sources[good], -earnings[good]))]
        if self._tokens is not None:  # one attempt for each place
            good = good[np.sort(np.unique(targets[good] - sources[good], return_index=True)[1])]
        room = min(len(good), int(2 * len(piece_times) / max(least, 1)) + 1)
        return self._align(query, sources[good], targets[good], self._rules, keep=room)[1]

    def _anchors(self, head: Ints, times: Floats) -> tuple[Ints, Ints]:
        """Notes of a pattern's head, which is due at `times`, each with a point that may be its image."""
        if self._tokens is None:
            anchors = np.unique(np.arange(_ANCHORS) * (len(head) - 1) // _ANCHORS)
            possible = np.ones((len(anchors), len(self.texture)), bool)
        else:
            anchors = np.arange(0, len(head) - 2, 2)
            possible = self._tokens[head[anchors], None] == self._tokens
        if ticks := self.texture.ticks:
            # An occurrence keeps its place in the beat, to the quaver.
            possible &= (np.round(2 * ticks * times[anchors]).astype(np.int64) % ticks)[
                :, None
            ] == self._phases
        chosen, targets = np.divmod(np.flatnonzero(possible), len(self.texture))
        return anchors[chosen], targets

    def _align(
        self, query: Points, sources: Ints, targets: Ints, rules: Rules, keep: int
    ) -> tuple[Floats, Ints]:
        attempts = Attempts(sources, targets, np.zeros(len(sources)))
        rows = np.empty((keep + 1, len(query.times)), np.int64)
        kept = follow(query, self._piece, rules, attempts, rows, np.zeros(len(self.texture), bool))
        return attempts.earnings, rows[:kept]

    def credits(self, indices: Ints, rows: Ints, transform: str = "") -> Floats:
        """For each cell of `rows`: 1 for a matched note, less where the line bends, 0 for a missing note."""
        found = rows >= 0
        credits = found.astype(float)
        if self._rules.bend:
            shifts = self._pitches[rows] - self._pitches[indices] * TRANSFORMS[transform][0]
            columns = np.where(found, np.arange(len(indices)), found.argmax(axis=1)[:, None])
            shifts = np.take_along_axis(shifts, np.maximum.accumulate(columns, axis=1), axis=1)
            tonal = np.minimum(shifts[:, 1:], shifts[:, :-1]) % OCTAVE == FOURTH
            credits[:, 1:] -= (shifts[:, 1:] != shifts[:, :-1]) * np.where(tonal, _TONAL_BEND, _OTHER_BEND)
            # A long note that is met by a passing one is a coincidence. Last notes are of any length.
            lengths = self.texture.ends - self.texture.times
            clipped = lengths[rows] < _CLIPPED * lengths[indices] * TRANSFORMS[transform][1]
            credits[:, :-1] *= np.where(clipped[:, :-1], 1 / 2, 1)
        return credits

    def occurrences(self, indices: Ints, threshold: float, transforms: tuple[str, ...] = ()) -> list[Match]:
        """The places that score at least `threshold`, the pattern itself among them, in order of time."""
        ticks, taken = self.texture.points[:, 0], np.zeros(len(self.texture), bool)
        taken[indices] = True
        matches, starts, ends = [Match(indices, images=indices)], {ticks[indices[0]]}, {ticks[indices[-1]]}
        share = 1 - (1 + self._rules.miss) * (1 - threshold)
        for transform in ("", *transforms):
            rows = self.alignments(indices, max(len(indices) * max(share, 1 / 4), 2), transform)
            scores = self.credits(indices, rows, transform).mean(axis=1)
            good = scores >= threshold
            for row, score in zip(rows[good], scores[good].tolist(), strict=True):
                notes = np.unique(row[row >= 0])
                start, end = ticks[notes[0]], ticks[notes[-1]]
                doubling = start in starts or end in ends
                if not doubling and 2 * np.count_nonzero(taken[notes]) <= len(notes):
                    taken[notes] = True
                    starts.add(start)
                    ends.add(end)
                    is_answer = not transform and score < 1 and self._is_answer(indices, row)
                    label = "tonal answer" if is_answer else transform
                    matches.append(Match(notes, score, score == 1 and not transform, label, row))
        return sorted(matches, key=lambda match: match.indices[0])

    def _is_answer(self, indices: Ints, row: Ints) -> bool:
        """Whether the line lies partly a fourth and partly a fifth above the pattern, in few stretches."""
        steps = (self._pitches[row] - self._pitches[indices])[row >= 0] % OCTAVE
        return set(steps.tolist()) == {FOURTH, FIFTH} and int(np.count_nonzero(np.diff(steps))) <= 3


def support(credits: Floats, fidelity: float, most: int | None = None) -> Floats:
    """For each start and stop within a pattern: notes matched less notes missed, over the faithful rows.

    Counting only the `most` best rows keeps a commonplace fragment from outweighing the whole.
    """
    sums = np.concatenate((np.zeros((len(credits), 1)), np.cumsum(credits, axis=1)), axis=1)
    matched = sums[:, None, :] - sums[:, :, None]
    places = np.arange(sums.shape[1])
    sizes = places - places[:, None]
    gains = (2 * matched - sizes) * ((matched >= fidelity * sizes) & (sizes > 0))
    return np.asarray((np.sort(gains, axis=0)[-most:] if most else gains).sum(axis=0))
