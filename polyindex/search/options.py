"""A search's options. The command line, the HTTP API and `evaluate` all take theirs from here.

This module is light, since ``--help`` loads it.
"""

import re
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any

from corpus_tools.notations import AUTO, NOTATIONS, usual_name
from polyindex.errors import QueryError, require_type
from polyindex.profile import ENVELOPE, PAPER_FIELDS

PAPER_METHODS = ("bm25", "sum", "nested", "and", "or")
METHODS = ("melody", "patterns", *PAPER_METHODS, "modN")
MATCHES = ("both", "pitch", "rhythm", "contour", "diatonic")
_MOD = re.compile(r"#?modn?([1-9][0-9]{0,2})")  # the operator #modN, as a method


def _option(default: Any, metavar: str | None, meaning: str, choices: tuple[str, ...] = ()) -> Any:
    listed = f": {', '.join(choices)}." if choices else "."
    return field(default=default, metadata={"metavar": metavar, "help": meaning + listed, "choices": choices})


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to search. The name of a choice may have any case."""

    method: str = _option("melody", "M", "How to search", METHODS)
    match: str = _option("both", "WHAT", "What must agree", MATCHES)
    notation: str = _option(AUTO, "NAME", "How the tune is typed", NOTATIONS)
    top: int = _option(15, "N", "How many hits to give")
    where: str | None = _option(None, "FILTER", "A filter, such as 'composer:bach'")
    words: str = _option(
        ENVELOPE, "FIELD", "The words of the paper's methods and structured queries", PAPER_FIELDS
    )
    track: int | str | None = _option(None, "N|NAME", "The query file's track to search for")
    top_line: bool = _option(False, None, "Search for the top line of a query with chords, not all its notes")
    explain: bool = _option(False, None, "Show how each score arose")

    def __post_init__(self) -> None:
        object.__setattr__(self, "notation", usual_name(str(self.notation)))
        for name, option in OPTIONS.items():
            if choices := option.metadata["choices"]:
                given = str(getattr(self, name)).lower()
                if name == "method" and (width := _MOD.fullmatch(given)):
                    given = f"mod{width[1]}"
                elif given not in choices:
                    hint = "; N is a width from 1 to 999, as in mod6" * given.lstrip("#").startswith("mod")
                    raise QueryError(f"there is no {name} '{given}': use one of {', '.join(choices)}{hint}")
                object.__setattr__(self, name, given)
        require_type("top", self.top, (int, Integral), "a whole number")
        if self.top < 1:
            raise QueryError("top must be at least 1")
        if self.match != "both" and self.is_papers:
            raise QueryError(
                f"match '{self.match}' works with the methods melody and patterns, not {self.method}"
            )

    @property
    def is_papers(self) -> bool:
        """Whether the method searches the paper's words."""
        return self.method in PAPER_METHODS or self.method.startswith("mod")

    @property
    def needs_line(self) -> bool:
        """Whether a query with chords or several voices must become a melody."""
        is_asked = self.top_line or self.track is not None
        return is_asked or self.is_papers or self.match not in ("both", "pitch")


OPTIONS = {option.name: option for option in fields(Options)}
