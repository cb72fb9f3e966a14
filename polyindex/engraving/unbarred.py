"""A sheet with no barlines, for a query or a performance."""

from typing import NamedTuple

import numpy as np

from corpus_tools.notes import Notes
from corpus_tools.timing import DEFAULT_PACE
from corpus_tools.top_line import CHORD_SECONDS
from kernel_tools.arrays import Floats, Ints
from polyindex.engraving import keys
from polyindex.engraving.bars import beat_groups
from polyindex.engraving.fitting import fit_lengths, stemless_lengths, typed_lengths
from polyindex.engraving.limits import Limits
from polyindex.engraving.marks import Marks
from polyindex.engraving.parts import lone_part
from polyindex.engraving.sheet import Played, Sheet


class _Times(NamedTuple):
    """In crotchets from the first note."""

    starts: Floats
    ends: Floats
    has_stems: bool
    remark: str = ""


def unbarred_sheet(notes: Notes, chosen: Ints, marks: Marks, limits: Limits, *, rhythm: str) -> Sheet:
    """The notes `chosen` with no barlines. Their `rhythm` is "typed", "played" or "none"."""
    is_cut = len(chosen) > limits.notes
    remarks = [f"Only the first {limits.notes:,} notes are shown."] if is_cut else []
    chosen = chosen[: limits.notes]
    line = notes.take(chosen)
    typed = None if rhythm == "played" else _as_typed(line, rhythm)
    starts, ends, has_stems, remark = typed or _as_played(line)
    remarks += [remark] if remark else []
    bars = beat_groups(np.unique(starts).tolist(), float(ends.max()))
    is_typed = rhythm != "played" and notes.morphetic[chosen].all()
    fifths = 0 if is_typed else keys.signatures(notes, chosen, notes.beat[chosen[:1]].tolist())[0]
    for bar in bars:
        bar.fifths = fifths
    heads = marks.heads(notes, chosen, np.full(len(chosen), fifths))
    part = lone_part(list(map(Played, starts.tolist(), ends.tolist(), heads)), bars, is_written=True)
    sheet = Sheet(bars, [part], has_stems, remarks, is_cut)
    sheet.stop_at_last_note()
    return sheet


def _as_typed(notes: Notes, rhythm: str) -> _Times | None:
    if rhythm == "none":
        starts = ((notes.onset - notes.onset[0]) / DEFAULT_PACE).round()
        return _Times(starts, starts + 1, has_stems=False)
    edges, places = np.unique(np.append(notes.onset, notes.end).round(6), return_inverse=True)
    if (lengths := typed_lengths(np.diff(edges) / DEFAULT_PACE)) is None:
        return None
    starts, ends = np.append(0, lengths.cumsum())[places].reshape(2, -1)
    return _Times(starts, ends, has_stems=True)


def _as_played(notes: Notes) -> _Times:
    waits, leaps = np.diff(notes.onset, prepend=-np.inf), abs(np.diff(notes.pitch.astype(int), prepend=0))
    is_new = waits > np.where(leaps > 2, CHORD_SECONDS, 1e-3)  # a quick step is an ornament, not a chord
    gaps = np.diff(notes.onset[is_new])
    if not is_new.all() or (lengths := fit_lengths(gaps)) is None:
        starts = np.append(0, stemless_lengths(gaps).cumsum())[is_new.cumsum() - 1]
        return _Times(
            starts, starts + 1, False, "The timing fits no plain rhythm, so the notes have no stems."
        )
    held = notes.duration[-1] * lengths.sum() / gaps.sum()
    last = np.clip(2 ** np.round(np.log2(max(held, 0.01))), lengths.min(), 2)
    edges = np.cumsum([0, *lengths, last])
    return _Times(edges[:-1], edges[1:], True, "The rhythm is fitted to the timing.")
