"""Query files: JSON Lines, or a folder of music files."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from corpus_tools.errors import ReadError
from corpus_tools.files import AUDIO_SUFFIXES, POINT_SUFFIXES, is_litter, is_music, read_bytes
from corpus_tools.pitch_tracks import is_pitch_track
from corpus_tools.tables import read_text
from polyindex.errors import InputError

#: Anything that `Index.search` takes, by the query's id.
Queries = dict[str, Any]

_FORM = 'a line is {"id": "q1", "query": "E5 D#5 E5"} or {"id": "q1", "notes": [[0, 76, 0.5], ...]}'
_BETWEEN = re.compile(r"(?:[\s,;\[\]\ufeff]|(?:#|//)[^\n]*)*")  # with comments, and an array's punctuation
_OTHER_FILES = AUDIO_SUFFIXES + POINT_SUFFIXES
_TITLE = re.compile(r"(?:[^{\n]*\n)*")


def read_queries(path: Path) -> Queries:
    """The queries of a file or folder, in order. Whether each can be run shows only when it is."""
    queries: Queries = {}
    for place, name, source in _read_folder(path) if path.is_dir() else _read_lines(path):
        if name in queries:
            raise InputError(f"{place}: another query already has the id '{name}'")
        queries[name] = source
    if not queries:
        raise InputError(f"{path} holds no queries: give a folder of MIDI files, or a file in which {_FORM}")
    return queries


def _read_folder(folder: Path) -> Iterator[tuple[str, str, Path]]:
    for path in sorted(folder.rglob("*")):
        inside = path.relative_to(folder)
        if not any(map(is_litter, inside.parts)) and not path.is_dir() and _is_query(path):
            name = os.fsencode(inside.with_suffix("").as_posix()).decode(errors="backslashreplace")
            yield str(path), name, path.absolute()


def _is_query(path: Path) -> bool:
    """A table counts only as a pitch track, since qrels and metadata may lie in the folder too."""
    name = path.name.lower()
    try:
        is_track = name.endswith(POINT_SUFFIXES) and is_pitch_track(read_bytes(path))
    except ReadError:
        is_track = False
    return is_track or is_music(name) or name.endswith(AUDIO_SUFFIXES)


def _read_lines(path: Path) -> Iterator[tuple[str, str, Any]]:
    if is_music(path.name):
        raise InputError(f"{path} is one piece of music: give its folder, or a file in which {_FORM}")
    for line, record in _read_objects(path):
        place = f"{path}, line {line}"
        fields = {key.strip().lower(): value for key, value in record.items() if value is not None}
        name = fields.get("id")
        if not isinstance(name, str | int) or not str(name).strip():
            raise InputError(f"{place}: the query has no id: {_FORM}")
        if ("notes" in fields) == ("query" in fields):
            raise InputError(f"{place}: a query needs either 'notes' or 'query': {_FORM}")
        source = fields.get("notes", fields.get("query"))
        if isinstance(source, str) and (is_music(source) or source.lower().endswith(_OTHER_FILES)):
            beside = (file for file in (path.parent / source, Path(source)) if os.path.isfile(file))
            source = next((file.absolute() for file in beside), source)
        yield place, str(name).strip(), source


def _read_objects(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each JSON object with its line number. An editor may have spread one over several lines."""
    text, decoder = read_text(path) + "\n", json.JSONDecoder()
    title = _TITLE.match(text)
    start, end, line = 0, title.end() if title and '"id"' not in title[0].lower() else 0, 1
    while (gap := _BETWEEN.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            record, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else "too large to read"
            raise InputError(f"{path}, line {line}: not valid JSON ({cause}): {_FORM}") from None
        if not isinstance(record, dict):
            raise InputError(f"{path}, line {line}: not a JSON object: {_FORM}")
        yield line, record
