"""A drawing of a few elements, for a page that holds thousands. Its symbols are text in `music_font`."""

import re
from collections import defaultdict
from functools import lru_cache
from importlib.resources import files

from polyindex.engraving.engravings import Engraving
from polyindex.engraving.svg import UNITS_IN_PIXEL, render

_SYMBOL = re.compile(r'#(E\w{3})-\w+" transform="translate\((-?\d+), (-?\d+)\) scale\(([\d.]+)')
_STROKE = re.compile(r'<(?:path d|polyline points)="([^"C]+)"[^>]*? stroke-width="(\d+)"')
_SHAPE = re.compile(r'<polygon points="([^"]+)"|<path d="([^"]*C[^"]*)"')
_DOT = re.compile(r'<ellipse cx="(-?\d+)" cy="(-?\d+)" rx="(\d+)"')
_PLACEHOLDER = re.compile(r'placeholder[^"]*"><ellipse')
_FRAME = re.compile(r'viewBox="0 0 (\d+) (\d+)"><g class="page-margin" transform="translate\((\d+), (\d+)')
_USUAL_SCALE = "0.72"  # of a symbol that is 1000 units high


def music_font() -> str:
    """The CSS of the font Leipzig. A drawing also needs ``font: 720px Leipzig`` and a colour for strokes."""
    return (files("verovio") / "data" / "Leipzig.css").read_text("utf-8")


def compact_svg(engraving: Engraving) -> str:
    """One line of music, without bar numbers, labels or colours."""
    unnumbered = re.sub(r'<measure number="\d+"', '<measure number="1"', engraving.musicxml)
    return _compact(
        re.sub(r' id="n[^"]*"|<movement-title>.*</identification>', "", unnumbered), engraving.sheet.has_stems
    )


@lru_cache(256)  # the versions of a piece often have the very same themes
def _compact(musicxml: str, has_stems: bool) -> str:
    [page] = render(musicxml, None, has_stems=has_stems)
    page = _PLACEHOLDER.sub("", page[page.index('<svg class="definition-scale"') :])
    width, height, left, top = map(int, _FRAME.findall(page[:400])[0])
    symbols, strokes = defaultdict(list), defaultdict(list)
    for code, x, y, scale in _SYMBOL.findall(page):
        symbols[scale].append((chr(int(code, 16)), x, y))
    for points, thickness in _STROKE.findall(page):
        strokes[thickness].append(points if points[0] == "M" else f"M{points}")
    shapes = [curve or f"M{corners}z" for corners, curve in _SHAPE.findall(page)]
    shapes += [f"M{int(x) - int(r)} {y}a{r} {r} 0 1 1 0 1z" for x, y, r in _DOT.findall(page)]
    size = f'width="{width // UNITS_IN_PIXEL}" height="{height // UNITS_IN_PIXEL}"'
    return "".join(
        [
            f'<svg {size} viewBox="{-left} {-top} {width} {height}" role="img" aria-label="incipit">',
            *(
                f'<path stroke-width="{thickness}" d="{"".join(lines)}"/>'
                for thickness, lines in strokes.items()
            ),
            f'<path d="{"".join(shapes)}"/>' * bool(shapes),
            *(_text(scale, *zip(*own, strict=True)) for scale, own in symbols.items()),
            "</svg>",
        ]
    )


def _text(scale: str, characters: tuple[str, ...], xs: tuple[str, ...], ys: tuple[str, ...]) -> str:
    size = "" if scale == _USUAL_SCALE else f' font-size="{1000 * float(scale):.0f}"'
    return f'<text x="{" ".join(xs)}" y="{" ".join(ys)}"{size}>{"".join(characters)}</text>'
