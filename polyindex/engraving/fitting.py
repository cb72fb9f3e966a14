"""A rhythm for notes that were played or sung freely."""

import numpy as np

from kernel_tools.arrays import Floats
from polyindex.engraving.settings import SETTINGS

_FIT = SETTINGS.fit
_LENGTHS, _COSTS = np.array(_FIT.lengths).T
_TRIED = np.exp(np.linspace(-1.5, 0.25, 50))  # units, as shares of the median gap
_QUAVER = 0.3  # seconds
_FEWEST = 3  # gaps; fewer fit anything


def fit_lengths(gaps: Floats) -> Floats | None:
    """The gaps between onsets as simple lengths in crotchets, or None if they are not near any."""
    if len(gaps) < _FEWEST:
        return None
    units = np.median(gaps) * _TRIED
    errors = np.log(gaps[:, None] / _LENGTHS) - np.log(units)[:, None, None]
    costs = (errors / _FIT.tolerance) ** 2 + _COSTS
    best = costs.min(axis=2).sum(axis=1).argmin()
    chosen = costs[best].argmin(axis=1)
    if abs(errors[best, np.arange(len(gaps)), chosen]).max() > _FIT.worst:
        return None
    written = 0.5 * 2 ** np.clip(np.round(np.log2(units[best] / _QUAVER)), -1, 1)
    return np.asarray(_LENGTHS[chosen] * written)


def stemless_lengths(gaps: Floats) -> Floats:
    """Room for notes without stems, in crotchets: one for the usual gap, and up to three for a long one."""
    return np.sqrt(gaps / np.median(gaps)).round().clip(1, 3) if len(gaps) else gaps
