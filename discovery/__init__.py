"""Repeated patterns in point sets: pure algorithms that know nothing of files.

Conventions
-----------
Public functions take ``(tick, pitch)`` pairs of whole numbers, in any order. See `discovery.points`.
"""

from discovery.cfp import categorise, rated_patterns, siarct_cfp, similarity_matrix
from discovery.fingerprints import Fingerprinter
from discovery.matching import p1, p2, p2_scores
from discovery.mtps import sia, siar
from discovery.points import point_set
from discovery.rating import rate
from discovery.spelling import ps13
from discovery.tecs import TEC, conjugate, cosiatec, siatec, siatec_compress
from discovery.trawling import siarct, trawl

__all__ = [
    "TEC",
    "Fingerprinter",
    "categorise",
    "conjugate",
    "cosiatec",
    "p1",
    "p2",
    "p2_scores",
    "point_set",
    "ps13",
    "rate",
    "rated_patterns",
    "sia",
    "siar",
    "siarct",
    "siarct_cfp",
    "siatec",
    "siatec_compress",
    "similarity_matrix",
    "trawl",
]
