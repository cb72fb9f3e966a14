"""What `add` and ``against=`` are given: paths, and pieces in memory with their names."""

import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

from corpus_tools.collection import Item
from corpus_tools.errors import ReadError, WrongTypeError
from corpus_tools.melody import Melody
from corpus_tools.objects import library_of
from corpus_tools.reading import to_notes
from polyindex.errors import InputError, QueryError
from polyindex.search.options import Options
from polyindex.search.source import read_music

_FORM = "give a path, a list of paths, or pieces in memory by their names, as in {'take 1': music}"
_TIMES = ("onset", "start", "time", "duration")


class Given(NamedTuple):
    """Folders, files and archives; and each named piece with its notes, or the cause if it has none."""

    paths: list[Path]
    named: list[Item]


def sort_given(*arguments: Any) -> Given:
    """Read the pieces in memory now, so that a mistake shows before any work is done."""
    paths, named = [], dict[str, Item]()
    for each in _flattened(arguments):
        if isinstance(each, str | os.PathLike):
            paths.append(Path(each))
        elif (name := _name(each[0])) in named:
            raise InputError(f"two pieces have the name '{name}'")
        else:
            named[name] = _read(name, each[1])
    return Given(paths, list(named.values()))


def _flattened(arguments: Iterable[Any], is_inner: bool = False) -> Iterator[Any]:
    """Paths, and pairs of a name and a piece."""
    for each in arguments:
        if isinstance(each, str | os.PathLike) or (is_inner and _is_pair(each)):
            yield each
        elif isinstance(each, Mapping) and not _is_one_piece(each):
            yield from each.items()
        elif isinstance(each, Iterable) and not is_inner and not _is_one_piece(each):
            yield from _flattened(each, is_inner=True)
        else:
            raise InputError(f"cannot take {'a list of ' * is_inner}{type(each).__name__} here: {_FORM}")


def _is_pair(given: Any) -> bool:
    """Not ``(onset, pitch)``, which is one note of a piece that has no name."""
    return isinstance(given, tuple) and len(given) == 2 and not isinstance(given[1], Integral | float)


def _is_one_piece(given: Any) -> bool:
    """A table's headings would pass for paths, or for names."""
    if isinstance(given, Mapping):
        return "pitch" in given and not given.keys().isdisjoint(_TIMES)
    is_object = library_of(given) & {"corpus_tools", "music21", "partitura", "mido"}
    return bool(is_object) or isinstance(given, bytes) or hasattr(given, "columns")


def _name(key: Any) -> str:
    if not isinstance(key, str | os.PathLike | Integral) or not str(key).strip():
        raise InputError(f"a piece's name must be text, and not {key!r:.60}: {_FORM}")
    return Path(key).as_posix() if isinstance(key, os.PathLike) else str(key)


def _read(name: str, source: Any) -> Item:
    try:
        music = read_music(source, Options()) if isinstance(source, str | Melody) else to_notes(source)
    except WrongTypeError as error:
        raise InputError(f"{name}: {error}") from None
    except (ReadError, QueryError) as error:
        return Item(name, cause=str(error))
    return Item(name, notes=music.notes if isinstance(music, Melody) else music)
