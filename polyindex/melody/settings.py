"""The melody search's settings. ``config/melody.toml`` explains each value."""

import math
from functools import cache
from typing import NamedTuple

from polyindex.config_files import CONFIG, read_toml

_USUAL_NOTES = 15_000_000  # the size of index that the budgets are given for


class Chance(NamedTuple):
    """How well an unrelated tune matches."""

    full: float
    partial: float
    shortening: float
    growth: float
    least: float
    most: float

    def score(self, length: int, is_full: bool, notes_searched: int) -> float:
        """The usual best score of an unrelated query with `length` notes."""
        usual = (self.full if is_full else self.partial) * math.pow(12 / length, self.shortening)
        return min(max(usual + self.growth * math.log((notes_searched + 1) / 1e7), self.least), self.most)


class Doubts(NamedTuple):
    """How unlikely each way of finding query notes in the index is."""

    timing: float
    skip: float
    wrong: float
    octave: float
    tier: float
    crowding: float


class Pass(NamedTuple):
    """How deep one pass looks."""

    doubt: float
    postings: int
    pieces: int
    alignments: int
    finalists: int
    clear_score: float
    clear_lead: float
    growth: float

    def for_notes(self, count: int) -> "Pass":
        """The pass in an index of `count` notes, where more chance hits stand before the true one."""
        factor = math.pow(max(count / _USUAL_NOTES, 1), self.growth)
        budgets = ("postings", "pieces", "alignments")
        return self._replace(**{name: round(getattr(self, name) * factor) for name in budgets})


class Costs(NamedTuple):
    """What an alignment loses for each flaw."""

    timing: float
    timing_limit: float
    looseness: float
    drift: float
    skip: float
    near_pitch: float
    octave: float
    unsure_octave: float
    other_mode: float
    near: float
    same: float
    above: float
    wait: float
    inner: float
    layer: float
    silence: float
    part: float
    crossing: float
    leap: float
    softness: float
    size: float
    softer: float


class Settings(NamedTuple):
    """All of the file."""

    place_share: float
    repeat_bonus: float
    keys: int
    chance: Chance
    doubts: Doubts
    passes: tuple[Pass, ...]
    costs: Costs
    costs_without_rhythm: dict[str, float]
    costs_without_pitch: dict[str, float]

    def costs_for(self, *, has_rhythm: bool, has_pitch: bool, crosses_parts: bool) -> Costs:
        """The costs, changed for what the query leaves open."""
        costs = self.costs if has_rhythm else self.costs._replace(**self.costs_without_rhythm)
        costs = costs._replace(part=costs.crossing) if crosses_parts else costs
        return costs if has_pitch else costs._replace(**self.costs_without_pitch)


@cache
def load_settings() -> Settings:
    """The shipped settings."""
    values = read_toml(CONFIG / "melody.toml")
    values["chance"] = Chance(**values["chance"])
    values["doubts"] = Doubts(**values["doubts"])
    values["passes"] = tuple(Pass(**table) for table in values["passes"])
    values["costs"] = Costs(**values["costs"])
    return Settings(**values)
