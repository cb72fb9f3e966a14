"""Key signatures and spelling, where a file does not give them.

Conventions
-----------
A spelt note is a place on the *line of fifths*: F is -1, C is 0, and F sharp is 6. A signature of `fifths`
holds the places from ``fifths - 1`` to ``fifths + 5``.
"""

from collections.abc import Sequence

import numpy as np

from corpus_tools.notes import Notes
from discovery.spelling import ps13
from kernel_tools.arrays import Floats, Ints
from polyindex.engraving.settings import SETTINGS
from polyindex.engraving.sheet import alteration, letter_and_octave

_KEYS = SETTINGS.keys
_SIGNATURES = np.arange(-6, 6)
_DEGREES = (np.arange(12) - 7 * _SIGNATURES[:, None]) % 12  # of each pitch class, in each major key
_PROFILES = np.log([np.array(_KEYS.major)[_DEGREES], np.array(_KEYS.minor)[(_DEGREES + 3) % 12]])
_PROFILES -= np.log(np.exp(_PROFILES).sum(axis=2, keepdims=True))
_NATURALS = np.array([0, 2, 4, 5, 7, 9, 11])
_SIGNS = {-2: "♭♭", -1: "♭", 0: "", 1: "♯", 2: "♯♯"}
_SPELLING_CONTEXT = 50  # notes on each side; ps13 looks no further
_MIDDLE = 2.5  # of the places that a key uses, above its signature; the raised notes pull it up


def signatures(notes: Notes, shown: Ints, crotchets: Sequence[float]) -> list[int]:
    """The key signature at each of some times, for the notes `shown`."""
    keys = notes.timeline.keys
    rows = keys[1:, 0].searchsorted(np.array(crotchets) + 1e-3, "right")
    stated: list[int] = keys[rows, 1].astype(int).tolist() if len(keys) else [0] * len(crotchets)
    if len(keys) and notes.morphetic[shown].all():
        return [fifths if abs(fifths) <= 7 else fifths - 12 * round(fifths / 12) for fifths in stated]
    near = slice(max(int(shown[0]) - _KEYS.context, 0), int(shown[-1]) + _KEYS.context)
    shares = np.bincount(notes.pitch[near] % 12, minlength=12) / len(notes.pitch[near])
    guess = int(_SIGNATURES[(_PROFILES @ shares).max(axis=0).argmax()])
    if notes.morphetic[shown].all():
        middle = _places(notes.morphetic[shown].astype(int), notes.pitch[shown].astype(int)).mean() - _MIDDLE
        other = guess + 12 * round((middle - guess) / 12)
        return [other if abs(other) <= 7 else guess] * len(crotchets)
    # Sequencers write C major unless they are told otherwise, and keep a signature when notes are transposed.
    misfit = _KEYS.misfit if keys[:, 1].any() else 0
    fit = max(_share_inside(shares, fifths) for fifths in set(stated))
    is_sound = max(map(abs, stated)) <= 7 and _share_inside(shares, guess) - fit <= misfit
    return stated if len(keys) and is_sound else [guess] * len(crotchets)


def _share_inside(shares: Floats, fifths: int) -> float:
    return float(shares[(_NATURALS + 7 * fifths) % 12].sum())


def spell(notes: Notes, shown: Ints, fifths: Ints | int) -> Ints:
    """The steps of the notes `shown`: the file's own, else those that suit their neighbours and signature."""
    given, pitches = notes.morphetic[shown].astype(np.int64), notes.pitch[shown].astype(np.int64)
    is_given = (given > 0) & (abs(_places(given, pitches) - 2) <= 17)  # up to a double sharp or flat
    if is_given.all():
        return given
    first = max(int(shown[0]) - _SPELLING_CONTEXT, 0)
    near = notes.pitch[first : int(shown[-1]) + _SPELLING_CONTEXT].astype(np.int64)
    places = _places(ps13(near), near)[shown - first]
    places += 12 * round(float(np.mean(fifths + _MIDDLE - places)) / 12)  # ps13 cannot tell C♯ major from D♭
    nearest = _nearest_places(pitches, fifths)
    is_plain = (abs(nearest - fifths - 2) <= 3) | (abs(places - fifths - 2) > 9) | (abs(places - 2) > 17)
    return np.where(is_given, given, _steps(np.where(is_plain, nearest, places), pitches))


def name_in_key(pitch: int, fifths: int) -> str:
    """A pitch's letter and accidental, as a key would spell it."""
    pitches = np.array([pitch])
    step = int(_steps(_nearest_places(pitches, fifths), pitches)[0])
    return letter_and_octave(step)[0] + _SIGNS[alteration(step, pitch)]


def _nearest_places(pitches: Ints, fifths: Ints | int) -> Ints:
    lowest = fifths - 3
    return np.asarray((7 * pitches - lowest) % 12 + lowest)


def _places(steps: Ints, pitches: Ints) -> Ints:
    return 7 * (pitches - 60) - 12 * (steps - 60)


def _steps(places: Ints, pitches: Ints) -> Ints:
    return 60 + (7 * (pitches - 60) - places) // 12
