"""From the start of a theme to the end of its phrase, and to its other statements."""

from dataclasses import dataclass

import numpy as np

from discovery.following import Follower, Following
from discovery.found import FULL, Found, Match, rated
from discovery.lines import Lines
from discovery.traits import HEAD, Starts
from kernel_tools.arrays import Floats, Ints, Mask

_TOKEN = 4  # notes that a statement must share exactly with the theme
_TELLING = 8  # matched notes that are more than chance
_LEAD_IN = 4  # notes that another part may play before it hands a theme over
_LEGATO, _BREATH = 0.15, 0.5  # seconds of rest: within a phrase, and before one
_MOSTLY_TRILL = 0.6
_RETURNS = 8  # of a fragment, among which its full form is sought
_WITNESSES = 3  # the best returns, which show how far a theme goes
# What counts for an end, where a note twice as long as the others earns 1.
_LENGTH_COST, _SHARE_WEIGHT = 2, 4


@dataclass(frozen=True)
class Extent:
    """A theme's length, and what counts as a statement. See ``[themes]`` in config/presets/default.toml."""

    min_size: int
    max_size: int
    usual_seconds: float
    fidelity: float


class Tracer:
    """Traces themes in the lines of one piece."""

    def __init__(self, lines: Lines, starts: Starts, settings: Extent, following: Following) -> None:
        self._lines, self._starts, self._settings = lines, starts, settings
        self._follower = Follower(
            lines.texture, following, melodic=True, tokens=starts.repeats.classes(_TOKEN)
        )

    def theme_from(self, start: int) -> Found | None:
        """The theme, with its first full statement as the exemplar. None if the line turns out to be none."""
        line = self._line_from(start)
        rows, credits = self._returns(line)
        if len(line) < self._settings.min_size and (fuller := self._fuller(rows, credits)) is not None:
            line, (rows, credits) = fuller, self._returns(fuller)
        if not len(rows):
            return None
        size = self._size(line, credits)
        if self._starts.is_circling[line[:size]].mean() > _MOSTLY_TRILL:
            return None
        matches = self._statements(line[:size], rows[:, :size], credits[:, :size])
        first = next(match for match in matches if match.score >= FULL and _is_unbroken(match))
        if first.indices[0] != line[0]:
            matches = self._statements(first.indices, *self._returns(first.indices))
        return rated(self._lines.texture, first.indices, "theme", matches) if len(matches) > 1 else None

    def _fuller(self, rows: Ints, credits: Floats) -> Ints | None:
        """The first return of a fragment that goes on for long enough, if most do."""
        firsts = rows[(credits.mean(axis=1) >= FULL) & (rows[:, 0] >= 0), 0][:_RETURNS]
        lines = [self._line_from(first) for first in firsts[self._starts.onsets[firsts].argsort()].tolist()]
        longer = [line for line in lines if len(line) >= self._settings.min_size]
        return longer[0] if len(longer) > max(len(lines) / 2, 1) else None

    def _line_from(self, start: int) -> Ints:
        """The notes up to a long rest. The line of all parts is taken if the theme passes between them."""
        is_end, twin = self._starts.is_end, self._lines.twins[start]
        line = self._run(start, is_end)
        if twin < 0:
            return line
        first = self._lead_in(twin)
        relay = self._run(first, is_end | self._lines.is_patch)
        if first < twin and len(relay) >= self._settings.min_size:
            return relay
        return max(line, relay[twin - first :], key=len) if len(line) < self._settings.min_size else line

    def _run(self, start: int, is_end: Mask) -> Ints:
        ends = np.append(is_end[start : start + self._settings.max_size - 1], True)
        return np.arange(start, start + ends.argmax() + 1)

    def _lead_in(self, start: int) -> int:
        """Where the phrase starts, if a few notes lead from a rest to this one without a breath."""
        rests = self._starts.rests
        for first in range(start, max(start - _LEAD_IN, 0) - 1, -1):
            if rests[first - 1] > _LEGATO:
                return first if rests[first - 1] > _BREATH else start
        return start

    def _returns(self, line: Ints) -> tuple[Ints, Floats]:
        """The alignments of a line at other times than its own, and their credits."""
        rows, moments = self._follower.alignments(line, HEAD - 1, head=2 * HEAD), self._lines.moments
        rows = rows[~((rows >= 0) & (moments[rows] == moments[line])).any(axis=1)]
        return rows, self._follower.credits(line, rows)

    def _size(self, line: Ints, credits: Floats) -> int:
        """The phrase ends on a long note, after about the usual time.

        It is over once its returns part from it, or it sinks below another part, or turns into a trill.
        """
        settings, sizes = self._settings, np.arange(1, len(line) + 1)
        waits, onsets = self._starts.waits[line], self._starts.onsets[line]
        closure = np.log2(waits / np.median(waits[:-1])).clip(-1, 3)
        length = np.log2((onsets - onsets[0] + _BREATH) / settings.usual_seconds) ** 2
        kept = np.sort(np.cumsum(credits, axis=1), axis=0)[-_WITNESSES:].mean(axis=0)
        tuneful = np.cumsum((self._lines.twins[line] >= 0).astype(int) - self._starts.is_circling[line])
        merits = closure - _LENGTH_COST * length + _SHARE_WEIGHT * (kept + tuneful) / sizes
        merits[: min(settings.min_size, len(line)) - 1] = -np.inf
        return int(merits.argmax()) + 1

    def _statements(self, line: Ints, rows: Ints, credits: Floats) -> list[Match]:
        """The line and its returns, in order. Of those that sound together, the best stands for all.

        If none is faithful, the best return is listed still.
        """
        onsets, scores, is_found = self._starts.onsets, credits.mean(axis=1), rows >= 0
        firsts = np.where(is_found, onsets[rows], np.inf).min(axis=1, initial=np.inf)
        lasts = np.where(is_found, onsets[rows], -np.inf).max(axis=1, initial=-np.inf)
        is_faithful = scores >= max(self._settings.fidelity, min(_TELLING / len(line), FULL))
        middles, places = (firsts + np.maximum(lasts, 0)) / 2, np.argsort(-scores, kind="stable")
        places = places[(is_found.sum(axis=1) >= HEAD)[places]]
        places = places[(middles[places] < onsets[line[0]]) | (middles[places] > onsets[line[-1]])]
        matches, waiting = [Match(line, images=line)], places[: max(is_faithful[places].sum(), 1)]
        while len(waiting):
            place, score = waiting[0], scores.item(waiting[0])
            matches.append(Match(rows[place][is_found[place]], score, score == 1, "", rows[place]))
            others = middles[waiting]
            waiting = waiting[(others < firsts[place]) | (others > lasts[place])]
        return sorted(matches, key=lambda match: onsets[match.indices[0]])


def _is_unbroken(match: Match) -> bool:
    """Whether it has the theme's first note, and skips no note of its own line."""
    has_first = match.images is not None and match.images[0] >= 0
    return has_first and bool((np.diff(match.indices) == 1).all())
