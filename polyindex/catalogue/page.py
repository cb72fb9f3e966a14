"""A catalogue as HTML, with no script."""

from collections import Counter
from collections.abc import Sequence
from importlib.resources import files

from polyindex.catalogue.entries import Entry, Recurrence, Statement, Theme
from polyindex.display.times import clock
from polyindex.engraving.compact import music_font
from polyindex.escaping import escape

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; font-src data:"
_RECURRING = "Themes that recur in other works"
_ONCE = "Each pair of works is shown by one theme. Their entries have any others."
_JUMP = f'<p class="jump"><a href="#recurring">{_RECURRING}</a></p>'
_GUIDE = (
    "Themes were found by a program, and the most important come first. Each is given by its opening, "
    "and the bars or times at which it starts. Notes without stems were played freely. "
    "An arrow points to another work that has the theme."
)


class Page:
    """Entries with the drawings of their themes, under some `notes`."""

    def __init__(self, entries: Sequence[Entry], drawings: dict[str, str], notes: list[str]) -> None:
        self._entries, self._drawings, self._notes = entries, drawings, notes
        self._by_id = {entry.id: entry for entry in entries}

    def document(self) -> str:
        """The whole page."""
        return (
            '<!doctype html>\n<html lang="en" class="polyindex-catalogue-page"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
            f"<title>Thematic catalogue</title>{_styles()}</head>\n"
            f"<body>{self._body(self._entries, self._notes, self._borrowings())}</body></html>\n"
        )

    def fragment(self, most: int) -> str:
        """The first entries, for a notebook."""
        cut = [f"These are the first {most} pieces; write_html saves all."] if self._entries[most:] else []
        return _styles() + self._body(self._entries[:most], [*self._notes, *cut], "")

    def _body(self, entries: Sequence[Entry], notes: list[str], borrowings: str) -> str:
        lines = "".join(f"<p>{escape(note)}</p>" for note in [*notes, _GUIDE])
        lines += _JUMP if borrowings else ""
        return (
            '<div class="polyindex-catalogue tex2jax_ignore mathjax_ignore">'
            f"<header><h1>Thematic catalogue</h1>{lines}</header>\n"
            f'<div class="entries">{"".join(map(self._entry, entries))}</div>{borrowings}</div>'
        )

    def _entry(self, entry: Entry) -> str:
        about = [escape(entry.composer)] * bool(entry.composer) + [f"<code>{escape(entry.id)}</code>"]
        if entry.version_of:
            about.append(f"a version of {_link(self._by_id[entry.version_of], '')}")
        about += [] if entry.themes else ["no themes"]
        head = f"<h2><b>{entry.number}</b> {escape(entry.title)}</h2><p>{' · '.join(about)}</p>"
        figures = "".join(self._theme(entry, theme) for theme in entry.themes)
        return f'<article id="n{entry.number}"><div class="head">{head}</div>{figures}</article>\n'

    def _theme(self, entry: Entry, theme: Theme) -> str:
        """It repeats its entry's number, since a page may break before it."""
        rank = theme.id.rpartition("#")[2]
        caption = f"<b>{entry.number}</b> <i>{theme.kind} {rank}</i> {_statements(theme.statements)}"
        return self._figure(theme, caption)

    def _figure(self, theme: Theme, caption: str) -> str:
        caption += "".join(
            f"<br>→ {_link(self._by_id[at.piece], at.title)}, {_place(at)}" for at in theme.recurrences
        )
        return f"<figure>{self._drawings[theme.id]}<figcaption>{caption}</figcaption></figure>"

    def _borrowings(self) -> str:
        figures, seen = [], set[frozenset[str]]()
        for entry in self._entries:
            for theme in entry.themes:
                pairs = {frozenset(map(_work, (entry, self._by_id[at.piece]))) for at in theme.recurrences}
                if pairs - seen:
                    seen |= pairs
                    figures.append(
                        self._figure(theme, f"{_link(entry, entry.title)}, {_place(theme.statements[0])}")
                    )
        heading = f'<h1 id="recurring">{_RECURRING}</h1><p>{_ONCE}</p>'
        return f'{heading}<div class="entries">{"".join(figures)}</div>' if figures else ""


def _styles() -> str:
    return (
        f"<style>{music_font()}{files('polyindex.catalogue').joinpath('page.css').read_text('utf-8')}</style>"
    )


def _work(entry: Entry) -> str:
    return entry.version_of or entry.id


def _link(entry: Entry, title: str) -> str:
    return f'<a href="#n{entry.number}">{f"no. {entry.number} {escape(title)}".strip()}</a>'


def _place(at: Recurrence | Statement) -> str:
    return f"at {_second(at.start)}" if at.bar is None else f"bar {at.bar}"


def _second(seconds: float) -> str:
    return clock(int(seconds))[:-2]


def _statements(statements: list[Statement]) -> str:
    places = [
        (_second(at.start) if at.bar is None else str(at.bar)) + f" ({at.transform})" * bool(at.transform)
        for at in statements
    ]
    word = "at" if statements[0].bar is None else "bars" if len(places) > 1 else "bar"
    counted = (place + f" ×{times}" * (times > 1) for place, times in Counter(places).items())
    return f"{word} {', '.join(counted)}"
