"""Which files hold music, and their bytes."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from corpus_tools.errors import ReadError
from corpus_tools.foreign import FOREIGN_CAUSES
from corpus_tools.limits import check_size

FilePath = str | os.PathLike[str]

MIDI_SUFFIXES = (".mid", ".midi", ".kar", ".rmi", ".smf")
XML_SUFFIXES = (".musicxml", ".xml", ".mxl", ".mei")
KERN_SUFFIXES = (".krn", ".kern")
ABC_SUFFIXES = (".abc",)
SCORE_SUFFIXES = XML_SUFFIXES + KERN_SUFFIXES + ABC_SUFFIXES
MUSIC_SUFFIXES = MIDI_SUFFIXES + SCORE_SUFFIXES + tuple(FOREIGN_CAUSES)
POINT_SUFFIXES = (".csv", ".tsv")
AUDIO_SUFFIXES = (
    *(".wav", ".wave", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".mp4", ".aac", ".webm", ".weba"),
    *(".aif", ".aiff", ".aifc", ".caf", ".3gp", ".amr", ".wma", ".mov", ".mka"),
)
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")


def is_music(name: str) -> bool:
    """Whether a collection's file of this name is taken for a piece, or named as one that cannot be read."""
    return name.lower().endswith(MUSIC_SUFFIXES)


def is_archive(name: str) -> bool:
    """Whether a file of this name is taken for a zip or tar archive."""
    return name.lower().endswith(ARCHIVE_SUFFIXES)


def is_collected(name: str) -> bool:
    """Whether a file of this name is taken from a folder."""
    return is_music(name) or is_archive(name)


def is_litter(name: str) -> bool:
    """Whether this is a file or folder that macOS adds beside the real ones."""
    return name == "__MACOSX" or name == ".AppleDouble" or name.startswith("._")


def regular_file_size(path: FilePath) -> int:
    """The size of a file. Anything else is refused, since opening a pipe would wait for ever."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise ReadError("a folder, not a file" if stat.S_ISDIR(status.st_mode) else "not a regular file")
    return status.st_size


def read_bytes(path: FilePath) -> bytes:
    """The content of a regular file within the size limit. A ReadError gives the cause, without the path."""
    try:
        check_size(regular_file_size(path))
        return Path(path).read_bytes()
    except (OSError, ValueError) as error:
        raise ReadError(error_to_cause(error)) from error


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Put the path before the cause of a ReadError."""
    try:
        yield
    except ReadError as error:
        raise ReadError(f"{os.fspath(path)}: {error}") from error


def error_to_cause(error: Exception) -> str:
    """One short line for an error of the system or of a library."""
    if isinstance(error, FileNotFoundError):
        return "no such file"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return " ".join(str(error).split())[:200] or type(error).__name__
