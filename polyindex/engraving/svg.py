"""MusicXML to SVG, by verovio.

The drawing has no style sheet, script or font of its own, so it can stand inside any page. Its ink is the
text's colour. Each note is a ``g.note`` with ``data-index``, and with its mark as a second class.
"""

import re
import threading
from functools import cache
from importlib.resources import files
from typing import Any

from polyindex.errors import PolyindexError
from polyindex.escaping import escape

NAMESPACE = ' xmlns="http://www.w3.org/2000/svg"'  # a file needs it, and HTML does not
_SCALE = 40  # per cent: a staff is 29 pixels high
UNITS_IN_PIXEL = 1000 // _SCALE
_OPTIONS = {
    "inputFrom": "xml",
    "header": "none",
    "footer": "none",
    "scale": _SCALE,
    "adjustPageHeight": True,
    "adjustPageWidth": True,
    "pageHeight": 60_000,
    "pageMarginLeft": 35,
    "pageMarginRight": 5,
    "pageMarginTop": 25,
    "pageMarginBottom": 10,
    "lyricSize": 3.6,  # also that of names and labels
    "breaksNoWidow": True,
    "systemDivider": "none",
    "spacingNonLinear": 0.54,
    "spacingStaff": 7,
    "spacingSystem": 6,
    "svgFormatRaw": True,
    "svgRemoveXlink": True,
    "svgViewBox": True,
    "smuflTextFont": "none",
}
_LOCK = threading.Lock()  # a toolkit holds one document at a time
_VIEW_BOX = re.compile(r'viewBox="0 0 (\d+) (\d+)"')
_IN_TAG = "(?=[^<>]*>)"  # a part's name may look like an attribute, but its brackets are escaped
_EDITS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"<style.*?</style>|<desc>.*?</desc>", ""),
        (r'<g id="\w+" class="[^"]*placeholder[^"]*">(?:<\w+ [^>]*/>)*</g>', ""),
        (r'<g id="n(\d+)-(\w*)-\d+" class="note', r'<g data-index="\1" class="\2 note'),
        (r'(href="#|id=")(E[0-9A-F]{3})-\w+' + _IN_TAG, r"\1glyph-\2"),
        (r' id="(?!glyph-)[^"<]*"' + _IN_TAG, ""),
        (r'<g class="[^"]*"/>|<g class="mNum"><text [^>]*/></g>', ""),
        (r' class="definition-scale" color="black"', ' fill="currentColor"'),
        (r"<(path|polygon|polyline|rect|ellipse) (?!transform)", r'<\1 stroke="currentColor" '),
    )
]


@cache
def toolkit() -> Any:
    """Verovio, loaded once."""
    import verovio

    verovio.enableLog(verovio.LOG_OFF)
    engraver = verovio.toolkit(False)
    engraver.setResourcePath(
        str(files("verovio") / "data")
    )  # its default is set only for the importing thread
    engraver.setOptions(_OPTIONS)
    return engraver


def render(musicxml: str, width: int | None, *, has_stems: bool) -> list[str]:
    """Verovio's own pages, in systems of at most `width` pixels, or in one."""
    layout = {"breaks": "auto" if width else "none", "pageWidth": (width or 1000) * 100 // _SCALE}
    with _LOCK:
        engraver = toolkit()
        engraver.setOptions(layout | {"spacingLinear": 0.33 if has_stems else 0.2})
        if not engraver.loadData(musicxml):
            raise PolyindexError("verovio cannot engrave this passage")
        return [engraver.renderToSVG(page + 1) for page in range(engraver.getPageCount())]


def pages_to_svg(rendered: list[str], label: str) -> str:
    """One drawing. `label` is read out for it."""
    pages = list(map(_tidied, rendered))
    drawings, top = [], 0
    for _, height, drawing in pages:
        drawings.append(drawing.replace("<svg ", f'<svg y="{top}" ', 1))
        top += height
    widest = max(page[0] for page in pages)
    size = f'width="{widest}" height="{top}" viewBox="0 0 {widest} {top}"'
    opening = f'<svg{NAMESPACE} class="engraving" {size}'
    return f'{opening} role="img" aria-label="{escape(label)}">{"".join(drawings)}</svg>'


def _tidied(page: str) -> tuple[int, int, str]:
    """A page's width and height, and its drawing with that size."""
    width, height = map(int, _VIEW_BOX.findall(page[:200])[0])
    page = page[page.index(">") + 1 : page.rindex("</svg>")]
    for pattern, replacement in _EDITS:
        page = pattern.sub(replacement, page)
    return (
        width,
        height,
        page.replace("<svg ", f'<svg width="{width}" height="{height}" overflow="visible" ', 1),
    )
