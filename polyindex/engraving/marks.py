"""Which notes are coloured, and what is written above them."""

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
        columns = keys.spell(notes, shown, fifths).tolist(), notes.pitch[shown].tolist(), shown.tolist()
        heads = [Head(*note, marks.get(note[2], "")) for note in zip(*columns, strict=True)]
        places = np.flatnonzero(np.isin(shown, self.matched))
        onsets, pitches = notes.onset[shown[places]], notes.pitch[shown[places]].astype(int)
        for onset, pitch, _ in self.altered:
            if len(there := np.flatnonzero(abs(onsets - onset) < _SAME_ONSET)):
                place = places[there[abs(pitches[there] - pitch).argmin()]]
                name = keys.name_in_key(pitch, fifths[place])
                heads[place] = heads[place]._replace(mark=WRONG, label=f"not {name}")
        is_cut = len(places) < len(self.matched)
        for onset, pitch, _ in self.missed if len(places) else ():
            if onset <= onsets[-1] or not is_cut:
                place = places[max(int(onsets.searchsorted(onset + _SAME_ONSET)) - 1, 0)]
                name = keys.name_in_key(pitch, fifths[place])
                heads[place] = _lacking(heads[place], name, is_after=onset > onsets[0] - _SAME_ONSET)
        return heads


def _lacking(head: Head, name: str, *, is_after: bool) -> Head:
    if is_after:
        return head._replace(after=f"{head.after or 'no'} {name}")
    return head._replace(label=f"no {name} before" + f", {head.label}" * bool(head.label))
