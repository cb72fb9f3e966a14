"""Staff notation for the page. These run in workers."""

from typing import Any

from polyindex.engraving.engravings import Engraving, engrave_passage
from polyindex.engraving.limits import BRIEF, EVERYTHING
from polyindex.engraving.marks import Marks
from polyindex.index import Index
from polyindex.search.engraving import engrave_query
from polyindex.search.options import Options
from polyindex.search.source import RemoteText
from polyindex.web import requests
from polyindex.web.stamps import unchanged_notes


def of_query(index: Index, asked: requests.QueryEngraving) -> dict[str, Any]:
    """A query's text as it is read."""
    options = Options(**asked.keywords())
    return _drawn(engrave_query(RemoteText(asked.q), options, index.shards, BRIEF), asked.width)


def of_passage(index: Index, asked: requests.PassageEngraving) -> dict[str, Any]:
    """Some of a piece's notes, or a stretch of it."""
    marks = Marks(asked.indices, asked.altered_notes, asked.missed_notes)
    limits = EVERYTHING if asked.whole else BRIEF
    engraving = engrave_passage(
        unchanged_notes(index, asked),
        marks,
        start=asked.start,
        end=asked.end,
        limits=limits,
        alone=asked.alone,
    )
    return _drawn(engraving, asked.width)


def _drawn(engraving: Engraving, width: int) -> dict[str, Any]:
    return {
        "svg": engraving.svg(width),
        "label": engraving.label,
        "remarks": engraving.remarks,
        "is_cut": engraving.sheet.is_cut,
    }
