"""Running each stage once on a few bars, so that its kernels are compiled before workers need them."""

from typing import TYPE_CHECKING

import numpy as np

from corpus_tools.export import notes_to_midi
from corpus_tools.notes import Notes
from corpus_tools.reading import parse_notes
from polyindex.indexing.stored import make_record
from polyindex.profile import Profile
from polyindex.store.inverting import invert
from polyindex.store.note_columns import as_stored

if TYPE_CHECKING:
    from polyindex.patterns.finding import Preset


def _sample(timing_error: float = 0.0) -> Notes:
    """Two voices that repeat, so that discovery has something to find at each step."""
    random = np.random.default_rng(0)
    tune = np.tile(66 + random.integers(-6, 7, 48), 3)
    onsets = np.tile(np.arange(len(tune)) / 4, 2) + random.random(2 * len(tune)) * timing_error
    return as_stored(Notes.of(onsets, np.concatenate([tune, tune - 16])))


def words(profile: Profile) -> None:
    """Read, encode and invert."""
    notes = as_stored(parse_notes(notes_to_midi(_sample()), "sample.mid"))
    for field, found in make_record({}, notes, profile).words.items():
        list(invert([found]).tables(field))


def patterns(profile: Profile, preset: "Preset") -> None:
    """Discover, in a score and in a performance."""
    from polyindex.patterns.finding import find_patterns

    words(profile)
    for timing_error in (0.0, 0.03):
        find_patterns(_sample(timing_error), preset)
