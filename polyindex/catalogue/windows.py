"""Which pieces may hold a theme. One join of all themes with all lines spares a search for each theme.

A *window* is a few consecutive notes of a line, hashed by their intervals and their changes of length.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from corpus_tools.notes import Notes
from corpus_tools.top_line import CHORD_SECONDS, find_layers, top_line, trace_top_line
from kernel_tools.arrays import Ints
from polyindex.catalogue.settings import SETTINGS

_WINDOWS = SETTINGS.windows
_FACTORS = np.random.default_rng(0).integers(1 << 62, size=(2, _WINDOWS.notes))  # sums wrap around
_ONES = np.ones(_WINDOWS.notes - 1, np.int64)
_PAUSE = 10.0  # seconds between parts that are laid end to end


def windows_of(notes: Notes, line: Ints) -> Ints:
    """The different windows of the notes `line`, without tremolos, repeated notes and one-way runs."""
    if len(line) < _WINDOWS.notes:
        return np.empty(0, np.int64)
    pitches, gaps = notes.pitch[line].astype(np.int64), np.diff(notes.onset[line])
    steps = np.diff(pitches)
    changes = (gaps[1:] > _WINDOWS.longer * gaps[:-1]) + 2 * (gaps[:-1] > _WINDOWS.longer * gaps[1:])
    hashes = np.correlate(steps, _FACTORS[0, 1:]) + np.correlate(changes, _FACTORS[1, 2:])
    classes = np.bitwise_or.reduce(sliding_window_view(1 << pitches % 12, _WINDOWS.notes), axis=1)
    rises, falls = (np.correlate(moves, _ONES) for moves in (steps > 0, steps < 0))
    return _distinct(hashes[(np.bitwise_count(classes) >= _WINDOWS.pitches) & (rises * falls > 0)])


def piece_windows(notes: Notes, of_themes: Sequence[Ints]) -> Ints:
    """The windows of each part's top line, of the whole piece's, and of its themes in any voice."""
    order = notes.part.argsort(kind="stable")
    parts = notes.part[order]
    onsets = notes.onset[order] + parts * (notes.end.max() + _PAUSE)
    layers = find_layers(onsets, notes.duration[order], notes.pitch[order], parts, CHORD_SECONDS)
    lines = [order[trace_top_line(onsets, layers, CHORD_SECONDS)]]
    lines += [top_line(notes)] if parts[0] != parts[-1] else []
    return _distinct(np.concatenate([*(windows_of(notes, line) for line in lines), *of_themes]))


def _distinct(hashes: Ints) -> Ints:
    hashes = np.sort(hashes)
    return np.concatenate((hashes[:1], hashes[1:][hashes[1:] != hashes[:-1]]))


def likely_holders(themes: Sequence[Ints], pieces: Sequence[Ints]) -> Iterator[list[int]]:
    """For the windows of each theme, the places in `pieces` of those that share enough telling ones."""
    held = np.concatenate(pieces)
    order = held.argsort()
    held, owners = (
        held[order],
        np.repeat(np.arange(len(pieces), dtype=np.int32), list(map(len, pieces)))[order],
    )
    for windows in themes:
        spans = zip(
            held.searchsorted(windows).tolist(), held.searchsorted(windows, "right").tolist(), strict=True
        )
        yield _holders(
            [owners[low:high].tolist() for low, high in spans if high - low <= _WINDOWS.most_pieces]
        )


def _holders(by_window: list[list[int]]) -> list[int]:
    """A stock figure turns up by itself in other pieces, and a theme's own windows only together."""
    counts, needed = Counter(chain.from_iterable(by_window)), _WINDOWS.shared
    strays = {piece for piece, count in counts.items() if count < needed}
    allowed = _WINDOWS.strays + _WINDOWS.strays_each * (len(counts) - len(strays))
    telling = (some for some in by_window if len(strays.intersection(some)) <= allowed)
    return [piece for piece, count in Counter(chain.from_iterable(telling)).items() if count >= needed]
