"""A search engine for polyphonic MIDI.

>>> import polyindex
>>> with polyindex.Index.create("ix") as index:  # doctest: +SKIP
...     index.add("midi/")
...     hits = index.search("E5 D#5 E5 D#5 E5 B4 D5 C5 A4")
"""

import warnings
from importlib import import_module
from typing import TYPE_CHECKING, Any

from polyindex.errors import (
    DamagedIndexError,
    InputError,
    NotFoundError,
    PolyindexError,
    PolyindexWarning,
    QueryError,
    StoreError,
)

if TYPE_CHECKING:
    from polyindex.evaluation import evaluate, make_queries
    from polyindex.hits import Hit, Hits
    from polyindex.index import Index
    from polyindex.patterns.finding import discover
    from polyindex.search.engraving import engrave

# Python warns about Whoosh's old syntax when it first compiles it, which users can do nothing about.
for _category in (SyntaxWarning, DeprecationWarning):
    warnings.filterwarnings("ignore", category=_category, module=r".*\bwhoosh[./\\]")

# Loaded on first use, so that `polyindex --help` does not wait for numba.
_HOMES = {
    "Hit": "hits",
    "Hits": "hits",
    "Index": "index",
    "discover": "patterns.finding",
    "engrave": "search.engraving",
    "evaluate": "evaluation",
    "make_queries": "evaluation",
}

__all__ = [
    "DamagedIndexError",
    "Hit",
    "Hits",
    "Index",
    "InputError",
    "NotFoundError",
    "PolyindexError",
    "PolyindexWarning",
    "QueryError",
    "StoreError",
    "discover",
    "engrave",
    "evaluate",
    "make_queries",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'polyindex' has no attribute {name!r}")
    return getattr(import_module(f"polyindex.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
