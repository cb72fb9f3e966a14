"""What the notes that two pieces share amount to: passages, a score, and a relation."""

import numpy as np

from corpus_tools.notes import Floats
from polyindex.store.snapshot import RecordSet
from polyindex.versions.following import Alignment, align
from polyindex.versions.probe import Probe
from polyindex.versions.results import Passage, Relation, Version
from polyindex.versions.seeding import Candidate
from polyindex.versions.settings import load_settings

_JOIN_SECONDS = 4.0  # runs this close, that carry on from one another, are one passage
_JOIN_SLACK, _JOIN_SPREAD = 0.75, 0.3
_LEAST_NEW = 0.5  # the share of a passage, in one piece or the other, that longer ones must leave to it


def compare(records: RecordSet, probe: Probe, candidate: Candidate) -> Version | None:
    """The candidate as a hit, unless it shares no more than chance and stock figures would give."""
    settings = load_settings()
    segment, record = records.locate(candidate.number)
    rows = segment.rows(record, "notes")
    onset, pitch = rows["onset"].astype(float), rows["pitch"].astype(np.int64) & 0x7F
    found = align(probe, candidate.seeds, onset, pitch)
    # The words and the notes are two witnesses, and chance seldom fools both.
    evidence = (candidate.nats * int(found.runs[:, 5].max())) ** 0.5 if len(found.runs) else 0.0
    if evidence < settings.hit_nats:
        return None
    convincing = evidence >= settings.convincing_nats
    runs = _join_runs(found.runs.tolist(), probe.notes.onset, onset)
    own = probe.notes
    passages, own_covered, covered = [], np.zeros(len(own), bool), np.zeros(len(onset), bool)
    for own_first, own_last, first, last, shift, _ in sorted(runs, key=lambda run: run[0] - run[1]):
        own_part, part = own_covered[own_first : own_last + 1], covered[first : last + 1]
        own_seconds, seconds = own.onset[own_last] - own.onset[own_first], onset[last] - onset[first]
        if all(np.count_nonzero(seen) > (1 - _LEAST_NEW) * len(seen) for seen in (own_part, part)):
            continue
        own_part[:] = part[:] = True
        times = (
            own.onset[own_first],
            own.onset[own_last] + own.duration[own_last],
            onset[first],
            onset[last] + float(rows["duration"][last]),
        )
        own_start, own_end, start, end = (round(float(time), 4) for time in times)
        tempo = round(float(own_seconds / seconds), 3) if seconds > 0 else 1.0
        passages.append(Passage(own_start, own_end, start, end, shift, tempo))
    share = float(covered.mean())
    score = (1 - float(probe.worth[found.partners < 0].sum())) * (1 + share) / 2
    score = max(score, 0) * min(evidence / settings.convincing_nats, 1) ** 2
    is_version = convincing and score >= settings.version_score and share >= settings.version_share
    relation: Relation = "version" if is_version else "passage"
    if _is_copy(found, own.onset, onset):
        relation, convincing = "copy", True
    details = segment.details(record)
    return Version(
        details["id"],
        details["title"],
        details["composer"],
        round(score, 4),
        relation,
        convincing,
        round(float(own_covered.mean()), 4),
        round(share, 4),
        sorted(passages, key=lambda passage: (passage.query_start, passage.start)),
    )


def _join_runs(runs: list[list[int]], own_onset: Floats, onset: Floats) -> list[list[int]]:
    """Join the runs that overlap or nearly meet, in one key and at the same place in both pieces."""
    joined: list[list[int]] = []
    for run in sorted(runs):
        own_time, time = own_onset[run[0]], onset[run[2]]
        for earlier in reversed(joined[-8:]):
            own_start, own_end = own_onset[earlier[0]], own_onset[earlier[1]]
            if own_time - own_end > _JOIN_SECONDS or (run[4] - earlier[4]) % 12 or own_end == own_start:
                continue
            start, end = onset[earlier[2]], onset[earlier[3]]
            due = start + (own_time - own_start) * (end - start) / (own_end - own_start)
            if abs(time - due) <= _JOIN_SLACK + _JOIN_SPREAD * max(own_time - own_end, 0):
                if run[1] > earlier[1]:
                    earlier[1], earlier[3] = run[1], run[3]
                break
        else:
            joined.append(run)
    return joined


def _is_copy(found: Alignment, own_onset: Floats, onset: Floats) -> bool:
    """Whether nearly all the notes of both pieces pair up, with times that one straight line relates."""
    settings = load_settings()
    matched = np.flatnonzero(found.partners >= 0)
    needed = settings.copy_share * max(len(own_onset), len(onset))
    if min(len(matched), len(onset)) < needed:
        return False
    own_times, times = own_onset[matched], onset[found.partners[matched]]
    half = (len(matched) + 1) // 2
    slope = np.median((times[-half:] - times[:half]) / np.maximum(own_times[-half:] - own_times[:half], 1e-9))
    offsets = times - slope * own_times
    return bool(np.count_nonzero(abs(offsets - np.median(offsets)) <= settings.copy_seconds) >= needed)
