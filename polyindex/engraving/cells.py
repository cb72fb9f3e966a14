"""Notation for the tables that results show in a notebook."""

from collections.abc import Sequence

from corpus_tools.melody import Melody
from corpus_tools.notes import Notes
from polyindex.display import notebook
from polyindex.engraving.engravings import Engraving, engrave_melody, engrave_passage
from polyindex.engraving.incipits import engrave_incipit, opening_line
from polyindex.engraving.limits import BRIEF
from polyindex.engraving.marks import Marks
from polyindex.engraving.svg import NAMESPACE

_WIDTH = 620  # pixels


def passage_cell(notes: Notes, marks: Marks) -> str:
    """A hit or an occurrence."""
    return _cell(engrave_passage(notes, marks, limits=BRIEF))


def incipit_cell(notes: Notes, indices: Sequence[int]) -> str:
    """A pattern's opening."""
    return _cell(engrave_incipit(notes, opening_line(notes, indices)))


def query_cell(melody: Melody) -> str:
    """A query, unless it is a Parsons code."""
    return "" if melody.code else _cell(engrave_melody(melody, BRIEF))


def _cell(engraving: Engraving) -> str:
    return notebook.drawing(engraving.svg(_WIDTH).replace(NAMESPACE, "", 1), engraving.remarks)
