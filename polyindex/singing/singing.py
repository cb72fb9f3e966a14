"""Some singing as a query: the notes that were heard, with the pitch that they were rounded from."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from corpus_tools.melody import Melody
from corpus_tools.notes import Notes
from corpus_tools.pitch_tracks import PitchTrack, usual_hertz
from kernel_tools.arrays import Floats
from polyindex.errors import QueryError
from polyindex.singing.hearing import FRAME, Slices, SungNotes, cut_slices, hear_notes, in_tune
from polyindex.singing.settings import SETTINGS
from polyindex.words.voice import WORD_NOTES

_MOST_SECONDS = 30
_SLOWINGS = (2 ** (np.arange(2, 21) / 5)).tolist()
_GRID = 0.05  # seconds; written lengths are tenths of a beat
_ADVICE = "sing, hum or whistle 5 to 30 seconds of the tune, near the microphone"


@dataclass(frozen=True, eq=False, kw_only=True)
class Singing(Melody):
    """A melody that was sung. Its `notes` are rounded to be read and edited; the search does not use them.

    Attributes
    ----------
    frames
        The pitch for each `FRAME` from the first note, with NaN for silence.
    slowed
        The seconds here for one second of the recording.
    doubt
        Why no hit can be convincing, if this does not seem to be one voice singing; otherwise empty.
    """

    frames: Floats
    slices: Slices
    slowed: float
    doubt: str


def hear(track: PitchTrack) -> Singing:
    """The singing in a pitch track. A QueryError says if there is too little to search for."""
    hearing, slowed = SETTINGS.hearing, _slowing(track)
    frames = _without_waiting(_without_drones(_track_to_frames(track, slowed)))
    frames, unheard = np.split(frames, [round(_MOST_SECONDS / FRAME)])
    notes = in_tune(hear_notes(frames, hearing.new_note))
    if (count := len(notes.onset)) < WORD_NOTES:
        raise QueryError(f"{f'only {count} note(s) were' if count else 'no singing was'} heard: {_ADVICE}")
    written = _written(in_tune(hear_notes(frames, hearing.new_written_note)))
    return Singing(
        written,
        remark=f"using the first {_MOST_SECONDS} seconds of the singing"
        if np.isfinite(unheard).any()
        else "",
        is_sung=True,
        frames=frames,
        slices=cut_slices(notes),
        slowed=slowed,
        doubt=_doubt(track, notes, slowed),
    )


def _slowing(track: PitchTrack) -> float:
    """By how much to slow down a tune that is quicker than any singing, since tempos must be near."""
    hearing = SETTINGS.hearing

    def note_seconds(slowed: float) -> float:
        notes = hear_notes(_track_to_frames(track, slowed), hearing.new_written_note)
        return float(np.diff(notes.onset).clip(max=1.5).mean()) if len(notes.onset) > 1 else 0.0

    if track.time[-1] - track.time[0] > hearing.briefest and note_seconds(1) > hearing.quickest:
        return 1.0
    # From the slow end, since notes that are far too quick blur into a few long ones.
    too_little = (slowed for slowed in reversed(_SLOWINGS) if note_seconds(slowed) < hearing.usual_seconds)
    slowed = next(too_little, 1.0)
    return 1.0 if slowed == _SLOWINGS[-1] else slowed  # then no slowing makes it a tune


def _track_to_frames(track: PitchTrack, slowed: float) -> Floats:
    """The pitch of the nearest row at each `FRAME`. Where rows are missing, there is silence."""
    time = (track.time - track.time[0]) * slowed
    grid = np.arange(0, time[-1], FRAME)
    nearest = np.interp(grid, time, np.arange(len(time))).round().astype(np.int64)
    is_voiced = track.frequency[nearest] >= SETTINGS.hearing.lowest_hertz
    is_voiced &= np.abs(time[nearest] - grid) <= np.median(np.diff(time))
    return np.asarray(69 + 12 * np.log2(np.where(is_voiced, track.frequency[nearest], np.nan) / 440))


def _without_drones(frames: Floats) -> Floats:
    """Silence a pitch once it has stood stiller than any voice, as mains hum does."""
    size = round(SETTINGS.hearing.drone_seconds / FRAME)
    recent = sliding_window_view(np.append(np.full(size, np.nan), frames), size)[1:]
    return np.where(np.ptp(recent, axis=1) < SETTINGS.hearing.drone_range, np.nan, frames)


def _without_waiting(frames: Floats) -> Floats:
    """From the first note, with long pauses shortened, and without a cough or a word that stands apart."""
    notes, pause = hear_notes(frames, SETTINGS.hearing.new_note), SETTINGS.hearing.longest_pause
    if not len(notes.onset):
        return frames
    stretches = np.split(
        np.arange(len(notes.onset)), np.flatnonzero(notes.onset[1:] - notes.end[:-1] > pause) + 1
    )
    sung = [each for each in stretches if len(each) >= WORD_NOTES] or stretches
    spans = [(notes.onset[each[0]], notes.end[each[-1]] + pause) for each in sung]
    return np.concatenate([frames[round(start / FRAME) : round(end / FRAME)] for start, end in spans])


def _written(notes: SungNotes) -> Notes:
    """Without the slides between notes, and with each note lasting until the next."""
    is_kept = notes.steady >= min(SETTINGS.hearing.least_written, np.median(notes.steady))
    onsets = np.append(notes.onset[is_kept], notes.end[-1])
    onsets = np.append(0, np.round(onsets[1:] / _GRID) * _GRID)
    return Notes.of(onsets[:-1], notes.pitch[is_kept].round().clip(0, 127), np.diff(onsets))


def _doubt(track: PitchTrack, notes: SungNotes, slowed: float) -> str:
    if not track.is_alone:
        return "This sounds like several instruments, or loud noise. The search needs one voice alone."
    steady = np.average(notes.steady, weights=notes.end - notes.onset) / slowed
    if steady < SETTINGS.hearing.least_steady and usual_hertz(track.frequency) < SETTINGS.hearing.high_hertz:
        return "This sounds more like speech than a tune: it has few steady notes."
    return ""
