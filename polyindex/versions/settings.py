"""The settings of whole-piece search. ``config/versions.toml`` explains each value."""

from functools import cache
from typing import NamedTuple

from polyindex.config_files import CONFIG, read_toml


class Effort(NamedTuple):
    """How far one search looks."""

    postings: int
    pieces: int


class Harmony(NamedTuple):
    """When common chords make a hit."""

    pieces: int
    hit_seconds: float
    hit_lead: float
    convincing_lead: float


class Settings(NamedTuple):
    """All of the file."""

    stock_weight: float
    figure_worth: float
    seed_nats: float
    hit_nats: float
    convincing_nats: float
    chance_nats: float
    version_score: float
    version_share: float
    version_nats: float
    whole_share: float
    copy_share: float
    copy_seconds: float
    against_top: int
    similar: Effort
    duplicates: Effort
    harmony: Harmony


@cache
def load_settings() -> Settings:
    """The shipped settings."""
    values = read_toml(CONFIG / "versions.toml")
    for command in ("similar", "duplicates"):
        values[command] = Effort(**values[command])
    values["harmony"] = Harmony(**values["harmony"])
    return Settings(**values)
