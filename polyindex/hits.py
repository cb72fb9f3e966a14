"""Search results.

Conventions
-----------
Times are seconds from the start of the piece. Bars and beats count from 1; tracks, a piece's notes and
a query's notes from 0.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_tools.melody import Melody, melody_to_text
from corpus_tools.notes import Notes
from polyindex.display import notebook
from polyindex.display.times import clock
from polyindex.ranking import Explanation, Match
from polyindex.results import Results
from polyindex.store.excerpts import Excerpts
from polyindex.store.origins import Traceable
from polyindex.store.snapshot import RecordSet

if TYPE_CHECKING:
    from polyindex.engraving.marks import Marks

_ECHOED = 200  # notes


class Note(NamedTuple):
    """A matched note. A list of these is itself a melody to search for."""

    onset: float
    pitch: int
    duration: float

    def to_dict(self) -> dict[str, Any]:
        """The note as JSON data."""
        return self._asdict()


_to_note = partial(tuple.__new__, Note)  # a Python call for each note would take a tenth of a search


@dataclass
class Place:
    """A passage that matches.

    Attributes
    ----------
    bar, beat
        None in a piece without bars, such as a performance.
    transposition
        Semitones from the query up to the passage, where the method knows it.
    tempo_ratio
        The passage's speed over the query's, where the query has a rhythm.
    indices
        The matched notes, as indices into ``Index.notes(id)``.
    operands
        Where each tune of a structured query lies. A hit also has the best place of those that lie elsewhere.
    """

    score: float
    start: float
    end: float
    bar: int | None
    beat: float | None
    track: int
    track_name: str
    transposition: int | None
    tempo_ratio: float | None
    indices: list[int]
    operands: Sequence["Operand"] = field(default=(), kw_only=True)
    _query_notes: Sequence[int] = field(default=(), kw_only=True, repr=False, compare=False)  # see `hit_at`

    def to_dict(self) -> dict[str, Any]:
        """The place as JSON data. It has ``operands`` only if there are any."""
        data = dict(vars(self))
        del data["_query_notes"]
        if operands := data.pop("operands"):
            data["operands"] = [operand.to_dict() for operand in operands]
        return data


@dataclass
class Operand(Place):
    """The place of one tune of a structured query. `query` is its text, or "words" for all the words."""

    query: str


_START, _FIELDS = attrgetter("start"), attrgetter(*Place.__match_args__)


@dataclass
class Hit(Place, Traceable):
    """A piece or a pattern, at its best place.

    Attributes
    ----------
    matched, missed
        The query note that each of `notes` matches, and the query notes that nothing matches.
    altered
        The query notes among `matched` that the piece has at another pitch.
    places
        The other places in the piece, in time order.
    convincing
        False when the match is no better than chance would give. None where the method cannot tell.
    piece, pattern
        The piece's id, and the id of the pattern in which the match lies, if patterns were searched.
    theme, is_theme
        The id of the piece's theme that this place is a statement of, or None; and whether there is one.
        `is_theme` is None while the piece's patterns are not in the index.
    """

    id: str
    title: str
    composer: str
    piece: str
    notes: list[Note]
    matched: list[int]
    missed: list[int]
    altered: list[int]
    places: list[Place]
    convincing: bool | None = None
    pattern: str | None = None
    theme: str | None = None
    is_theme: bool | None = None
    explanation: Explanation | None = field(default=None, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The hit as JSON data."""
        data = {"id": self.id, **super().to_dict()}
        data["notes"] = [
            {"onset": onset, "pitch": pitch, "duration": span} for onset, pitch, span in self.notes
        ]
        data["places"] = [place.to_dict() for place in self.places]
        if data.pop("explanation") and self.explanation:
            data["explanation"] = self.explanation.to_dict()
        return data

    def all_places(self) -> list[Place]:
        """The best place, and then the others."""
        return [Place(*_FIELDS(self), operands=self.operands, _query_notes=self.matched), *self.places]

    def operand_starts(self) -> str:
        """Where each operand starts, for a table: its bar and beat, or its time. It is empty for just one."""
        starts = [
            clock(each.start) if each.beat is None else f"{each.bar}:{round(each.beat, 1):g}"
            for each in self.operands
        ]
        return ", ".join(starts) if len(starts) > 1 else ""

    def theme_label(self) -> str:
        """For a table: the end of the theme's id, a dash if this is no theme, or nothing if unknown."""
        return self.theme.removeprefix(self.piece) if self.theme else "" if self.is_theme is None else "-"

    def _marks(self) -> "Marks":
        from polyindex.engraving.marks import Marks

        return Marks(self.indices, altered_notes(self, self._melody()), missed_notes(self, self._melody()))

    def _drawing(self) -> str:
        """Staff notation, or if the piece is no longer at hand, a roll of the matched notes."""
        from polyindex.engraving.cells import passage_cell

        notes, marks = self._piece_notes(), self._marks()
        if notes is None or not self.indices:
            return notebook.roll(self.notes, [*marks.missed, *marks.altered])
        return passage_cell(notes, marks)

    def _row(self) -> notebook.Row:
        return {
            "score": f"{self.score:.3f}" + "?" * (self.convincing is False),
            "id": self.id,
            "title": self.title,
            "bar": "" if self.bar is None else self.bar,
            "time": f"{clock(self.start)}–{clock(self.end)}",
            "shift": "" if self.transposition is None else f"{self.transposition:+d}",
            "theme": self.theme_label(),
            "operands": self.operand_starts(),
            "notes": self._drawing(),
        }

    def _repr_html_(self) -> str:
        return notebook.table([self], Hit._row)


class Hits(Results[Hit]):
    """Hits, best first, with the melody that was searched for and remarks for the user."""

    def __init__(
        self, hits: Iterable[Hit] = (), melody: Melody | None = None, remarks: Sequence[str] = ()
    ) -> None:
        super().__init__(hits)
        self.melody, self.remarks = melody, list(remarks)

    @property
    def read_as(self) -> str:
        """The tune as it was read, in melody text or Parsons code. It is empty for a structured query.

        A long passage has only its opening, and then the number of its notes.
        """
        if self.melody and self.melody.is_passage and (count := len(self.melody.notes)) > _ECHOED:
            opening = replace(self.melody, notes=self.melody.notes.take(slice(_ECHOED)))
            return f"{melody_to_text(opening)} ... ({count:,} notes in all)"
        return self.melody.code or melody_to_text(self.melody) if self.melody else ""

    def _repr_html_(self) -> str:
        from polyindex.engraving.cells import query_cell

        echo = [f"Read as: {self.read_as}"] if self.melody else []
        query = query_cell(self.melody) if self.melody else ""
        return notebook.table(self, Hit._row, [*echo, *self.remarks], query)


def picked_notes(notes: Notes, indices: list[int]) -> list[Note]:
    """Some of a piece's notes, rounded to what the index keeps."""
    rows = np.array(indices, int)
    return _columns_to_notes(notes.onset[rows].round(4), notes.pitch[rows], notes.duration[rows].round(4))


def _columns_to_notes(*columns: NDArray[Any]) -> list[Note]:
    return list(map(_to_note, zip(*(column.tolist() for column in columns), strict=True)))


def make_hits(
    pieces: RecordSet, numbers: Sequence[int], matches: Sequence[Sequence[Match]], melody: Melody | None
) -> list[Hit]:
    """A hit on each piece. Its matches have the best first; one without notes stands for the whole piece."""
    hits: list[Any] = [None] * len(numbers)
    for segment, records, ranks in pieces.group(numbers):
        requests = [
            (record, matches[rank][0].indices, _ends(matches[rank]))
            for record, rank in zip(records, ranks, strict=True)
        ]
        rows, spans = map(iter, pieces.derive(Excerpts, segment).read(requests))
        for (record, indices, _), rank in zip(requests, ranks, strict=True):
            notes = list(map(_to_note, islice(rows, len(indices))))
            hits[rank] = _make_hit(segment.details(record), notes, matches[rank], spans, melody)
    return hits


def _ends(matches: Sequence[Match]) -> list[int]:
    ends: list[int] = []
    for match in matches:
        indices = match.indices or (0, -1)
        ends += indices[0], indices[-1]
    for match in matches if matches[0].operands else ():
        ends += _ends([operand for _, operand in match.operands])
    return ends


def _make_hit(
    details: dict[str, Any],
    notes: list[Note],
    matches: Sequence[Match],
    spans: Iterator[Any],
    melody: Melody | None,
) -> Hit:
    """It takes its spans in the order of `_ends`."""
    names, best = details.get("track_names", ()), matches[0]
    first, *others = places = _make_places(matches, spans, names)
    for match, place in zip(matches, places, strict=True) if best.operands else ():
        texts, operands = zip(*match.operands, strict=True)
        own = zip(texts, map(_FIELDS, _make_places(operands, spans, names)), strict=True)
        place.operands = [Operand(*(*values, text)) for text, values in own]
    others.sort(key=_START)
    piece, compared = details["id"], _compare(first, notes, melody)
    rest: Any = piece, details["title"], details["composer"], piece, notes, *compared, others
    return Hit(*(_FIELDS(first) + rest), operands=first.operands)


def _make_places(matches: Sequence[Match], spans: Iterator[Any], track_names: Sequence[str]) -> list[Place]:
    named = len(track_names)
    return [
        Place(
            score,
            start,
            end,
            bar if beat else None,
            beat or None,
            track,
            track_names[track] if track < named else "",
            shift,
            tempo_ratio,
            indices if type(indices) is list else list(indices),
            _query_notes=query_notes or (),
        )
        for (indices, score, query_notes, shift, tempo_ratio, _), (start, end, bar, beat, track) in zip(
            matches, spans, strict=False
        )
    ]


def hit_at(hit: Hit, place: Place, notes: Notes, melody: Melody | None) -> Hit:
    """One of a hit's other places as a hit of its own, compared with the query note by note."""
    found = picked_notes(notes, place.indices)
    matched, missed, altered = _compare(place, found, melody)
    return replace(
        hit, **vars(place), notes=found, matched=matched, missed=missed, altered=altered, places=[]
    )


def _compare(
    place: Place, found: list[Note], melody: Melody | None
) -> tuple[list[int], list[int], list[int]]:
    """The query's notes that are matched, missed and altered."""
    matched, shift = list(place._query_notes), place.transposition
    if melody is None or not matched:
        return matched, [], []
    asked, period = melody.notes.pitch.tolist(), 256 if melody.has_octaves else 12
    altered = [
        step
        for step, note in zip(matched, found, strict=True)
        if shift is not None and (note.pitch - asked[step] - shift) % period
    ]
    return matched, sorted(set(range(len(asked))).difference(matched)), altered


def forgive_mode(hit: Hit, melody: Melody | None) -> None:
    """Where major finds minor, a note that is only a semitone off is not altered."""
    asked = altered_notes(hit, melody)
    found = [hit.notes[hit.matched.index(step)] for step in hit.altered]
    hit.altered = [
        step
        for step, wanted, note in zip(hit.altered, asked, found, strict=True)
        if (note.pitch - wanted.pitch) % 12 not in (1, 11)
    ]


def missed_notes(hit: Hit, melody: Melody | None) -> list[Note]:
    """Where the query's unmatched notes would lie in the piece, in its key and tempo."""
    if melody is None or not hit.missed or not hit.matched:
        return []
    query, matched, missed = melody.notes, hit.matched, hit.missed
    asked, firsts = np.unique(query.onset[matched], return_index=True)  # one note stands for its chord
    found = np.array([note.onset for note in hit.notes])[firsts]
    pace = (found[-1] - found[0]) / (asked[-1] - asked[0]) if len(asked) > 1 else 1.0
    wanted = query.onset[missed]
    onsets = np.interp(wanted, asked, found) + pace * (wanted - wanted.clip(asked[0], asked[-1]))
    shift = (
        hit.notes[0].pitch - int(query.pitch[matched[0]]) if hit.transposition is None else hit.transposition
    )
    pitches = (query.pitch[missed].astype(int) + shift).clip(0, 127)
    return _columns_to_notes(onsets.round(3), pitches, (pace * query.duration[missed]).round(3))


def altered_notes(hit: Hit, melody: Melody | None) -> list[Note]:
    """The query's notes that were matched to another pitch, as the query has them, in the piece's key."""
    if melody is None or hit.transposition is None:
        return []
    wanted = (melody.notes.pitch.astype(int) + hit.transposition).clip(0, 127).tolist()
    return [hit.notes[hit.matched.index(step)]._replace(pitch=wanted[step]) for step in hit.altered]
