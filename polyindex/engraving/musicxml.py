"""A sheet as MusicXML 4.0. A note's id is ``n``, its number, its mark and its tick: ``n12-matched-3360``."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from polyindex.engraving.accidentals import printed_accidentals
from polyindex.engraving.settings import SETTINGS
from polyindex.engraving.sheet import (
    CROTCHET,
    MATCHED,
    WILDCARD,
    WRONG,
    Bar,
    Chord,
    Head,
    Part,
    Sheet,
    alteration,
    letter_and_octave,
)
from polyindex.engraving.values import SHAPES, Value, to_values
from polyindex.escaping import escape

COLOURS = {MATCHED: SETTINGS.colours.matched.upper(), WRONG: SETTINGS.colours.wrong.upper()}
_ACCIDENTALS = {-2: "flat-flat", -1: "flat", 0: "natural", 1: "sharp", 2: "double-sharp"}
_TREBLE, _BASS = "<sign>G</sign><line>2</line>", "<sign>F</sign><line>4</line>"
_OCTAVE = "<clef-octave-change>{}</clef-octave-change>"
_CLEFS = {
    "treble": _TREBLE,
    "bass": _BASS,
    "alto": "<sign>C</sign><line>3</line>",
    "treble-8": _TREBLE + _OCTAVE.format(-1),
    "treble+8": _TREBLE + _OCTAVE.format(1),
    "bass-8": _BASS + _OCTAVE.format(-1),
}
_VOICES = 4  # numbers kept for each staff
_NOT_XML = re.compile("[\ufffe\uffff]")


class _Voice(NamedTuple):
    """How one voice is written in one bar. `others` are the staff's other chords there."""

    staff: int
    number: int
    stem: str
    accidentals: set[int]
    others: list[Chord]
    shows_rests: bool


def sheet_to_musicxml(sheet: Sheet, title: str = "", composer: str = "") -> str:
    """A whole document."""
    names = "".join(
        f'<score-part id="P{number}"><part-name>{_text(part.name)}</part-name></score-part>'
        for number, part in enumerate(sheet.parts, 1)
    )
    parts = "".join(
        f'<part id="P{number}">\n{"".join(_measures(part, sheet))}</part>\n'
        for number, part in enumerate(sheet.parts, 1)
    )
    creator = f'<creator type="composer">{_text(composer)}</creator>' if composer else ""
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<score-partwise version="4.0">\n'
        + (f"<movement-title>{_text(title)}</movement-title>" if title else "")
        + f"<identification>{creator}<encoding><software>polyindex</software></encoding></identification>\n"
        + f"<part-list>{names}</part-list>\n{parts}</score-partwise>\n"
    )


def _text(text: str) -> str:
    return _NOT_XML.sub("", escape(text))


def _measures(part: Part, sheet: Sheet) -> Iterator[str]:
    accidentals = set().union(*(printed_accidentals(staff, sheet.bars) for staff in part.staves))
    for place, bar in enumerate(sheet.bars):
        is_uncounted = bar.number is None or bar.origin < bar.start
        number = f"X{place + 1}" if bar.number is None else bar.number
        yield f'<measure number="{number}"' + (' implicit="yes">' if is_uncounted else ">")
        yield _attributes(part, sheet.bars, place)
        voices = (
            voice
            for staff in range(len(part.staves))
            for voice in _voices(part, staff, bar, accidentals, sheet.has_stems)
        )
        yield f"<backup><duration>{bar.end - bar.start}</duration></backup>\n".join(voices)
        if bar.number is None or (sheet.is_open and bar is sheet.bars[-1]):
            yield '<barline location="right"><bar-style>none</bar-style></barline>'
        yield "</measure>\n"


def _attributes(part: Part, bars: list[Bar], place: int) -> str:
    bar, before = bars[place], bars[place - 1] if place else None
    changes = [] if before else [f"<divisions>{CROTCHET}</divisions>"]
    if not before or before.fifths != bar.fifths:
        changes.append(f"<key><fifths>{bar.fifths}</fifths></key>")
    if bar.number is None:
        changes += [] if before else ['<time print-object="no"><senza-misura/></time>']
    elif not before or before.metre != bar.metre:
        changes.append("<time><beats>{}</beats><beat-type>{}</beat-type></time>".format(*bar.metre))
    changes += [] if before else [f"<staves>{len(part.staves)}</staves>"]
    changes += [
        f'<clef number="{number}">{_CLEFS[staff.clefs[place]]}</clef>'
        for number, staff in enumerate(part.staves, 1)
        if not before or staff.clefs[place] != staff.clefs[place - 1]
    ]
    return f"<attributes>{''.join(changes)}</attributes>\n" if changes else ""


def _voices(part: Part, staff: int, bar: Bar, accidentals: set[int], has_stems: bool) -> Iterator[str]:
    inside = (
        [chord for chord in voice if chord.start < bar.end and chord.end > bar.start]
        for voice in part.staves[staff].voices
    )
    voices = [chords for chords in inside if chords]
    if not voices and bar.number is not None and bar.end - bar.start == bar.metre[0] * bar.count:
        place = f"<voice>{_VOICES * staff + 1}</voice><staff>{staff + 1}</staff>"
        yield f'<note><rest measure="yes"/><duration>{bar.end - bar.start}</duration>{place}</note>\n'
        return
    for rank, chords in enumerate(voices or [[]]):
        stem = "none" if not has_stems else "" if len(voices) < 2 else "down" if rank else "up"
        others = [chord for other in voices if other is not chords for chord in other]
        number = _VOICES * staff + rank + 1
        voice = _Voice(staff + 1, number, stem, accidentals, others, has_stems and not rank)
        values = to_values(chords, bar)
        yield "".join(
            _chord(value, value.chord, voice) if value.chord else _rest(value, voice) for value in values
        )


def _rest(value: Value, voice: _Voice) -> str:
    """A rest is printed where the staff falls silent, or where a voice waits within a tuplet."""
    is_covered = any(chord.start <= value.start and value.end <= chord.end for chord in voice.others)
    is_printed = (voice.shows_rests or value.tuplet) and not is_covered
    return (
        ("<note>" if is_printed else '<note print-object="no">')
        + f"<rest/><duration>{value.end - value.start}</duration><voice>{voice.number}</voice>"
        + f"{_shape(value)}{_ratio(value)}<staff>{voice.staff}</staff>{_notations(_bracket(value))}</note>\n"
    )


def _chord(value: Value, chord: Chord, voice: _Voice) -> str:
    words = [
        _words(text, offset, voice.staff)
        for head in chord.heads
        for text, offset in ((head.label, 0), (head.after, (value.end - value.start) // 2))
        if text and chord.start == value.start
    ]
    return "".join([*words, *(_note(head, value, chord, voice) for head in chord.heads)])


def _words(text: str, offset: int, staff: int) -> str:
    words = f'<direction-type><words color="{COLOURS[WRONG]}">{_text(text)}</words></direction-type>'
    return f'<direction placement="above">{words}<offset>{offset}</offset><staff>{staff}</staff></direction>'


def _note(head: Head, value: Value, chord: Chord, voice: _Voice) -> str:
    is_first, is_struck = head is chord.heads[0], chord.start == value.start
    (letter, octave), alter = letter_and_octave(head.step), alteration(head.step, head.pitch)
    colour = f' color="{COLOURS[head.mark]}"' if head.mark in COLOURS else ""
    ties = ["stop"] * (not is_struck) + ["start"] * (value.end < chord.end)
    has_accidental = is_struck and head.number in voice.accidentals and head.mark != WILDCARD
    elements = (
        f'<note id="n{head.number}-{head.mark}-{value.start}"{colour}>',
        "" if is_first else "<chord/>",
        f"<pitch><step>{letter}</step>{f'<alter>{alter}</alter>' if alter else ''}",
        f"<octave>{max(octave, 0)}</octave></pitch><duration>{value.end - value.start}</duration>",
        *(f'<tie type="{tie}"/>' for tie in ties),
        f"<voice>{voice.number}</voice>{_shape(value)}",
        f"<accidental>{_ACCIDENTALS[alter]}</accidental>" if has_accidental else "",
        _ratio(value),
        f"<stem>{voice.stem}</stem>" if voice.stem else "",
        "<notehead>x</notehead>" if head.mark == WILDCARD else "",
        f"<staff>{voice.staff}</staff>",
        *(f'<beam number="{level}">{end}</beam>' for level, end in enumerate(value.beams, 1) if is_first),
        _notations("".join(f'<tied type="{tie}"/>' for tie in ties) + (_bracket(value) if is_first else "")),
    )
    return "".join(elements) + "</note>\n"


def _shape(value: Value) -> str:
    name, dots, _ = SHAPES[value.written]
    return f"<type>{name}</type>{'<dot/>' * dots}"


def _ratio(value: Value) -> str:
    if not value.tuplet:
        return ""
    ratio = "<actual-notes>{}</actual-notes><normal-notes>{}</normal-notes>".format(*value.tuplet[2:])
    return f"<time-modification>{ratio}</time-modification>"


def _bracket(value: Value) -> str:
    if value.tuplet and value.start == value.tuplet.start:
        return '<tuplet type="start"/>'
    return '<tuplet type="stop"/>' if value.tuplet and value.end == value.tuplet.end else ""


def _notations(content: str) -> str:
    return f"<notations>{content}</notations>" if content else ""
