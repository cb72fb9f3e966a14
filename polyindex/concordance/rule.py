"""What counts as an occurrence. The command line and the HTTP API take their options from here.

This module is light, since ``--help`` loads it.
"""

from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

from polyindex.errors import QueryError

TRANSFORMS = ("original", "inversion", "retrograde", "retrograde-inversion")


def _option(default: Any, meaning: str, metavar: str | None = None) -> Any:
    return field(default=default, metadata={"help": meaning, "metavar": metavar})


@dataclass(frozen=True, kw_only=True)
class Rule:
    """By default: the same semitones, in any key, within one part."""

    same_key: bool = _option(False, "Only in the query's key, at any octave.")
    diatonic: bool = _option(False, "Compare steps of the scale, not semitones.")
    across_parts: bool = _option(False, "Also where the figure passes from one part to another.")
    inversion: bool = _option(False, "Also upside down.")
    retrograde: bool = _option(False, "Also backwards.")
    retrograde_inversion: bool = _option(False, "Also upside down and backwards.")
    any_rhythm: bool = _option(False, "Ignore the query's lengths.")
    slowest: float = _option(4.0, "With lengths, the most seconds from note to note, on average.", "SECONDS")

    def __post_init__(self) -> None:
        if not isinstance(self.slowest, Real) or not self.slowest > 0:
            raise QueryError("slowest must be a number of seconds above zero")

    @property
    def transforms(self) -> list[int]:
        """Those that are sought, as places in `TRANSFORMS`."""
        wanted = True, self.inversion, self.retrograde, self.retrograde_inversion
        return [transform for transform, is_wanted in enumerate(wanted) if is_wanted]


RULE_OPTIONS = {option.name: option for option in fields(Rule)}
