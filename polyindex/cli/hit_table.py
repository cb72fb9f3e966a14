"""The table of hits, fitted to the terminal. Ids stay whole, and only titles are shortened."""

import shutil
import sys

from rich.cells import cell_len, set_cell_size

from polyindex.cli.shell import table_lines
from polyindex.display.times import clock
from polyindex.escaping import plain
from polyindex.hits import Hit, Hits

_TITLE_ROOM = 30  # columns that a title needs beside its id


def print_hits(hits: Hits) -> None:
    """A file or a pipe gets one whole line for each hit."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    print("\n".join(hits_to_lines(hits, width)))


def hits_to_lines(hits: Hits, width: int) -> list[str]:
    """One line a hit if that fits. Else the piece stands on one, and its place on the next."""
    rows = [_cells(rank, hit) for rank, hit in enumerate(hits, 1)]

    def lines(names: list[str]) -> list[str]:
        return table_lines(names, [[row[name] for name in names] for row in rows])

    columns = [name for name in rows[0] if any(row[name] for row in rows)]
    whole = lines(columns)
    room = width - len(whole[0].removesuffix("title"))
    if room >= _TITLE_ROOM or max(map(cell_len, whole)) <= width:
        return [_cut(line, width) for line in whole]
    pieces = lines([name for name in columns if name in ("#>", "score>", "id", "pattern")])
    places = lines([name for name in columns if name not in ("#>", "score>", "id", "pattern", "title")])
    indent = " " * (len(rows[-1]["#>"]) + 2)
    titles = ["title", *(plain(row["title"]) for row in rows)]
    column = max(map(cell_len, pieces))
    table = []
    for piece, title, place in zip(pieces, titles, places, strict=True):
        piece = set_cell_size(piece, column) if width - column >= _TITLE_ROOM else piece
        if width - cell_len(piece) >= min(_TITLE_ROOM, cell_len(title) + 2):
            table.append(_cut(f"{piece}  {title}".rstrip(), width))
        else:
            table += [piece, _cut(indent + title, width)]
        table.append(indent + place)
    return table


def _cut(line: str, width: int) -> str:
    return line if cell_len(line) <= width else set_cell_size(line, width - 1) + "…"


def _cells(rank: int, hit: Hit) -> dict[str, str]:
    right = len(hit.matched) - len(hit.altered)
    return {
        "#>": str(rank),
        "score>": format(hit.score, ".3f" if abs(hit.score) >= 0.01 else ".2e")
        + "?" * (hit.convincing is False),
        "id": hit.id,
        "pattern": hit.pattern.removeprefix(hit.id) if hit.pattern else "",
        "time>": f"{clock(hit.start)}-{clock(hit.end)}",
        "bar:beat>": "" if hit.beat is None else f"{hit.bar}:{round(hit.beat, 1):g}",
        "track": f"{hit.track} {hit.track_name[:16]}".strip(),
        "shift>": "" if hit.transposition is None else f"{hit.transposition:+d}",
        "tempo>": "" if hit.tempo_ratio is None else f"x{hit.tempo_ratio:.2f}",
        "notes>": f"{right}/{len(hit.matched) + len(hit.missed)}" if hit.matched else "",
        "theme": hit.theme_label(),
        "operands": hit.operand_starts(),
        "places>": str(1 + len(hit.places)),
        "title": hit.title,
    }
