"""Discovery presets: the TOML files of ``config/presets``, or a user's own."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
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
from polyindex.errors import InputError

_SHARES = {"a", "c", "inexact", "grid_share", "rubato", "fidelity", "loyalty"}
_SHARES |= {"min_share", "leeway", "overlap"}
# By the last part of a setting's name. Weights may be anything, and other numbers 0 or more.
_LEAST = {"r": 1, "a": 0.01, "b": 2, "max_points": 100, "chord_spread": 0.001, "successors": 1, "ticks": 1}
_LEAST |= {"min_size": 3, "max_size": 4, "usual_length": 0.1, "fidelity": 0.1, "witnesses": 1}
_LEAST |= {"seconds_each": 0.1, "usual_seconds": 0.1}
_MOST = {"r": 100, "max_size": 256, "successors": 100, "jitter": 10} | dict.fromkeys(_SHARES, 1)
_LARGEST = 10**9


@dataclass(frozen=True)
class Preset:
    """Every setting of discovery. ``config/presets/default.toml`` says what each one does."""

    __pydantic_config__ = {"extra": "forbid", "allow_inf_nan": False}  # noqa: RUF012

    method: Literal["themes", "motifs", "siarct-cfp", "cosiatec", "siatec-compress"]
    r: int
    a: float
    b: int
    region: Region
    vectors: int
    c: float
    inexact: float
    segments: bool
    max_points: int
    max_trawled: int
    grid_share: float
    chord_spread: float
    fingerprint: Fingerprinter
    following: Following
    sections: Sections
    themes: Themes
    fugues: Fugues
    motifs: Motifs

    @property
    def trawler(self) -> dict[str, Any]:
        """The arguments of SIARCT."""
        return {"r": self.r, "a": self.a, "b": self.b, "region": self.region, "budget": self.vectors or None}


def load_preset(name_or_path: str | PathLike[str] = "default", **overrides: Any) -> Preset:
    """A shipped preset or a TOML file, laid over `default`, with `overrides` on top.

    >>> load_preset("paper", b=12, fingerprint={"triples": True}).b
    12
    """
    values = overlay(overlay(read_named("preset", "default"), read_named("preset", name_or_path)), overrides)
    source = f"preset {name_or_path}"
    preset = validate(Preset, values, source)
    for name, value in _numbers(asdict(preset)):
        last = name.rpartition(".")[2]
        least, most = _LEAST.get(last, -_LARGEST if ".weights." in name else 0), _MOST.get(last, _LARGEST)
        if not least <= value <= most:
            raise InputError(f"{source}: {name} must be from {least:,} to {most:,}, not {value:g}")
    return preset


def _numbers(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _numbers(value, f"{prefix}{name}.")
        elif isinstance(value, int | float):
            yield prefix + name, value
