"""Writing excerpts under names made from ids."""

import re
from itertools import count
from pathlib import Path

_MAX_NAME = 60  # characters; at four bytes each, still a legal file name


def write_new(folder: Path, label: str, midi: bytes) -> Path:
    """Write a MIDI file into `folder`, never over another file."""
    folder.mkdir(parents=True, exist_ok=True)
    stem = re.sub(r"\W+", "-", re.sub(r"(?i)\.midi?\b", "", label)).strip("-")
    stem = stem if len(stem) <= _MAX_NAME else f"{stem[:8]}-{stem[9 - _MAX_NAME :]}"
    names = (folder / (f"{stem}-{copy}.mid" if copy > 1 else f"{stem}.mid") for copy in count(1))
    path = next(name for name in names if not name.exists() and not name.is_symlink())
    with path.open("xb") as file:
        file.write(midi)
    return path
