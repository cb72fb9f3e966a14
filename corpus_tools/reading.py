"""Any source of music to notes: the way in for files, lists and other libraries' objects."""

import io
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from corpus_tools.errors import ReadError, WrongTypeError
from corpus_tools.files import (
    ABC_SUFFIXES,
    AUDIO_SUFFIXES,
    KERN_SUFFIXES,
    MIDI_SUFFIXES,
    POINT_SUFFIXES,
    XML_SUFFIXES,
    FilePath,
    is_archive,
    naming,
    read_bytes,
)
from corpus_tools.foreign import FOREIGN_CAUSES
from corpus_tools.limits import MAX_FILE_BYTES, check_size
from corpus_tools.notes import Notes
from corpus_tools.objects import is_a, library_of
from corpus_tools.objects.columns import table_to_columns
from corpus_tools.objects.lists import pitches_to_notes, rows_to_notes
from corpus_tools.objects.midi_objects import midi_object_to_bytes, pretty_midi_to_notes, tracks_to_notes
from corpus_tools.objects.music21_streams import elements_to_notes, stream_to_notes
from corpus_tools.objects.note_tables import columns_to_notes
from corpus_tools.objects.partitura_parts import HOLDERS, parts_to_notes
from corpus_tools.points import parse_points
from corpus_tools.scores.abc import parse_abc
from corpus_tools.scores.books import FilePiece as FilePiece
from corpus_tools.scores.books import join_pieces
from corpus_tools.scores.kern import parse_kern
from corpus_tools.scores.xml_scores import parse_xml_score

ACCEPTED = (
    "a path, MIDI bytes, a list of pitches or of (onset, pitch, duration), a DataFrame or structured array "
    "of notes, or a piece or part from music21, partitura, symusic, pretty_midi or mido"
)
_ROW = ("onset", "pitch", "duration")  # a named tuple with other fields is read by its names
_TRACK_LIBRARIES = {"pretty_midi", "symusic"}


def read_notes(path: FilePath) -> Notes:
    """The pitched notes of a MIDI file, a score or a point set.

    Raises
    ------
    ReadError
        With the path and the cause, if the file cannot be read.

    Examples
    --------
    >>> read_notes("scale.mid").pitch[:3]
    array([60, 62, 64], dtype=uint8)
    """
    with naming(path):
        return parse_notes(read_bytes(path), os.fspath(path))


def parse_notes(data: bytes, name: str) -> Notes:
    """The notes in a file's bytes. The suffix of `name` marks scores and point sets; the rest is MIDI.

    The tunes of a book follow one another, each on a track named by its title. Repairs, and tunes that cannot
    be read, are listed in `Notes.warnings`. A ReadError gives the cause alone, without the name.
    """
    pieces = parse_pieces(data, name)
    if len(pieces) == 1 and pieces[0].notes is not None:
        return pieces[0].notes
    return join_pieces(pieces)


def parse_pieces(data: bytes, name: str) -> list[FilePiece]:
    """The pieces in a file's bytes: one with no label, or one for each tune of a book.

    A bad tune of a book has no notes, and a cause. A file that cannot be read at all raises ReadError.
    """
    if not data:
        raise ReadError("empty file")
    check_size(len(data))
    if is_archive(name):  # the MIDI reader would find the first uncompressed member's header
        raise ReadError("an archive, not one piece; unpack the file that you want")
    cause = FOREIGN_CAUSES.get(os.path.splitext(name)[1].lower())
    if name.lower().endswith(AUDIO_SUFFIXES):
        cause = "a recording, which can only be searched for, as a sung tune"
    if cause and not data.startswith(b"MThd"):
        raise ReadError(cause)
    return _format_of(name).parse(bytes(data))


def reader_version(name: str) -> int:
    """A number for the format of this file, which rises when its reader would read it differently."""
    return _format_of(name).version


class _Format(NamedTuple):
    suffixes: tuple[str, ...]
    version: int
    parse: Callable[[bytes], list[FilePiece]]


def _parse_midi(data: bytes) -> list[FilePiece]:
    from corpus_tools.midi import parse_midi  # numba takes long to import

    return [FilePiece("", parse_midi(data), "")]


def _parse_points(data: bytes) -> list[FilePiece]:
    return [FilePiece("", parse_points(data), "")]


_MIDI = _Format(MIDI_SUFFIXES, 2, _parse_midi)
_FORMATS = (
    _Format(XML_SUFFIXES, 2, parse_xml_score),
    _Format(KERN_SUFFIXES, 2, parse_kern),
    _Format(ABC_SUFFIXES, 2, parse_abc),
    _Format(POINT_SUFFIXES, 1, _parse_points),
)


def _format_of(name: str) -> _Format:
    name = name.lower()
    return next((kind for kind in _FORMATS if name.endswith(kind.suffixes)), _MIDI)


def to_notes(source: Any, *, checks_bars: bool = True) -> Notes:
    """Notes from anything that holds music: `ACCEPTED` lists the kinds, and docs/python.md their rules.

    Without `checks_bars`, a list keeps bars that may mean nothing. A query has no use for them.

    Raises
    ------
    ReadError
        If the music cannot be read. For an object of another kind, it is a WrongTypeError.
    """
    if isinstance(source, Notes):
        return source
    if isinstance(source, str | os.PathLike):
        return read_notes(source)
    if isinstance(source, bytes | bytearray | memoryview):
        return parse_notes(bytes(source), "")
    if isinstance(source, io.BytesIO):
        return parse_notes(source.getvalue(), "")
    if isinstance(source, io.BufferedIOBase | io.RawIOBase):
        return parse_notes(source.read(MAX_FILE_BYTES + 1) or b"", str(getattr(source, "name", "")))
    notes = _object_to_notes(source)
    if notes is None:
        notes = _table_to_notes(source)
    if notes is None:
        notes = _list_to_notes(_listed(source), checks_bars)
    return notes


def _object_to_notes(source: Any) -> Notes | None:
    """None for anything but a piece or a part of a music library."""
    libraries = library_of(source)
    if hasattr(source, "instruments") and hasattr(source, "time_to_tick"):
        return _with_honest_bars(pretty_midi_to_notes(source))
    if hasattr(source, "tracks") and (hasattr(source, "save") or "symusic" in libraries):
        return parse_notes(midi_object_to_bytes(source), "")
    if libraries & _TRACK_LIBRARIES and hasattr(source, "is_drum"):
        return tracks_to_notes([source])
    if "music21" in libraries and is_a(source, "Stream", "StreamIterator"):
        return stream_to_notes(source)
    if "music21" in libraries and is_a(source, "GeneralNote"):
        return elements_to_notes([source])
    return parts_to_notes(source) if _is_partitura(source) else None


def _is_partitura(source: Any) -> bool:
    return "partitura" in library_of(source) and is_a(source, *HOLDERS)


def _table_to_notes(source: Any) -> Notes | None:
    """None for anything but a table with named columns."""
    columns = table_to_columns(source)
    if columns is None or (columns and all(heading.isdigit() for heading, _ in columns)):
        return None
    return columns_to_notes(columns)


def _listed(source: Any) -> Sequence[Any]:
    if isinstance(source, Sequence):
        return source
    if "symusic" in library_of(source) and hasattr(source, "__iter__"):
        return list(source)
    if hasattr(source, "__array__") and np.ndim(source):
        array: Any = np.asarray(source)
        return array  # type: ignore[no-any-return]
    raise _wrong_type(type(source).__name__)


def _list_to_notes(items: Sequence[Any], checks_bars: bool) -> Notes:
    """The first item tells what a list holds."""
    first = items[0] if len(items) else ()
    if getattr(first, "_fields", _ROW) not in (_ROW, _ROW[:2]):
        return to_notes([item._asdict() for item in items])
    if isinstance(first, list | tuple | np.ndarray):
        notes = rows_to_notes(items)
        return _with_honest_bars(notes) if checks_bars else notes
    if np.isscalar(first) or is_a(first, "Pitch"):
        return pitches_to_notes(items)
    if all(is_a(item, "GeneralNote") for item in items):
        return elements_to_notes(items)
    if all(map(_is_partitura, items)):
        return parts_to_notes(items)
    if all(library_of(item) & _TRACK_LIBRARIES for item in items):
        if all(hasattr(item, "is_drum") for item in items):
            return tracks_to_notes(items)
        if all(hasattr(item, "velocity") for item in items):
            return tracks_to_notes([items])
    raise _wrong_type(f"a list of {' and '.join(sorted({type(item).__name__ for item in items}))}")


def _wrong_type(kind: str) -> WrongTypeError:
    return WrongTypeError(f"cannot read music from {kind}: give {ACCEPTED}")


def _with_honest_bars(notes: Notes) -> Notes:
    from corpus_tools.grid import with_honest_bars  # numba is slow to load

    return with_honest_bars(notes)
