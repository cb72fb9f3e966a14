"""A piece as a query: its words, and how much each says about it.

Conventions
-----------
Weights are in nats: a word weighs more the rarer it is in the index, and little if it is a stock figure,
however small the index.
"""

from typing import NamedTuple

import numpy as np

from corpus_tools.notes import Notes
from kernel_tools.arrays import Floats, Ints
from kernel_tools.jit import inner_kernel, kernel
from polyindex.passages.figures import find_figures
from polyindex.passages.plain_notes import Plain
from polyindex.passages.settings import PROBE
from polyindex.passages.word_counts import count_words
from polyindex.store.snapshot import RecordSet
from polyindex.words import Words, voice
from polyindex.words.chords import Frames, notes_to_frames
from polyindex.words.voice import WORD_NOTES

_MAX_SCAN = 128  # notes


class Spelling(NamedTuple):
    """How the words lie in the notes.

    Attributes
    ----------
    paths, shapes, nats
        For each word: its four notes (a column), its shape numbered from 0, and its weight.
    order, bounds
        The words in order of first note, and where each note's words start among them.
    lines
        For each note: the part whose top line it is on, or -1.
    """

    paths: Ints
    shapes: Ints
    nats: Floats
    order: Ints
    bounds: Ints
    lines: Ints


class Probe(NamedTuple):
    """The words are in time order.

    Attributes
    ----------
    counts, weights
        For each word: its postings in the index, and its weight in a chain, less for one that recurs.
    worth
        For each word: what it adds to the piece's own music, in which a shape counts once however often it
        comes, and figuration hardly at all.
    postings
        The postings of all words in the index.
    """

    plain: Plain
    frames: Frames
    words: Words
    spelling: Spelling
    counts: Ints
    weights: Floats
    worth: Floats
    postings: int


class _Clues(NamedTuple):
    """For each word: the notes of its tick, its first pitch class, and its intervals (a column)."""

    firsts: Ints
    ends: Ints
    classes: Ints
    steps: Ints


def make_probe(records: RecordSet, notes: Notes) -> Probe:
    """Encode notes as the index does, and weigh the words of their top lines and sure paths."""
    encoded = voice.VoiceEncoding(records.profile.voice, records.profile.links).encode(notes)
    assert encoded.voices is not None
    words, lines = _sure_words(encoded), np.where(encoded.voices.on_top, notes.part, -1)
    plain = Plain(np.array(notes.onset), np.array(notes.duration), notes.pitch.astype(np.int64))
    paths = find_paths(plain, lines, words, records.profile.voice.chord_seconds)

    codes, code_of = np.unique(words.codes, return_inverse=True)
    shapes = np.cumsum(np.diff(voice.shape_of(codes), prepend=-1) > 0)[code_of] - 1
    all_counts, postings = records.whole(count_words)
    counts = all_counts[voice.without_tier(words.codes)]
    rarity = -np.log(counts / (postings + 1 / PROBE.most_rare) + PROBE.most_rare)
    is_stock, is_ostinato = find_figures(voice.shape_of(words.codes), words.positions.astype(np.int64), paths)
    nats = rarity * np.where(is_stock, PROBE.stock_weight, 1)
    worth = rarity * np.where(is_stock | is_ostinato, PROBE.figure_worth, 1) / np.bincount(shapes)[shapes]
    weights = nats / np.sqrt(np.bincount(code_of)[code_of])

    order = paths[0].argsort(kind="stable")
    bounds = paths[0, order].searchsorted(np.arange(len(notes) + 1))
    spelling = Spelling(paths, shapes, nats, order, bounds, lines)
    return Probe(plain, notes_to_frames(*plain), words, spelling, counts, weights, worth, postings)


def _sure_words(words: Words) -> Words:
    """The words of tier 0 in time order, once each however many parts double them."""
    sure = voice.is_sure(words.codes)
    places = words.positions[sure].astype(np.int64) << 8 | words.payloads[sure]
    keys = np.sort(places << 24 | words.codes[sure])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return Words(keys & 0xFFFFFF, (keys >> 32).astype(np.int32), (keys >> 24).astype(np.uint8))


def find_paths(notes: Plain, lines: Ints, words: Words, chord_seconds: float) -> Ints:
    """Each word's notes, which the encoding does not keep."""
    ticks = voice.seconds_to_ticks(notes.onset - notes.onset[0])
    firsts, ends = ticks.searchsorted(words.positions), ticks.searchsorted(words.positions, "right")
    later = notes.onset.searchsorted(notes.onset + chord_seconds, "right")
    paths = np.tile(np.minimum(firsts, len(ticks) - 1), (WORD_NOTES, 1))
    steps = voice.shapes_to_steps(voice.shape_of(words.codes))
    clues = _Clues(firsts, ends, voice.pitch_class_of(words.payloads), steps)
    _choose_paths(notes.pitch, lines, later, clues, np.empty(WORD_NOTES, np.int64), paths)
    return paths


@kernel
def _choose_paths(pitch: Ints, lines: Ints, later: Ints, clues: _Clues, path: Ints, paths: Ints) -> None:
    """Of the paths from a word's tick that spell it, take one from a top line, and the soonest complete."""
    firsts, ends, classes, steps = clues
    for word in range(len(firsts)):
        least = 2 * len(pitch) + 1
        for first in range(firsts[word], min(ends[word], firsts[word] + _MAX_SCAN)):
            path[0] = first
            if pitch[first] % 12 != classes[word] or not _complete(path, pitch, later, steps, word):
                continue
            cost = later[path[-1]] + len(pitch) * (lines[first] < 0)
            for step in range(WORD_NOTES if cost < least else 0):
                paths[step, word] = path[step]
            least = min(least, cost)


@inner_kernel
def _complete(path: Ints, pitch: Ints, later: Ints, steps: Ints, word: int) -> bool:
    """Fill in a path from its first note. `later` gives the first note after each note's chord."""
    for step in range(WORD_NOTES - 1):
        wanted, note = pitch[path[step]] + steps[step, word], later[path[step]]
        stop = min(note + _MAX_SCAN, len(pitch))
        while note < stop and pitch[note] != wanted:
            note += 1
        if note == stop:
            return False
        path[step + 1] = note
    return True
