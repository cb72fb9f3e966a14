"""What every discovery method returns."""

from dataclasses import dataclass

import numpy as np

from discovery.texture import Texture
from kernel_tools.arrays import Ints

FULL = 0.9  # the score of a full statement


@dataclass(frozen=True, eq=False)
class Match:
    """One occurrence."""

    indices: Ints  # its points in the piece
    score: float = 1.0  # from 0 to 1
    exact: bool = True  # whether it is the whole exemplar, translated
    transform: str = ""  # "tonal answer", or one of `discovery.following.TRANSFORMS`
    images: Ints | None = None  # what stands for each point of the exemplar, or -1; None for a time window


@dataclass(eq=False)
class Found:
    """An exemplar, the number of patterns that it stands for, and its occurrences, itself among them."""

    indices: Ints
    kind: str
    rating: float
    matches: list[Match]
    category_size: int = 1

    @property
    def cover(self) -> Ints:
        """The points of all occurrences, with repeats."""
        return np.concatenate([match.indices for match in self.matches])


def rated(texture: Texture, indices: Ints, kind: str, matches: list[Match]) -> Found:
    """An exemplar rated on all its occurrences. The region of a line is the line itself."""
    span = indices[-1] - indices[0] + 1 if kind == "section" else len(indices)
    cover = np.count_nonzero(np.bincount(np.concatenate([match.indices for match in matches])))
    rating = texture.rater.rate(texture.points[indices, 1], int(span), len(matches), int(cover))
    return Found(indices, kind, rating.value, matches)
