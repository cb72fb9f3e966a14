"""A catalogue in each form that it can be shown or saved in."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from polyindex.catalogue.entries import Entry, Theme
from polyindex.catalogue.page import Page
from polyindex.display.times import clock
from polyindex.results import Results
from polyindex.saving import rows_to_csv, save_csv, save_text

_OF_PIECE = ("number", "id", "title", "composer", "version_of")
_OF_THEME = ("theme", "kind", "incipit", "statements", "bars", "times", "recurs_in")
_NOTEBOOK_ENTRIES = 20


class Catalogue(Results[Entry]):
    """An entry for each piece, in order of id. `remarks` are for the user."""

    def __init__(
        self, entries: Iterable[Entry], drawings: dict[str, str], where: str, remarks: list[str]
    ) -> None:
        super().__init__(entries)
        self._drawings, self.where, self.remarks = drawings, where, remarks

    def __repr__(self) -> str:
        return f"<Catalogue: {self.summary}>"

    def _repr_html_(self) -> str:
        return self._page().fragment(_NOTEBOOK_ENTRIES)

    def _page(self) -> Page:
        notes = [f"Pieces with {self.where}."] if self.where else []
        return Page(self, self._drawings, [*notes, self.summary, *self.remarks])

    @property
    def summary(self) -> str:
        """The totals in one line."""
        themes = [theme for entry in self for theme in entry.themes]
        recurring = sum(bool(theme.recurrences) for theme in themes)
        return f"Pieces: {len(self):,}. Themes: {len(themes):,}. Found in other works too: {recurring:,}."

    def to_html(self) -> str:
        """A web page that needs no other file, and prints in two columns."""
        return self._page().document()

    def to_csv(self) -> str:
        """A row for each theme, and one for each piece that has none."""
        return rows_to_csv(_OF_PIECE + _OF_THEME, self._rows())

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Save `to_html`."""
        save_text(Path(path), self.to_html())

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        """Save `to_csv`."""
        save_csv(Path(path), self.to_csv())

    def _rows(self) -> Iterator[list[object]]:
        for entry in self:
            piece = [getattr(entry, name) for name in _OF_PIECE]
            yield from ([*piece, *_cells(theme)] for theme in entry.themes)
            if not entry.themes:
                yield [*piece, *[None] * len(_OF_THEME)]


def _cells(theme: Theme) -> list[object]:
    bars = "; ".join(str(at.bar) for at in theme.statements if at.bar is not None)
    times = "; ".join(clock(at.start) for at in theme.statements)
    others = "; ".join(f"{at.piece} at {clock(at.start)}" for at in theme.recurrences)
    return [theme.id, theme.kind, theme.incipit, len(theme.statements), bars, times, others]
