"""Which notes are coloured, and what is written above them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from corpus_tools.notes import Notes
from kernel_tools.arrays import Ints
from polyindex.engraving import keys
from polyindex.engraving.sheet import MATCHED, WILDCARD, WRONG, Head

Row = tuple[float, int, float]  # onset, pitch and duration
_SAME_ONSET = 2e-3  # seconds


@dataclass(frozen=True)
class Marks:
    """How a passage differs from a query. `altered` and `missed` are the query's notes, moved into the piece.

    An altered note lies where a matched note has another pitch. A missed one has no note in the piece.
    """

    matched: Sequence[int] = ()
    altered: Sequence[Row] = ()
    missed: Sequence[Row] = ()
    wildcards: Sequence[int] = ()

    def heads(self, notes: Notes, shown: Ints, fifths: Ints) -> list[Head]:
        """The notes `shown`, each under its key signature in `fifths`."""
        marks = dict.fromkeys(self.matched, MATCHED) | dict.fromkeys(self.wildcards, WILDCARD)
        labels: dict[int, list[str]] = defaultdict(list)
        places = np.flatnonzero(np.isin(shown, self.matched))
        onsets, pitches = notes.onset[shown[places]], notes.pitch[shown[places]].astype(int)
        for onset, pitch, _ in self.altered:
            if len(there := np.flatnonzero(abs(onsets - onset) < _SAME_ONSET)):
                place = places[there[abs(pitches[there] - pitch).argmin()]]
                marks[shown.item(place)] = WRONG
                labels[place].append(f"not {keys.name_in_key(pitch, fifths.item(place))}")
        is_cut = len(places) < len(self.matched)
        for onset, pitch, _ in self.missed if len(places) else ():
            if onset <= onsets[-1] or not is_cut:
                place = places[max(int(onsets.searchsorted(onset + _SAME_ONSET)) - 1, 0)]
                labels[place].append(f"no {keys.name_in_key(pitch, fifths.item(place))}")
        columns = keys.spell(notes, shown, fifths).tolist(), notes.pitch[shown].tolist(), shown.tolist()
        return [
            Head(step, pitch, number, marks.get(number, ""), ", ".join(labels.get(place, ())))
            for place, (step, pitch, number) in enumerate(zip(*columns, strict=True))
        ]
