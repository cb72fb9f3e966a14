"""Hits, patterns and pieces as HTML for Jupyter: inline SVG, with no script and no style sheet."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from corpus_tools.melody import Melody
from polyindex.catalogue import Piece
from polyindex.display.rolls import altered_notes, missed_notes
from polyindex.display.times import clock
from polyindex.hits import Hit, Note, picked_notes
from polyindex.patterns.records import StoredOccurrence, StoredPattern
from polyindex.patterns.results import Occurrence, Pattern, Patterns

_ROWS = 20
_WIDTH, _HEIGHT = 240, 56
_MAX_DRAWN = 600
_LIT, _MISSED = "#2f7de1", "#e0524a"  # both read well on a light and on a dark notebook


class _Drawing(str):
    """Markup of our own. Every other cell is escaped."""


def hits_to_html(hits: Sequence[Hit], melody: Melody | None = None, remarks: Sequence[str] = ()) -> str:
    """A row for each hit, with its matched notes and, given the melody, those of it that the piece lacks."""
    rows = (
        {
            "score": f"{hit.score:.3f}" + ("" if hit.convincing else "?"),
            "id": hit.id,
            "title": hit.title,
            "bar": hit.bar,
            "time": f"{clock(hit.start)}–{clock(hit.end)}",
            "shift": "" if hit.transposition is None else f"{hit.transposition:+d}",
            "notes": _roll(hit.notes, missed_notes(hit, melody) + altered_notes(hit, melody)),
        }
        for hit in hits[:_ROWS]
    )
    return _table(rows, len(hits), remarks)


def entries_to_html(entries: Sequence[Any]) -> str:
    """A row for each of an index's pieces or patterns."""
    rows = (
        _piece_row(entry) if isinstance(entry, Piece) else _stored_row(entry) for entry in entries[:_ROWS]
    )
    return _table(rows, len(entries))


def patterns_to_html(patterns: Patterns) -> str:
    """A row for each discovered pattern, with its notes and its occurrences along the piece."""
    notes = patterns.notes
    rows = (
        _pattern_row(pattern, picked_notes(notes, pattern.indices.tolist()), float(notes.end.max()))
        for pattern in patterns[:_ROWS]
    )
    return _table(rows, len(patterns), [patterns.limited] if patterns.limited else [])


def pattern_to_html(pattern: Pattern) -> str:
    """One discovered pattern, which knows its occurrences but not the piece's notes."""
    return _table([_pattern_row(pattern, [])], 1)


def _piece_row(piece: Piece) -> dict[str, object]:
    names = {"id": piece.id, "title": piece.title, "composer": piece.composer}
    return {**names, "notes": f"{piece.notes:,}", "length": clock(piece.seconds)}


def _stored_row(pattern: StoredPattern) -> dict[str, object]:
    return {"id": pattern.id, **_pattern_row(pattern, pattern.notes)}


def _pattern_row(pattern: Pattern | StoredPattern, notes: list[Note], end: float = 0) -> dict[str, object]:
    bars = [str(found.bar) for found in pattern.occurrences]
    return {
        "kind": pattern.kind,
        "size": pattern.size,
        "notes": _roll(notes),
        "bars": ", ".join(bars[:8]) + (f", … ({len(bars)} in all)" if len(bars) > 8 else ""),
        "occurrences": _timeline(pattern.occurrences, end),
    }


def _roll(notes: Sequence[Note], missed: Sequence[Note] = ()) -> str:
    drawn = [(note, f'fill="{_LIT}"') for note in notes[:_MAX_DRAWN]]
    drawn += [(note, f'fill="none" stroke="{_MISSED}"') for note in missed]
    if not drawn:
        return ""
    onsets, pitches, ends = zip(*((n.onset, n.pitch, n.onset + n.duration) for n, _ in drawn), strict=True)
    start, middle = min(onsets), (min(pitches) + max(pitches)) / 2
    across, up = (_WIDTH - 4) / (max(ends) - start or 1), (_HEIGHT - 8) / max(max(pitches) - min(pitches), 12)
    boxes = (
        _box(
            1 + (onset - start) * across, _HEIGHT / 2 - 2 - (pitch - middle) * up, span * across - 1, 4, paint
        )
        for (onset, pitch, span), paint in drawn
    )
    return _svg(boxes, _HEIGHT, f"{len(notes)} notes" + (f" and {len(missed)} missed" if missed else ""))


def _timeline(occurrences: Sequence[Occurrence | StoredOccurrence], end: float) -> str:
    across = _WIDTH / (max([end, *(found.end for found in occurrences)]) or 1)
    boxes = [_box(0, 6, _WIDTH, 2, 'fill="#8886"')]
    for found in occurrences:
        paint = f'fill="{_LIT}" opacity="{0.9 if found.exact else 0.5}"'
        boxes.append(_box(found.start * across, 0, (found.end - found.start) * across - 1, 14, paint))
    return _svg(boxes, 14, f"{len(occurrences)} occurrences")


def _box(x: float, y: float, width: float, height: float, paint: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{max(width, 2):.1f}" height="{height}" rx="1.5" {paint}/>'


def _svg(shapes: Iterable[str], height: int, label: str) -> str:
    opening = f'<svg width="{_WIDTH}" height="{height}" role="img" aria-label="{label}">'
    return _Drawing(f"{opening}{''.join(shapes)}</svg>")


def _table(rows: Iterable[dict[str, object]], total: int, remarks: Sequence[str] = ()) -> str:
    shown = list(rows)
    columns = [name for name in (shown[0] if shown else ()) if any(row[name] != "" for row in shown)]
    lines = ["".join(_cell("th", name) for name in columns)]
    lines += ["".join(_cell("td", row[name]) for name in columns) for row in shown]
    if total > len(shown):
        remarks = [*remarks, f"The first {len(shown)} of {total:,}."]
    table = f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>" if shown else ""
    body = table + "".join(f"<p>{escape(remark)}</p>" for remark in remarks) or "<p>None.</p>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'  # a title's dollars are not mathematics


def _cell(tag: str, value: object) -> str:
    content = value if isinstance(value, _Drawing) else escape(str(value))
    return f'<{tag} style="text-align:left;padding:2px 8px">{content}</{tag}>'
