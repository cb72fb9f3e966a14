"""The vote and the alignment against slow versions that are written from their definitions."""

import math
import random
from collections import defaultdict
from functools import cache
from itertools import pairwise

import numpy as np
import pytest

import polyindex
from corpus_tools.melody import read_melody
from polyindex.melody import sightings, tallying
from polyindex.melody.aligning import Aligner
from polyindex.melody.anchors import Anchors
from polyindex.melody.lookups import choose_lookups
from polyindex.melody.settings import LIMITS, SETTINGS, Effort, costs_for
from polyindex.melody.tune import make_tune
from polyindex.melody.voting import vote
from polyindex.store.postings import CELL
from polyindex.words.voice import LENGTH_TICKS, TICK
from tests.music import moved, tune, write_midi
from tests.polyindex.melody.tunes import THEME


def slow_vote(postings, ballots, contest):
    """The sightings whose tally is among the winners' and near its own record's best."""
    by_note, voters = defaultdict(dict), []
    for lookup, (start, stop) in enumerate(zip(ballots.cursors, ballots.stops, strict=True)):
        for row in range(start, stop):
            position, payload = divmod(int(postings.entries[row]), 256)
            record = int(postings.starts.searchsorted(position, "right")) - 1
            middle = position + int(ballots.to_middle[lookup] * LENGTH_TICKS[payload // 12])
            cell = np.clip(middle, postings.starts[record], postings.starts[record + 1] - CELL - 1) // CELL
            key = (payload - int(ballots.query_pitch[lookup])) % 12
            tallies = [(record, key, cell), (record, key, cell + 1)]
            for each in tallies:
                votes = max(ballots.votes[lookup] - contest.fines[record], 1)
                by_note[each][ballots.query_note[lookup]] = max(
                    votes, by_note[each].get(ballots.query_note[lookup], 0)
                )
            voters.append((record, tallies, (key, position, lookup, payload)))
    totals, best = {each: sum(votes.values()) for each, votes in by_note.items()}, defaultdict(int)
    for (record, _, _), total in totals.items():
        best[record] = max(best[record], total * contest.allowed[record])
    bar = [*sorted(best.values(), reverse=True), *[0] * contest.winners][contest.winners - 1]
    return sorted(
        sightings.make_sighting(*sighting)
        for record, tallies, sighting in voters
        if contest.allowed[record]
        and max(map(totals.get, tallies)) >= max(bar, int(best[record] * contest.share_of_best))
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_vote_is_that_of_its_definition_on_a_board_of_any_size(index, seed):
    rng, pieces = np.random.default_rng(seed), index.snapshot.pieces
    asked = make_tune(read_melody(tune(seed, 14)), "both" if seed % 2 else "pitch", 1)
    lookups, [(starts, stops)] = choose_lookups(asked, pieces, SETTINGS.passes[-1])
    postings, starts, stops = pieces.segments[0].postings("voice").unpack(starts, stops)
    count = len(pieces.live)
    how = lookups.first, lookups.pitch, np.ceil(lookups.weight).astype(int), rng.uniform(-3, 3, len(starts))
    rules = rng.random(count) < 0.8, rng.integers(-2, 3, count), int(rng.integers(1, 12)), 0.6
    for span in (np.diff(postings.starts).max(), postings.starts[-1]):
        ballots = tallying.Ballots(starts.copy(), starts.copy(), stops, *how)
        contest = tallying.Contest(*rules, np.zeros(tallying.MAX_VOTES + 1, int))
        expected, board = (
            slow_vote(postings, ballots, contest),
            tallying.Board.of(int(span), count, int((stops - starts).sum())),
        )
        kept = tallying.tally(postings, ballots, contest, board)
        bar = tallying.winning_votes(contest.histogram, contest.winners)
        assert sorted(board.kept[:kept][board.kept_votes[:kept] >= bar].tolist()) == expected != []


@pytest.mark.parametrize("pace", [0.5, 1, 2])
def test_chains_give_each_statement_its_key_and_tempo(index, pace):
    pieces, asked = index.snapshot.pieces, make_tune(read_melody(moved(THEME, 0, pace)), "both", 1)
    anchors = vote(asked, pieces, pieces.live, *choose_lookups(asked, pieces, SETTINGS.passes[0]), 1)
    best = anchors.take(np.argsort(-anchors.promise)[:2])
    assert best.number.tolist() == [pieces.find("twice.mid")] * 2
    starts = best.tick * TICK - [THEME[note][0] for note in best.query_note]
    keys = (best.pitch_class - best.query_pitch) % 12
    assert sorted(zip(starts.round().tolist(), keys.tolist(), strict=True)) == [(8, 3), (24, 10)]
    assert best.stretch * asked.onsets[-1] == pytest.approx([THEME[-1][0]] * 2, rel=0.12)


def slow_points(notes, stored, asked, costs, path, seed_query_note, reach):
    """The points of `path`, and of the best of all chains through one of its pairs, at a fixed tempo."""
    on_top, seed_note = stored["velocity"] > 127, path[seed_query_note]
    onset, pitch, onsets, pitches = notes.onset, notes.pitch.astype(int), asked.onsets, asked.readings[0]
    shift = pitch[seed_note] - pitches[seed_query_note]

    def cost(here, note, there, other):
        size, seconds, expected = (
            abs(there - here),
            abs(onset[other] - onset[note]),
            abs(onsets[there] - onsets[here]),
        )
        error = abs(pitch[other] - shift - pitches[there])
        late = abs(seconds - expected) / ((seconds + expected) / 2 + LIMITS.timing_floor)
        if error > 2 or seconds < LIMITS.shortest or late > LIMITS.timing_error:
            return math.inf
        ends, (low, high) = sorted(onset[[note, other]]), sorted(pitch[[note, other]])
        between = (onset > ends[0] + LIMITS.together) & (onset < ends[1] - LIMITS.together)
        between &= notes.part == notes.part[note]
        passed, squared = set(pitch[between]), costs.timing * late**2
        waits = max(len(set(onset[between])) - size + 1, 0)
        return (
            costs.near_pitch * (error > 0)
            + costs.skip * (size - 1)
            + squared / (1 + squared / costs.timing_limit)
            + costs.looseness * late
            + costs.near * max(sum(low - 2 <= each <= high + 2 for each in passed) - size + 1, 0)
            + costs.same * len(passed & {low, high})
            + costs.above * any(each > high for each in passed)
            + costs.wait * 2 * ((1 + 2 * waits) ** 0.25 - 1)
            + costs.stray * (stored["next_pitch"][min(note, other)] != pitch[max(note, other)])
            + costs.inner * (not on_top[other])
            + costs.layer * (on_top[note] != on_top[other])
            + costs.part * (notes.part[note] != notes.part[other])
        )

    @cache
    def best(here, note, direction):
        ahead = [
            there for size in range(1, reach + 1) if 0 <= (there := here + size * direction) < len(pitches)
        ]
        gaps = [abs(onsets[there] - onsets[here]) for there in ahead] or [0]
        soon = np.flatnonzero(abs(onset - onset[note]) <= max(2.5 * gaps[0], 1.3 * gaps[-1]) + 0.1)
        steps = [(there, other) for there in ahead for other in soon if (other - note) * direction > 0]
        return max([0, *(1 - cost(here, note, *step) + best(*step, direction) for step in steps)])

    pairs = [(here, note) for here, note in enumerate(path) if note >= 0]
    middle = pairs.index((seed_query_note, seed_note))
    steps = [*pairwise(pairs[middle:]), *pairwise(pairs[middle::-1])]
    found = sum(1 - cost(*tip, *following) for tip, following in steps)
    return found, sum(best(seed_query_note, seed_note, direction) for direction in (1, -1))


def test_an_unpruned_alignment_is_the_best_of_all_chains(tmp_path):
    rng, queries = random.Random(0), {}
    for name in (f"{number}.mid" for number in range(12)):
        # In a range under an octave, and on a grid that is exact in the store.
        rows = [(at / 8, rng.randrange(60, 68), 0.125) for at in sorted(rng.sample(range(30), 9))]
        noise = [(rng.randrange(30) / 8, rng.randrange(60, 68), rng.choice([0.125, 0.5])) for _ in range(16)]
        write_midi(tmp_path / "music" / name, rows[:2] + rows[3:] + noise[:10], noise[10:])
        queries[name] = [
            (at + rng.uniform(0, 0.06), pitch + (rng.random() < 0.15), span) for at, pitch, span in rows
        ]
    with polyindex.Index.create(tmp_path / "ix", "melody") as index:
        index.add(tmp_path / "music", patterns=False, jobs=1)
        pieces = index.snapshot.pieces
    costs = costs_for(has_rhythm=True, has_pitch=True, crosses_parts=False)._replace(drift=0.0, in_voice=1.0)
    for name, rows in queries.items():
        number, melody = pieces.find(name), read_melody(rows)
        notes, asked = pieces.notes(number), make_tune(melody, "both", 1)._replace(onsets=melody.notes.onset)
        asked, stored = (
            asked._replace(is_held=asked.is_held & False),
            pieces.segments[0].rows(number, "notes"),
        )
        time = round(rows[4][0] * 8 - 0.25) / 8
        pitch = int(notes.pitch[notes.onset == time][0])
        place = number, int((time - notes.onset[0]) / TICK), pitch % 12, 4, asked.readings[0, 4], 1.0, 0.0
        aligner = Aligner.of(asked, costs, Effort(len(notes), 3, 100.0, True, -1.0))
        found = aligner.align(pieces, Anchors(*(np.array([value]) for value in place)))
        points, best = slow_points(notes, stored, asked, costs, found.notes[0].tolist(), 4, 3)
        assert points == pytest.approx(best, abs=1e-4), name
        assert found.note_points[0].sum() == pytest.approx(found.points[0], abs=1e-4)
        assert best > 0
