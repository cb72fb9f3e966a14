"""What whole-piece search finds.

Conventions
-----------
Times are seconds from the start of the piece. Names that start with ``query`` are of the piece that was
asked about, and the others of the piece that was found.
"""

from dataclasses import asdict, dataclass
from typing import Any, Literal, get_args

from polyindex.results import column
from polyindex.versions.settings import SETTINGS

Relation = Literal["copy", "version", "tune", "harmony", "passage"]
Side = Literal["train", "validation", "test"]


def names_of(details: dict[str, Any]) -> tuple[str, str, str]:
    """The first fields of a result, from a record's details."""
    return details["id"], details["title"], details["composer"]


@dataclass
class Passage:
    """A stretch of music that two pieces share.

    Attributes
    ----------
    transposition
        Semitones from the query up to the other piece.
    tempo_ratio
        The other piece's speed over the query's.
    """

    query_start: float
    query_end: float
    start: float
    end: float
    transposition: int
    tempo_ratio: float

    @property
    def seconds(self) -> float:
        """Its length in the query."""
        return self.query_end - self.query_start

    def to_dict(self) -> dict[str, Any]:
        """The passage as JSON data."""
        return asdict(self)


@dataclass
class Version:
    """A piece that shares music with the query.

    Attributes
    ----------
    score
        From 0 to 1: how much of the query's own music the piece has, and how little else.
    relation
        ``copy`` if it is near-identical, ``version`` if it is the same piece, ``tune`` if they are variants
        of one melody, ``harmony`` if only their chords run in step, else ``passage``.
    convincing
        False when chance might give as much.
    query_share, share
        The share of each piece's notes that lie within the passages.
    passages
        In the query's time order.
    is_leak
        Whether one piece gives the other away: any convincing hit but a passage that is little of both.
    start, end
        Where the longest passage lies in this piece.
    """

    id: str
    title: str
    composer: str
    score: float
    relation: Relation
    convincing: bool
    query_share: float
    share: float
    passages: list[Passage]

    def _is_leak(self) -> bool:
        is_contained = max(self.query_share, self.share) >= SETTINGS.most_share
        return self.convincing and (self.relation != "passage" or is_contained)

    @property
    def longest(self) -> Passage:
        """The longest passage."""
        return max(self.passages, key=lambda passage: passage.seconds)

    is_leak: bool = column(_is_leak)
    start: float = column(lambda self: self.longest.start)
    end: float = column(lambda self: self.longest.end)

    def to_dict(self) -> dict[str, Any]:
        """The hit as JSON data."""
        return asdict(self) | {"longest": self.longest.to_dict()}


@dataclass
class Member:
    """A piece in a cluster.

    Attributes
    ----------
    version
        Its version's number in the cluster, from 1. A file that is kept shares it with its copies.
    copy_of
        The id of the kept file of which it is a near-identical copy, or None if it is itself kept.
    closest, score
        That file, or else the member that it is most like; and the score of that pair.
    """

    id: str
    title: str
    composer: str
    version: int
    copy_of: str | None
    closest: str
    score: float

    def to_dict(self) -> dict[str, Any]:
        """The member as JSON data."""
        return asdict(self)


@dataclass
class Cluster:
    """The files of one piece of music, by version and then by id."""

    members: list[Member]
    ids: list[str] = column(lambda self: [member.id for member in self.members])  # noqa: RUF009

    def to_dict(self) -> dict[str, Any]:
        """The cluster as JSON data."""
        return asdict(self)


@dataclass
class Overlap:
    """An outside file, the pieces that share music with it, best first, and why it was `skipped`, if so.

    Attributes
    ----------
    verdict
        The closest relation among the hits, else ``clear`` or ``skipped``.
    is_leak
        Whether any hit is a leak, as a verbatim excerpt is, though its verdict is only ``passage``.
    """

    file: str
    versions: list[Version]
    skipped: str | None = None

    def _verdict(self) -> str:
        relations = {version.relation for version in self.versions}
        otherwise = "skipped" if self.skipped else "clear"
        return next((str(relation) for relation in get_args(Relation) if relation in relations), otherwise)

    verdict: str = column(_verdict)
    is_leak: bool = column(lambda self: any(version.is_leak for version in self.versions))

    def to_dict(self) -> dict[str, Any]:
        """The overlap as JSON data."""
        hits = [hit.to_dict() for hit in self.versions]
        return vars(self) | {"verdict": self.verdict, "is_leak": self.is_leak, "versions": hits}


@dataclass
class Placement:
    """A piece, the number of its group of related pieces, from 1, and the side that the group is on."""

    id: str
    group: int
    side: Side

    def to_dict(self) -> dict[str, Any]:
        """The row as JSON data."""
        return asdict(self)
