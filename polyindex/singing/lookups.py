"""The voice-led words to look up for some singing.

Nothing is rounded once and for all. Every likely way to take four notes from the slices, and to give them
whole pitches and rhythm classes, is a word with its own doubt.
"""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from kernel_tools.arrays import Floats, Ints
from polyindex.melody.lookups import Lookups, Rows, rhythm_chances, verified_rows
from polyindex.melody.sightings import MAX_LOOKUPS
from polyindex.profile import VOICE, VoiceSettings
from polyindex.singing.hearing import Slices
from polyindex.singing.settings import SETTINGS
from polyindex.store.snapshot import RecordSet
from polyindex.words.leading import MAX_LEAP
from polyindex.words.voice import RHYTHM_CODES, RHYTHMS, SHAPES, TIERS, WORD_NOTES, make_codes

_MOST_SLICES = 14  # in a note
_ROUNDINGS = np.array(list(product((-1, 0, 1), repeat=WORD_NOTES)))
_SPARE = 1.0  # nats; several ways that are each too doubtful may add up to one word


class _Spans(NamedTuple):
    """For a note that starts at each slice, with each number of slices from 1: its pitch and its chance."""

    pitch: Floats
    chance: Floats
    start_chance: Floats  # that a note starts at each slice at all


class _Paths(NamedTuple):
    """Rows of four notes: the slice at which each starts, and its pitch."""

    starts: Ints
    pitches: Floats
    chance: Floats


def choose_lookups(slices: Slices, records: RecordSet, budget: Any) -> tuple[Lookups, Rows]:
    """The weightiest words that fit a budget, and their verified rows in each segment."""
    codes, words = _words(slices, records.profile.voice, budget.doubts)
    fields = [segment.postings(VOICE) for segment in records.segments]
    rows = [field.find(codes) for field in fields]
    counts = sum((stops - starts for starts, stops in rows), np.zeros(len(codes), np.int64))
    total = sum(field.table.rows for field in fields) + SETTINGS.doubts.unseen
    weight = words.weight + np.log(total / _usual_counts(words, counts))
    order = np.flatnonzero((counts > 0) & (weight > 0))
    order = order[np.argsort((np.log(np.maximum(counts, 1)) - words.weight)[order], kind="stable")][
        :MAX_LOOKUPS
    ]
    order = order[np.cumsum(counts[order]) - counts[order] < budget.postings]
    order = order[np.lexsort((-weight[order], words.first[order]))]
    rows = verified_rows(records, rows, order)
    return Lookups(words.first[order], words.last[order], words.pitch[order], weight[order]), rows


def _usual_counts(words: Lookups, counts: Ints) -> Floats:
    """Between each word's postings and its rivals'. A rare way to hear common singing is little evidence."""
    chance, own = np.exp(words.weight), SETTINGS.doubts.own_rarity
    rivals = (
        np.bincount(words.first, chance * counts)[words.first] / np.bincount(words.first, chance)[words.first]
    )
    return np.asarray(np.maximum(counts, 1) ** own * np.maximum(rivals, 1) ** (1 - own))


def _words(slices: Slices, voice: VoiceSettings, doubts: Any) -> tuple[Ints, Lookups]:
    """The code of each likely word, and its lookup, whose weight is as yet only the log of its chance."""
    least = np.exp(-doubts.most - _SPARE)
    paths = _paths(_spans(slices), least)
    path, pitches, chance = _roundings(paths, least, doubts)
    chances = chance[:, None] * _rhythm_pair_chances(slices.onset[paths.starts], voice, doubts.timing)[path]
    row, rhythm = np.nonzero(chances > least)
    order = np.argsort(-chances[row, rhythm], kind="stable")
    row, rhythm = row[order], rhythm[order]
    codes, starts, pitch = make_codes(pitches)[row] + rhythm * TIERS, paths.starts[path[row]], pitches[row, 0]
    keys = (starts[:, 0] * 256 + pitch % 256) * (SHAPES * RHYTHM_CODES) + codes
    _, likeliest, word = np.unique(keys, return_index=True, return_inverse=True)
    log_chance = np.log(np.bincount(word, chances[row, rhythm]))[:, None] - np.array([0, doubts.tier])
    word, tier = np.nonzero(log_chance > -doubts.most)
    kept = likeliest[word]
    return codes[kept] + tier, Lookups(starts[kept, 0], starts[kept, -1], pitch[kept], log_chance[word, tier])


def _spans(slices: Slices) -> _Spans:
    """Weigh all the ways to group the slices into notes, from the back and then from the front."""
    pitch, cost = _span_costs(slices)
    count = len(slices.pitch)
    onward, start_chance = np.zeros(count + _MOST_SLICES), np.zeros(count + _MOST_SLICES)
    chance = np.empty_like(cost)
    for start in reversed(range(count)):
        ways = onward[start + 1 :][:_MOST_SLICES] - cost[start]
        onward[start] = np.logaddexp.reduce(ways)
        chance[start] = np.exp(ways - onward[start])
    start_chance[0] = 1
    for start in range(count):
        start_chance[start + 1 :][:_MOST_SLICES] += start_chance[start] * chance[start]
    return _Spans(pitch, chance, start_chance[:count])


def _span_costs(slices: Slices) -> tuple[Floats, Floats]:
    """The pitch of each span of slices, and how unlike one note it is."""
    doubts, count = SETTINGS.doubts, len(slices.pitch)
    lasts = np.arange(count)[:, None] + np.arange(_MOST_SLICES)
    is_inside, lasts = lasts < count, lasts.clip(max=count - 1)
    weights, pitches = slices.weight[lasts], slices.pitch[lasts]
    pitch = np.cumsum(weights**2 * pitches, axis=1) / np.cumsum(weights**2, axis=1)  # slides count little
    errors = (pitches[:, None, :] - pitch[:, :, None]) ** 2
    scatter = (np.tri(_MOST_SLICES) * weights[:, None, :] * 2 * errors / (1 + errors)).sum(axis=2)
    joins = np.cumsum(slices.join[lasts], axis=1) - slices.join[:count, None]
    seconds = slices.onset[lasts + 1] - slices.onset[:count, None]
    cost = (
        doubts.scatter * scatter
        + joins
        + doubts.split * slices.split[:count, None]
        + (doubts.short / seconds) ** 2
    )
    return pitch, np.where(is_inside, cost + doubts.note, np.inf)


def _paths(spans: _Spans, least: float) -> _Paths:
    """All rows of four notes with at least this chance. The last note's length is not part of a word."""
    count = len(spans.pitch)
    starts, pitches, chance = np.arange(count)[:, None], np.empty((count, 0)), spans.start_chance
    for _ in range(WORD_NOTES - 1):
        here = starts[:, -1]
        chances = chance[:, None] * spans.chance[here]
        row, size = np.nonzero((chances > least) & (here[:, None] + np.arange(_MOST_SLICES) + 1 < count))
        starts = np.column_stack([starts[row], here[row] + size + 1])
        pitches, chance = np.column_stack([pitches[row], spans.pitch[here[row], size]]), chances[row, size]
    likeliest = spans.pitch[np.arange(count), spans.chance.argmax(axis=1)]
    return _Paths(starts, np.column_stack([pitches, likeliest[starts[:, -1]]]), chance)


def _roundings(paths: _Paths, least: float, doubts: Any) -> tuple[Ints, Ints, Floats]:
    """The likely whole pitches of the paths: each row's path, its pitches and its chance."""
    nearest = np.round(paths.pitches).astype(np.int64)
    off = paths.pitches - nearest
    common = off.mean(axis=1)[:, None] - _ROUNDINGS.mean(axis=1)
    squares = (off**2).sum(axis=1)[:, None] - 2 * np.einsum("pn,rn->pr", off, _ROUNDINGS.astype(float))
    own = squares + (_ROUNDINGS**2).sum(axis=1) - WORD_NOTES * common**2
    chances = np.exp(-own / (2 * doubts.pitch**2) - common**2 / (2 * doubts.key**2))
    chances *= (paths.chance / chances.sum(axis=1))[:, None]
    path, rounding = np.nonzero(chances > least)
    pitches = nearest[path] + _ROUNDINGS[rounding]
    usable = np.abs(np.diff(pitches)).max(axis=1) <= MAX_LEAP
    return path[usable], pitches[usable], chances[path, rounding][usable]


def _rhythm_pair_chances(onsets: Floats, voice: VoiceSettings, spread: float) -> Floats:
    """For each row of four onsets, the chance of each pair of rhythm classes."""
    chances = rhythm_chances(onsets, voice, spread)
    return np.asarray(chances[:, 0, :, None] * chances[:, 1, None, :]).reshape(len(onsets), RHYTHMS**2)
