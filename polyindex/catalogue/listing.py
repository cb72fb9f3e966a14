"""One piece's own part of a catalogue. This runs in workers."""

from typing import NamedTuple

from kernel_tools.arrays import Ints, Mask
from polyindex.catalogue.entries import Entry, Statement, Theme
from polyindex.catalogue.windows import piece_windows, windows_of
from polyindex.engraving.compact import compact_svg
from polyindex.engraving.incipits import engrave_incipit, incipit_text, opening_line
from polyindex.patterns.records import read_pattern
from polyindex.store.handle import Handle
from polyindex.store.snapshot import RecordSet


class ListingJob(NamedTuple):
    """A piece's place in the catalogue, from 0, its record, and the records of its themes."""

    place: int
    number: int
    patterns: list[int]


class Listed(NamedTuple):
    """An entry and its piece's windows. Each of its themes has a drawing, a line of notes and windows."""

    entry: Entry
    windows: Ints
    drawings: list[str]
    lines: list[Ints]
    theme_windows: list[Ints]


def list_piece(handle: Handle, pieces: RecordSet, _: Mask, job: ListingJob) -> Listed:
    """The entry, as yet without recurrences."""
    notes, details = pieces.notes(job.number), pieces.details(job.number)
    themes, drawings, lines = [], [], []
    for number in job.patterns:
        pattern = read_pattern(handle.open().patterns, number)
        lines.append(opening_line(notes, pattern.indices))
        incipit = engrave_incipit(notes, lines[-1])
        places = sorted(pattern.occurrences, key=lambda found: found.start)
        statements = [Statement(at.start, at.end, at.bar, at.transform) for at in places]
        themes.append(Theme(pattern.id, pattern.kind, incipit_text(incipit), statements))
        drawings.append(compact_svg(incipit))
    entry = Entry(job.place + 1, details["id"], details["title"], details["composer"], themes)
    theme_windows = [windows_of(notes, line) for line in lines]
    return Listed(entry, piece_windows(notes, theme_windows), drawings, lines, theme_windows)
