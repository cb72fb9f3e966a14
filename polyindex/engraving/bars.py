"""The bars of a passage: the piece's own, or for music without any, groups of beats."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from corpus_tools.notes import Timeline
from polyindex.engraving.sheet import CROTCHET, SHORTEST, Bar

_LONGEST_BAR = 64  # crotchets; a longer one comes from a damaged metre
_GROUP = 4  # beats between the places where unbarred music may break
_NEAR = 0.01  # crotchets


def has_usable_bars(timeline: Timeline) -> bool:
    """Whether the piece has bars, and metres that can be written."""
    upper, lower = timeline.metres[:, 2:].T
    is_usable = np.isin(lower, (1, 2, 4, 8, 16, 32, 64)) & (4 * upper <= _LONGEST_BAR * lower)
    return timeline.has_bars and bool(is_usable.all())


def bars_between(timeline: Timeline, first: float, last: float) -> Iterator[Bar]:
    """The bars from the one that holds the crotchet `first` to the one that holds `last`."""
    tick = 0
    for crotchet, length, number, metre in _barlines(timeline, first):
        if crotchet > last and tick:
            return
        lacking = _rounded(-crotchet) if crotchet < 0 else 0  # an upbeat's bar began before the piece
        if (ticks := _rounded(length) - lacking) > 0:
            yield Bar(tick, tick + ticks, tick - lacking, crotchet, metre, number)
            tick += ticks


def _rounded(crotchets: float) -> int:
    return round(crotchets * CROTCHET / SHORTEST) * SHORTEST


def _barlines(timeline: Timeline, first: float) -> Iterator[tuple[float, float, int, tuple[int, int]]]:
    """Each bar's start, length, number and metre, without end."""
    rows = timeline.metres[timeline.metres[1:, 0].searchsorted(first, "right") :].tolist()
    for (start, number, upper, lower), until in zip(
        rows, [*(row[0] for row in rows[1:]), np.inf], strict=True
    ):
        length = 4 * upper / lower
        count = max(int((first - start) // length), 0)
        while (crotchet := start + count * length) < until - _NEAR:
            yield crotchet, min(length, until - crotchet), int(number) + count, (int(upper), int(lower))
            count += 1


def beat_groups(onsets: Sequence[float], end: float) -> list[Bar]:
    """Unnumbered bars for chords at `onsets`, from 0. They only decide beams, tuplets and line breaks."""
    beat, origin = _likeliest_beat(onsets, end)
    cuts = [origin]
    for onset in onsets:
        beats = (onset - cuts[-1]) / beat
        if beats > _GROUP - _NEAR and abs(beats - round(beats)) < _NEAR and round(beats) % 2 == 0:
            cuts.append(cuts[-1] + round(beats) * beat)
    metre = (2, 4) if beat == 1 else (6, 8)
    stop = cuts[-1] + beat * np.ceil((end - cuts[-1]) / beat - _NEAR)
    return [
        Bar(max(_rounded(start), 0), _rounded(until), _rounded(start), start, metre)
        for start, until in pairwise([*cuts, max(stop, cuts[-1] + beat)])
    ]


def _likeliest_beat(onsets: Sequence[float], end: float) -> tuple[float, float]:
    """The beat's length, and a beat at or before 0, that put the long notes on beats."""
    starts = np.array(onsets)
    weights = np.minimum(np.diff(starts, append=end), 2)
    is_binary = np.allclose(starts * 16, (starts * 16).round(), atol=_NEAR)

    def merit(choice: tuple[float, float]) -> float:
        beats = (starts - choice[1]) / choice[0]
        is_on = abs(beats - beats.round()) < _NEAR
        unmarked = np.ceil(beats[-1] + _NEAR) - is_on.sum()
        return float(weights[is_on].sum() - 0.25 * unmarked - 0.3 * bool(choice[1]) - 0.5 * (choice[0] > 1))

    beats = (1.0, 1.5) if is_binary else (1.0,)
    return max(((beat, -early / 4) for beat in beats for early in range(int(4 * beat))), key=merit)
