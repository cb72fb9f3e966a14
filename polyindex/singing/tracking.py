"""The pitch of a recording, by SwiftF0. This needs the extra ``audio``."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from swift_f0 import SwiftF0

from corpus_tools.audio import RATE, Samples, resample, samples_to_frame
from corpus_tools.pitch_tracks import PitchTrack, usual_hertz
from kernel_tools.arrays import Floats, Mask
from polyindex.singing.settings import SETTINGS

_WINDOW = 1024  # samples in a spectrum
_HERTZ = np.fft.rfftfreq(_WINDOW, 1 / RATE)
_LOWEST = 60  # hertz; below lie rumble and mains hum
_DIP_FRAMES = 6  # on each side of a dip in loudness
_TAP_WINDOWS, _TAP_RATIO = 8, 4  # a tap fills fewer windows, and is more times louder than the rest
_WORTH_REPEATING = 0.8  # of the first speed


def track_pitch(samples: Samples) -> PitchTrack:
    """The pitch of the voice. A dip in loudness counts as silence, since it parts repeated notes."""
    if len(samples) < 4 * _WINDOW or not np.ptp(samples):
        return PitchTrack(np.arange(2) * _WINDOW / RATE, np.zeros(2))
    samples = _levelled(samples - samples.mean())
    # A brief recording may have notes too quick for the model, and costs little to play slowly.
    speed = min(_audible_speed(_spectra(samples)), len(samples) / RATE / SETTINGS.hearing.briefest)
    track = _track(samples, speed)
    closer = _closer_speed(track)
    return _track(samples, closer) if closer < _WORTH_REPEATING * speed else track


def _levelled(samples: Samples) -> Samples:
    """At the level that the model likes. A tap on the phone is clipped, or a soft voice would be lost."""
    peaks = np.sort(np.abs(_windows(samples)).max(axis=1))
    lasting = peaks[-min(_TAP_WINDOWS, len(peaks) // 4)]
    peak = np.abs(samples).max()
    limit = min(peak, _TAP_RATIO * lasting) or peak
    return np.asarray(samples.clip(-limit, limit) / (2 * limit))


def _track(samples: Samples, speed: float) -> PitchTrack:
    """Play the samples to the model at this speed, and undo that in what it hears."""
    samples = resample([samples_to_frame(samples, RATE)], round(RATE / speed))
    found = _detector().detect(samples, RATE)
    is_voiced = (found.confidence >= SETTINGS.tracking.confidence) & ~_are_dips(found.loudness_db)
    frequency, power = found.pitch_hz * is_voiced, _spectra(samples)
    middles = found.timestamps.searchsorted((np.arange(len(power)) + 0.5) * _WINDOW / RATE)
    is_alone = (
        _harmonic_share(power, frequency[middles.clip(max=len(frequency) - 1)])
        >= SETTINGS.tracking.least_harmonic
    )
    return PitchTrack(found.timestamps * speed, frequency / speed, is_alone)


@cache
def _detector() -> SwiftF0:
    return SwiftF0(threads=1, spin=False)  # searches run side by side, and the model is tiny


def _windows(samples: Samples) -> Samples:
    return samples[: len(samples) // _WINDOW * _WINDOW].reshape(-1, _WINDOW)


def _spectra(samples: Samples) -> Floats:
    return np.asarray(np.abs(np.fft.rfft(_windows(samples) * np.hanning(_WINDOW))) ** 2 * (_HERTZ >= _LOWEST))


def _audible_speed(power: Floats) -> float:
    """How fast to play a recording to the model, which hears nothing above 2,094 Hz."""
    tracking, peaks = SETTINGS.tracking, power.max(axis=1)
    highest = np.quantile(_HERTZ[power.argmax(axis=1)], 0.9, weights=peaks + 1e-20, method="inverted_cdf")
    return min(float(tracking.highest_peak / max(highest, 1)), float(tracking.fastest))


def _closer_speed(track: PitchTrack) -> float:
    """The speed that brings a short, high recording down to a voice, so that its quick notes come apart."""
    tracking, hertz = SETTINGS.tracking, usual_hertz(track.frequency)
    if hertz < SETTINGS.hearing.high_hertz:
        return np.inf
    return float(max(tracking.voice_hertz / hertz, track.time[-1] / tracking.slowed_seconds))


def _are_dips(loudness: Floats) -> Mask:
    reach = _DIP_FRAMES
    peaks = sliding_window_view(np.pad(loudness, reach, "edge"), reach + 1).max(axis=1)
    return np.asarray(np.minimum(peaks[:-reach], peaks[reach:]) - loudness > SETTINGS.tracking.dip)


def _harmonic_share(power: Floats, frequency: Floats) -> float:
    """In the usual loud spectrum, the share of the power that lies at the harmonics of its pitch, if any."""
    totals = power.sum(axis=1)
    is_loud = totals >= min(totals.mean(), totals.max())
    power, frequency = power[is_loud], np.maximum(frequency[is_loud, None], 1e-3)
    off = np.abs(_HERTZ - np.maximum(np.round(_HERTZ / frequency), 1) * frequency)
    is_harmonic = (off < np.minimum(1.5 * _HERTZ[1] + 0.02 * _HERTZ, frequency / 4)) & (frequency > 1)
    return float(np.median((power * is_harmonic).sum(axis=1) / (power.sum(axis=1) + 1e-20)))
