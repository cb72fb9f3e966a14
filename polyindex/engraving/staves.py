"""Sharing a part's notes among staves and voices, and choosing clefs. The index keeps none of these."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from polyindex.engraving.settings import SETTINGS
from polyindex.engraving.sheet import Bar, Chord, Played

_OCTAVE = SETTINGS.staves.octave_clef
#: The step on each clef's middle line, and the ledger lines that a note must save for it to be worth using.
_CLEFS = {"treble": (66, 0.0), "bass": (54, 0.0), "treble+8": (73, _OCTAVE), "bass-8": (47, _OCTAVE)}
_CUSTOMARY_CLEFS = {"tenor": "treble-8", "guit": "treble-8", "viola": "alto"}
_MIDDLE_LINES = {"treble-8": 59, "alto": 60}
_LOW, _HIGH = 55, 67  # the pitches that two ledger lines reach below the treble staff, and above the bass
_MIDDLE_C = 60
_ONE_STAFF = 24  # semitones that chords may span on one staff
_SPLITS = range(50, 73)  # the lowest pitch of the upper staff
_HAND = 12  # semitones
_TOGETHER = 0.1  # crotchets
_NEIGHBOURS = 8  # notes


def split_hands(notes: list[Played], bars: Sequence[Bar]) -> list[list[Played]]:
    """One staff's notes, or if they sound too far apart for one, the upper staff's and the lower's."""
    sounding = [
        abs(note.head.pitch - other.head.pitch)
        for place, note in enumerate(notes)
        for other in notes[place + 1 : place + _NEIGHBOURS]
        if other.start < note.end - _TOGETHER or other.start - note.start < _TOGETHER / 2
    ]
    pitches = [note.head.pitch for note in notes]
    is_wide = min(pitches) < _LOW and max(pitches) > _HIGH and len(sounding) > 1
    if max(sounding, default=0) <= _ONE_STAFF and not is_wide and not has_wide_leap(notes):
        return [notes]
    by_bar: dict[int, list[Played]] = defaultdict(list)
    barlines = [bar.crotchet - _TOGETHER for bar in bars[1:]]
    for note in notes:
        by_bar[bisect_right(barlines, note.start)].append(note)
    upper: list[Played] = []
    lower: list[Played] = []
    for inside in by_bar.values():
        split = _best_split(inside)
        for note in inside:
            (upper if note.head.pitch >= split else lower).append(note)
    return [staff for staff in (upper, lower) if staff]


def has_wide_leap(notes: list[Played]) -> bool:
    """Whether even a single line needs two staves."""
    return any(
        abs(note.head.pitch - following.head.pitch) > _ONE_STAFF for note, following in pairwise(notes)
    )


def _best_split(notes: list[Played]) -> int:
    """The pitch that parts the fewest steps of a line, and leaves the fewest chords too wide for a hand."""
    costs = [0.15 * abs(split - _MIDDLE_C) for split in _SPLITS]

    def add(low: int, high: int, cost: float) -> None:
        for split in range(max(low + 1, _SPLITS.start), min(high + 1, _SPLITS.stop)):
            costs[split - _SPLITS.start] += cost

    is_line_marked = not all(note.head.mark for note in notes)
    for place, note in enumerate(notes):
        if note.head.pitch < _LOW:
            add(0, note.head.pitch, 0.5)
        elif note.head.pitch > _HIGH:
            add(note.head.pitch, 128, 0.5)
        for other in notes[place + 1 : place + _NEIGHBOURS]:
            low, high = sorted((note.head.pitch, other.head.pitch))
            if other.start < note.end - _TOGETHER or other.start - note.start < _TOGETHER / 2:
                is_chord = abs(other.start - note.start) + abs(other.end - note.end) < _TOGETHER
                add(low, high, -1 if high - low > _HAND else 0.15 if is_chord else -0.25)
            elif other.start < note.end + 3 * _TOGETHER:
                add(
                    low,
                    high,
                    2 if is_line_marked and note.head.mark and other.head.mark else 2 / (high - low + 1),
                )
    return _SPLITS[costs.index(min(costs))]


def to_voices(chords: list[Chord], most: int) -> list[list[Chord]]:
    """Voices from the top down. Each takes the chords with none above them, and the last takes the rest."""
    voices: list[list[Chord]] = []
    while chords and len(voices) < most - 1:
        covered = _covered(chords)
        voices.append([chord for place, chord in enumerate(chords) if place not in covered])
        chords = [chords[place] for place in sorted(covered)]
    return [*voices, one_voice(chords)] if chords else voices


def _covered(chords: list[Chord]) -> set[int]:
    covered = set()
    for place, chord in enumerate(chords):
        later = place + 1
        while later < len(chords) and chords[later].start < chord.end:
            covered.add(place if chord.heads[-1].pitch < chords[later].heads[-1].pitch else later)
            later += 1
    return covered


def one_voice(chords: list[Chord]) -> list[Chord]:
    """Chords that start together share a stem, and each ends when the next starts."""
    joined: list[Chord] = []
    for chord in chords:
        if joined and joined[-1].start == chord.start:
            heads = sorted([*joined[-1].heads, *chord.heads], key=lambda head: bool(head.mark))
            chord = Chord(chord.start, chord.end, sorted({head.pitch: head for head in heads}.values()))
            joined.pop()
        joined.append(chord)
    for chord, following in pairwise(joined):
        chord.end = min(chord.end, following.start)
    return joined


def choose_clefs(chords: list[Chord], bars: Sequence[Bar], instrument: str | None) -> list[str]:
    """Each bar's clef: that with the fewest ledger lines, or one that is customary for the instrument.

    `instrument` is None for one of a keyboard's staves. Others prefer the treble clef around middle C.
    """
    customary = [clef for word, clef in _CUSTOMARY_CLEFS.items() if word in (instrument or "").casefold()]
    clefs = _CLEFS | {clef: (_MIDDLE_LINES[clef], -0.3) for clef in customary}
    if instrument is not None:
        clefs["bass"] = (_CLEFS["bass"][0], 0.5)
    steps: list[list[int]] = [[] for _ in bars]
    barlines = [bar.start for bar in bars[1:]]
    for chord in chords:
        steps[bisect_right(barlines, chord.start)] += [head.step for head in chord.heads]
    middle = median([step for inside in steps for step in inside] or [_MIDDLE_C])
    names = sorted(clefs, key=lambda name: abs(clefs[name][0] - middle))
    paths: dict[str, tuple[float, list[str]]] = {name: (0.0, []) for name in names}
    for inside in steps:
        least, best = min(paths.values(), key=lambda path: path[0])
        for name, (cost, path) in paths.items():
            if least + SETTINGS.staves.clef_change < cost:
                cost, path = least + SETTINGS.staves.clef_change, best
            line, price = clefs[name]
            ledgers = sum((max(abs(step - line) - 4, 0) // 2) ** 1.4 + price for step in inside)
            paths[name] = (cost + ledgers, [*path, name])
    return min(paths.values(), key=lambda path: path[0])[1]
