"""Staff notation for whatever can be a query, and for whatever a search returns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from corpus_tools.errors import ReadError
from corpus_tools.melody import Melody, read_passage
from corpus_tools.notes import Notes
from polyindex.contents import look_up
from polyindex.engraving.engravings import Engraving, engrave_melody, engrave_passage
from polyindex.engraving.limits import Limits
from polyindex.engraving.marks import Marks
from polyindex.errors import InputError, QueryError
from polyindex.hits import Hit
from polyindex.patterns.records import StoredPattern
from polyindex.search.options import Options
from polyindex.search.source import is_structured, read_music
from polyindex.store.snapshot import RecordSet, Shards

if TYPE_CHECKING:
    from polyindex.concordance.rows import Occurrence


def engrave(
    source: Any,
    *,
    indices: Sequence[int] = (),
    start: float | None = None,
    end: float | None = None,
    alone: bool = False,
    notation: str = Options.notation,
) -> Engraving:
    """A query, a file or music in memory as staff notation.

    Parameters
    ----------
    indices
        Notes to colour, such as a discovered pattern's. Only their bars are shown, unless times are given.
    start, end
        In seconds.
    alone
        Whether to show the notes of `indices` without the others.

    Examples
    --------
    >>> engrave("E5 D#5 E5 D#5 E5 B4 D5 C5 A4").svg()[:4]
    '<svg'
    """
    music = _read(source, Options(notation=notation), None)
    if isinstance(music, Notes):
        return engrave_passage(music, Marks(indices), start=start, end=end, alone=alone)
    if len(indices) or start is not None or end is not None:
        raise InputError("a typed or sung query is engraved whole: indices, start and end are for a piece")
    return engrave_melody(music)


def engrave_query(source: Any, options: Options, shards: Shards, limits: Limits) -> Engraving:
    """A query as a search reads it."""
    return engrave_melody(read_passage(_read(source, options, shards)), limits)


def _read(source: Any, options: Options, shards: Shards | None) -> Melody | Notes:
    if is_structured(source):
        raise QueryError("a structured query is not a melody")
    try:
        return read_music(source, options, shards, wildcards=True)
    except ReadError as error:
        raise QueryError(str(error)) from None


def engrave_stored(
    shards: Shards,
    item: "str | Hit | Occurrence | StoredPattern",
    start: float | None,
    end: float | None,
    alone: bool,
) -> Engraving:
    """A piece by its id, or a result's place in its piece."""
    if not isinstance(item, str) and not hasattr(item, "piece"):
        raise InputError("give a hit, an occurrence, a stored pattern or a piece's id")
    [(notes, details)] = look_up(
        shards, "piece", [item if isinstance(item, str) else item.piece], _read_piece
    )
    marks = (
        Marks() if isinstance(item, str) else item._marks() if isinstance(item, Hit) else Marks(item.indices)
    )
    if isinstance(item, Hit | StoredPattern) and not _is_unchanged(item, notes):
        raise InputError(f"the piece {item.piece} has changed since this result was found: search again")
    engraving = engrave_passage(notes, marks, start=start, end=end, alone=alone)
    return replace(engraving, title=details["title"], composer=details["composer"])


def _read_piece(pieces: RecordSet, number: int) -> tuple[Notes, dict[str, Any]]:
    return pieces.notes(number), pieces.details(number)


def _is_unchanged(item: Hit | StoredPattern, notes: Notes) -> bool:
    return all(
        place < len(notes) and notes.pitch[place] == note.pitch
        for place, note in zip(item.indices, item.notes, strict=False)
    )
