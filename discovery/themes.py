"""Themes: the lines that open a piece and its sections, for as long as they come back."""

from dataclasses import dataclass

import numpy as np

from discovery.following import Follower
from discovery.found import Found, rated
from discovery.lines import melodies, top_line
from discovery.points import Ints
from discovery.rating import Rater


@dataclass(frozen=True)
class Themes:
    count: int
    min_size: int
    max_size: int
    played_size: int
    transforms: tuple[str, ...]


def find_themes(
    follower: Follower, sections: list[Found], settings: Themes, *, threshold: float
) -> list[Found]:
    texture = follower.texture
    rater, themes = Rater(texture.points), []
    covered = np.zeros(len(texture), bool)
    for line in melodies(texture, 1):
        for start in [0, *(section.indices[0] for section in sections)]:
            indices = line[line.searchsorted(start) :][: settings.played_size]
            if (
                len(indices) < settings.min_size
                or covered[indices].mean() > 0.3
                or len(themes) == settings.count
            ):
                continue
            matches = follower.occurrences(indices, threshold)
            if len(matches) > 1:
                for match in matches:
                    covered[match.indices] = True
                themes.append(rated(rater, texture.points, indices, "theme", matches))
    return themes
