"""What each request asks of the index. These run in workers, and return JSON data or a file's bytes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from corpus_tools.export import notes_to_midi, notes_to_wav
from corpus_tools.melody import Melody, read_melody, read_passage
from polyindex.display.rolls import notes_to_roll
from polyindex.engraving.engravings import engrave_passage
from polyindex.engraving.marks import Marks
from polyindex.errors import InputError, QueryError, warn
from polyindex.hits import Hits
from polyindex.index import Index
from polyindex.query.formulations import formulate
from polyindex.search.options import Options
from polyindex.search.source import RemoteText, Upload, is_structured, read_music, read_notes, read_singing
from polyindex.web import requests
from polyindex.web.melodies import melody_to_dict, tidy
from polyindex.web.settings import SETTINGS
from polyindex.web.stamps import checked, stamp, unchanged_notes, with_stamps

Json = dict[str, Any]


def search(index: Index, asked: requests.TextSearch) -> list[Json]:
    """The hits for a query's text."""
    return _listed(index.search(RemoteText(asked.q), **asked.keywords()))


def search_file(index: Index, asked: requests.FileSearch, upload: Upload) -> list[Json]:
    """The hits for a file's melody."""
    return _listed(index.search(upload, **asked.keywords()))


def _listed(hits: Hits) -> list[Json]:
    """A list has no room for remarks, so they go beside it."""
    for remark in hits.remarks:
        warn(remark)
    return hits.to_list()


def text_melody(index: Index, asked: requests.TextMelody) -> Json:
    """The melody or passage that a query's text stands for."""
    return melody_to_dict(_melody(index, asked.q, Options(**asked.keywords()), wildcards=True))


def formulation(index: Index, asked: requests.Formulation) -> Json:
    """The structured query that one of the paper's methods makes of a melody."""
    line = read_melody(_melody(index, asked.q, Options(notation=asked.notation)))
    return {"text": str(formulate(line, asked.method.lower(), index.profile, Options.words))}


def _melody(index: Index, text: str, options: Options, *, wildcards: bool = False) -> Melody:
    if is_structured(text):
        raise QueryError("a structured query is not a melody")
    music = read_music(RemoteText(text), options, index.shards, wildcards=wildcards)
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
    notes = unchanged_notes(index, asked)
    return melody_to_dict(tidy(read_passage(notes.take(checked(asked.indices, notes)))))


def piece(index: Index, asked: requests.OnePiece) -> Json:
    """A piece's entry, notes and patterns."""
    notes = unchanged_notes(index, asked)
    return {
        **index.piece(asked.id).to_dict(),
        "stamp": stamp(notes),
        "roll": notes_to_roll(notes),
        "patterns": [pattern.to_dict() | {"stamp": stamp(notes)} for pattern in index.patterns(asked.id)],
    }


def pieces(index: Index, page: requests.Page) -> Json:
    """A page of pieces."""
    return _paged(index.pieces(where=page.where), page)


def patterns(index: Index, page: requests.Page) -> Json:
    """A page of patterns."""
    paged = _paged(index.patterns(where=page.where), page)
    return paged | {"items": with_stamps(index, paged["items"], "piece")}


def _paged(entries: Sequence[Any], page: requests.Page) -> Json:
    shown = entries[page.offset : page.offset + page.limit]
    return {"total": len(entries), "items": [entry.to_dict() for entry in shown]}


def similar(index: Index, asked: requests.SimilarToPiece) -> list[Json]:
    """A piece's other versions."""
    return [version.to_dict() for version in index.similar(RemoteText(asked.id), **asked.keywords())]


def all_versions(index: Index, asked: requests.OnePiece) -> list[Json]:
    """Every convincing version of a piece, and the closest of the rest."""
    unchanged_notes(index, asked)
    top = 2 * Options.top
    while True:
        found = index.similar(RemoteText(asked.id), top=top)
        if 3 * sum(version.convincing for version in found) < 2 * top:  # the list reaches well past them
            return with_stamps(index, [version.to_dict() for version in found])
        top *= 3


def similar_to_file(index: Index, asked: requests.SimilarToFile, upload: Upload) -> list[Json]:
    """A file's versions."""
    return [version.to_dict() for version in index.similar(upload, **asked.keywords())]


def excerpt(index: Index, asked: requests.Excerpt) -> bytes:
    """A passage as a file of sound or of notation."""
    if asked.end is not None and asked.end <= (asked.start or 0):
        raise InputError("an excerpt's end must come after its start")
    notes = unchanged_notes(index, asked)
    marked = checked(asked.highlight, notes)
    if asked.alone and not len(marked):
        raise InputError("alone leaves only the highlighted notes, so it needs highlight")
    if asked.format in ("svg", "musicxml"):
        marks = Marks(asked.highlight, asked.altered_notes, asked.missed_notes)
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
