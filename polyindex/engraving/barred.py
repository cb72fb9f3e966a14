"""A sheet with the piece's own bars, for a score or a sequenced file."""

from itertools import islice

import numpy as np

from corpus_tools.notes import Notes
from kernel_tools.arrays import Floats, Ints
from polyindex.engraving import keys
from polyindex.engraving.bars import bars_between
from polyindex.engraving.lag import common_lag
from polyindex.engraving.limits import Limits
from polyindex.engraving.marks import Marks
from polyindex.engraving.parts import choose_parts, lone_part
from polyindex.engraving.sheet import CROTCHET, Bar, Played, Sheet

EARLY = 0.11  # crotchets by which a note that was played in may come before its barline
_ROUNDED = 0.01  # crotchets
_CONTEXT = 100  # notes on each side that show a lag


def barred_sheet(notes: Notes, chosen: Ints, marks: Marks, limits: Limits, *, alone: bool) -> Sheet:
    """The bars in which the notes `chosen` start, with everything else that sounds there unless `alone`."""
    timeline, is_written = notes.timeline, bool(notes.morphetic[chosen].all())
    lag, early = (0, 1e-3) if is_written else (_lag_around(notes, chosen), EARLY)
    first, last = (timeline.seconds_to_beats(notes.onset[chosen[[0, -1]]]) - lag + early).tolist()
    bars = list(islice(bars_between(timeline, max(first, 0), last), limits.bars + 1))
    cuts = [f"Only the first {limits.bars:,} bars are shown."] if len(bars) > limits.bars else []
    bars = bars[: limits.bars]
    shown = chosen if alone else np.arange(len(notes))
    starts, ends = (timeline.seconds_to_beats(times[shown]) - lag for times in (notes.onset, notes.end))
    is_held = ends > bars[0].crotchet + (0.01 if is_written else 0.5)
    is_inside = (starts + early < _end_of(bars[-1])) & (
        (starts + early >= bars[0].crotchet) | is_held | (shown >= chosen[0])
    )
    shown, starts, ends = shown[is_inside], starts[is_inside], ends[is_inside]
    heads = marks.heads(notes, shown, _set_signatures(notes, shown, bars)[_bars_of(starts + early, bars)])
    played = list(map(Played, starts.tolist(), ends.tolist(), heads))
    if alone:
        sheet = Sheet(bars, [lone_part(played, bars, is_written=is_written)], remarks=cuts, is_cut=bool(cuts))
        sheet.stop_at_last_note()
    else:
        parts, left_out = choose_parts(notes, played, bars, limits.staves, is_written=is_written)
        if left_out:
            cuts.append(f"{left_out} more {'part is' if left_out == 1 else 'parts are'} not shown.")
        sheet = Sheet(bars, parts, remarks=cuts, is_cut=bool(cuts))
    if timeline.beats_to_bars(timeline.seconds_to_beats(notes.onset[chosen[0]]))[0] != bars[0].number:
        sheet.remarks.append("The first note is played just across the barline from where it is written.")
    if is_written and _is_rounded(sheet, played):
        sheet.remarks.append("An unusual tuplet is rounded to a plainer rhythm.")
    return sheet


def _is_rounded(sheet: Sheet, played: list[Played]) -> bool:
    first, onsets = sheet.bars[0], {note.head.number: note.start for note in played}
    return any(
        abs(first.crotchet + (chord.start - first.origin) / CROTCHET - onsets[chord.heads[0].number])
        > _ROUNDED
        for chord in sheet.chords()
        if chord.start > 0
    )


def _lag_around(notes: Notes, chosen: Ints) -> float:
    near, metres = slice(max(int(chosen[0]) - _CONTEXT, 0), int(chosen[-1]) + _CONTEXT), notes.timeline.metres
    starts, ends = (notes.timeline.seconds_to_beats(times[near]) for times in (notes.onset, notes.end))
    barline, _, _, count = metres[metres[1:, 0].searchsorted(starts[len(starts) // 2], "right")]
    return common_lag(starts - barline, ends - starts, 4 / count)


def _end_of(bar: Bar) -> float:
    return bar.crotchet + (bar.end - bar.origin) / CROTCHET


def _bars_of(crotchets: Floats, bars: list[Bar]) -> Ints:
    return np.searchsorted([bar.crotchet for bar in bars[1:]], crotchets)


def _set_signatures(notes: Notes, shown: Ints, bars: list[Bar]) -> Ints:
    signatures = keys.signatures(notes, shown, [max(bar.crotchet, 0) for bar in bars])
    for bar, fifths in zip(bars, signatures, strict=True):
        bar.fifths = fifths
    return np.array(signatures)
