"""A theme's opening."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from corpus_tools.melody_text import spelling_to_name
from corpus_tools.notes import Notes
from corpus_tools.top_line import is_one_line, top_line
from kernel_tools.arrays import Ints
from polyindex.engraving.barred import EARLY
from polyindex.engraving.bars import has_usable_bars
from polyindex.engraving.engravings import Engraving, engrave_passage
from polyindex.engraving.marks import Marks
from polyindex.engraving.settings import SETTINGS
from polyindex.engraving.sheet import CROTCHET

_INCIPIT = SETTINGS.incipit
_OPENING, _LINE = 400, 40  # notes of a pattern, and of its top line


def opening_line(notes: Notes, indices: Sequence[int]) -> Ints:
    """The first notes of a pattern's top line."""
    members = np.array(indices[:_OPENING], np.int64)
    opening = notes.take(members)
    return (members if is_one_line(opening) else members[top_line(opening)])[:_LINE]


def engrave_incipit(notes: Notes, line: Ints) -> Engraving:
    """As much of a line as fits on one short staff: its first notes, to the end of a bar."""
    count = _INCIPIT.notes
    if has_usable_bars(notes.timeline):
        bars = notes.timeline.beats_to_bars(notes.timeline.seconds_to_beats(notes.onset[line]) + EARLY)[0]
        last = min(bars[: _INCIPIT.notes].max(), bars[0] + _INCIPIT.bars - 1)
        count = min(int(np.count_nonzero(bars <= last)), _INCIPIT.most_notes)
    return engrave_passage(notes, Marks(line[:count].tolist()), alone=True)


def incipit_text(incipit: Engraving) -> str:
    """The notes as they are engraved, in melody text."""
    chords, words = incipit.sheet.chords(), []
    for chord, until in zip(chords, [*(chord.start for chord in chords[1:]), chords[-1].end], strict=True):
        name = spelling_to_name(chord.heads[-1].pitch, chord.heads[-1].step)
        lengths = (name, min(chord.end, until) - chord.start), ("r", until - chord.end)
        timed = [f"{word}:{Fraction(ticks, CROTCHET)}" for word, ticks in lengths if ticks > 0]
        words += timed if incipit.sheet.has_stems else [name]
    return " ".join(words)
