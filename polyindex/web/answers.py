"""What each request asks of the index. These run in workers, and return JSON data or a file's bytes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_tools.export import notes_to_midi, notes_to_wav
from corpus_tools.melody import Melody, read_melody, read_passage
from corpus_tools.notes import Notes
from polyindex.display.rolls import notes_to_roll
from polyindex.engraving.engravings import engrave_passage
from polyindex.engraving.marks import Marks
from polyindex.errors import InputError, QueryError, warn
from polyindex.hits import Hit, Hits, Place, altered_notes, missed_notes
from polyindex.index import Index
from polyindex.query.formulations import formulate
from polyindex.search.options import Options
from polyindex.search.source import RemoteText, Upload, is_structured, read_music, read_notes, read_singing
from polyindex.singing.matches import sung_line
from polyindex.singing.singing import Singing
from polyindex.web import requests
from polyindex.web.melodies import melody_to_dict, tidy
from polyindex.web.settings import SETTINGS

Json = dict[str, Any]

_LEAST_CONTEXT = 0.75  # seconds


def _find(index: Index, asked: requests.TextSearch) -> Hits:
    return index.search(RemoteText(asked.q), **asked.keywords())


def search(index: Index, asked: requests.TextSearch) -> list[Json]:
    """The hits for a query's text."""
    return _listed(_find(index, asked))


def search_file(index: Index, asked: requests.FileSearch, upload: Upload) -> list[Json]:
    """The hits for a file's melody."""
    return _listed(index.search(upload, **asked.keywords()))


def _listed(hits: Hits) -> list[Json]:
    """A list has no room for remarks, so they go beside it."""
    for remark in hits.remarks:
        warn(remark)
    return hits.to_list()


def results(index: Index, asked: requests.TextSearch) -> Json:
    """The hits, with all that is needed to draw and play them."""
    return _results(index, _find(index, asked))


def file_results(index: Index, asked: requests.FileSearch, upload: Upload) -> Json:
    """As `results`, for a file."""
    return _results(index, index.search(upload, **asked.keywords()))


def _results(index: Index, hits: Hits) -> Json:
    return {
        "read_as": hits.read_as,
        "remarks": hits.remarks,
        "hits": [_drawable(index, hit, hits.melody) for hit in hits],
    }


def _roll_around(notes: Notes, place: Place) -> Json:
    context = min(SETTINGS.context_seconds, max((place.end - place.start) / 2, _LEAST_CONTEXT))
    start = max(place.start - context, min(place.start, 0))
    return notes_to_roll(notes, start, min(place.end + context, start + SETTINGS.passage_seconds))


def _drawable(index: Index, hit: Hit, melody: Melody | None) -> Json:
    notes = index.notes(hit.piece)
    rolls = [_roll_around(notes, hit)]
    for operand in hit.operands:
        if not any(
            roll["start"] <= operand.start + 1e-3 and operand.end <= roll["end"] + 1e-3 for roll in rolls
        ):
            rolls += [] if operand.indices == hit.indices else [_roll_around(notes, operand)]
    return {
        **hit.to_dict(),
        "roll": rolls[0],
        "more_rolls": rolls[1:],
        "missed_notes": missed_notes(hit, melody),
        "altered_notes": altered_notes(hit, melody),
        "sung_line": sung_line(melody, hit) if isinstance(melody, Singing) else [],
    }


def text_melody(index: Index, asked: requests.TextMelody) -> Json:
    """The melody or passage that a query's text stands for."""
    return melody_to_dict(_melody(index, asked.q, Options(**asked.keywords())))


def formulation(index: Index, asked: requests.Formulation) -> Json:
    """The structured query that one of the paper's methods makes of a melody."""
    line = read_melody(_melody(index, asked.q, Options(notation=asked.notation)))
    return {"text": str(formulate(line, asked.method.lower(), index.profile, Options.words))}


def _melody(index: Index, text: str, options: Options) -> Melody:
    if is_structured(text):
        raise QueryError("a structured query is not a melody")
    music = read_music(RemoteText(text), options, index.shards)
    return music if isinstance(music, Melody) else tidy(read_passage(music))


def file_melody(_: Index, asked: requests.FileMelody, upload: Upload) -> Json:
    """A file's notes or one of its lines, and the tracks to choose from."""
    if singing := read_singing(upload):
        return {**melody_to_dict(singing), "tracks": [], "is_cut": False, "is_sung": True}
    notes = read_notes(upload)
    tracks = [{"number": n, "name": notes.track_name(n)} for n in np.unique(notes.track).tolist()]
    is_line = Options(**asked.keywords()).needs_line
    melody = read_melody(notes, track=asked.track) if is_line else read_passage(notes)
    is_cut = len(melody.notes) > SETTINGS.melody_notes
    return {**melody_to_dict(tidy(melody)), "tracks": tracks, "is_cut": is_cut, "is_sung": False}


def selection_melody(index: Index, asked: requests.Selection) -> Json:
    """Some of a piece's notes as a melody, or as a passage if they are not one line."""
    notes = index.notes(asked.id)
    return melody_to_dict(tidy(read_passage(notes.take(_checked(asked.indices, notes)))))


def _checked(indices: Sequence[int], notes: Notes) -> NDArray[np.int64]:
    if not all(0 <= place < len(notes) for place in indices):
        raise InputError(f"the piece's notes are numbered from 0 to {len(notes) - 1}")
    return np.unique(np.array(indices, np.int64))


def piece(index: Index, asked: requests.OnePiece) -> Json:
    """A piece's entry, notes and patterns."""
    return {
        **index.piece(asked.id).to_dict(),
        "roll": notes_to_roll(index.notes(asked.id)),
        "patterns": [pattern.to_dict() for pattern in index.patterns(asked.id)],
    }


def pieces(index: Index, page: requests.Page) -> Json:
    """A page of pieces."""
    return _paged(index.pieces(where=page.where), page)


def patterns(index: Index, page: requests.Page) -> Json:
    """A page of patterns."""
    return _paged(index.patterns(where=page.where), page)


def _paged(entries: Sequence[Any], page: requests.Page) -> Json:
    shown = entries[page.offset : page.offset + page.limit]
    return {"total": len(entries), "items": [entry.to_dict() for entry in shown]}


def similar(index: Index, asked: requests.SimilarToPiece) -> list[Json]:
    """A piece's other versions."""
    return [version.to_dict() for version in index.similar(RemoteText(asked.id), **asked.keywords())]


def similar_to_file(index: Index, asked: requests.SimilarToFile, upload: Upload) -> list[Json]:
    """A file's versions."""
    return [version.to_dict() for version in index.similar(upload, **asked.keywords())]


def excerpt(index: Index, asked: requests.Excerpt) -> bytes:
    """A passage as a file of sound or of notation."""
    if asked.end is not None and asked.end <= (asked.start or 0):
        raise InputError("an excerpt's end must come after its start")
    notes = index.notes(asked.id)
    marked = _checked(asked.highlight, notes)
    if asked.alone and not len(marked):
        raise InputError("alone leaves only the highlighted notes, so it needs highlight")
    if asked.format in ("svg", "musicxml"):
        marks = Marks(asked.highlight)
        engraving = engrave_passage(notes, marks, start=asked.start, end=asked.end, alone=asked.alone)
        for remark in engraving.remarks:
            warn(remark)
        return engraving.to_bytes(asked.format)
    write = notes_to_wav if asked.format == "wav" else notes_to_midi
    start = asked.start
    if start is None and asked.end is None and asked.format == "wav":
        start = float(notes.onset[0])  # else a long silence would use up the two minutes
    if asked.alone:
        return write(notes.take(marked), start=start, end=asked.end)
    return write(notes, highlight=marked, start=start, end=asked.end)


def info(index: Index) -> Json:
    """The index's totals, without the server's paths."""
    totals = index.info()
    return {
        name: totals[name] for name in ("pieces", "notes", "patterns", "awaiting_patterns", "words", "fields")
    }
