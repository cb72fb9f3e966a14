"""Key signatures and spelling, where a file does not give them.

Conventions
-----------
A spelt note is a place on the *line of fifths*: F is -1, C is 0, and F sharp is 6. A signature of `fifths`
holds the places from ``fifths - 1`` to ``fifths + 5``.
"""

from collections.abc import Sequence

import numpy as np

from corpus_tools.notes import Notes
from corpus_tools.top_line import CHORD_SECONDS
from kernel_tools.arrays import Bytes, Floats, Ints
from polyindex.engraving.settings import SETTINGS
from polyindex.engraving.sheet import alteration, letter_and_octave, signature_alteration

_KEYS = SETTINGS.keys
_SIGNATURES = np.arange(-5, 7)
_DEGREES = (np.arange(12) - 7 * _SIGNATURES[:, None]) % 12  # of each pitch class, in each major key
_PROFILES = np.log([np.array(_KEYS.major)[_DEGREES], np.array(_KEYS.minor)[(_DEGREES + 3) % 12]])
_PROFILES -= np.log(np.exp(_PROFILES).sum(axis=2, keepdims=True))
_NATURALS = np.array([0, 2, 4, 5, 7, 9, 11])
_SIGNS = {-2: "♭♭", -1: "♭", 0: "", 1: "♯", 2: "♯♯"}
_RESOLUTION = 12  # notes within which a chromatic note moves on
_MIDDLE = 2.5  # of the places that a key uses, above its signature; the raised notes pull it up


def signatures(notes: Notes, shown: Ints, crotchets: Sequence[float]) -> list[int]:
    """The key signature at each of some times, for the notes `shown`."""
    keys, is_spelt = notes.timeline.keys, notes.morphetic[shown].all()
    rows = keys[1:, 0].searchsorted(np.array(crotchets) + 1e-3, "right")
    stated = [_writable(int(fifths)) for fifths in keys[rows, 1]] if len(keys) else []
    if stated and is_spelt:
        return stated
    shares = _shares(notes.pitch[_around(shown, _KEYS.context)])
    ends = _shares(notes.pitch[: _KEYS.ends]) + _shares(notes.pitch[-_KEYS.ends :])
    guess = _likeliest_signature(shares + ends / 4)
    # Sequencers write C major unless they are told otherwise, and keep a signature when notes are transposed.
    misfit = _KEYS.misfit if keys[:, 1].any() else 0
    if stated and min(_saving(shares, guess, fifths) for fifths in set(stated)) <= misfit:
        return stated
    near = _shares(notes.pitch[_around(shown, 2 * _KEYS.local)])
    if _saving(near, local := _likeliest_signature(near), guess) > _KEYS.misfit:
        guess = local
    if is_spelt:  # the notes say whether it is F♯ major or G♭
        middle = _places(notes.morphetic[shown].astype(int), notes.pitch[shown].astype(int)).mean() - _MIDDLE
        guess = _writable(guess + 12 * round((middle - guess) / 12))
    return [guess] * len(crotchets)


def _writable(fifths: int) -> int:
    return fifths if abs(fifths) <= 7 else fifths - 12 * round(fifths / 12)


def _around(shown: Ints, context: int) -> slice:
    return slice(max(int(shown[0]) - context, 0), int(shown[-1]) + context + 1)


def _likeliest_signature(shares: Floats) -> int:
    is_minor, place = divmod(int((_PROFILES @ shares).argmax()), 12)
    return -6 if is_minor and _SIGNATURES[place] == 6 else int(_SIGNATURES[place])  # E♭ minor, but F♯ major


def _shares(pitches: Bytes) -> Floats:
    return np.bincount(pitches % 12, minlength=12) / len(pitches)


def _saving(shares: Floats, fifths: int, other: int) -> float:
    """How many more of the notes lie in one signature's scale than in another's, as a share."""
    return float(shares[(_NATURALS + 7 * fifths) % 12].sum() - shares[(_NATURALS + 7 * other) % 12].sum())


def spell(notes: Notes, shown: Ints, fifths: Ints) -> Ints:
    """The steps of the notes `shown`: the file's own, else those that suit their neighbours and signature."""
    given, pitches = notes.morphetic[shown].astype(np.int64), notes.pitch[shown].astype(np.int64)
    is_given = (given > 0) & (abs(_places(given, pitches) - 2) <= 17)  # up to a double sharp or flat
    if is_given.all():
        return given
    places = _in_local_keys(notes.pitch, shown, fifths)
    onsets, middles = notes.onset[shown], fifths + _MIDDLE
    chromatic = np.flatnonzero(abs(places - fifths - 2) > 3).tolist()
    for note in reversed(chromatic):
        leaning = _leaning(note, onsets, pitches, places)
        places[note] = leaning if abs(leaning - middles[note]) <= 7 else places[note]
    for note in sorted(chromatic, key=lambda note: -abs(places[note] - middles[note])):
        chord = slice(*onsets.searchsorted([onsets[note] - CHORD_SECONDS, onsets[note] + CHORD_SECONDS]))
        inwards = -12 if places[note] > middles[note] else 12
        if (abs(places[chord] - places[note] - inwards) <= 1).any():  # a misspelt octave or fifth
            places[note] += inwards
    return np.where(is_given, given, _steps(places, pitches))


def _leaning(note: int, onsets: Floats, pitches: Ints, places: Ints) -> int:
    """A note's place, such that a repetition keeps its letter, and a semitone goes to the next."""
    for later in range(note + 1, min(note + _RESOLUTION, len(onsets))):
        if abs(move := pitches[later] - pitches[note]) <= 2 and onsets[later] > onsets[note]:
            return int(places[later] + 5 * move if abs(move) <= 1 else places[note])
    return int(places[note])


def _in_local_keys(pitches: Bytes, shown: Ints, fifths: Ints) -> Ints:
    """Each note's place in the key of its neighbours, named as near to the signature as it can be."""
    window = _around(shown, _KEYS.local)
    near, at = pitches[window], shown - window.start
    seen = np.vstack([np.zeros(12), np.eye(12)[near % 12].cumsum(axis=0)])
    counts = seen[np.minimum(at + _KEYS.local + 1, len(near))] - seen[np.maximum(at - _KEYS.local, 0)]
    is_minor, place = np.divmod((counts @ _PROFILES.reshape(-1, 12).T).argmax(axis=1), 12)
    local = (_SIGNATURES[place] - fifths + 6) % 12 + fifths - 6
    return _nearest_places(pitches[shown].astype(np.int64), (local + is_minor).clip(-9, 9))


def name_in_key(pitch: int, fifths: int) -> str:
    """A pitch's letter and accidental, as a key would spell it. A natural that defies the key is written."""
    pitches = np.array([pitch])
    step = int(_steps(_nearest_places(pitches, fifths), pitches)[0])
    sign = _SIGNS[alteration(step, pitch)] or "♮" * bool(signature_alteration(step, fifths))
    return letter_and_octave(step)[0] + sign


def _nearest_places(pitches: Ints, fifths: Ints | int) -> Ints:
    lowest = fifths - 3
    return np.asarray((7 * pitches - lowest) % 12 + lowest)


def _places(steps: Ints, pitches: Ints) -> Ints:
    return 7 * (pitches - 60) - 12 * (steps - 60)


def _steps(places: Ints, pitches: Ints) -> Ints:
    return 60 + (7 * (pitches - 60) - places) // 12
