"""A table with a row for each note. The names of its columns say what they hold, and in which unit."""

from typing import Any, NamedTuple

import numpy as np

from corpus_tools.errors import ReadError
from corpus_tools.limits import MAX_PARTS
from corpus_tools.notes import CHANNELS, NoteRow, Notes
from corpus_tools.objects.lists import NO_BARS, pitches_to_notes, read_pitches, rows_to_notes
from corpus_tools.tables import heading_to_name
from corpus_tools.timing import DEFAULT_PACE
from kernel_tools.arrays import Floats, Mask

DRUM_CHANNEL = 9


class _Clock(NamedTuple):
    """The names of the columns that are in one unit, the preferred first, and the seconds in that unit."""

    onsets: tuple[str, ...]
    durations: tuple[str, ...]
    ends: tuple[str, ...]
    seconds: float


def _with_units(stems: str, units: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(stem + unit for unit in units for stem in stems.split())


_IN_SECONDS = ("_sec", "_secs", "_seconds", "_s", "")  # a stated unit is surer than none
_IN_CROTCHETS = ("_quarter", "_quarters", "_beat", "_beats")
_SECONDS = _Clock(
    _with_units("onset onset_time start start_time starttime note_on time", _IN_SECONDS),
    _with_units("duration dur", _IN_SECONDS),
    _with_units("end end_time endtime stop note_off offset offset_time", _IN_SECONDS),
    1.0,
)
_CROTCHETS = _Clock(
    (*_with_units("onset start", _IN_CROTCHETS), "ontime", "beat", "offset"),
    ("quarterlength", "quarter_length", *_with_units("duration", _IN_CROTCHETS), "beat_duration", "duration"),
    _with_units("end", _IN_CROTCHETS),
    DEFAULT_PACE,
)
PITCH_COLUMNS = ("pitch", "midi_pitch", "pitch_midi", "midi", "midi_note", "note_number", "note")
_LENGTH_WORDS = ("dur", "end_", "offset_", "quarter", "beat_duration", "length")
_TRACKS = ("track", "part", "instrument")
_BARS = ("bar", "measure", "measure_number", "measurenumber", "bar_number")
_PIECES = ("piece", "piece_id", "file", "filename", "file_name", "path", "song", "song_id")
_TICKS_GAP = 12  # seconds; times that mostly lie further apart than this are in a smaller unit
_TICKS_LENGTH = 60  # the same for lengths, which may span many onsets
_LONGEST_BAR = 8  # crotchets
_FORM = (
    "a table of notes has the columns pitch, onset and duration, in seconds; "
    "for crotchets, call the last two onset_quarter and duration_quarter"
)


def columns_to_notes(columns: list[tuple[str, list[Any]]]) -> Notes:
    """The pitched notes of a table. They have no bars, since a table states no metre."""
    table = _Table(columns)
    if not (pitches := table.first(PITCH_COLUMNS)):
        raise ReadError(f"the table has no pitch column, only {table.listed()}: {_FORM}")
    if table.names <= {pitches, "velocity"}:
        return pitches_to_notes(table[pitches])
    pitch, morphetic = read_pitches(table[pitches])
    clock, onset, *duration = _times(table, pitches)
    _refuse_other_rows(table, has_lengths=bool(duration))
    kept = _is_pitched(table)
    if clock is _CROTCHETS and duration:
        kept &= duration[0] != 0  # a grace note
    track, track_names = _tracks(table)
    others = {
        "velocity": _velocities(table),
        "track": track,
        "channel": table.whole_numbers("channel", CHANNELS - 1),
        "morphetic": table.whole_numbers("morphetic", 255) if "morphetic" in table.names else morphetic,
    }
    return rows_to_notes(
        np.column_stack([onset, pitch, *duration])[kept],
        **{name: np.broadcast_to(values, kept.shape)[kept] for name, values in others.items()},
        timeline=NO_BARS,
        track_names=track_names,
    )


class _Table:
    def __init__(self, columns: list[tuple[str, list[Any]]]) -> None:
        self._cells = {heading_to_name(heading): cells for heading, cells in columns}
        if len(self._cells) < len(columns):
            raise ReadError("two columns of the table have the same name")
        self.names, self.length = self._cells.keys(), len(columns[0][1]) if columns else 0

    def __getitem__(self, name: str) -> list[Any]:
        return self._cells[name]

    def first(self, names: tuple[str, ...]) -> str:
        return next((name for name in names if name in self.names), "")

    def listed(self) -> str:
        return ", ".join(self.names)[:200] or "an empty header"

    def numbers(self, name: str) -> Floats:
        try:
            values = np.array([_to_number(cell) for cell in self[name]], np.float64)
        except (ValueError, TypeError, OverflowError):
            raise ReadError(f"the column {name} must hold a number in every row") from None
        if not (is_finite := np.isfinite(values)).all():
            raise ReadError(f"the column {name} has no number in row {is_finite.argmin() + 1}")
        return values

    def whole_numbers(self, name: str, most: int) -> Floats:
        values = self.numbers(name) if name in self.names else np.zeros(self.length)
        if not ((values >= 0) & (values <= most) & (values == values.round())).all():
            raise ReadError(f"the column {name} must hold whole numbers from 0 to {most}")
        return values


def _to_number(cell: Any) -> float:
    return float(cell.total_seconds() if hasattr(cell, "total_seconds") else cell)


def _times(table: _Table, pitches: str) -> tuple[Any, ...]:
    """The table's clock, then its onsets in seconds, and then its durations if it has any."""
    for clock in (_SECONDS, _CROTCHETS):
        if name := table.first(clock.onsets):
            onset = table.numbers(name)
            _refuse_ticks(name, np.diff(np.unique(onset)))
            _refuse_times_within_bars(table, name, onset)
            if lengths := table.first(clock.durations):
                duration = table.numbers(lengths)
                _refuse_ticks(lengths, duration, _TICKS_LENGTH)
                return clock, onset * clock.seconds, duration * clock.seconds
            if ends := table.first(clock.ends):
                return clock, onset * clock.seconds, (table.numbers(ends) - onset) * clock.seconds
            if other := next((n for n in table.names if n.startswith(_LENGTH_WORDS)), ""):
                raise ReadError(f"the column {other} seems to be in another unit than {name}: {_FORM}")
            return clock, onset * clock.seconds
    for clock in (_SECONDS, _CROTCHETS):
        # Any further column might hold the onsets, under a name that is not known.
        if (lengths := table.first(clock.durations)) and table.names <= {pitches, lengths, "velocity"}:
            duration = table.numbers(lengths)
            _refuse_ticks(lengths, duration)
            return clock, (duration.cumsum() - duration) * clock.seconds, duration * clock.seconds
    raise ReadError(f"the table has no onsets in seconds or crotchets, only {table.listed()}: {_FORM}")


def _refuse_ticks(name: str, spans: Floats, least: float = _TICKS_GAP) -> None:
    # A performance's chords are a few ticks wide, so the larger spans tell.
    if len(spans) and np.quantile(spans, 0.75) >= least:
        raise ReadError(f"the column {name} seems to count ticks or milliseconds: {_FORM}")


def _refuse_times_within_bars(table: _Table, name: str, onset: Floats) -> None:
    """Such times give many bars the same start, or keep falling back without ever growing."""
    if bars := table.first(_BARS):
        firsts: dict[str, float] = {}
        for bar, time in zip(map(str, table[bars]), onset.tolist(), strict=True):
            firsts[bar] = min(time, firsts.get(bar, time))
        starts_again = 2 * len(set(firsts.values())) <= len(firsts)
    else:
        falls = (np.diff(onset) < 0) & (
            np.diff(_tracks(table)[0] if table.first(_TRACKS) else 0 * onset) == 0
        )
        starts_again = name in ("offset", "beat") and falls.any() and onset.max() < _LONGEST_BAR
    if starts_again:
        raise ReadError(
            f"the column {name} starts again in each {bars or 'bar'}, but must count from the piece's start"
        )


def _refuse_other_rows(table: _Table, *, has_lengths: bool) -> None:
    if (pieces := table.first(_PIECES)) and len(set(map(str, table[pieces]))) > 1:
        raise ReadError(f"the table holds several pieces, by its column {pieces}: give one at a time")
    has_releases = "velocity" in table.names and 0 in table.numbers("velocity")
    kinds = map(str, table["type"]) if "type" in table.names else ()
    if not has_lengths and (has_releases or any(kind.lower().startswith("note_off") for kind in kinds)):
        raise ReadError(f"the rows seem to be MIDI messages, so give the file itself: {_FORM}")


def _is_pitched(table: _Table) -> Mask:
    if "is_drum" in table.names:
        return np.asarray(table.numbers("is_drum") == 0)
    is_ours = table.names >= set(NoteRow._fields)  # then it has no drums, even on their channel
    return np.asarray((table.whole_numbers("channel", CHANNELS - 1) != DRUM_CHANNEL) | is_ours)


def _velocities(table: _Table) -> Any:
    if "velocity" not in table.names:
        return 80
    velocity = table.numbers("velocity")
    return (velocity * (127 if velocity.max(initial=0) <= 1 else 1)).round().clip(1, 127)


def _tracks(table: _Table) -> tuple[Any, tuple[str, ...]]:
    """Each note's track, and the tracks' names if the column holds names."""
    name = table.first(_TRACKS)
    if not name or not any(isinstance(cell, str) for cell in table[name]):
        tracks = table.whole_numbers(name or _TRACKS[0], 0xFFFF).astype(int).tolist()
        names = dict(zip(tracks, table["track_name"], strict=True)) if "track_name" in table.names else {}
        cells = (names.get(track) for track in range(max(names, default=-1) + 1))
        return tracks, tuple(cell if isinstance(cell, str) else "" for cell in cells)
    numbers = {text: number for number, text in enumerate(dict.fromkeys(map(str, table[name])))}
    if len(numbers) > MAX_PARTS:
        raise ReadError(f"too many parts (the limit is {MAX_PARTS:,})")
    return [numbers[str(cell)] for cell in table[name]], tuple(numbers)
