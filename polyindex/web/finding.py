"""A concordance over HTTP. Each part of the answer is a task of its own, so others' requests come between."""

from dataclasses import fields
from typing import Any

from polyindex.concordance.counts import Count
from polyindex.concordance.listing import Concordance
from polyindex.concordance.rows import Occurrence
from polyindex.concordance.rule import RULE_OPTIONS, Rule
from polyindex.concordance.writing import csv_part, json_part
from polyindex.errors import warn
from polyindex.index import Index
from polyindex.search.finding import find
from polyindex.search.options import Options
from polyindex.search.source import RemoteText, Upload
from polyindex.web import requests
from polyindex.web.stamps import with_stamps

#: Where the next part starts: a piece's id, the rows to skip from its first on, and the rows sent so far.
Cursor = tuple[str, int, int]

_PART_NOTES = 200_000  # of the rows in one part
_LEAST_ROW = 10  # a row's other cells count as so many notes
_MOST_GROWTH = 8


def _find(
    index: Index, asked: requests.Find | requests.FindPage, source: RemoteText | Upload, first_id: str = ""
) -> Concordance:
    rule = Rule(**{name: getattr(asked, name) for name in RULE_OPTIONS})
    found = find(index.collection, source, Options(**asked.keywords()), rule, first_id)
    for remark in found.remarks:
        warn(remark)
    return found


def find_page(index: Index, asked: requests.FindPage) -> dict[str, Any]:
    """The totals, and a page of the rows or of the counts."""
    found, start, stop = _find(index, asked, RemoteText(asked.q)), asked.offset, asked.offset + asked.limit
    totals = {"occurrences": len(found), "pieces": sum(each.count > 0 for each in found.count_by("id"))}
    if asked.count_by is None:
        rows = [row.to_dict() for row in found.rows(start, stop)]
        return totals | {"total": len(found), "items": with_stamps(index, rows)}
    counts = found.count_by(asked.count_by)
    return totals | {"total": len(counts), "items": [each.to_dict() for each in counts[start:stop]]}


def find_part(
    index: Index, asked: requests.Find, source: RemoteText | Upload, cursor: Cursor | None
) -> dict[str, Any]:
    """A part's `text`, and the cursor of the `next` if there is one."""
    first_id, skipped, sent = cursor or ("", asked.offset, 0)
    found = _find(index, asked, source, first_id)
    if asked.count_by is not None:
        counts = found.count_by(asked.count_by)[asked.offset :][: asked.limit]
        return {"text": _text(asked.format, Count, counts, True, True), "next": None}
    room = max(_PART_NOTES // (len(found.melody.notes) + _LEAST_ROW), 1)
    # Each part searches its first piece anew, so parts grow while they stay in one piece.
    room = min(max(room, skipped), _MOST_GROWTH * room)
    wanted = room if asked.limit is None else min(room, asked.limit - sent)
    rows = list(found.rows(skipped, skipped + wanted))
    is_last = len(rows) < room
    text = _text(asked.format, Occurrence, rows, cursor is None, is_last)
    if is_last:
        return {"text": text, "next": None}
    of_last_piece = sum(row.id == rows[-1].id for row in rows)
    if of_last_piece == len(rows):  # the piece may have begun among the skipped rows
        return {"text": text, "next": (first_id, skipped + len(rows), sent + len(rows))}
    return {"text": text, "next": (rows[-1].id, of_last_piece, sent + len(rows))}


def _text(form: str, kind: Any, rows: list[Count] | list[Occurrence], is_first: bool, is_last: bool) -> str:
    data = [row.to_dict() for row in rows]
    if form == "json":
        return json_part(data, is_first, is_last)
    return "\ufeff" * is_first + csv_part([column.name for column in fields(kind)], data, is_first)
