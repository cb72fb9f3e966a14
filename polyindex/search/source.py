"""What a query is. Every interface hands what it was given to this module, and no other one decides."""

import os
import re
from dataclasses import replace
from typing import Any, NamedTuple

from corpus_tools.errors import ReadError
from corpus_tools.melody import Melody, read_melody, read_passage
from corpus_tools.notations import AUTO
from corpus_tools.notations.recognising import is_notation
from corpus_tools.notes import Notes
from corpus_tools.parsons import read_parsons
from corpus_tools.reading import parse_notes, to_notes
from polyindex.contents import look_up
from polyindex.errors import NotFoundError, QueryError
from polyindex.ranking import MusicQuery
from polyindex.search.options import Options
from polyindex.search.sung import file_to_track, object_to_track
from polyindex.store.note_columns import as_stored
from polyindex.store.rows import id_to_key
from polyindex.store.snapshot import RecordSet, Shards, Snapshot

_PATTERN_ID = re.compile(r".+#p\d+", re.DOTALL)
_STRUCTURED = re.compile(r"[\s\ufeff]*#(?![0-9](?![0-9]*\s*\())")  # a bare #4 is a scale degree
_FILE_NAME = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,7}$|^[^:\s]*[/\\](?!\d+(\s|$))|^[A-Za-z]:[/\\]")
_SUFFIX = re.compile(r"\.(?:[a-z]{3,8}|MIDI?|m4a|mp[34])$")


class RemoteText(str):
    """Text from another machine. It never names a file of this one."""


class Upload(NamedTuple):
    """A file's content. Its name only tells the format."""

    data: bytes
    name: str


class WholePiece(NamedTuple):
    """Notes at the store's precision, with the id of their piece or the path of their file, if any."""

    notes: Notes
    id: str | None = None
    path: str | None = None

    def is_itself(self, snapshot: Snapshot, number: int) -> bool:
        """Whether a record is this very piece."""
        if self.path is None:
            return self.id is not None and snapshot.pieces.keys.item(number) == id_to_key(self.id)
        try:
            return os.path.samefile(self.path, snapshot.file_of(number).place)
        except OSError:  # the piece's file has gone, or lies in an archive
            return False


def is_structured(source: Any) -> bool:
    """Whether `source` is a structured query, as text or as an object."""
    is_typed = isinstance(source, str) and _STRUCTURED.match(source) and not _PATTERN_ID.fullmatch(source)
    return bool(is_typed) or isinstance(source, MusicQuery)


def read_query(
    source: Any, options: Options, shards: Shards, *, wildcards: bool = False, passages: bool = False
) -> Melody | MusicQuery:
    """What to search for: a structured query, or the melody of any other source.

    With `passages`, chords and voices are kept unless the options need a line.
    """
    if not is_structured(source):
        try:
            music = read_music(source, options, shards, wildcards=wildcards)
            if passages and not options.needs_line and (music := read_passage(music)).is_passage:
                return music
            return read_melody(music, track=options.track, wildcards=wildcards)
        except ReadError as error:
            raise QueryError(str(error)) from None
    if options.match != "both":
        raise QueryError(f"match '{options.match}' works with a melody, not with a structured query")
    if options.track is not None:
        raise QueryError("a track can be chosen only from a file, not from a structured query")
    if options.top_line:
        raise QueryError("a structured query has no top line")
    if isinstance(source, MusicQuery):
        return source
    from polyindex.query.parser import parse_query

    return parse_query(source, shards.profile, options.words, options.notation)


def read_music(
    source: Any, options: Options, shards: Shards | None = None, *, wildcards: bool = False
) -> Melody | Notes:
    """Typed music, or all the notes of a pattern, a file, a list or another library's object."""
    if isinstance(source, Melody):
        return source
    if isinstance(source, str) and shards and _PATTERN_ID.fullmatch(source):
        return _pattern_notes(source, shards)
    if isinstance(source, str) and options.match == "contour" and (contour := read_parsons(source)):
        return contour
    if not isinstance(source, str) or _is_path(source, options.notation):
        return read_singing(source) or read_notes(source, checks_bars=False)
    typed = read_passage(source, notation=options.notation)
    return typed if typed.is_passage else read_melody(typed, wildcards=wildcards)


def _pattern_notes(name: str, shards: Shards) -> Notes:
    """A pattern's exemplar with its piece's tempos, which are stored only there."""
    (notes,) = look_up(shards, "pattern", [name], RecordSet.notes)
    (piece,) = look_up(shards, "piece", [name.rpartition("#p")[0]], RecordSet.notes)
    return replace(notes, timeline=piece.timeline)


def read_singing(source: Any) -> Melody | None:
    """What is sung in a recording, in samples with their rate, or in a pitch track; otherwise None."""
    name = source.name if isinstance(source, Upload) else source
    try:
        if isinstance(name, str | os.PathLike):
            track = file_to_track(os.fspath(name), source.data if isinstance(source, Upload) else None)
        else:
            track = object_to_track(source)
    except ReadError as error:
        raise QueryError(f"{name}: {error}" if isinstance(name, str | os.PathLike) else str(error)) from None
    if track is None:
        return None
    from polyindex.singing.singing import hear

    return hear(track)


def read_notes(source: Any, *, checks_bars: bool = True) -> Notes:
    """The notes of an upload, a path, a list or another library's object."""
    try:
        return (
            parse_notes(*source) if isinstance(source, Upload) else to_notes(source, checks_bars=checks_bars)
        )
    except ReadError as error:
        raise QueryError(f"{source.name}: {error}" if isinstance(source, Upload) else str(error)) from None


def read_piece(source: Any, shards: Shards) -> WholePiece:
    """A piece of the index by its id, or else the notes of any other source."""
    if isinstance(source, str):
        try:
            return WholePiece(look_up(shards, "piece", [source], RecordSet.notes)[0], id=source)
        except NotFoundError:
            if isinstance(source, RemoteText):
                raise
            if not os.path.exists(source):
                raise NotFoundError(f"'{source}' is neither a piece of the index nor a file") from None
    notes = read_notes(source)
    if not len(notes):
        raise QueryError("the piece has no pitched notes")
    path = os.path.realpath(source) if isinstance(source, str | os.PathLike) else None
    return WholePiece(as_stored(notes), path=path)


def _is_path(text: str, notation: str) -> bool:
    """Melody text wins over a file that happens to be called "C"; a file's name has a suffix or a folder."""
    if isinstance(text, RemoteText):
        return False
    if len(text) > 3 and os.path.exists(text):
        return True
    if "\n" in text or not _FILE_NAME.search(text):
        return False
    is_tune = notation != AUTO or is_notation(text)  # ABC and Plaine & Easie have slashes and dots too
    return bool(_SUFFIX.search(text)) or not is_tune
