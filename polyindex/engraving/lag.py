"""How far sequenced notes lie behind their file's beats. Whole files do, and so do slow-speaking instruments.

Times are crotchets.
"""

import numpy as np

from kernel_tools.arrays import Floats
from polyindex.engraving.settings import SETTINGS

_GRID = SETTINGS.grid
_FEWEST = 4  # onsets; fewer agree by luck
_BY_SEMIQUAVERS = np.arange(-2, 3) / 4


def slight_lag(onsets: Floats) -> float:
    """What the onsets lie behind the nearest semiquavers or sextuplets, if they agree on it."""
    onsets = np.unique(onsets.round(2))
    if len(onsets) < _FEWEST:
        return 0.0
    locks = {rate: np.exp(2j * np.pi * rate * onsets).mean() for rate in (4, 6)}
    # Triplets that lie on their grid would seem to lag behind that of semiquavers.
    rate = 6 if locks[6].real > abs(locks[4]) - 0.05 or abs(locks[6]) > abs(locks[4]) + 0.2 else 4
    lag = float(np.angle(locks[rate]) / (2 * np.pi * rate))
    return lag if abs(locks[rate]) > _GRID.agreement and abs(lag) > 0.01 else 0.0


def common_lag(onsets: Floats, lengths: Floats, beat: float) -> float:
    """The lag of all parts together. If there is one, it may be up to a quaver: long notes mark the beats."""
    slight = slight_lag(onsets)
    if abs(slight) < _GRID.tolerance / 2 or beat != 1:
        return slight
    lags = slight + _BY_SEMIQUAVERS[abs(slight + _BY_SEMIQUAVERS) <= 0.5]
    phases = 2 * np.pi * (onsets - lags[:, None])
    return float(lags[((np.cos(phases) + np.cos(2 * phases)) @ np.minimum(lengths, 2)).argmax()])
