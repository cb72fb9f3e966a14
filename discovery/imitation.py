"""Imitative openings: a subject stated alone and answered, and the countersubjects that keep it company."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from discovery.following import Follower, support
from discovery.found import Found, Match, rated
from discovery.lines import voice
from discovery.points import Flags, Ints
from discovery.rating import Rater
from discovery.texture import Texture

_SOLO = 4  # notes that a subject has to itself, at least
_HEAD = 8  # notes by which an entry is recognised
_FOURTH = 3  # steps; an answer is at least this far from the subject
_ENTRIES = 3
_ANSWER_DUE = (0.5, 1.3)  # a subject lasts this long, as a share of the wait for its answer
_COUNTERSUBJECTS = 2
_OUT_OF_STEP = 0.15  # of the subject's length; a countersubject may lie this far from its usual place


@dataclass(frozen=True)
class Fugues:
    """What counts as a subject or a countersubject.

    Attributes
    ----------
    min_size, max_size
        The fewest notes in a countersubject, and the most in either.
    fidelity
        The score that an entry needs.
    loyalty
        The share of the subject's entries that a countersubject must sound against, and the other way round.
    transforms
        The ways in which a subject may come back, besides transposed or as a tonal answer.
    """

    min_size: int
    max_size: int
    fidelity: float
    loyalty: float
    transforms: tuple[Literal["inversion", "augmentation", "diminution"], ...]


def find_imitation(follower: Follower, settings: Fugues) -> list[Found]:
    """The subject and its countersubjects, or nothing if the piece does not open like a fugue."""
    texture = follower.texture
    indices = _subject(follower, settings) if _opens_alone(texture) else None
    if indices is None:
        return []
    entries = follower.occurrences(indices, settings.fidelity, settings.transforms)
    if len(entries) < _ENTRIES:
        return []
    rater, free = Rater(texture.points), np.ones(len(texture), bool)
    found = [rated(rater, texture.points, indices, "subject", entries)]
    for entry in entries[1 : 2 + _COUNTERSUBJECTS]:
        free[found[-1].cover] = False
        if len(found) <= _COUNTERSUBJECTS and (
            companion := _companion(follower, entry, entries, free, settings)
        ):
            found.append(rated(rater, texture.points, companion[0], "countersubject", companion[1]))
    return found


def _opens_alone(texture: Texture) -> bool:
    """Whether each of the first notes gives way before the next is half over."""
    times, ends = texture.times[: _SOLO + 1], texture.ends[: _SOLO - 1]
    if len(times) <= _SOLO or (np.diff(times[:_SOLO]) <= 0).any():
        return False
    return bool((ends < (times[1:-1] + times[2:]) / 2 if texture.ticks else ends < times[2:]).all())


def _subject(follower: Follower, settings: Fugues) -> Ints | None:
    """The first voice, up to the note that its entries support best, near where the answer starts."""
    texture, free = follower.texture, np.ones(len(follower.texture), bool)
    answer = _answer(follower, voice(texture, 0, free, settings.max_size), settings.fidelity)
    if answer is None:
        return None
    free[answer] = False
    line = voice(texture, 0, free, settings.max_size)
    wait = (texture.times[line] - texture.times[0]) / (texture.times[answer[0]] - texture.times[0])
    line = line[: max(int(wait.searchsorted(_ANSWER_DUE[1], "right")), _HEAD)]
    others = follower.alignments(line, _SOLO - 1, head=_HEAD)[1:]
    weights = support(follower.credits(line, others), settings.fidelity)[0]
    weights[: max(int(wait.searchsorted(_ANSWER_DUE[0])), _SOLO) + 1] = 0
    return line[: weights.argmax()] if weights.any() else None


def _answer(follower: Follower, line: Ints, fidelity: float) -> Ints | None:
    """The head of the second entry, if it starts by the time that the first voice has company."""
    pitches = follower.texture.pitches
    solo = max(int(np.count_nonzero(line == np.arange(len(line)))), _SOLO)
    head = line[: min(solo, _HEAD)]
    rows = follower.alignments(head, _SOLO / 2)
    firsts = np.where(rows >= 0, rows, len(pitches)).min(axis=1)
    distances = np.abs(np.where(rows >= 0, pitches[rows] - pitches[head], 0)).max(axis=1)
    due = (firsts >= _SOLO - 1) & (firsts <= solo + _SOLO) & (distances >= _FOURTH)
    scores = follower.credits(head, rows).mean(axis=1) * due
    # An answer often alters its head, so one more note may be amiss than in other entries.
    if scores.max(initial=0) < fidelity - 1 / _HEAD:
        return None
    answer: Ints = rows[scores.argmax()]
    return answer[answer >= 0]


def _companion(
    follower: Follower, entry: Match, entries: list[Match], free: Flags, settings: Fugues
) -> tuple[Ints, list[Match]] | None:
    """The stretch of a free voice that sounds against `entry`, and best against the other entries too."""
    times = follower.texture.times
    starts = times[[match.indices[0] for match in entries]]
    start, end = times[entry.indices[[0, -1]]]
    slack, left = (end - start) * _OUT_OF_STEP, free & (times >= start) & (times <= end)
    best, stretch = 0.0, None
    for _ in range(1 + _COUNTERSUBJECTS):
        if left.sum() < settings.min_size:
            break
        line = voice(follower.texture, int(left.argmax()), left, settings.max_size)
        left[line] = False
        rows = follower.alignments(line, settings.min_size / 2 + 1)
        column = (rows >= 0).argmax(axis=1)
        implied = times[rows[np.arange(len(rows)), column]] - (times[line[column]] - start)
        rows = rows[
            (np.abs(implied[:, None] - starts) <= slack).any(axis=1) & (np.abs(implied - start) > slack)
        ]
        credits = follower.credits(line, rows) * free[rows]
        weights = np.triu(support(credits, settings.fidelity), settings.min_size)
        first, stop = np.unravel_index(weights.argmax(), weights.shape)
        company = 1 + np.count_nonzero(
            credits[:, first:stop].sum(axis=1) >= settings.fidelity * (stop - first)
        )
        if weights.max() > best and company >= max(_ENTRIES, settings.loyalty * len(entries)):
            matches = follower.occurrences(line[first:stop], settings.fidelity)
            if company >= settings.loyalty * len(matches):
                best, stretch = weights.max(), (line[first:stop], matches)
    return stretch
