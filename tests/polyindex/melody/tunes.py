"""The tunes that the collection hides."""

from tests.music import tune

THEME = tune(100, 16)
MAJOR = [72, 76, 79, 81, 79, 76, 77, 74, 76, 72, 69, 71, 72, 76, 74, 72]
MINOR = [pitch - (pitch % 12 in (4, 9)) for pitch in MAJOR]


def in_rhythm(pitches):
    return [(onset, pitch, length) for (onset, _, length), pitch in zip(tune(104, 16), pitches, strict=True)]
