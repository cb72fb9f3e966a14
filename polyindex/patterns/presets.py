"""Discovery presets: the TOML files of ``config/presets``, or a user's own."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal

from discovery.fingerprints import Fingerprinter
from discovery.following import Following
from discovery.imitation import Fugues
from discovery.motifs import Motifs
from discovery.sections import Sections
from discovery.themes import Themes
from discovery.trawling import Region
from polyindex.config_files import overlay, read_named, validate


@dataclass(frozen=True)
class Preset:
    """Every setting of discovery. ``config/presets/default.toml`` says what each one does."""

    __pydantic_config__ = {"extra": "forbid", "allow_inf_nan": False}  # noqa: RUF012

    method: Literal["themes", "motifs", "siarct-cfp", "cosiatec", "siatec-compress"]
    r: int
    a: float
    b: int
    c: float
    inexact: float
    region: Region
    vectors: int
    max_points: int
    grid_share: float
    chord_spread: float
    fingerprint: Fingerprinter
    following: Following
    sections: Sections
    themes: Themes
    fugues: Fugues
    motifs: Motifs


def load_preset(name_or_path: str | PathLike[str] = "default", **overrides: Any) -> Preset:
    """A shipped preset or a TOML file, laid over `default`, with `overrides` on top.

    >>> load_preset("paper", b=12, fingerprint={"triples": True}).b
    12
    """
    values = overlay(overlay(read_named("preset", "default"), read_named("preset", name_or_path)), overrides)
    return validate(Preset, values, f"preset {name_or_path}")
