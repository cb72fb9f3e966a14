"""Imitative openings: a subject stated alone and answered, and the countersubjects that keep it company."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from discovery.answers import HEAD, SOLO, Answer, entry_threshold, find_answer
from discovery.combinations import later_subjects
from discovery.following import TRANSFORMS, Follower, Following, support
from discovery.found import Found, Match, rated
from discovery.lines import voice
from discovery.texture import Texture
from kernel_tools.arrays import Ints, Mask

_OPENING = 5  # times the longest subject: the points among which the answer is sought
_ENTRIES = 3
_ANSWER_DUE = (0.5, 1.3)  # a subject lasts this long, as a share of the wait for its answer
_STRETTO = 2.2  # the longest share, if the answer cuts in
_COUNTERSUBJECTS = 2
_SHORTEST = 2.5  # crotchets of a subject
_THIRD_DUE = 8  # waits for the answer, within which the third entry comes
_MOST_IN_ENTRIES = 0.7  # of a fugue's notes
_OUT_OF_STEP = 0.15  # of the subject's length; a countersubject may lie this far from its usual place


@dataclass(frozen=True)
class Fugues:
    """What counts as a subject or a countersubject. See ``[fugues]`` in config/presets/default.toml."""

    min_size: int
    max_size: int
    fidelity: float
    loyalty: float
    min_share: float
    witnesses: int
    cadence: float
    transforms: tuple[Literal["inversion", "augmentation", "diminution"], ...]


def find_imitation(texture: Texture, settings: Fugues, following: Following) -> list[Found]:
    """The subjects and countersubjects, or nothing if the piece does not open like a fugue."""
    opening = Follower(texture.take(slice(_OPENING * settings.max_size)), following, melodic=True)
    if (answer := find_answer(opening, settings.max_size, settings.fidelity)) is None:
        return []
    follower, free = Follower(texture, following, melodic=True), np.ones(len(texture), bool)
    if (indices := _subject(follower, answer, settings)) is None:
        return []
    # A counter-fugue has its subject in every form.
    transforms = tuple(filter(None, TRANSFORMS)) if answer.transform else settings.transforms
    entries = follower.occurrences(indices, entry_threshold(len(indices), settings.fidelity), transforms)
    if not _is_exposition(texture, entries, answer):
        return []
    found = [rated(texture, indices, "subject", entries)]
    free[found[0].cover] = False
    for entry in entries[1 : 1 + _COUNTERSUBJECTS]:
        if line := _companion(follower, entry, entries, free, settings):
            found.append(rated(texture, line[0], "countersubject", line[1]))
            free[found[-1].cover] = False
    return [found[0], *later_subjects(follower, entries, free, settings.fidelity), *found[1:]]


def _is_exposition(texture: Texture, entries: list[Match], answer: Answer) -> bool:
    """Whether a third entry follows in time, and the subject leaves room for counterpoint."""
    if len(entries) < _ENTRIES:
        return False
    first, _, third = (texture.times[entry.indices] for entry in entries[:_ENTRIES])
    is_riff = sum(len(entry.indices) for entry in entries) > _MOST_IN_ENTRIES * len(texture)
    is_figure = np.ptp(first) * texture.crotchets_per_unit < _SHORTEST
    is_late = third[0] - first[0] > _THIRD_DUE * max(answer.delay, np.ptp(first))
    return not (is_riff or is_figure or is_late)


def _subject(follower: Follower, answer: Answer, settings: Fugues) -> Ints | None:
    """The first voice, up to the note that its entries support best, near where the answer starts."""
    texture, free, delay = follower.texture, np.ones(len(follower.texture), bool), answer.delay
    free[answer.notes] = False
    line = voice(texture, 0, free, settings.max_size)
    wait = (texture.times[line] - texture.times[0]) / delay
    line = line[
        : max(int(wait.searchsorted(_STRETTO if answer.is_stretto else _ANSWER_DUE[1], "right")), HEAD)
    ]
    others = follower.alignments(line, SOLO - 1, head=HEAD)[1:]
    weights = support(follower.credits(line, others), settings.fidelity, settings.witnesses)[0]
    weights[: max(int(wait.searchsorted(_ANSWER_DUE[0])), SOLO) + 1] = 0
    if not weights.any():
        return None
    if texture.ticks and not answer.transform:
        # Most subjects close on the downbeat that lies as far into the piece as the answer lies behind them.
        stops = 1 + np.flatnonzero(texture.points[line, 0] % round(delay * texture.ticks) == 0)
        weights[stops] *= settings.cadence
    return line[: weights.argmax()]


def _companion(
    follower: Follower, entry: Match, entries: list[Match], free: Mask, settings: Fugues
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
        with_an_entry = (np.abs(implied[:, None] - starts) <= slack).any(axis=1)
        rows = rows[with_an_entry & (np.abs(implied - start) > slack)]
        credits = follower.credits(line, rows) * free[rows]
        weights = np.triu(support(credits, settings.fidelity, settings.witnesses), settings.min_size)
        weights[:-1, 1:] *= times[line] - times[line, None] >= settings.min_share * (end - start)
        first, stop = divmod(int(weights.argmax()), len(weights))
        faithful = credits[:, first:stop].sum(axis=1) >= settings.fidelity * (stop - first)
        company = 1 + np.count_nonzero(faithful)
        if weights.max() > best and company >= max(_ENTRIES, settings.loyalty * len(entries)):
            matches = follower.occurrences(line[first:stop], entry_threshold(stop - first, settings.fidelity))
            if company >= settings.loyalty * len(matches):
                best, stretch = weights.max(), (line[first:stop], matches)
    return stretch
