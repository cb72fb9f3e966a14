"""Themes: lines that enter as something new, stand out, and come back.

The candidates are the stretches of SIARCT's patterns in the lines of the parts (`discovery.repeats`). The
best start (`discovery.traits`) is followed through its phrase and through the piece (`discovery.tracing`),
the candidates that its statements cover join its category, and so on.
"""

from dataclasses import dataclass

import numpy as np

from discovery.following import Following
from discovery.found import Found
from discovery.lines import Lines
from discovery.tracing import Extent, Tracer
from discovery.traits import HEAD, Starts, ThemeTraits
from kernel_tools.arrays import Floats, Mask

_FEWEST = 2  # themes that the shortest piece may have
_SPARE = 6  # lines that are traced beyond the themes wanted, and half as many again
_OPENING = 3.0  # seconds; a start belongs to a better theme if that sounds through half of these
_AT_ONCE = 2.0  # seconds from the last note of one statement to the first of another
_CLAIMED = 0.8  # of a statement; the next theme may start under its last notes
_MOSTLY_KNOWN = 0.45  # a line with this share of its time under better themes is no theme of its own


@dataclass(frozen=True)
class Themes(Extent):
    """What counts as a theme. See ``[themes]`` in config/presets/default.toml."""

    count: int
    short_piece: float
    seconds_each: float
    presence: float
    lateness: float
    sequel: float
    least_importance: float
    weights: ThemeTraits


def find_themes(lines: Lines, settings: Themes, following: Following, taken: Floats) -> list[Found]:
    """The themes, most important first, as points of ``lines.texture``. None starts in the spans `taken`."""
    if len(lines.texture) < 2 * HEAD or not settings.count:
        return []
    starts = Starts(lines)
    further = max(starts.new_seconds() - settings.short_piece, 0) // settings.seconds_each
    count = min(settings.count, _FEWEST + int(further))
    merits, tracer = starts.weighed(settings.weights), Tracer(lines, starts, settings, following)
    merits[_is_covered(starts.onsets, taken)] = -np.inf
    rivals = _rivals(starts, merits, tracer, taken, count + count // 2 + _SPARE)
    weighed = [(merit + _standing(theme, starts, settings), theme) for merit, theme in rivals]
    weighed.sort(key=lambda pair: -pair[0])
    sequels = _sequels([theme for _, theme in weighed], starts)
    weighed = [
        (own - settings.sequel * share, theme) for (own, theme), share in zip(weighed, sequels, strict=True)
    ]
    weighed.sort(key=lambda pair: -pair[0])
    # A piece that has no subject has its best theme, however faint.
    enough = [theme for importance, theme in weighed if importance >= settings.least_importance]
    return (enough or [theme for _, theme in weighed[: not len(taken)]])[:count]


def _rivals(
    starts: Starts, merits: Floats, tracer: Tracer, taken: Floats, most: int
) -> list[tuple[float, Found]]:
    """The best starts that lie apart, each with its merit and traced to a theme."""
    waiting = np.argsort(-merits, kind="stable")[: np.isfinite(merits).sum()]
    rivals: list[tuple[float, Found]] = []
    for _ in range(most + most // 2):
        if len(rivals) == most or not len(waiting):
            break
        joins, theme = starts.heads[waiting] == starts.heads[waiting[0]], tracer.theme_from(waiting[0])
        if theme and _is_fresh(theme, starts, taken):
            firsts, lasts = _spans(theme, starts).T
            taken = np.concatenate((taken, np.c_[firsts, firsts + _CLAIMED * (lasts - firsts)]))
            joins |= _is_covered(starts.onsets[waiting], taken)
            theme.category_size = len(np.unique(starts.heads[waiting[joins]]))
            rivals.append((float(merits[waiting[0]]), theme))
        waiting = waiting[~joins]
    return rivals


def _is_fresh(theme: Found, starts: Starts, taken: Floats) -> bool:
    """Whether a theme is more than a way into better ones, or a variant of them."""
    first, last = starts.onsets[theme.indices[[0, -1]]]
    firsts, lasts = _spans(theme, starts).T
    shares = _filled(first, last, taken), _filled(firsts, lasts, taken).mean()
    return bool(max(map(float, shares)) < _MOSTLY_KNOWN)


def _standing(theme: Found, starts: Starts, settings: Themes) -> float:
    """What a theme gains by filling much of the piece, and loses by coming late."""
    spans = _spans(theme, starts)
    heard, wait = np.diff(spans).sum(), starts.onsets[theme.indices[0]] - starts.onsets.min()
    return float(settings.presence * np.log1p(heard) - settings.lateness * np.log1p(wait / _OPENING))


def _sequels(themes: list[Found], starts: Starts) -> list[float]:
    """For each theme, the share of its statements that only carry on from those of one before it."""
    shares, ends = [], np.empty(0)
    for theme in themes:
        firsts, lasts = _spans(theme, starts).T
        shares.append(float((np.abs(firsts[:, None] - ends) < _AT_ONCE).any(axis=1).mean()))
        ends = np.append(ends, lasts)
    return shares


def _spans(theme: Found, starts: Starts) -> Floats:
    """The first and the last onset of each statement."""
    return np.array([starts.onsets[match.indices[[0, -1]]] for match in theme.matches])


def _is_covered(onsets: Floats, spans: Floats) -> Mask:
    """Whether `spans` fill half of the seconds that follow each onset."""
    return _filled(onsets, onsets + _OPENING, spans) > 1 / 2


def _filled(starts: Floats, ends: Floats, spans: Floats) -> Floats:
    """The share of the time from each start to its end that lies in any of the `spans`."""
    if not len(spans):
        return np.zeros_like(starts)
    firsts, lasts = spans[spans[:, 0].argsort()].T
    lasts = np.maximum.accumulate(lasts)
    firsts = np.maximum(firsts, np.concatenate((firsts[:1], lasts[:-1])))
    edges = np.stack((firsts, lasts), axis=1).ravel()
    sums = np.cumsum(np.stack((0 * firsts, lasts - firsts), axis=1))
    return np.asarray((np.interp(ends, edges, sums) - np.interp(starts, edges, sums)) / (ends - starts))
