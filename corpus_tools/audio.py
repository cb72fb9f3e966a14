"""Recordings, from files or from arrays, as mono samples. This needs the extra ``audio``."""

import io
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import av
import numpy as np
from numpy.typing import NDArray

from corpus_tools.errors import ReadError
from corpus_tools.limits import MAX_SUNG_SECONDS
from corpus_tools.pitch_tracks import TOO_LONG

RATE = 16_000  # of all samples that this module returns
Samples = NDArray[np.float32]

# FFmpeg also knows playlists, which would have it open other files and addresses.
_CONTAINERS = {"format_whitelist": "wav,w64,flac,mp3,ogg,mov,matroska,aac,aiff,caf,amr,asf"}
_RATES = range(2000, 768_001)
_MOST_CHANNELS = 16
_MISSING_SECONDS = 0.5  # of a file's stated length; encoders' padding is less
_WAV_SLACK, _STREAMED_WAV = 4096, 0x7000_0000  # bytes; a program that cannot know the size states a huge one
_OGG_HEADER = 27  # bytes; the last one counts the page's segments, whose sizes follow
_CUT_OFF = "the recording is cut off or damaged: save or copy it again"


def decode_audio(file: BinaryIO) -> Samples:
    """The first audio stream of a file. It stops reading as soon as that proves too long."""
    size = file.seek(0, io.SEEK_END)
    if _is_short_wav(file, size) or _is_short_ogg(file, size):
        raise ReadError(_CUT_OFF)
    file.seek(0)
    try:
        with av.open(file, "r", container_options=_CONTAINERS) as container:
            if not container.streams.audio:
                raise ReadError("the file has no sound")
            return resample(_frames(container, _stated_seconds(container, size)), RATE)
    except (av.FFmpegError, ValueError, OSError) as error:
        if isinstance(error, ReadError):
            raise
        raise ReadError(f"not audio that can be read, or {_CUT_OFF}") from error


def convert_samples(samples: Any, rate: float) -> Samples:
    """Samples of any type and scale, with their channels along either axis."""
    try:
        table = np.atleast_2d(np.asarray(samples, np.float32))
    except (ValueError, TypeError):
        raise ReadError("samples are an array of numbers") from None
    if not _RATES.start <= rate < _RATES.stop:
        raise ReadError(f"the sample rate is {rate}, but must be from {_RATES.start} to {_RATES[-1]:,}")
    if table.ndim != 2 or min(table.shape) > _MOST_CHANNELS or not np.isfinite(table).all():
        raise ReadError("samples are finite numbers, in one row or with a row or column for each channel")
    if not table.size:
        return np.zeros(0, np.float32)
    return resample(
        [samples_to_frame(_mix(table if len(table) < len(table.T) else table.T), round(rate))], RATE
    )


def samples_to_frame(samples: Samples, rate: int) -> av.AudioFrame:
    """Mono samples as `resample` takes them."""
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples[None]), "flt", "mono")
    frame.sample_rate = rate
    return frame


def resample(frames: Iterable[av.AudioFrame], rate: int) -> Samples:
    """The frames as one channel at this rate."""
    resampler, parts, seconds = av.AudioResampler("flt", rate=rate), [], 0.0
    for frame in frames:
        if (seconds := seconds + frame.samples / frame.sample_rate) > MAX_SUNG_SECONDS:
            raise ReadError(f"the recording is {TOO_LONG}")
        parts += resampler.resample(frame)
    parts += resampler.resample(None)
    if not parts:
        return np.zeros(0, np.float32)
    channels = np.concatenate([part.to_ndarray().reshape(part.samples, -1) for part in parts]).T
    return _mix(np.nan_to_num(channels, posinf=0, neginf=0))


def _mix(channels: Any) -> Samples:
    """The mean of the rows. One that is out of phase with the loudest is inverted, lest they cancel."""
    if len(channels) == 1:
        return np.asarray(channels[0])
    agreement = np.einsum("it,jt->ij", channels, channels, dtype=np.float64)
    signs = np.where(agreement[agreement.diagonal().argmax()] < 0, -1, 1)
    return np.asarray((signs / len(signs)).astype(np.float32) @ channels)


def _stated_seconds(container: Any, size: int) -> float:
    """The length that a file states for its sound, or 0."""
    stream, whole = container.streams.audio[0], (container.duration or 0) / av.time_base
    if not stream.duration:  # webm states one end for all its streams
        return whole if len(container.streams) == 1 else 0
    seconds = float(stream.duration * stream.time_base)
    # Where these formats state none, FFmpeg divides the file's size by the first frames' bit rate.
    is_guess = container.format.name == "aac" or (
        container.format.name == "mp3" and seconds * (stream.codec_context.bit_rate or 0) / 8 <= size
    )
    return 0 if is_guess else seconds


def _is_short_wav(file: BinaryIO, size: int) -> bool:
    """FFmpeg takes a WAV's length from the file's size, so it does not notice a missing end."""
    file.seek(0)
    head = file.read(8)
    return head[:4] == b"RIFF" and size + _WAV_SLACK < int.from_bytes(head[4:], "little") < _STREAMED_WAV


def _is_short_ogg(file: BinaryIO, size: int) -> bool:
    """Ogg states no length, but each of its pages does."""
    file.seek(0)
    while (head := file.read(_OGG_HEADER)).startswith(b"OggS"):
        if len(head) < _OGG_HEADER or file.tell() + head[-1] > size:
            return True
        file.seek(sum(file.read(head[-1])), io.SEEK_CUR)
    return file.tell() > size


def _frames(container: Any, stated: float) -> Iterator[av.AudioFrame]:
    """Raises ReadError if they end early. Their own times count, since a busy recorder leaves gaps."""
    end = 0.0
    for frame in container.decode(audio=0):
        end = max(end, frame.time or 0) + frame.samples / frame.sample_rate
        yield frame
    if end < stated - _MISSING_SECONDS:
        raise ReadError(_CUT_OFF)
