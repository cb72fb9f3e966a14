"""What the music that two pieces share amounts to: passages, a score, and a relation."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kernel_tools.arrays import Floats
from polyindex.passages.plain_notes import Plain, read_plain
from polyindex.passages.probe import Probe
from polyindex.passages.runs import Run, find_runs
from polyindex.store.snapshot import RecordSet
from polyindex.versions.copies import match_copy
from polyindex.versions.harmony import align_frames
from polyindex.versions.results import Passage, Relation, Version, names_of
from polyindex.versions.settings import SETTINGS
from polyindex.versions.shortlist import Candidate
from polyindex.versions.variants import Variant
from polyindex.words.chords import FRAME, notes_to_frames

_JOIN_LOOK_BACK = 8  # runs


class _Cover(NamedTuple):
    """Passages, and the share of each piece's notes within them."""

    query_share: float
    share: float
    passages: list[Passage]


def compare(records: RecordSet, probe: Probe, candidate: Candidate) -> Version | None:
    """The candidate as a hit, unless it shares no more than chance and stock figures would give."""
    other = read_plain(records, candidate.number)
    copy, runs = match_copy(probe.plain, other), list[Run]()
    if not copy and candidate.seeds:
        runs, partners = find_runs(probe, candidate.seeds, other)
        copy = match_copy(probe.plain, other, partners) if runs else None
    if copy:
        cover = _whole_cover(probe.plain, other, copy.shift)
        return _to_version(records, candidate.number, copy.share, "copy", True, cover)
    if not runs:
        return None
    # The words and the notes are two witnesses, and chance seldom fools both.
    witnessed = (candidate.nats * max(run.nats for run in runs)) ** 0.5
    evidence = witnessed - _handicap(len(probe.plain.onset), probe.postings)
    if evidence < SETTINGS.hit_nats:
        return None
    convincing = evidence >= SETTINGS.convincing_nats
    cover = _cover(_join_runs(runs, probe.plain.onset, other.onset), probe.plain, other)
    is_shared = np.logical_and.reduce((partners >= 0)[probe.spelling.paths])
    shared_nats = float(probe.worth[is_shared].sum())
    score = shared_nats / (float(probe.worth.sum()) or 1) * (1 + cover.share) / 2
    score *= min(evidence / SETTINGS.convincing_nats, 1) ** 2
    is_alike = score >= SETTINGS.version_score and cover.share >= SETTINGS.version_share
    is_version = convincing and is_alike and shared_nats >= SETTINGS.version_nats
    relation: Relation = "version" if is_version else "passage"
    hit = _to_version(records, candidate.number, score, relation, convincing, cover)
    return (
        hit if is_version else with_harmony(records, probe, candidate.number, hit.longest.transposition, hit)
    )


def with_harmony(
    records: RecordSet, probe: Probe, number: int, shift: int, hit: Version | None
) -> Version | None:
    """What a piece amounts to by its chords, `shift` semitones above the query's, and by the `hit` so far."""
    settings, other = SETTINGS.harmony, read_plain(records, number)
    frames = notes_to_frames(*other)
    found = align_frames(probe.frames, frames, shift)
    if not found or found.lead < settings.hit_lead * found.seconds:
        return hit
    own_first, own_last = _notes_within(probe.plain.onset, *found.own_frames)
    run = Run(own_first, own_last, *_notes_within(other.onset, *found.frames), shift)
    cover = _cover([run], probe.plain, other)
    least_share = min(cover.query_share, cover.share)
    needed = settings.whole_lead if least_share >= SETTINGS.whole_share else settings.convincing_lead
    score = (
        min(found.seconds / FRAME / max(len(probe.frames), len(frames)), 1) * min(found.lead / needed, 1) ** 2
    )
    chords = _to_version(records, number, score, "harmony", found.lead >= needed, cover)
    has_notes = hit is not None and hit.convincing and hit.relation == "passage"
    is_backed = found.lead >= settings.backed_lead and least_share >= SETTINGS.most_share
    if hit and has_notes and (is_backed or (chords.convincing and least_share >= SETTINGS.version_share)):
        # Notes in common, and the same chords through much of both pieces: two arrangements.
        return replace(chords, relation="version", convincing=True, score=max(chords.score, hit.score))
    return _stronger(hit, chords)


def with_variant(records: RecordSet, probe: Probe, variant: Variant, hit: Version | None) -> Version:
    """What a piece amounts to as a variant of the query's tune, and by the `hit` so far."""
    if hit and hit.relation == "copy":
        return hit
    cover = _whole_cover(probe.plain, read_plain(records, variant.number), variant.shift)
    tune = _to_version(records, variant.number, variant.score, "tune", variant.convincing, cover)
    return replace(_stronger(hit, tune), score=max(hit.score, tune.score)) if hit else tune


def _stronger(hit: Version | None, other: Version) -> Version:
    """Of two accounts of one piece, the one that claims more."""
    accounts = [hit, other] if hit else [other]
    return max(
        accounts, key=lambda each: (each.relation == "version", each.is_leak, each.convincing, each.score)
    )


def is_too_short(probe: Probe) -> bool:
    """Whether a piece that held all of these notes might still not be a convincing hit."""
    if (
        len(probe.frames) * FRAME >= SETTINGS.harmony.convincing_lead
        and len(probe.plain.onset) >= SETTINGS.fewest_notes
    ):
        return False
    return bool(_own_nats(probe) - _handicap(len(probe.plain.onset), probe.postings) < SETTINGS.judged_nats)


def _own_nats(probe: Probe) -> float:
    """About the weight of a run of all the notes: one word for each note, and each shape once."""
    spelling = probe.spelling
    words = spelling.order[np.unique(spelling.paths[0, spelling.order], return_index=True)[1]]
    return float(spelling.nats[words[np.unique(spelling.shapes[words], return_index=True)[1]]].sum())


def _handicap(notes: int, postings: int) -> float:
    """The nats to take off any evidence: chance finds more for a longer piece and in a larger index."""
    length = max(notes, SETTINGS.fewest_notes) / SETTINGS.usual_notes
    return float(SETTINGS.chance_nats * math.log(length * max(postings / SETTINGS.usual_postings, 1)))


def _notes_within(onset: Floats, first_frame: int, last_frame: int) -> tuple[int, int]:
    """The first and last note that start in these frames. There is always one."""
    first, end = onset.searchsorted(onset[0] + FRAME * np.array([first_frame, last_frame + 1])).tolist()
    return min(first, end - 1), end - 1


def _to_version(
    records: RecordSet, number: int, score: float, relation: Relation, convincing: bool, cover: _Cover
) -> Version:
    return Version(*names_of(records.details(number)), round(score, 4), relation, convincing, *cover)


def _whole_cover(own: Plain, other: Plain, shift: int) -> _Cover:
    return _cover([Run(0, len(own.onset) - 1, 0, len(other.onset) - 1, shift)], own, other)


def _cover(runs: list[Run], own: Plain, other: Plain) -> _Cover:
    """Take the longest runs first, and of the rest those that add enough to one piece or the other."""
    own_covered, covered = np.zeros(len(own.onset), bool), np.zeros(len(other.onset), bool)
    passages = []
    longest_first = sorted(runs, key=lambda run: run.own_first - run.own_last)
    for own_first, own_last, first, last, shift, _ in longest_first:
        own_part, part = own_covered[own_first : own_last + 1], covered[first : last + 1]
        if all(np.count_nonzero(seen) > (1 - SETTINGS.least_new) * len(seen) for seen in (own_part, part)):
            continue
        own_part[:] = part[:] = True
        own_seconds = own.onset[own_last] - own.onset[own_first]
        seconds = other.onset[last] - other.onset[first]
        tempo = round(float(own_seconds / seconds), 3) if seconds > 0 else 1.0
        passages.append(Passage(*_span(own, own_first, own_last), *_span(other, first, last), shift, tempo))
    passages.sort(key=lambda passage: (passage.query_start, passage.start))
    return _Cover(round(float(own_covered.mean()), 4), round(float(covered.mean()), 4), passages)


def _span(notes: Plain, first: int, last: int) -> tuple[float, float]:
    return round(float(notes.onset[first]), 4), round(float(notes.onset[last] + notes.duration[last]), 4)


def _join_runs(runs: list[Run], own_onset: Floats, onset: Floats) -> list[Run]:
    """Join the runs that overlap or nearly meet, in one key and at the same place in both pieces."""
    joined: list[Run] = []
    for run in sorted(runs):
        own_time, time = own_onset[run.own_first], onset[run.first]
        for place in reversed(range(len(joined))[-_JOIN_LOOK_BACK:]):
            earlier = joined[place]
            own_start, own_end = own_onset[earlier.own_first], own_onset[earlier.own_last]
            gap = max(own_time - own_end, 0)
            if gap > SETTINGS.join_seconds or (run.shift - earlier.shift) % 12 or own_end == own_start:
                continue
            start, end = onset[earlier.first], onset[earlier.last]
            due = start + (own_time - own_start) * (end - start) / (own_end - own_start)
            if abs(time - due) <= SETTINGS.join_slack + SETTINGS.join_spread * gap:
                if run.own_last > earlier.own_last:
                    joined[place] = earlier._replace(own_last=run.own_last, last=run.last)
                break
        else:
            joined.append(run)
    return joined
