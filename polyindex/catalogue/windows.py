"""Which pieces may hold a theme. One join of all themes with all lines spares a search for each theme.

A *window* is a few consecutive notes of a line, hashed by their intervals and their changes of length.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array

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


def likely_holders(themes: Sequence[Ints], pieces: Sequence[Ints]) -> list[Ints]:
    """For the windows of each theme, the places in `pieces` of those that share enough of them."""
    known = _distinct(np.concatenate([np.zeros(1, np.int64), *themes]))
    held = _table(pieces, known)
    is_telling = held.sum(axis=0) <= _WINDOWS.most_pieces
    shared = _table(themes, known)[:, is_telling] @ held[:, is_telling].T
    needed = np.clip([len(windows) for windows in themes], 1, _WINDOWS.shared)
    rows = (slice(*shared.indptr[theme : theme + 2]) for theme in range(len(themes)))
    return [shared.indices[row][shared.data[row] >= least] for row, least in zip(rows, needed, strict=True)]


def _table(rows: Sequence[Ints], known: Ints) -> csr_array:
    """A 1 for each of the `known` windows that a row has."""
    columns = [np.empty(0, np.int64)]
    for windows in rows:
        places = known.searchsorted(windows) % len(known)
        columns.append(places[known[places] == windows])
    ends, ones = np.cumsum([len(own) for own in columns]), np.concatenate(columns)
    return csr_array((np.ones(len(ones), np.int32), ones, ends), (len(rows), len(known)))
