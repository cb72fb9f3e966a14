"""Seeking one piece's themes in the pieces that may hold them, and telling its versions from other works."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from corpus_tools.melody import Melody, read_melody
from kernel_tools.arrays import Ints, Mask
from polyindex.catalogue.entries import Recurrence
from polyindex.catalogue.settings import SETTINGS
from polyindex.hits import make_hits
from polyindex.melody.query import MelodyQuery
from polyindex.passages.probe import make_probe
from polyindex.store.excerpts import LazyNotes
from polyindex.store.snapshot import RecordSet
from polyindex.versions.duplicates import SAME_PIECE
from polyindex.versions.results import Version
from polyindex.versions.similar import find_versions
from polyindex.versions.tasks import Scope

_RULE = SETTINGS.recurrence


class Sought(NamedTuple):
    """A piece's record, its themes' lines, and the records that may hold each."""

    number: int
    lines: list[Ints]
    holders: list[set[int]]


class Found(NamedTuple):
    """A piece's record, groups of records that are one work, and each theme's places by record."""

    number: int
    works: list[set[int]]
    recurrences: list[dict[int, Recurrence]]


def seek_themes(scope: Scope, neighbours: Sequence[Sought]) -> list[Found]:
    """Versions tend to be neighbours by id, so one piece's comparisons often serve the next."""
    pieces, _ = scope.open()
    known: dict[int, set[int]] = {}
    results = []
    for number, lines, holders in neighbours:
        own = known.get(number) or _work(pieces, number, set().union(*holders))
        found = [_places(pieces, number, line, some - own) for line, some in zip(lines, holders, strict=True)]
        others = set().union(*found)
        works = [own | _work(pieces, number, others)] if number in known else [own]
        while len(others := others - works[-1]) > 1:  # the holders may be versions of each other
            works.append(_work(pieces, min(others), others))
        known |= dict.fromkeys(works[0], works[0])
        results.append(Found(number, works, found))
    return results


def _mask(pieces: RecordSet, numbers: set[int]) -> Mask:
    mask = np.zeros(len(pieces.live), bool)
    mask[list(numbers)] = True
    return mask


def _work(pieces: RecordSet, number: int, candidates: set[int]) -> set[int]:
    """A piece, and its versions among the candidates."""
    if not (others := candidates - {number}):
        return {number}
    effort, probe = (
        SAME_PIECE.effort._replace(pieces=len(others), alike=len(others)),
        make_probe(pieces, pieces.notes(number)),
    )
    hits = find_versions(pieces, _mask(pieces, others), probe, effort, number.__eq__)
    return {number} | {other for other, hit in hits.items() if _is_same_work(hit)}


def _is_same_work(hit: Version) -> bool:
    """Also a movement of it, or an arrangement that keeps only some of its parts."""
    shared = sum(passage.seconds for passage in hit.passages)
    return SAME_PIECE.joins(hit) or (
        hit.relation == "passage" and hit.convincing and shared >= _RULE.same_seconds
    )


def _is_sequence(melody: Melody) -> bool:
    """Whether it only repeats a short figure, on one degree or on several. Such passages are everywhere."""
    leaps = np.diff(melody.notes.pitch.astype(int))
    steps = (np.sign(leaps) * ((abs(leaps) + 1) // 2)).tolist()
    return bool(len(set(zip(steps, steps[1:], steps[2:], strict=False))) < _RULE.figures)


def _places(pieces: RecordSet, number: int, line: Ints, numbers: set[int]) -> dict[int, Recurrence]:
    if not numbers:
        return {}
    melody = read_melody(pieces.notes(number).take(line[: _RULE.notes]))
    if _is_sequence(melody):
        return {}
    ranking = MelodyQuery(melody, passes=1).rank(pieces, _mask(pieces, numbers), len(numbers))
    chance = ranking.convincing or 0
    ranks = (
        np.flatnonzero(ranking.scores >= max(chance, _RULE.score)).tolist() if chance <= _RULE.chance else []
    )
    holders = ranking.numbers[ranks].tolist()
    matches = [
        ranking.matches(rank, LazyNotes.at(pieces, at))[:1] for rank, at in zip(ranks, holders, strict=True)
    ]
    return {
        holder: Recurrence(*(getattr(hit, name) for name in Recurrence.__match_args__))
        for holder, hit in zip(holders, make_hits(pieces, holders, matches, melody), strict=True)
        if hit.score >= _RULE.score
    }
