"""Whether a piece opens in imitation: one voice alone, and then its answer in a second voice."""

from typing import NamedTuple

import numpy as np

from discovery.following import FIFTH, FOURTH, OCTAVE, TRANSFORMS, Follower
from discovery.lines import voice
from discovery.texture import Texture
from kernel_tools.arrays import Ints

SOLO = 4  # notes that a subject has to itself, at least
HEAD = 8  # notes by which an entry is recognised
_USUAL_WAIT = 3  # crotchets before an answer; a sooner one is a stretto
_ROUNDING = 1e-3
_STRAYS = 2  # wrong notes and ornaments that the first voice may leave out and still be alone
_CHANCE = 3.5  # notes that match anywhere; an entry may have a fault for every two beyond them
_DUET = (1.3, 3.0)  # the voices that sound, on average, during the answer; fewer make a solo
_OSTINATO = 0.72  # the share of notes that come round again, from which a line is no subject
_HAMMERED = 0.45  # and the share that merely repeat the last
_LETTERS = 4  # different notes in a subject, at least
_INVERSIONS = tuple(name for name, (direction, _) in TRANSFORMS.items() if direction < 0)


class Answer(NamedTuple):
    """The second entry."""

    notes: Ints  # of its head
    delay: float
    transform: str
    is_stretto: bool  # whether the subject may go on long after it starts


def entry_threshold(size: float, fidelity: float) -> float:
    """The score that an entry of this many notes needs. A short line has no note to spare."""
    return max(fidelity, min(1 - (size - _CHANCE) / 2 / size, 1))


def find_answer(opening: Follower, size: int, fidelity: float) -> Answer | None:
    """The second entry, if it starts by the time that the first voice has company. That has `size` notes."""
    texture = opening.texture
    if len(texture) < 2 * SOLO or _voices(texture, np.arange(SOLO - 1)).min() > 1:
        return None
    line = voice(texture, 0, np.ones(len(texture), bool), size)
    if len(set(texture.pitches[line[: 2 * HEAD]] % OCTAVE)) < _LETTERS:
        return None
    # The answer may cut in early, or alter the first notes, or a player may slip in them.
    usual = [(head, "", False) for head in (line[:HEAD], line[: SOLO + 1], line[SOLO : SOLO + HEAD])]
    close = [(line[:HEAD], transform, True) for transform in _INVERSIONS] + [(line[:SOLO], "", True)]
    solo = int(np.count_nonzero(line - np.arange(len(line)) <= _STRAYS))
    for tries in (usual, close):
        found = (
            _answer(opening, *each, solo, fidelity)
            for each in tries
            if len(each[0]) >= SOLO + (tries is usual)
        )
        answers = [answer for answer in found if answer and _is_counterpoint(texture, answer)]
        if answers:
            return answers[0] if tries is usual else min(answers, key=lambda answer: answer.delay)
    return None


def _answer(
    follower: Follower, head: Ints, transform: str, is_stretto: bool, solo: int, fidelity: float
) -> Answer | None:
    texture = follower.texture
    times, pitches = texture.times, texture.pitches
    rows = follower.alignments(head, SOLO / 2, transform)
    columns = (rows >= 0).argmax(axis=1)
    firsts = rows[np.arange(len(rows)), columns]
    delays = times[firsts] - times[0] - (times[head[columns]] - times[0]) * TRANSFORMS[transform][1]
    starts = times.searchsorted(times[0] + delays)
    due = np.isin((pitches[firsts] - pitches[head[columns]]) % OCTAVE, (FOURTH, FIFTH)) | bool(transform)
    due &= (starts >= SOLO - 1) & (starts <= solo + SOLO)
    due &= is_stretto | (delays * texture.crotchets_per_unit >= _USUAL_WAIT)
    scores = follower.credits(head, rows, transform).mean(axis=1) * due
    if scores.max(initial=0) < entry_threshold(
        max(len(head), SOLO + 1 / 2), fidelity - (not is_stretto) / HEAD
    ):
        return None
    row = rows[scores.argmax()]
    return Answer(row[row >= 0], float(delays[scores.argmax()]), transform, is_stretto)


def _is_counterpoint(texture: Texture, answer: Answer) -> bool:
    """Whether one voice that is no ostinato leads to the answer, and goes on against it without chords.

    A riff that moves to another key, or that the band joins, fails this.
    """
    times, start = texture.times, texture.times[0] + answer.delay - _ROUNDING
    entry, stop = times.searchsorted([start, max(times[answer.notes[-1]], start + answer.delay)], "right")
    alone, together = _voices(texture, np.arange(entry)), _voices(texture, np.arange(entry, stop))
    pitches = texture.pitches[:entry]
    cycles = [np.mean(pitches[size:] == pitches[:-size]) for size in range(1, entry // 2 + 1)]
    is_duet = len(together) > 0 and _DUET[0] <= together.mean() <= _DUET[1]
    is_riff = max(cycles, default=0) >= _OSTINATO or np.mean(np.diff(pitches) == 0) >= _HAMMERED
    return bool(is_duet and alone.mean() < _DUET[0] and not is_riff)


def _voices(texture: Texture, points: Ints) -> Ints:
    """How many points sound at the middle of each of these."""
    middles = (texture.times + texture.ends)[points, None] / 2
    return np.asarray(((texture.times <= middles) & (texture.ends > middles)).sum(axis=1))
