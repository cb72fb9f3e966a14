"""The second and third subjects of a fugue: new lines that are combined with the first, again and again.

The vector in time from one entry of the first subject to another carries them along, at some other pitch.
"""

from itertools import combinations

import numpy as np

from discovery.answers import entry_threshold
from discovery.following import OCTAVE, Follower, support
from discovery.found import FULL, Found, Match, rated
from discovery.lines import voice
from discovery.texture import Texture
from kernel_tools.arrays import Floats, Ints, Mask

_EXPOSITION = 3  # entries of the first subject that come before a second is heard
_COMPARED, _TRIED = 12, 10  # the last entries, and the best of their agreements
_MARGIN = 0.4  # of the subject's length, before and after an entry
_SAME_LENGTH = 0.6  # octaves of time
_ON_TIME = 0.012  # of the subject's length, in a performance
_SHIFTS = 64  # steps, up or down
_SIZES = (9, 48)  # notes
_ENTRIES, _COMBINED = 5, 3  # the fewest full statements, and the fewest that sound with the first subject
_LEAST_SHARE = 0.55  # of the first subject's length
_RARITY = 1.5  # a line that comes this much more often than the first subject is only a figure
_WITNESSES = 6
_MOST = 2


def later_subjects(follower: Follower, entries: list[Match], free: Mask, fidelity: float) -> list[Found]:
    """The subjects that are combined with these `entries` of the first. They take their `free` points."""
    texture, subjects = follower.texture, list[Found]()
    upright = [entry for entry in entries[_EXPOSITION:] if entry.transform in ("", "tonal answer")]
    for points in _carried(texture, entries[0].indices, upright[-_COMPARED:], free)[:_TRIED]:
        among = np.isin(np.arange(len(texture)), points) & free
        if len(subjects) == _MOST or among.sum() < _SIZES[0]:
            continue
        line = max((voice(texture, first, among, _SIZES[1]) for first in np.flatnonzero(among)[:4]), key=len)
        statements = _statements(follower, line, free, fidelity)
        if not _is_subject(texture, statements, entries):
            continue
        statements = (
            _statements(follower, _with_upbeat(texture, _first(statements)), free, fidelity) or statements
        )
        exemplar = _first(statements)
        statements = follower.occurrences(exemplar, entry_threshold(len(exemplar), fidelity))
        if _is_subject(texture, statements, entries):
            subjects.append(rated(texture, exemplar, "subject", statements))
            free[subjects[-1].cover] = False
    return subjects


def _first(statements: list[Match]) -> Ints:
    return next(match.indices for match in statements if match.score >= FULL)


def _statements(follower: Follower, line: Ints, free: Mask, fidelity: float) -> list[Match]:
    """The occurrences of the stretch of a line that comes back best, and has no leap beyond an octave."""
    rows = follower.alignments(line, _SIZES[0] - 1)[1:]
    credits = follower.credits(line, rows)
    if np.count_nonzero((credits * ~free[rows]).sum(axis=1) >= _SIZES[0] - 1) >= _COMBINED:
        return []  # a form of a line that is known already
    weights = np.triu(support(credits * free[rows], FULL, _WITNESSES), _SIZES[0])
    leaps = np.cumsum(np.abs(np.diff(follower.texture.pitches[line], prepend=0)) > OCTAVE)
    weights[:-1, 1:] *= leaps[:, None] == leaps
    first, stop = divmod(int(weights.argmax()), len(weights))
    if not weights.any():
        return []
    return follower.occurrences(line[first:stop], entry_threshold(stop - first, fidelity))


def _with_upbeat(texture: Texture, line: Ints) -> Ints:
    """The line, after the note of its own part that most likely leads to it."""
    before = np.flatnonzero(
        (texture.times < texture.times[line[0]]) & (texture.parts == texture.parts[line[0]])
    )
    costs = np.abs(texture.ends[before] - texture.times[line[0]]) * OCTAVE
    costs += np.abs(texture.pitches[before] - texture.pitches[line[0]])
    return np.append(before[costs.argsort()[:1]], line)


def _is_subject(texture: Texture, statements: list[Match], entries: list[Match]) -> bool:
    """Whether a line is new after the exposition, nearly as long as the subject, and often heard with it."""
    full = [match for match in statements if match.score >= FULL]
    is_figure = len(statements) > _RARITY * len(entries)
    if is_figure or len(full) < _ENTRIES or statements[0].indices[0] < entries[_EXPOSITION - 1].indices[-1]:
        return False
    ours, theirs = (texture.times[[each.indices[[0, -1]] for each in own]] for own in (full, entries))
    shared = np.minimum(ours[:, None, 1], theirs[:, 1]) - np.maximum(ours[:, None, 0], theirs[:, 0])
    length = np.median(np.diff(ours))
    combined = np.count_nonzero(shared.max(axis=1) >= length / 2)
    return bool(
        length >= _LEAST_SHARE * np.median(np.diff(theirs)) and combined >= max(_COMBINED, len(full) / 3)
    )


def _carried(texture: Texture, subject: Ints, entries: list[Match], free: Mask) -> list[Ints]:
    """Sets of `free` points around one entry that come back around another, at any pitch; longest first."""
    lengths = np.maximum(texture.ends - texture.times, 1e-3)
    around = [_around(texture, subject, entry, free) for entry in entries]
    found = []
    for (ours, our_times), (theirs, their_times) in combinations(around, 2):
        is_alike = np.abs(our_times[:, None] - their_times) <= (1e-6 if texture.ticks else _ON_TIME)
        is_alike &= np.abs(np.log2(lengths[ours, None] / lengths[theirs])) <= _SAME_LENGTH
        sources, targets = np.nonzero(is_alike & (ours[:, None] != theirs))
        sources = ours[sources]
        shifts = (texture.points[theirs[targets], 1] - texture.points[sources, 1]).clip(-_SHIFTS, _SHIFTS)
        weights = np.bincount(shifts + _SHIFTS, np.sqrt(lengths[sources]), 1)
        found.append((weights.max(), np.unique(sources[shifts == weights.argmax() - _SHIFTS])))
    return [points for _, points in sorted(found, key=lambda each: -each[0]) if len(points)]


def _around(texture: Texture, subject: Ints, entry: Match, free: Mask) -> tuple[Ints, Floats]:
    """The free points near an entry, and their times as shares of the subject's length."""
    images = subject if entry.images is None else entry.images
    ends = np.flatnonzero(images >= 0)[[0, -1]]
    first, last = (texture.times[subject[ends]] - texture.times[subject[0]]) / np.ptp(texture.times[subject])
    start, end = texture.times[images[ends]]
    shares = first + (texture.times - start) * (last - first) / (end - start)
    points = np.flatnonzero(free & (np.abs(shares - 1 / 2) <= 1 / 2 + _MARGIN))
    return points, shares[points]
