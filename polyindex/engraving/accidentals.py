"""Which notes are printed with an accidental."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from polyindex.engraving.sheet import Bar, Chord, Staff, alteration, signature_alteration


def printed_accidentals(staff: Staff, bars: Sequence[Bar]) -> set[int]:
    """The numbers of the notes that need one.

    An accidental holds for its bar, and is cancelled in the next as a reminder. Without bars, it holds only
    for the same note again at once.
    """
    printed: set[int] = set()
    current: dict[int, int] = {}
    for bar, chords in _by_bar(staff, bars):
        earlier, current = (current, {}) if bar.number is not None else ({}, current)
        just_before: set[int] = set()
        for _, together in groupby(chords, attrgetter("start")):
            heads = [head for chord in together for head in chord.heads]
            for head in heads:
                own, usual = alteration(head.step, head.pitch), signature_alteration(head.step, bar.fifths)
                is_new = own != current.get(head.step, usual)
                needs_reminder = head.step not in current and own != earlier.get(head.step, own)
                has_lapsed = bar.number is None and own != usual and head.pitch not in just_before
                if is_new or needs_reminder or has_lapsed:
                    printed.add(head.number)
                current[head.step] = own
            just_before = {head.pitch for head in heads}
    return printed


def _by_bar(staff: Staff, bars: Sequence[Bar]) -> Iterator[tuple[Bar, list[Chord]]]:
    waiting = sorted((chord for voice in staff.voices for chord in voice), key=lambda chord: -chord.start)
    for bar in bars:
        chords = []
        while waiting and waiting[-1].start < bar.end:
            chords.append(waiting.pop())
        yield bar, chords
