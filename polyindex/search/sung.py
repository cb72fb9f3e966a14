"""Which sources are sung, and their pitch: recordings, samples with their rate, and pitch tracks."""

import io
import re
from numbers import Real
from typing import Any, BinaryIO

import numpy as np

from corpus_tools.errors import ReadError
from corpus_tools.files import AUDIO_SUFFIXES, POINT_SUFFIXES, error_to_cause, read_bytes, regular_file_size
from corpus_tools.pitch_tracks import PitchTrack, is_pitch_track, parse_pitch_track, table_to_track
from polyindex.extras import require

# How WAV, FLAC, Ogg, MP3, webm and m4a start.
_RECORDING = re.compile(rb"RIFF....WAVE|fLaC|OggS|ID3|\xff[\xe0-\xfb]|\x1aE\xdf\xa3|....ftyp", re.DOTALL)
_FEWEST_SAMPLES = 2000


def file_to_track(name: str, data: bytes | None = None) -> PitchTrack | None:
    """The pitch in a file, or None if it is not sung. Without `data`, the name is a path."""
    if name.lower().endswith(POINT_SUFFIXES):
        data = read_bytes(name) if data is None else data
        return parse_pitch_track(data) if is_pitch_track(data) else None
    if not name.lower().endswith(AUDIO_SUFFIXES):
        return _bytes_to_track(data or b"")
    try:
        if not (regular_file_size(name) if data is None else len(data)):
            raise ReadError("empty file")
        with open(name, "rb") if data is None else io.BytesIO(data) as file:
            return _recording_to_track(file)
    except OSError as error:
        raise ReadError(error_to_cause(error)) from error


def object_to_track(source: Any) -> PitchTrack | None:
    """The pitch in a recording's bytes or open file, in samples, or in a table; None for other sources."""
    if isinstance(source, bytes | bytearray | memoryview):
        return _bytes_to_track(bytes(source))
    if isinstance(source, io.BytesIO):
        return _bytes_to_track(source.getvalue())
    if isinstance(source, io.BufferedReader):
        return _recording_to_track(source) if source.seekable() and _is_recording(source.peek(12)) else None
    is_numbers = isinstance(source, np.ndarray) and source.dtype.kind in "fi"
    if is_numbers and source.size >= _FEWEST_SAMPLES and source.ndim == 1 and source.min() < 0:
        raise ReadError("samples need their rate: give (samples, rate)")
    return _samples_to_track(source) or table_to_track(source)


def _is_recording(data: bytes) -> bool:
    return bool(_RECORDING.match(data)) and b"MThd" not in data[:4096]  # some MIDI files have an ID3 tag


def _bytes_to_track(data: bytes) -> PitchTrack | None:
    return _recording_to_track(io.BytesIO(data)) if _is_recording(data) else None


def _samples_to_track(source: Any) -> PitchTrack | None:
    """Samples and their rate come in either order, as libraries differ."""
    if not isinstance(source, tuple | list) or len(source) != 2:
        return None
    samples, rate = source[::-1] if isinstance(source[0], Real) else source
    if not isinstance(rate, Real) or np.isscalar(samples):
        return None
    require("audio", "av", "swift_f0")
    from corpus_tools.audio import convert_samples
    from polyindex.singing.tracking import track_pitch

    return track_pitch(convert_samples(samples, float(rate)))


def _recording_to_track(file: BinaryIO) -> PitchTrack:
    require("audio", "av", "swift_f0")
    from corpus_tools.audio import decode_audio
    from polyindex.singing.tracking import track_pitch

    return track_pitch(decode_audio(file))
