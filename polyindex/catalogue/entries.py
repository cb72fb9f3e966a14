"""What a catalogue says of each piece. The conventions are those of `polyindex.hits`."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass
class Statement:
    """A place where a theme sounds in its own piece. `transform` is that of the pattern's occurrence."""

    start: float
    end: float
    bar: int | None
    transform: str


@dataclass
class Recurrence:
    """A theme's best place in another work. `score` is that of a melody search, from 0 to 1."""

    piece: str
    title: str
    composer: str
    start: float
    end: float
    bar: int | None
    transposition: int | None
    score: float


@dataclass
class Theme:
    """A stored pattern that is no section.

    Attributes
    ----------
    incipit
        Its opening as melody text, which has no lengths where the notation has no stems.
    recurrences
        One for each other work that has it, the closest first.
    """

    id: str
    kind: str
    incipit: str
    statements: list[Statement]
    recurrences: list[Recurrence] = field(default_factory=list)


@dataclass
class Entry:
    """A piece and its themes, the most important first.

    Attributes
    ----------
    number
        Its place in the catalogue, from 1.
    version_of
        The first entry of the same work, if that is earlier. Only pieces that share a theme are compared.
    """

    number: int
    id: str
    title: str
    composer: str
    themes: list[Theme]
    version_of: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The entry as JSON data."""
        return asdict(self)
