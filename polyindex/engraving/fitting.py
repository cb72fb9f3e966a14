"""A rhythm for notes that were played or sung freely, or typed with rounded lengths."""

import numpy as np

from kernel_tools.arrays import Floats
from polyindex.engraving.settings import SETTINGS

_FIT = SETTINGS.fit
_LENGTHS, _COSTS = np.array(_FIT.lengths).T
_TRIED = np.exp(np.linspace(-1.5, 0.25, 50))  # units, as shares of the median gap
_TYPED = np.unique(
    [*np.arange(9) / 16, *np.arange(17) / 8, *np.arange(13) / 6, 1 / 32, 1 / 12, 0.1, 0.2, 0.4, 1 / 7, 2 / 7]
)
_LONGEST = 32  # crotchets
_SLIP = 0.025  # of a typed length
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
    lengths = _LENGTHS[costs[best].argmin(axis=1)]
    if abs(gaps / units[best] - lengths).max() > _FIT.worst:
        return None
    written = 0.5 * 2 ** np.clip(np.round(np.log2(units[best] / _QUAVER)), -1, 1)
    return np.asarray(lengths * written)


def typed_lengths(lengths: Floats) -> Floats | None:
    """Typed lengths as note values, so that 0.33 is a triplet's; or None if one is not near any."""
    nearest = np.where(
        lengths > 2, (12 * lengths).round() / 12, _TYPED[abs(lengths[:, None] - _TYPED).argmin(axis=1)]
    )
    return (
        nearest
        if lengths.max() <= _LONGEST and (abs(nearest - lengths) <= np.minimum(_SLIP * nearest, 0.01)).all()
        else None
    )


def stemless_lengths(gaps: Floats) -> Floats:
    """Room for notes without stems, in crotchets: one for the usual gap, and up to three for a long one."""
    return np.sqrt(gaps / np.median(gaps)).round().clip(1, 3) if len(gaps) else gaps
