"""Searches as the page shows them: with all that is needed to draw, play and link each place."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from corpus_tools.melody import Melody
from corpus_tools.notes import Notes
from polyindex.contents import Piece
from polyindex.display.rolls import notes_to_roll
from polyindex.errors import PolyindexError
from polyindex.hits import Hit, Hits, Place, altered_notes, forgive_mode, hit_at, missed_notes, picked_notes
from polyindex.index import Index
from polyindex.search.options import Options
from polyindex.search.source import RemoteText, Upload
from polyindex.singing.matches import sung_line
from polyindex.singing.singing import Singing
from polyindex.web import engravings, requests
from polyindex.web.settings import SETTINGS
from polyindex.web.stamps import checked, stamp, unchanged_notes

Json = dict[str, Any]

_LEAST_CONTEXT = 0.75  # seconds


def of_text(index: Index, asked: requests.TextResults) -> Json:
    """The hits for a query's text."""
    return _results(index, index.search(RemoteText(asked.q), **asked.keywords()), asked)


def of_file(index: Index, asked: requests.FileResults, upload: Upload) -> Json:
    """The hits for a file."""
    return _results(index, index.search(upload, **asked.keywords()), asked)


def of_selection(index: Index, asked: requests.Results, selection: requests.Selection) -> Json:
    """The hits for some of a piece's notes as they are stored. The first is the selection itself."""
    notes = unchanged_notes(index, selection)
    indices = checked(selection.indices, notes)
    query, options = replace(notes.take(indices), warnings=()), asked.keywords()
    hits = index.search(query, **options)
    source = _source_hit(index.piece(selection.id), notes, indices.tolist())
    source.places = _other_places(index, source, query, options)
    hits[:] = [source, *(hit for hit in hits if hit.piece != selection.id)][: asked.top]
    results = _results(index, hits, asked)
    results["hits"][0]["is_source"] = True
    return results | {"read_as": ""}


def _source_hit(piece: Piece, notes: Notes, indices: list[int]) -> Hit:
    start, end, track = (
        float(notes.onset[indices[0]]),
        float(notes.end[indices].max()),
        int(notes.track[indices[0]]),
    )
    bar, beat = (
        each.item() for each in notes.timeline.beats_to_bars(notes.timeline.seconds_to_beats([start]))
    )
    place = 1.0, start, end, bar, beat, track, notes.track_name(track), None, None, indices
    return Hit(
        *place, piece.id, piece.title, piece.composer, piece.id, picked_notes(notes, indices), [], [], [], []
    )


def _other_places(index: Index, source: Hit, query: Notes, options: Json) -> list[Place]:
    """The piece is searched alone, since its copies may crowd it out of the ranking."""
    alone = options | {"where": "id:" + re.sub(r"\W", "?", source.id)}  # a filter cannot quote every sign
    places = [p for hit in index.search(query, **alone) if hit.id == source.id for p in hit.all_places()]
    selected = set(source.indices)
    others = [p for p in places if p.indices and 2 * len(selected.intersection(p.indices)) <= len(p.indices)]
    return sorted(others, key=lambda place: place.start)


def place(index: Index, asked: requests.Selection) -> Json:
    """The roll around some of a piece's notes, however long."""
    notes = unchanged_notes(index, asked)
    chosen = notes.take(checked(asked.indices, notes))
    return notes_to_roll(notes, *_with_context(float(chosen.onset[0]), float(chosen.end.max())))


def _results(index: Index, hits: Hits, asked: requests.Results) -> Json:
    match = Options(**asked.keywords()).match
    drawable = [_drawable(index, hit, hits.melody, match) for hit in hits]
    for hit in drawable[: SETTINGS.engraved_hits]:
        if asked.width and hit["indices"] and "operands" not in hit:
            marks = {name: hit[name] for name in ("indices", "altered_notes", "missed_notes")}
            with suppress(PolyindexError):  # the page asks again, and shows the cause
                passage = requests.PassageEngraving(id=hit["piece"], width=asked.width, **marks)
                hit["engraving"] = engravings.of_passage(index, passage)
    return {"read_as": hits.read_as, "remarks": hits.remarks, "hits": drawable}


def _with_context(start: float, end: float) -> tuple[float, float]:
    context = min(SETTINGS.context_seconds, max((end - start) / 2, _LEAST_CONTEXT))
    return max(start - context, min(start, 0)), end + context


def _roll_around(notes: Notes, start: float, end: float) -> Json:
    start, end = _with_context(start, end)
    return notes_to_roll(notes, start, min(end, start + SETTINGS.passage_seconds))


def _rolls(notes: Notes, hit: Hit) -> list[Json]:
    """The hit's own, and one for each operand that lies elsewhere."""
    rolls = [_roll_around(notes, hit.start, hit.end)]
    for operand in hit.operands:
        is_shown = operand.indices == hit.indices or any(
            roll["start"] <= operand.start + 1e-3 and operand.end <= roll["end"] + 1e-3 for roll in rolls
        )
        if not is_shown:
            rolls.append(_roll_around(notes, operand.start, operand.end))
    return rolls


def _drawable(index: Index, hit: Hit, melody: Melody | None, match: str) -> Json:
    notes = index.notes(hit.piece)
    roll, *more_rolls = _rolls(notes, hit)
    others = [hit_at(hit, place, notes, melody) for place in hit.places]
    for other in others if match == "diatonic" else ():
        forgive_mode(other, melody)
    return {
        **hit.to_dict(),
        "stamp": stamp(notes),
        "roll": roll,
        "more_rolls": more_rolls,
        "sung_line": sung_line(melody, hit) if isinstance(melody, Singing) else [],
        **_differences(hit, melody),
        "places": [
            place.to_dict() | _differences(other, melody)
            for place, other in zip(hit.places, others, strict=True)
        ],
    }


def _differences(hit: Hit, melody: Melody | None) -> Json:
    """How a place differs from the query."""
    return {
        "matched": hit.matched,
        "missed": hit.missed,
        "missed_notes": missed_notes(hit, melody),
        "altered_notes": altered_notes(hit, melody),
    }
