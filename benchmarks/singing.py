"""The search for singing: its quality, its candidates, noise, whistles and speed, as Markdown tables.

    python -m benchmarks.singing HUMS --tunes INDEX --corpus INDEX --midi CORPUS [--only SECTION]...

HUMS holds NAME.jsonl and NAME.qrels for each set, and the files that they name.
"""

import argparse
import random
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pretty_midi

from benchmarks.measuring import cpu_timed, print_table
from corpus_tools.audio import RATE, decode_audio
from polyindex import Index
from polyindex.errors import QueryError
from polyindex.evaluation.queries import read_queries
from polyindex.search.source import read_singing
from polyindex.singing.candidates import budgets, find_seeds

WHISTLE_HERTZ = 1350
SECTIONS = ("quality", "noise", "speed")


class Case(NamedTuple):
    source: Any
    relevant: set[str]


def read_cases(arguments: argparse.Namespace, name: str) -> list[Case]:
    relevant = defaultdict(set)
    for line in (arguments.hums / f"{name}.qrels").read_text().splitlines():
        query, _, piece, _ = line.split()
        relevant[query].add(piece)
    cases = [
        Case(path, relevant[query]) for query, path in read_queries(arguments.hums / f"{name}.jsonl").items()
    ]
    return random.Random(0).sample(cases, min(arguments.sample or len(cases), len(cases)))


def outcome(index: Index, case: Case, *, recall: bool = False) -> tuple[float, bool, bool, bool]:
    """The reciprocal rank; whether the first hit is convincing and right, or wrong; and whether a right piece
    is a candidate. A query that is refused scores nothing."""
    try:
        hits = index.search(case.source)
    except QueryError:
        return 0, False, False, False
    rank = next((rank for rank, hit in enumerate(hits, 1) if hit.id in case.relevant), np.inf)
    is_sure, is_candidate, pieces = bool(hits) and hits[0].convincing, rank < np.inf, index.snapshot.pieces
    if recall and not is_candidate:
        slices = hits.melody.slices
        passes = budgets(slices, pieces.note_counts.sum())
        sources = [find_seeds(slices, pieces, pieces.live, each)[:2] for each in passes]
        numbers = np.concatenate([seeds.number for pair in sources for seeds in pair])
        is_candidate = any(pieces.find(piece) in numbers for piece in case.relevant if piece in index)
    return 1 / rank, is_sure and rank == 1, is_sure and rank > 1, is_candidate


def cells(outcomes: list[tuple]) -> list[object]:
    return [len(outcomes), *(f"{mean:.3f}" for mean in np.mean(outcomes, axis=0))]


def quality(arguments: argparse.Namespace, tunes: Index, corpus: Index) -> None:
    def rows():
        for name in arguments.sets:
            cases, index = read_cases(arguments, name), corpus if name == "sung-pop" else tunes
            outcomes = [outcome(index, case, recall=True) for case in cases]
            yield name, *cells(outcomes)
            if index is corpus:  # the songs with odd numbers
                merged = [int(min(case.relevant).split("/")[1]) % 2 for case in cases]
                yield "merged tracks", *cells([one for one, odd in zip(outcomes, merged, strict=True) if odd])

    headings = (
        "set",
        "queries",
        "MRR",
        "convincing and right",
        "convincing and wrong",
        "among the candidates",
    )
    print_table("Quality", headings, rows())


def with_pink_noise(samples: np.ndarray, decibels: float = 10) -> tuple[np.ndarray, int]:
    spectrum = np.fft.rfft(np.random.default_rng(len(samples)).normal(size=len(samples)))
    hertz = np.fft.rfftfreq(len(samples), 1 / RATE)
    noise = np.fft.irfft(spectrum * (hertz >= 20) / np.sqrt(hertz.clip(20)), len(samples))
    return samples + noise * samples.std() / noise.std() / 10 ** (decibels / 20), RATE


def as_whistle(samples: np.ndarray) -> tuple[np.ndarray, int]:
    """A pure tone that follows the singer's pitch and loudness, around a whistle's usual pitch."""
    from swift_f0 import SwiftF0

    found, time = SwiftF0(threads=1).detect(samples, RATE), np.arange(2 * len(samples)) / (2 * RATE)
    voiced = found.confidence >= 0.5
    hertz = found.pitch_hz[voiced] * WHISTLE_HERTZ / np.median(found.pitch_hz[voiced])
    phase = np.pi / RATE * np.cumsum(np.interp(time, found.timestamps[voiced], hertz))
    return np.sin(phase) * np.interp(
        time, found.timestamps, voiced * 10 ** (found.loudness_db / 20)
    ), 2 * RATE


def noise(arguments: argparse.Namespace, tunes: Index, _: Index) -> None:
    changes = {
        "as recorded": lambda samples: (samples, RATE),
        "pink noise, 10 dB SNR": with_pink_noise,
        "played 4 times as fast": lambda samples: (samples, 4 * RATE),
        "played 8 times as fast": lambda samples: (samples, 8 * RATE),
        "a whistle at the same tempo": as_whistle,
    }
    cases = []
    for case in read_cases(arguments, "sung"):
        with open(case.source, "rb") as file:
            cases.append(case._replace(source=decode_audio(file)))
    rows = (
        (name, *cells([outcome(tunes, case._replace(source=change(case.source)))[:3] for case in cases]))
        for name, change in changes.items()
    )
    print_table("Noise and whistles", ("sung", "queries", "MRR", "convincing and right", "and wrong"), rows)


def speed(arguments: argparse.Namespace, _: Index, corpus: Index) -> None:
    cases = read_cases(arguments, "sung")[:100]
    files = random.Random(0).sample(sorted(arguments.midi.rglob("*.mid")), len(cases))
    outcome(corpus, cases[0])  # loads the model and the kernels
    with warnings.catch_warnings(action="ignore"):
        times = [
            (
                cpu_timed(outcome, corpus, case)[1],
                cpu_timed(read_singing, case.source)[1],
                cpu_timed(pretty_midi.PrettyMIDI, str(file))[1],
            )
            for case, file in zip(cases, files, strict=True)
        ]
    medians = np.median(times, axis=0)
    names = ("a whole search", "its decoding, tracking and hearing", "pretty_midi opens a file")
    rows = [
        (name, f"{1000 * own:.0f}", f"{own / medians[-1]:.1f}")
        for name, own in zip(names, medians, strict=True)
    ]
    print_table("Speed", ("8 s in the corpus", "median ms of CPU", "in files"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hums", type=Path)
    for name in ("--tunes", "--corpus", "--midi"):
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--sample", type=int, help="queries of each set")
    parser.add_argument("--sets", nargs="+", default=["sung", "sung-pitch", "sung-anywhere", "sung-pop"])
    parser.add_argument("--only", action="append", choices=SECTIONS)
    arguments = parser.parse_args()
    for section in arguments.only or SECTIONS:
        globals()[section](arguments, Index.open(arguments.tunes), Index.open(arguments.corpus))


if __name__ == "__main__":
    main()
