"""Choosing what of a piece is shown, and making a sheet of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from corpus_tools.notes import Notes
from corpus_tools.timing import DEFAULT_PACE
from corpus_tools.top_line import CHORD_SECONDS
from kernel_tools.arrays import Floats, Ints
from polyindex.engraving import keys
from polyindex.engraving.bars import bars_between, beat_groups
from polyindex.engraving.fitting import fit_lengths, stemless_lengths
from polyindex.engraving.grid import to_chords
from polyindex.engraving.marks import Marks
from polyindex.engraving.settings import SETTINGS
from polyindex.engraving.sheet import CROTCHET, Bar, Part, Played, Sheet, Staff
from polyindex.engraving.staves import choose_clefs, split_hands, to_voices

_EARLY = 0.07  # crotchets by which a note that was played in may come before its barline
_LONGEST_NAME = 16  # characters


@dataclass(frozen=True)
class Limits:
    """The most that is shown. A remark tells of what is left out."""

    staves: int = 1000
    bars: int = 2000
    notes: int = 20_000


BRIEF, EVERYTHING = Limits(**SETTINGS.shown._asdict()), Limits()


def barred_sheet(notes: Notes, chosen: Ints, marks: Marks, limits: Limits, *, alone: bool) -> Sheet:
    """The bars in which the notes `chosen` start, with everything else that sounds there unless `alone`."""
    timeline, is_written = notes.timeline, bool(notes.morphetic[chosen].all())
    early = 1e-3 if is_written else _EARLY
    first, last = (timeline.seconds_to_beats(notes.onset[chosen[[0, -1]]]) + early).tolist()
    bars = list(islice(bars_between(timeline, first, last), limits.bars + 1))
    remarks = [f"Only the first {limits.bars:,} bars are shown."] if len(bars) > limits.bars else []
    bars = bars[: limits.bars]
    stop = bars[-1].crotchet + (bars[-1].end - bars[-1].origin) / CROTCHET
    shown = chosen if alone else np.arange(len(notes))
    starts, ends = timeline.seconds_to_beats(notes.onset[shown]), timeline.seconds_to_beats(notes.end[shown])
    is_held = ends > bars[0].crotchet + (0.01 if is_written else 0.5)
    is_inside = (starts < stop - early) & ((starts >= bars[0].crotchet - early) | is_held)
    shown, starts, ends = shown[is_inside], starts[is_inside], ends[is_inside]
    barlines = [bar.crotchet for bar in bars]
    for bar, fifths in zip(bars, keys.signatures(notes, shown, barlines), strict=True):
        bar.fifths = fifths
    fifths_by_note = np.array([bar.fifths for bar in bars])[np.searchsorted(barlines[1:], starts + early)]
    heads = marks.heads(notes, shown, fifths_by_note)
    played = list(map(Played, starts.tolist(), ends.tolist(), heads))
    if alone:
        return Sheet(bars, [_lone_part(played, bars, is_written=is_written)], remarks=remarks)
    parts, left_out = _parts(notes, played, bars, limits.staves)
    remarks += (
        [f"{left_out} more {'part is' if left_out == 1 else 'parts are'} not shown."] if left_out else []
    )
    return Sheet(bars, parts, remarks=remarks)


def _parts(notes: Notes, played: list[Played], bars: list[Bar], most: int) -> tuple[list[Part], int]:
    """The parts that fit on `most` staves, in the file's order, and how many do not."""
    by_part: dict[tuple[int, int], list[Played]] = defaultdict(list)
    for note in played:
        by_part[notes.track.item(note.head.number), notes.channel.item(note.head.number)].append(note)
    is_written = bool(notes.morphetic[played[0].head.number])
    voices = SETTINGS.staves.score_voices if is_written else SETTINGS.staves.voices
    hands: dict[tuple[int, int], list[list[Played]]] = {}
    for key in _by_importance(by_part):
        room = most - sum(map(len, hands.values()))
        is_marked = any(note.head.mark for note in by_part[key])
        if is_marked or room > 0:
            staves = split_hands(by_part[key], bars)
            hands |= {key: staves} if is_marked or len(staves) <= room or not hands else {}
    parts = [
        Part(
            _short_name(notes.track_name(key[0])) if len(by_part) > 1 else "",
            [_staff(hand, bars, voices, is_written, is_alone=len(hands[key]) == 1) for hand in hands[key]],
        )
        for key in sorted(hands)
    ]
    return parts, len(by_part) - len(parts)


def _by_importance(by_part: dict[tuple[int, int], list[Played]]) -> list[tuple[int, int]]:
    """The marked parts, the bass, and then the others by their variety, with those that double one last."""
    sounds = {
        key: {(round(4 * at.start), at.head.pitch % 12) for at in part} for key, part in by_part.items()
    }
    bass = min(by_part, key=lambda key: sum(at.head.pitch for at in by_part[key]) / len(by_part[key]))
    order = sorted(
        by_part,
        key=lambda key: (
            -sum(bool(note.head.mark) for note in by_part[key]),
            key != bass,
            -len({pitch for _, pitch in sounds[key]}),
        ),
    )
    doubles = {
        key
        for place, key in enumerate(order)
        if not any(note.head.mark for note in by_part[key])
        and any(sounds[key] == sounds[at] for at in order[:place])
    }
    return sorted(order, key=doubles.__contains__)


def _short_name(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1].rstrip()}…"


def _staff(notes: list[Played], bars: list[Bar], voices: int, is_written: bool, *, is_alone: bool) -> Staff:
    chords = to_chords(notes, bars, is_written=is_written)
    return Staff(to_voices(chords, voices), choose_clefs(chords, bars, is_alone=is_alone))


def _lone_part(played: list[Played], bars: list[Bar], *, is_written: bool) -> Part:
    """Notes out of their context. A line stays one voice on one staff, whichever instruments play it."""
    is_line = len({round(note.start * 16) for note in played}) == len(played)
    hands = [played] if is_line else split_hands(played, bars)
    voices = 1 if is_line or bars[0].number is None else SETTINGS.staves.voices
    return Part("", [_staff(hand, bars, voices, is_written, is_alone=len(hands) == 1) for hand in hands])


def unbarred_sheet(notes: Notes, chosen: Ints, marks: Marks, limits: Limits, *, rhythm: str) -> Sheet:
    """The notes `chosen` with no barlines. Their `rhythm` is "typed", "played" or "none"."""
    remarks = [f"Only the first {limits.notes:,} notes are shown."] if len(chosen) > limits.notes else []
    chosen = chosen[: limits.notes]
    starts, ends, has_stems = _times(notes.onset[chosen], notes.end[chosen], rhythm)
    if rhythm == "played":
        remarks.append(
            "The rhythm is fitted to the timing." if has_stems else "The timing fits no plain rhythm."
        )
    bars = beat_groups(np.unique(starts).tolist(), float(ends.max()))
    is_typed = rhythm != "played" and notes.morphetic[chosen].all()
    fifths = 0 if is_typed else keys.signatures(notes, chosen, notes.beat[chosen[:1]].tolist())[0]
    for bar in bars:
        bar.fifths = fifths
    heads = marks.heads(notes, chosen, np.full(len(chosen), fifths))
    part = _lone_part(list(map(Played, starts.tolist(), ends.tolist(), heads)), bars, is_written=True)
    _close_last_bar(bars[-1], part.staves)
    return Sheet(bars, [part], has_stems, remarks)


def _close_last_bar(bar: Bar, staves: Sequence[Staff]) -> None:
    """No rests follow the last note, unless they complete a tuplet."""
    end = max(voice[-1].end for staff in staves for voice in staff.voices)
    if end > bar.start and end % (CROTCHET // 4) == 0:
        bar.end = end


def _times(onsets: Floats, ends: Floats, rhythm: str) -> tuple[Floats, Floats, bool]:
    """Starts and ends in crotchets from the first note, and whether they are a rhythm."""
    if rhythm == "typed":
        return (onsets - onsets[0]) / DEFAULT_PACE, (ends - onsets[0]) / DEFAULT_PACE, True
    is_new = np.diff(onsets, prepend=-np.inf) > CHORD_SECONDS
    gaps, chords = np.diff(onsets[is_new]), is_new.cumsum() - 1
    fitted = fit_lengths(gaps) if rhythm == "played" else None
    lengths = stemless_lengths(gaps) if fitted is None else fitted
    starts = np.concatenate(([0], lengths.cumsum()))
    if fitted is None:
        return starts[chords], starts[chords] + 1, False
    held = (ends[-1] - onsets[-1]) * fitted.sum() / gaps.sum()
    last = np.clip(2 ** np.round(np.log2(max(held, 0.01))), fitted.min(), 2)
    return starts[chords], (starts + np.append(fitted, last))[chords], True
