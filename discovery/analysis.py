"""Sections, subjects and themes together: what a musician would name first."""

import numpy as np

from discovery.following import Follower, Following
from discovery.found import Found
from discovery.imitation import Fugues, find_imitation
from discovery.lines import melody
from discovery.sections import Sections, find_sections
from discovery.texture import Texture
from discovery.themes import Themes, find_themes
from discovery.trawling import Runs

_MOSTLY_EPISODE = 0.3  # a repeat with more of its notes in entries than this is just those entries


def sections_and_themes(
    texture: Texture,
    seeds: Runs,
    *,
    c: float,
    inexact: float,
    following: Following,
    sections: Sections,
    themes: Themes,
    fugues: Fugues,
) -> list[Found]:
    """Grow SIARCT's `seeds` into sections, and add a fugue's subjects or else the themes that open them."""
    chordal, melodic = (Follower(texture, following, melodic=melodic) for melodic in (False, True))
    repeats = find_sections(chordal, seeds, sections, alike=c, threshold=inexact)
    subjects = find_imitation(melodic, fugues)
    in_entries = np.zeros(len(texture), bool)
    for subject in subjects:
        in_entries[subject.cover] = True
    repeats = [repeat for repeat in repeats if in_entries[repeat.indices].mean() < _MOSTLY_EPISODE]
    if subjects and texture.ticks:
        return subjects + repeats
    return subjects + repeats + find_themes(chordal, melodic, melody(texture), repeats, themes)
