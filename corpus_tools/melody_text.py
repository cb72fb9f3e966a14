"""Melody text: ``B4:1 A4:1 G#4:1 [A4 C5]:2 r:2``. docs/notations.md gives the syntax."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from corpus_tools.errors import ReadError
from corpus_tools.limits import MAX_SECONDS
from corpus_tools.notes import Notes
from corpus_tools.timing import DEFAULT_PACE

_NAMES = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")
_LETTERS = "cdefgab"
_SEMITONES = (0, 2, 4, 5, 7, 9, 11)
_ACCIDENTALS = {"#": 1, "♯": 1, "x": 2, "𝄪": 2, "b": -1, "♭": -1, "𝄫": -2, "♮": 0}
_MIDDLE_C = 60
_MORPHETIC_OF_C0 = _MIDDLE_C - 4 * 7
_SHORTEST = 1e-6
_SHOWN = 30  # characters on each side of a mistake

_WORD = re.compile(r"[^\s,;|\ufeff]+")
_TOKEN = re.compile(r"\[(?P<chord>[^\[\]]*)\](?::(?P<length>[^\s,;|\ufeff\[]*))?|\[?[^\s,;|\ufeff\[]+|\[")
_NOTE = re.compile(
    r"(?:(?P<rest>r|rest)|(?P<wildcard>\?)|(?P<number>[0-9]{1,9})"
    r"|(?P<letter>[a-g])(?P<accidentals>[#♯b♭]{0,2}|[x𝄪𝄫♮])(?P<octave>-1|[0-9]{1,2})?)"
    r"(?::(?P<length>.*))?"
)
_LENGTH = re.compile(r"((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?)(?:/([0-9]+))?")
_DECIMAL_COMMA = re.compile(r":[0-9]+,[0-9]+(?![0-9:])")
_FORM = (
    "Write pitches with optional lengths, such as: B4:1 A4:1 G#4:1/2 Bb4:0.5 r:2, or E D# E B, or 64 63 64"
)


class _Token(NamedTuple):
    pitch: int | None  # None for a rest; in the octave of middle C if `floats`
    morphetic: int
    floats: bool  # the octave is left to the note before
    length: float | None
    is_wildcard: bool = False


class TypedNotes(NamedTuple):
    """What a text says. `Melody` describes the fields."""

    notes: Notes
    has_rhythm: bool
    has_octaves: bool
    wildcards: tuple[int, ...]
    remark: str = ""


class Translation(NamedTuple):
    """Melody text for another text, and how any doubtful part of that was taken."""

    text: str
    remarks: list[str]


def pitch_to_name(pitch: int) -> str:
    """The name of a MIDI pitch, with sharps.

    Examples
    --------
    >>> pitch_to_name(61)
    'C#4'
    """
    octave, step = divmod(int(pitch), 12)
    return f"{_NAMES[step]}{octave - 1}"


def spelling_to_name(pitch: int, morphetic: int, *, with_octave: bool = True) -> str:
    """The name of a pitch at its place on the staff. With no place, or an absurd one, it has sharps.

    Examples
    --------
    >>> spelling_to_name(61, 61), spelling_to_name(61, 0, with_octave=False)
    ('Db4', 'C#')
    """
    octave, step = divmod(morphetic - _MORPHETIC_OF_C0, 7)
    alter = pitch - 12 * (octave + 1) - _SEMITONES[step]
    if abs(alter) > 2 or octave < -1:
        return pitch_to_name(pitch) if with_octave else _NAMES[pitch % 12]
    return _LETTERS[step].upper() + "#" * alter + "b" * -alter + str(octave) * with_octave


def note_to_name(notes: Notes, index: int) -> str:
    """The name of one of a piece's notes, as the piece spells it if it does."""
    return spelling_to_name(notes.pitch.item(index), notes.morphetic.item(index))


def parse_melody_text(text: str) -> TypedNotes:
    """The notes of a typed melody, whether it gives lengths and octaves, and which notes are wildcards."""
    if "," in text and (comma := _DECIMAL_COMMA.search(text)):
        raise mistake(text, comma, "write a length with a decimal point, and a space between notes")
    rows: list[tuple[float, float, int, int]] = []
    wildcards: list[int] = []
    beat, length = 0.0, 1.0
    has_rhythm = has_octaves = False
    lead = 0  # the row of the latest note, or of the latest chord's first
    for place in _TOKEN.finditer(text):
        try:
            tokens = [_parse_token(place[0])] if place["chord"] is None else _parse_chord(place)
        except ReadError as error:
            raise mistake(text, place, str(error)) from None
        length = tokens[0].length or length
        for rank, (pitch, morphetic, floats, given, is_wildcard) in enumerate(tokens):
            if pitch is None:
                break
            if is_wildcard:
                pitch, morphetic = rows[-1][2:] if rows else (pitch, morphetic)
                wildcards.append(len(rows))
            elif floats and len(rows) > len(wildcards):
                above = (rows[-1][2] - pitch) // 12 + 1
                octaves = above if rank else _octaves_to_nearest(pitch, morphetic, *rows[lead][2:])
                octaves += (pitch + 12 * octaves < 0) - (pitch + 12 * octaves > 127)  # a long run turns back
                pitch, morphetic = pitch + 12 * octaves, morphetic + 7 * octaves
            if not 0 <= pitch <= 127:
                raise mistake(text, place, "this note lies outside MIDI's range, C-1 to G9 or 0 to 127")
            lead = lead if rank else len(rows)
            rows.append((beat * DEFAULT_PACE, length * DEFAULT_PACE, pitch, morphetic))
            has_rhythm |= given is not None
            has_octaves |= not floats
        if rows:
            beat += length
        if beat * DEFAULT_PACE > MAX_SECONDS:
            raise mistake(text, place, "the lengths add up to too much; use a larger unit")
    if not rows:
        raise ReadError(f"the melody has no notes. {_FORM}")
    if wildcards and "[" in text:
        raise ReadError("a wildcard cannot be used together with chords")
    onset, duration, pitches, morphetics = np.array(rows).T
    notes = Notes.of(onset, pitches, duration, morphetic=morphetics)
    return TypedNotes(notes, has_rhythm, has_octaves, tuple(wildcards))


def _octaves_to_nearest(pitch: int, morphetic: int, previous: int, previous_morphetic: int) -> int:
    """A tritone goes the way that is a fourth on the staff, so that transposing keeps the shape."""
    octaves, above = divmod(previous - pitch, 12)
    if above == 6 and previous_morphetic:
        return octaves + (previous_morphetic - morphetic - 7 * octaves > 3)
    return octaves + (above >= 6)


def _parse_chord(place: re.Match[str]) -> list[_Token]:
    """The notes of ``[C4 E4 G4]:2``, each with the chord's length."""
    tokens = [_parse_token(word) for word in _WORD.findall(place["chord"])]
    if not tokens or any(token.pitch is None or token.length for token in tokens):
        raise ReadError("a chord holds only pitches, and its length follows it, as in [C4 E4 G4]:2")
    length = None if place["length"] is None else parse_length(place["length"].lower())
    return [token._replace(length=length) for token in tokens]


@lru_cache(maxsize=4096)
def _parse_token(token: str) -> _Token:
    note = _NOTE.fullmatch(token.lower())
    if not note and ("[" in token or "]" in token):
        raise ReadError("a chord stands in one pair of brackets, as in [C4 E4 G4]:2")
    if not note:
        raise ReadError(f"{token[:_SHOWN]!r} is not a note")
    length = None if note["length"] is None else parse_length(note["length"])
    if note["rest"]:
        return _Token(None, 0, False, length)
    if note["wildcard"]:
        return _Token(_MIDDLE_C, _MIDDLE_C, True, length, is_wildcard=True)
    if note["number"]:
        return _Token(int(note["number"]), 0, False, length)
    step, octave = _LETTERS.index(note["letter"]), int(note["octave"] or 4)
    pitch = 12 * (octave + 1) + _SEMITONES[step] + sum(_ACCIDENTALS[sign] for sign in note["accidentals"])
    return _Token(pitch, _MORPHETIC_OF_C0 + 7 * octave + step, not note["octave"], length)


def parse_length(text: str) -> float:
    """The value of ``2``, ``0.5`` or ``1/3``."""
    parts = _LENGTH.fullmatch(text)
    divisor = float(parts[2] or 1) if parts else 0
    length = float(parts[1]) / divisor if parts and divisor else 0
    if not _SHORTEST <= length < math.inf:
        raise ReadError("a length is a number above zero, such as 2, 0.5 or 1/3")
    return length


def mistake(text: str, place: re.Match[str], problem: str, form: str = _FORM) -> ReadError:
    """An error that points into the text, and ends with the right `form`."""
    start = max(place.start() - _SHOWN, 0)
    width = min(len(place[0]), _SHOWN)
    line = "".join(c if c.isprintable() else " " for c in text[start : place.start() + width + _SHOWN])
    pointer = " " * (place.start() - start) + "^" * width
    return ReadError(f"melody, character {place.start() + 1}: {problem}\n  {line}\n  {pointer}\n{form}")
