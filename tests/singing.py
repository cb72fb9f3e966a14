"""A synthetic singer, who is out of tune, drifts, slides and breathes."""

import io

import av
import numpy as np

STEP = 0.01  # seconds between frames


def sing(rows, *, shift=-14.3, stretch=1.1, drift=0.7, breath=0.06, seed=0):
    """The times and frequencies of some notes. With no `breath`, they run together."""
    rng, onsets = np.random.default_rng(seed), np.array([row[0] - rows[0][0] for row in rows]) * stretch
    time = np.arange(0, onsets[-1] + rows[-1][2] * stretch, STEP)
    note = onsets.searchsorted(time, "right") - 1
    pitch = (np.array([row[1] for row in rows]) + rng.normal(0, 0.15, len(rows)))[note]
    pitch = np.convolve(np.pad(pitch, 3, "edge"), np.ones(7) / 7, "valid")
    pitch += shift + drift * time / time[-1] + 0.15 * np.sin(2 * np.pi * 5.5 * time)
    is_silent = np.append(onsets[1:], np.inf)[note] - time < breath
    return time, np.where(is_silent, 0, 440 * 2 ** ((pitch - 69) / 12))


def track_to_csv(time, frequency, header="time,frequency"):
    return "\n".join([header, *(f"{t:.3f},{f:.1f}" for t, f in zip(time, frequency, strict=True))]) + "\n"


def voice(time, frequency, rate=16_000, harmonics=6):
    """The sound of a pitch track, between two short silences. One harmonic is a whistle."""
    at = np.arange(0, time[-1], 1 / rate)
    phase = 2 * np.pi * np.cumsum(np.interp(at, time[frequency > 0], frequency[frequency > 0])) / rate
    wave = sum(np.sin(number * phase) / number for number in range(1, harmonics + 1))
    return np.pad(0.3 * wave * np.interp(at, time, frequency > 0), rate // 4).astype(np.float32)


def encode(samples, rate=16_000, container="wav", codec="pcm_s16le", layout="mono", gap=0, **options):
    """The bytes of an audio file. Its clock jumps by `gap` seconds after the first second."""
    file = io.BytesIO()
    with av.open(file, "w", container, container_options=options) as output:
        stream = output.add_stream(codec, rate, options, layout=layout, bit_rate=96_000)
        for start in range(0, len(samples), 4096):
            frame = av.AudioFrame.from_ndarray(samples[None, start : start + 4096], "flt", "mono")
            frame.sample_rate, frame.pts = rate, start + gap * rate * (start > rate)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return file.getvalue()
