"""Checking the files that a command is asked to write."""

import os
from pathlib import Path

from polyindex.errors import InputError


def check_outputs(outputs: list[Path], inputs: list[Path]) -> None:
    """Refuse, before the work is done, an output that cannot be written or would replace an input."""
    from corpus_tools.files import is_music

    for place, path in enumerate(outputs):
        if path.is_dir():
            raise InputError(f"{path} is a folder: give a file's name")
        if file := next((parent for parent in path.parents if parent.is_file()), None):
            raise InputError(f"{file} is a file, so {path} cannot be written: give the output another name")
        if is_music(path.name) and path.exists():
            raise InputError(f"{path} is a music file: give the output another name")
        for other in (*inputs, *outputs[:place]):
            is_alias = path.exists() and other.exists() and path.samefile(other)
            if is_alias or Path(os.path.realpath(path)).is_relative_to(os.path.realpath(other)):
                raise InputError(f"writing {path} would change {other}: give the output another name")
