"""SIARCT on lines, without visiting the pairs of points.

Count a line's time in notes, and it has one point at each tick. The runs that SIARCT trawls from it with
r = 1 and a = 1 are then just the longest stretches whose intervals all come back in order. So sorting the
stretches of one size gives every part of a trawled pattern with all its translations.
"""

import numpy as np

from kernel_tools.arrays import Ints


class Repeats:
    """The stretches of a line, in classes of translations.

    `steps` lead from each note to the next. `rhythms` compare the time after each note with the time before
    it. They are small numbers, and stretches that differ in them are kept apart too.
    """

    def __init__(self, steps: Ints, rhythms: Ints) -> None:
        turns = _paired(steps - steps.min(), rhythms - rhythms.min(), 1)
        self._known = {3: _paired(turns, steps - steps.min(), 1)}

    def classes(self, size: int) -> Ints:
        """For each note, the class of the stretch of `size` notes that it starts, which is at least 3.

        >>> Repeats(np.array([1, 1, 5, 1, 1, -3]), np.zeros(6, int)).classes(3).tolist()
        [2, 3, 4, 2, 1, 0]
        """
        if size not in self._known:
            # Two stretches that share two notes fix every step and every rhythm.
            half = (size + 3) // 2
            self._known[size] = _paired(self.classes(half), self.classes(half), size - half)
        return self._known[size]


def _paired(firsts: Ints, seconds: Ints, lag: int) -> Ints:
    """A number for each distinct pair of a first and the second `lag` places on."""
    later = np.zeros(len(firsts), np.int64)
    later[:-lag] = seconds[lag:] + 1
    return np.unique(firsts * (seconds.max() + 2) + later, return_inverse=True)[1]
