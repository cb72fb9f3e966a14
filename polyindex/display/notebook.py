"""Tables and small drawings from which results show themselves in Jupyter, with no script or style sheet."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from polyindex.escaping import escape

Row = dict[str, object]
Note = tuple[float, int, float]  # onset, pitch and duration

_ROWS = 20
_WIDTH, _HEIGHT = 240, 56
_MAX_DRAWN = 600
_LIT, _MISSED = "#2f7de1", "#e0524a"  # both read well on a light and on a dark notebook


class _Drawing(str):
    """Markup of our own. Every other cell is escaped."""


def roll(notes: Sequence[Note], missed: Sequence[Note] = ()) -> str:
    """A piano roll, with the `missed` notes in outline."""
    drawn = [(note, f'fill="{_LIT}"') for note in notes[:_MAX_DRAWN]]
    drawn += [(note, f'fill="none" stroke="{_MISSED}"') for note in missed]
    if not drawn:
        return ""
    onsets, pitches, ends = zip(
        *((onset, pitch, onset + span) for (onset, pitch, span), _ in drawn), strict=True
    )
    start, middle = min(onsets), (min(pitches) + max(pitches)) / 2
    across, up = (_WIDTH - 4) / (max(ends) - start or 1), (_HEIGHT - 8) / max(max(pitches) - min(pitches), 12)
    boxes = (
        _box(
            1 + (onset - start) * across, _HEIGHT / 2 - 2 - (pitch - middle) * up, span * across - 1, 4, paint
        )
        for (onset, pitch, span), paint in drawn
    )
    return _svg(boxes, _HEIGHT, f"{len(notes)} notes" + (f" and {len(missed)} missed" if missed else ""))


def drawing(svg: str, remarks: Sequence[str] = ()) -> str:
    """A drawing of our own with its remarks, for a table's cell or alone."""
    return _Drawing(svg + "".join(f"<br/><small>{escape(remark)}</small>" for remark in remarks))


def timeline(spans: Sequence[tuple[float, float, bool]], end: float) -> str:
    """Occurrences along a piece, each as its start, its end and whether it is exact."""
    across = _WIDTH / (max([end, *(stop for _, stop, _ in spans)]) or 1)
    boxes = [_box(0, 6, _WIDTH, 2, 'fill="#8886"')]
    for start, stop, is_exact in spans:
        paint = f'fill="{_LIT}" opacity="{0.9 if is_exact else 0.5}"'
        boxes.append(_box(start * across, 0, (stop - start) * across - 1, 14, paint))
    return _svg(boxes, 14, f"{len(spans)} occurrences")


def _box(x: float, y: float, width: float, height: float, paint: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{max(width, 2):.1f}" height="{height}" rx="1.5" {paint}/>'


def _svg(shapes: Iterable[str], height: int, label: str) -> str:
    opening = f'<svg width="{_WIDTH}" height="{height}" role="img" aria-label="{label}">'
    return _Drawing(f"{opening}{''.join(shapes)}</svg>")


def table(
    entries: Sequence[Any], to_row: Callable[[Any], Row], remarks: Sequence[str] = (), above: str = ""
) -> str:
    """The first entries, without empty columns, and then the remarks. `above` is a `drawing`."""
    shown, total = list(map(to_row, entries[:_ROWS])), len(entries)
    columns = [name for name in (shown[0] if shown else ()) if any(row[name] != "" for row in shown)]
    lines = ["".join(_cell("th", name) for name in columns)]
    lines += ["".join(_cell("td", row[name]) for name in columns) for row in shown]
    if total > len(shown):
        remarks = [*remarks, f"The first {len(shown)} of {total:,}."]
    markup = f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>" if shown else ""
    body = markup + "".join(f"<p>{escape(remark)}</p>" for remark in remarks) or "<p>None.</p>"
    # A title's dollars are not mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{above}{body}</div>'


def _cell(tag: str, value: object) -> str:
    content = value if isinstance(value, _Drawing) else escape(str(value))
    return f'<{tag} style="text-align:left;padding:2px 8px">{content}</{tag}>'
