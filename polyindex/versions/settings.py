"""The settings of whole-piece search. ``config/versions.toml`` explains each value."""

from functools import cache
from typing import NamedTuple

from polyindex.config_files import CONFIG, read_toml


class Effort(NamedTuple):
    """How far one search looks."""

    postings: int
    pieces: int


class Settings(NamedTuple):
    """All of the file."""

    stock_weight: float
    seed_nats: float
    passage_nats: float
    version_score: float
    copy_share: float
    copy_seconds: float
    similar: Effort
    duplicates: Effort


@cache
def load_settings() -> Settings:
    """The shipped settings."""
    values = read_toml(CONFIG / "versions.toml")
    return Settings(**values | {name: Effort(**values[name]) for name in ("similar", "duplicates")})
