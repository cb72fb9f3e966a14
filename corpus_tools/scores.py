"""MusicXML, kern and ABC to notes, through music21.

Notes keep their spelling and their printed bar numbers, at sounding pitch. Tied notes are joined, repeats
are played once, and grace notes, chord symbols and unpitched percussion are left out.
"""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import Any
from xml.etree import ElementTree

import numpy as np

from corpus_tools.archives import read_zip_member
from corpus_tools.errors import MissingReaderError, ReadError
from corpus_tools.files import error_to_cause, is_music
from corpus_tools.limits import (
    MAX_ABC_BARS,
    MAX_ABC_NOTE_BEATS,
    MAX_SCORE_BYTES,
    MAX_SECONDS,
    MAX_TEXT_SCORE_BYTES,
    check_note_count,
    check_size,
)
from corpus_tools.notes import Notes, Timeline
from corpus_tools.timing import beats_to_seconds, tempo_table

_MORPHETIC_OFFSET = 31  # music21 numbers middle C's staff position 29
_TOLERANCE = 1e-3  # beats
_KERN_NOTE = re.compile(
    r"(?<!\S)[^\sa-z\d]{0,9}\d[\d.%]{0,9}[a-gA-G][^\srqQ]*(?!\S)"
)  # no rest or grace note
_ABC_VERSION = (2, 1, 0)  # in which an accidental holds to the barline


def parse_score(data: bytes, suffix: str) -> Notes:
    """The notes of a score. The tunes of an ABC book follow one another, each on its own track."""
    if find_spec("music21") is None:
        raise MissingReaderError("reading scores needs the 'scores' extra: run pip install music21")
    kind = {".abc": "ABC", ".krn": "kern", ".kern": "kern"}.get(suffix, "MusicXML")
    check_size(len(data), MAX_SCORE_BYTES if kind == "MusicXML" else MAX_TEXT_SCORE_BYTES)
    try:
        with warnings.catch_warnings(action="ignore"):
            if kind == "MusicXML":
                return _scores_to_notes([_musicxml_score(_unzip(data) if suffix == ".mxl" else data)])
            # The music is ASCII, so an old encoding can spoil no more than a title.
            text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read()
            if kind == "ABC":
                return _scores_to_notes(_abc_scores(text), is_numbered=False)
            return _kern_notes(text)
    except ReadError:
        raise
    except Exception as error:  # music21 meets bad input with errors of every kind
        raise ReadError(f"not readable as {kind}: {error_to_cause(error)}") from error


def _unzip(data: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        container = read_zip_member(archive, archive.getinfo("META-INF/container.xml"), MAX_TEXT_SCORE_BYTES)
        rootfile = ElementTree.fromstring(container).find(".//{*}rootfile")
        if rootfile is None:
            raise ReadError("compressed MusicXML that names no score")
        return read_zip_member(archive, archive.getinfo(rootfile.attrib["full-path"]), MAX_SCORE_BYTES)


def _musicxml_score(data: bytes) -> Any:
    root = ElementTree.fromstring(data)
    if root.tag != "score-partwise":
        raise ReadError(f"not a partwise MusicXML score (its root is <{root.tag[:40]}>)")
    from music21.musicxml.xmlToM21 import MusicXMLImporter

    importer = MusicXMLImporter()
    importer.xmlRootToScore(root, importer.stream)
    return importer.stream


def _kern_notes(text: str) -> Notes:
    if "**kern" not in text:
        raise ReadError("not a kern file (no **kern spine)")
    from music21 import converter, stream

    parsed = converter.parseData(text, format="humdrum")
    scores = list(parsed.scores) if isinstance(parsed, stream.Opus) else [parsed]
    # music21 silently loses passages where spines split in some ways.
    written = sum(len(_KERN_NOTE.findall(line)) for line in text.split("\n") if line[:1] not in "!*=")
    elements = (element for score in scores for element in score.recurse().notes)
    lost = written - sum(len(element.pitches) for element in elements if not element.duration.isGrace)
    notes = _scores_to_notes(scores)
    return replace(notes, warnings=(f"notes that music21 could not read: {lost}",)) if lost > 0 else notes


def _abc_scores(text: str) -> Iterator[Any]:
    if not re.search(r"^\s*K:", text, re.MULTILINE):
        raise ReadError("not an ABC file (no K: line)")
    from music21.abcFormat import ABCBar, ABCHandler, translate

    preamble, *tunes = re.split(r"^(?=X:)", text, flags=re.MULTILINE)
    defaults = "".join(re.findall(r"^[LM]:.*\n", preamble, re.MULTILINE)) if tunes else ""
    for tune in tunes or [preamble]:
        if not re.search(r"^[LM]:", defaults + tune, re.MULTILINE):
            tune = "L:1/8\n" + tune  # the standard's default, which music21 lacks
        handler = ABCHandler(abcVersion=_ABC_VERSION)
        handler.process(defaults + tune + "\n")
        # music21 would make a bar for each bar of an absurd note, without end.
        if any((getattr(token, "quarterLength", 0) or 0) > MAX_ABC_NOTE_BEATS for token in handler.tokens):
            raise ReadError(f"a note is too long (the limit is {MAX_ABC_NOTE_BEATS} crotchets)")
        for voice in handler.splitByVoice():  # its time grows with the square of this number
            if sum(isinstance(token, ABCBar) for token in voice.tokens) > MAX_ABC_BARS:
                raise ReadError(f"a tune is too long (the limit is {MAX_ABC_BARS:,} bars)")
        yield translate.abcToStreamScore(handler)


def _scores_to_notes(scores: Any, *, is_numbered: bool = True) -> Notes:
    rows: list[list[float]] = []
    paces: list[tuple[float, float]] = []
    bars: list[tuple[float, int, int, int]] = []
    parts: list[tuple[str, str]] = []
    credits: list[tuple[str, str]] = []
    start = 0.0
    for score in scores:
        about = score.metadata
        credits.append(((about and about.bestTitle) or "", (about and about.composer) or ""))
        for part in score.parts:
            if part.atSoundingPitch is False:
                part.toSoundingPitch(inPlace=True)
            flat = part.flatten()
            rows += _part_rows(flat, start, len(parts))
            parts.append((part.partName or "", credits[-1][0]))
            paces += _paces(flat, start)
        check_note_count(len(rows))
        if score.parts:
            bars += _bars(score.parts[0], start, is_numbered)
        start += float(score.highestTime)

    beat, last, pitch, morphetic, track = np.array(rows).reshape(-1, 5).T
    tempos = tempo_table(*np.array(sorted(paces, key=lambda change: change[0])).reshape(-1, 2).T)
    onset, end = beats_to_seconds(tempos, beat), beats_to_seconds(tempos, last)
    if not end.max(initial=0) <= MAX_SECONDS:
        raise ReadError(f"the score lasts more than {MAX_SECONDS // 3600} hours")
    is_book = len(credits) > 1
    title, composer = ("", "") if is_book else credits[0]
    return Notes.of(
        onset,
        pitch,
        end - onset,
        track=track,
        morphetic=morphetic,
        timeline=Timeline(tempos, np.array(bars, np.float64)) if bars else Timeline(tempos),
        track_names=tuple(" ".join((tune if is_book else name).split()) for name, tune in parts),
        title="" if is_music(title) else " ".join(title.split()),  # some editors put the file's name there
        composer=" ".join(composer.split()),
    )


def _part_rows(flat: Any, start: float, track: int) -> list[list[float]]:
    """``[first beat, last beat, pitch, morphetic pitch, track]`` for each note, with ties joined."""
    rows: list[list[float]] = []
    tied: dict[int, list[float]] = {}
    for element in flat.notes:
        if element.duration.isGrace or "Harmony" in element.classes:
            continue
        beat = start + float(flat.elementOffset(element))
        last = beat + float(element.quarterLength)
        for note in getattr(element, "notes", [element]):
            if not note.isNote or not 0 <= (pitch := round(note.pitch.ps)) <= 127:
                continue
            morphetic = note.pitch.diatonicNoteNum + _MORPHETIC_OFFSET
            tie = note.tie.type if note.tie else ""
            row = tied.get(morphetic)  # by staff position, since a tie carries its accidental over a barline
            if row and abs(row[1] - beat) < _TOLERANCE and (row[2] == pitch or tie in ("stop", "continue")):
                row[1] = last
                del tied[morphetic]
            else:
                rows.append(row := [beat, last, pitch, morphetic, track])
            if tie in ("start", "continue"):
                tied[morphetic] = row
    return rows


def _paces(flat: Any, start: float) -> Iterator[tuple[float, float]]:
    for mark in flat.getElementsByClass("MetronomeMark"):
        if (mark.numberSounding or mark.number) and (bpm := mark.getQuarterBPM()) > 0:
            yield start + float(flat.elementOffset(mark)), 60 / bpm


def _bars(part: Any, start: float, is_numbered: bool) -> list[tuple[float, int, int, int]]:
    """Rows of `Timeline.metres`, wherever counting on from the last row would give the wrong bar."""
    rows: list[tuple[float, int, int, int]] = []
    metre, number, lacking = (4, 4), 0, 0.0
    measures = list(part.getElementsByClass("Measure"))
    for measure in measures:
        if (signature := measure.timeSignature) and signature.numerator > 0:
            metre = (signature.numerator, signature.denominator)
        beat, length = start + float(measure.offset), float(measure.highestTime)
        printed = measure.number if is_numbered else 0
        if not length or (printed in (0, number) and abs(length - lacking) < _TOLERANCE):
            lacking = 0  # the rest of a bar that a repeat sign divides
            continue
        lacking = max(4 * metre[0] / metre[1] - length, 0)
        if not rows:
            is_upbeat = lacking > _TOLERANCE and len(measures) > 1
            second = measures[1].number if is_numbered and len(measures) > 1 else 0
            number = max(printed, second - 1) if printed or second else int(not is_upbeat)
            # An upbeat is the end of a bar that began before the piece.
            rows.append((beat - lacking if is_upbeat and not start else beat, number, *metre))
            lacking = 0
            continue
        number = printed or number + 1
        since, bar, upper, lower = rows[-1]
        if metre != (upper, lower) or abs(since + (number - bar) * 4 * upper / lower - beat) > _TOLERANCE:
            rows.append((beat, number, *metre))
    return rows
