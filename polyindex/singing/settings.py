"""``config/singing.toml``, which explains each value. Tables that kernels take as arguments have a class."""

from typing import NamedTuple

from polyindex.config_files import load_settings

SETTINGS = load_settings("singing")


class Effort(NamedTuple):
    """How widely an alignment searches."""

    width: int
    beam: float
    demand: float


class Costs(NamedTuple):
    """What an alignment earns and loses."""

    gain: float
    pitch: float
    pitch_width: float
    far: float
    note: float
    wrong_note: float
    timing: float
    timing_width: float
    long_note: float
    long_share: float
    breath: float
    key_drift: float
    tempo_drift: float
    tempo: float
    usual_pace: float
    opening: float
    phrase: float


class Traits(NamedTuple):
    """What a finished alignment loses."""

    rhythm: float
    contour: float
    leap: float
    breathless: float
    low: float
    crowd: float
    size: float


class LinkCosts(NamedTuple):
    """What a step from one note of a piece to another costs."""

    skip: float
    skip_seconds: float
    near: float
    wait: float
    softer: float
    inner: float
    loudness: float
    accent: float
    leap: float


def load_costs() -> tuple[Costs, LinkCosts, Traits]:
    """The tables ``costs``, ``links`` and ``traits``. They are arguments, so a change compiles nothing."""
    costs, links, traits = (table._asdict() for table in (SETTINGS.costs, SETTINGS.links, SETTINGS.traits))
    return Costs(**costs), LinkCosts(**links), Traits(**traits)
