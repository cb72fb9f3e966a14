"""The melody search's settings. ``config/melody.toml`` explains each value."""

from functools import cache
from typing import NamedTuple

from polyindex.config_files import CONFIG, read_toml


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
    softer: float


class Settings(NamedTuple):
    """All of the file."""

    convincing_score: float
    place_share: float
    repeat_bonus: float
    keys: int
    doubts: Doubts
    passes: tuple[Pass, ...]
    costs: Costs
    costs_without_rhythm: dict[str, float]
    costs_without_pitch: dict[str, float]

    def costs_for(self, *, has_rhythm: bool, has_pitch: bool) -> Costs:
        """The costs, changed for what the query leaves open."""
        costs = self.costs if has_rhythm else self.costs._replace(**self.costs_without_rhythm)
        return costs if has_pitch else costs._replace(**self.costs_without_pitch)


@cache
def load_settings() -> Settings:
    """The shipped settings."""
    values = read_toml(CONFIG / "melody.toml")
    values["doubts"] = Doubts(**values["doubts"])
    values["passes"] = tuple(Pass(**table) for table in values["passes"])
    values["costs"] = Costs(**values["costs"])
    return Settings(**values)
