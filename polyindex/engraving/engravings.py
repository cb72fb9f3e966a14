"""The ways in: a passage of a piece, or a query."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from os import PathLike
from pathlib import Path

import numpy as np

from corpus_tools.melody import Melody
from corpus_tools.notes import Notes
from kernel_tools.arrays import Ints
from polyindex.display import notebook
from polyindex.engraving.barred import barred_sheet
from polyindex.engraving.bars import has_usable_bars
from polyindex.engraving.limits import EVERYTHING, Limits
from polyindex.engraving.marks import Marks
from polyindex.engraving.musicxml import sheet_to_musicxml
from polyindex.engraving.sheet import Sheet
from polyindex.engraving.svg import pages_to_svg, render
from polyindex.engraving.unbarred import unbarred_sheet
from polyindex.errors import InputError, require_type
from polyindex.saving import save_text

FORMATS = ("svg", "musicxml")
PAGE_WIDTH = 900  # pixels
_WIDTHS = range(100, 20_001)
_TREBLE = 70  # the pitch in the middle of the staff
_ROUNDING = 1e-3  # seconds; times in results are rounded


@dataclass(frozen=True, eq=False, repr=False)
class Engraving:
    """Some music in staff notation. It shows itself in a notebook."""

    sheet: Sheet
    title: str = ""
    composer: str = ""

    @property
    def remarks(self) -> list[str]:
        """What was left out, and whether a rhythm was fitted."""
        return self.sheet.remarks

    @property
    def label(self) -> str:
        """What it shows, in a few words."""
        first, last = self.sheet.bars[0].number, self.sheet.bars[-1].number
        if first is None:
            return "notes without bars"
        return f"bar {first}" if first == last else f"bars {first} to {last}"

    @cached_property
    def musicxml(self) -> str:
        """A MusicXML document, with the marked notes in colour."""
        return sheet_to_musicxml(self.sheet, self.title, self.composer)

    def svg(self, width: int | None = PAGE_WIDTH) -> str:
        """A drawing whose lines are at most `width` pixels long. With None, it is one line."""
        if width is not None and width not in _WIDTHS:
            raise InputError(
                f"width must be a whole number of pixels from {_WIDTHS[0]} to {_WIDTHS[-1]:,}, or None"
            )
        pages = render(self.musicxml, width, has_stems=self.sheet.has_stems)
        return pages_to_svg(pages, f"Staff notation: {self.label}")

    def to_bytes(self, format: str) -> bytes:
        """A file in the `format` "svg" or "musicxml"."""
        return (self.svg() if format == "svg" else self.musicxml).encode()

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file whose name ends in ``.svg`` or ``.musicxml``."""
        format = Path(path).suffix.lower().lstrip(".")
        if format not in FORMATS:
            raise InputError(f"cannot tell the format of {path}: end its name in .svg or .musicxml")
        save_text(Path(path), self.to_bytes(format).decode())

    def __repr__(self) -> str:
        return f"<Engraving of {self.label}>"

    def _repr_html_(self) -> str:
        return notebook.drawing(self.svg(), self.remarks)


def engrave_passage(
    notes: Notes,
    marks: Marks,
    *,
    start: float | None = None,
    end: float | None = None,
    limits: Limits = EVERYTHING,
    alone: bool = False,
) -> Engraving:
    """The bars of the matched notes, or those from `start` to `end` in seconds, or else the whole piece.

    With `alone`, and in a piece without bars, matched notes are shown without the others.
    """
    for name, seconds in (("start", start), ("end", end)):
        require_type(name, seconds, Real | None, "a number of seconds")
    if not all(isinstance(number, Integral) and 0 <= int(number) < len(notes) for number in marks.matched):
        raise InputError(f"the piece's notes are numbered from 0 to {len(notes) - 1}")
    matched, has_bars = np.unique(np.array(marks.matched, np.int64)), has_usable_bars(notes.timeline)
    chosen = _starting_between(notes, start, end)
    if len(matched) and (alone or not has_bars or (start is None and end is None)):
        chosen = np.intersect1d(chosen, matched)
    if not len(chosen):
        raise InputError("no note starts in this stretch, so there is nothing to engrave")
    marks = Marks() if alone else marks
    if has_bars:
        sheet = barred_sheet(notes, chosen, marks, limits, alone=alone)
    else:
        sheet = unbarred_sheet(notes, chosen, marks, limits, rhythm="played")
    return Engraving(sheet, notes.title, notes.composer)


def _starting_between(notes: Notes, start: float | None, end: float | None) -> Ints:
    edges = [-np.inf if start is None else start - _ROUNDING, np.inf if end is None else end - _ROUNDING]
    return np.arange(*notes.onset.searchsorted(edges))


def engrave_melody(melody: Melody, limits: Limits = EVERYTHING) -> Engraving:
    """A query as it was read. It has no bars, and stems only if it has a rhythm."""
    if melody.code:
        raise InputError("a Parsons code has no pitches, so it cannot be engraved")
    rhythm = "none" if not melody.has_rhythm else "typed" if melody.is_typed else "played"
    notes = melody.notes if melody.has_octaves or melody.is_passage else _on_treble_staff(melody.notes)
    marks = Marks(wildcards=melody.wildcards)
    return Engraving(unbarred_sheet(notes, np.arange(len(notes)), marks, limits, rhythm=rhythm))


def _on_treble_staff(notes: Notes) -> Notes:
    octaves = round((_TREBLE - float(np.median(notes.pitch))) / 12)
    pitch = (notes.pitch.astype(int) + 12 * octaves).clip(0, 127).astype(np.uint8)
    morphetic = np.where(notes.morphetic, notes.morphetic.astype(int) + 7 * octaves, 0).astype(np.uint8)
    return replace(notes, pitch=pitch, morphetic=morphetic)
