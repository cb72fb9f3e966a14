"""The patterns of a piece, in terms of its own notes, seconds and bars."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, overload

from corpus_tools.notes import Notes
from polyindex.display import notebook
from polyindex.display.times import bar_or_clock
from polyindex.results import Listed, column


@dataclass
class Occurrence:
    """One place where a pattern sounds.

    Attributes
    ----------
    indices
        Its notes in the piece, ascending.
    start, end
        In seconds.
    bar
        None in a piece without bars, such as a performance.
    transposition
        Semitones above the exemplar; for an inversion, from first note to first note.
    score
        From 0 to 1.
    exact
        Whether it is the whole exemplar, moved in time and by scale steps.
    transform
        "inversion", "augmentation", "diminution", "inverted augmentation", "inverted diminution",
        "tonal answer", or empty.
    """

    indices: list[int] = field(repr=False)
    start: float
    end: float
    bar: int | None
    transposition: int
    score: float
    exact: bool
    transform: str

    def to_dict(self) -> dict[str, Any]:
        """The occurrence as JSON holds it."""
        return dict(vars(self))


@dataclass
class Pattern:
    """An exemplar and its occurrences, itself among them.

    Attributes
    ----------
    indices
        The exemplar's notes in the piece, ascending. Of notes doubled at the unison, one is listed.
    kind
        "section", "theme", "subject", "countersubject" or "motif"; "pattern" if the method does not say.
    category_size
        How many discovered patterns the exemplar stands for.
    size
        The number of notes in the exemplar.
    """

    indices: list[int] = field(repr=False)
    kind: str
    rating: float
    category_size: int
    occurrences: list[Occurrence]
    size: int = column(lambda self: len(self.indices))

    def to_dict(self) -> dict[str, Any]:
        """The pattern as JSON holds it."""
        return vars(self) | {
            "size": self.size,
            "occurrences": [found.to_dict() for found in self.occurrences],
        }

    def _row(self, piece: Notes | None = None) -> notebook.Row:
        from polyindex.engraving.cells import incipit_cell

        starts = [bar_or_clock(found.bar, found.start) for found in self.occurrences]
        listed = ", ".join(starts[:8]) + (f", … ({len(starts)} in all)" if len(starts) > 8 else "")
        end = 0 if piece is None else float(piece.end.max())
        has_bars = any(found.bar is not None for found in self.occurrences)
        return {
            "kind": self.kind,
            "size": self.size,
            "notes": "" if piece is None else incipit_cell(piece, self.indices),
            "bars": listed if has_bars else "",
            "times": "" if has_bars else listed,
            "occurrences": notebook.timeline([(at.start, at.end, at.exact) for at in self.occurrences], end),
        }

    def _repr_html_(self) -> str:
        return notebook.table([self], type(self)._row)


@dataclass(frozen=True, eq=False)
class Patterns(Listed, Sequence[Pattern]):
    """The patterns of the piece `notes`, best first. `limited` says how the piece was windowed, if it was."""

    patterns: tuple[Pattern, ...]
    notes: Notes = field(repr=False)
    limited: str = ""

    def __len__(self) -> int:
        return len(self.patterns)

    def __iter__(self) -> Iterator[Pattern]:
        return iter(self.patterns)

    @overload
    def __getitem__(self, position: int) -> Pattern: ...
    @overload
    def __getitem__(self, position: slice) -> "Patterns": ...
    def __getitem__(self, position: int | slice) -> "Pattern | Patterns":
        if isinstance(position, slice):
            return Patterns(self.patterns[position], self.notes, self.limited)
        return self.patterns[position]

    def to_dict(self) -> dict[str, Any]:
        """What ``discover --json`` prints: the patterns, and the notes that their indices point to."""
        columns = self.notes.columns("onset", "beat", "pitch", "duration")
        return {"patterns": self.to_list(), "limited": self.limited, "notes": columns}

    def _repr_html_(self) -> str:
        remarks = [self.limited] if self.limited else []
        return notebook.table(self, lambda pattern: pattern._row(self.notes), remarks)
