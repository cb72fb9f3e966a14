"""Writing excerpts under names made from ids."""

import os
import re
from itertools import count
from pathlib import Path

from polyindex.errors import InputError

#: The formats of an excerpt, with their files' suffixes.
SUFFIXES = {"midi": ".mid", "svg": ".svg", "musicxml": ".musicxml"}
_MAX_NAME = 60  # characters; at four bytes each, still a legal file name


def check_format(format: str) -> str:
    """A format's name in lower case. Raises InputError if there is no such format."""
    if (name := str(format).lower()) not in SUFFIXES:
        raise InputError(f"cannot export as '{format}': choose from {', '.join(SUFFIXES)}")
    return name


def write_new(folder: Path, label: str, data: bytes, format: str) -> Path:
    """Write a file into `folder`, never over another file."""
    folder.mkdir(parents=True, exist_ok=True)
    stem = re.sub(r"\W+", "-", re.sub(r"(?i)\.midi?\b", "", label)).strip("-")
    stem = stem if len(stem) <= _MAX_NAME else f"{stem[:8]}-{stem[9 - _MAX_NAME :]}"
    [path] = unused_paths(folder, stem, SUFFIXES[format])
    with path.open("xb") as file:
        file.write(data)
    return path


def unused_paths(folder: Path, stem: str, *suffixes: str) -> list[Path]:
    """Names with these suffixes that no file has, numbered if need be."""
    stems = (f"{stem}-{copy}" if copy > 1 else stem for copy in count(1))
    choices = ([folder / (name + suffix) for suffix in suffixes] for name in stems)
    return next(paths for paths in choices if not any(map(os.path.lexists, paths)))
