"""How much an engraving shows."""

from dataclasses import dataclass

from polyindex.engraving.settings import SETTINGS


@dataclass(frozen=True)
class Limits:
    """The most that is shown. A remark tells of what is left out."""

    staves: int = 1000
    bars: int = 2000
    notes: int = 20_000


BRIEF, EVERYTHING = Limits(**SETTINGS.shown._asdict()), Limits()
