"""A piece as a query: its words, and how much each says about it.

Conventions
-----------
A *shape* is a word's three intervals, in any rhythm. Weights are in nats: a word weighs more the rarer
it is in the index, and little if it is a stock figure, however small the index.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_tools.notes import Floats, Notes
from polyindex.store.snapshot import Mask, RecordSet
from polyindex.versions.counting import count_words
from polyindex.versions.harmony import Frames, notes_to_frames
from polyindex.versions.settings import load_settings
from polyindex.versions.stored import Plain
from polyindex.words import Words
from polyindex.words.leading import MAX_LEAP, Ints
from polyindex.words.voice import INTERVALS, RHYTHM_CODES, TICK, TIERS, VoiceEncoding

_MOST_RARE = 1e-6  # no word counts as rarer than this, so weights do not grow with the index
_TRIADS = ((0, 4, 7), (0, 3, 7))


class Probe(NamedTuple):
    """The words are in time order.

    Attributes
    ----------
    starts, counts, weights
        For each word: its first note, its postings in the index, and its weight.
    lines
        For each note: the part whose top line it is on, or -1.
    shapes, nats, worth
        For each note: the shape that it starts, numbered from 0; that word's weight; and the note's share
        of the piece's music, in which a shape counts once however often it comes.
    """

    plain: Plain
    frames: Frames
    words: Words
    starts: Ints
    counts: Ints
    weights: Floats
    lines: Ints
    shapes: Ints
    nats: Floats
    worth: Floats


def make_probe(records: RecordSet, notes: Notes) -> Probe:
    """Encode notes as the index does, and weigh the words of their top lines and sure paths."""
    words, on_top = VoiceEncoding(records.profile.voice, records.profile.links).encode(notes)
    sure = words.codes % TIERS == 0
    places = words.positions[sure].astype(np.int64) << 8 | words.payloads[sure]
    keys = np.sort(places << 24 | words.codes[sure])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    words = Words(keys & 0xFFFFFF, (keys >> 32).astype(np.int32), (keys >> 24).astype(np.uint8))

    codes, code_of = np.unique(words.codes, return_inverse=True)
    index = count_words(records)
    counts = index.counts[codes // TIERS]
    rarity = -np.log(counts / (index.total + 1 / _MOST_RARE) + _MOST_RARE)
    shape = codes // RHYTHM_CODES
    weights = (rarity * np.where(_stock_shapes()[shape], load_settings().stock_weight, 1))[code_of]
    shape_of = np.cumsum(np.diff(shape, prepend=-1) > 0)[code_of]

    starts = _first_notes(notes, on_top, words)
    shapes, nats = np.zeros(len(notes), np.int64), np.zeros(len(notes))
    shapes[starts], nats[starts] = shape_of, weights
    worth = nats / np.bincount(shapes)[shapes]
    weights = weights / np.sqrt(np.bincount(code_of)[code_of])
    plain = Plain(np.array(notes.onset), np.array(notes.duration), notes.pitch.astype(np.int64))
    lines = np.where(on_top, notes.track.astype(np.int64) * 16 + notes.channel, -1)
    for_words = words, starts, counts[code_of], weights
    return Probe(plain, notes_to_frames(plain), *for_words, lines, shapes, nats, worth / (worth.sum() or 1))


def _first_notes(notes: Notes, on_top: Mask, words: Words) -> Ints:
    """A note with each word's tick and pitch class, on a top line if there is one."""
    ticks = ((notes.onset - notes.onset[0]) / TICK).astype(np.int64)
    keys = (ticks * 12 + notes.pitch % 12) * 2 + ~on_top
    order = keys.argsort(kind="stable")
    wanted = (words.positions.astype(np.int64) * 12 + words.payloads % 12) * 2
    starts: Ints = order.take(keys[order].searchsorted(wanted))
    return starts


@cache
def _stock_shapes() -> NDArray[np.bool_]:
    """Which shapes are a run up or down a scale, a broken triad, or two pitches in turn."""
    steps = np.indices((INTERVALS,) * 3, np.int16).reshape(3, -1) - MAX_LEAP
    run = ((steps > 0) & (steps <= 2)).all(0) | ((steps < 0) & (steps >= -2)).all(0)
    classes = 1 | np.bitwise_or.reduce(1 << steps.cumsum(0, np.int16) % 12)
    sets = np.arange(1 << 12)
    plain = np.bitwise_count(sets) <= 2
    for triad in _TRIADS:
        for root in range(12):
            plain |= sets & ~sum(1 << (root + step) % 12 for step in triad) == 0
    stock: NDArray[np.bool_] = run | plain[classes]
    return stock
