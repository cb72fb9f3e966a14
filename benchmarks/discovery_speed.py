"""What discovery costs: SIARCT beside a plain numpy SIA, `default` on a corpus, and a very long piece.

python -m benchmarks.discovery_speed PATTERNS/reference CORPUS [--sample 200]
"""

import argparse
import random
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pretty_midi

from benchmarks.discovery_reference import read_input
from benchmarks.measuring import cpu_timed
from corpus_tools.notes import Notes
from corpus_tools.reading import read_notes
from discovery import siarct
from polyindex.patterns.finding import find_patterns, load_preset

LONG = 100_000  # notes


def numpy_sia(points):
    """Sort all differences, and find where each MTP starts."""
    keys = points @ (256, 1)
    origins, targets = np.triu_indices(len(keys), 1)
    differences = keys[targets] - keys[origins]
    order = np.argsort(differences, kind="stable")
    return origins[order], np.flatnonzero(np.diff(differences[order], prepend=0))


def algorithms(folder):
    """The median of several warm runs."""
    print("input  points  patterns  SIARCT ms  numpy SIA ms  ratio")
    for name, runs in (("bach", 21), ("chop", 11), ("big", 3)):
        points = read_input(folder, name)
        count = len(siarct(points))
        ours, plain = (
            1000 * np.median([cpu_timed(f, points)[1] for _ in range(runs)]) for f in (siarct, numpy_sia)
        )
        print(f"{name:5}  {len(points):6}  {count:8}  {ours:9.1f}  {plain:12.1f}  {plain / ours:5.1f}")


def collection(paths):
    """Means over the pieces."""
    preset, rows = load_preset(), []
    for path in paths:
        notes = read_notes(path)
        patterns, cost = cpu_timed(find_patterns, notes, preset)
        opening = cpu_timed(pretty_midi.PrettyMIDI, str(path))[1]
        rows.append(
            (1000 * cost, 1000 * opening, len(patterns), sum(each.size for each in patterns), len(notes))
        )
    cost, opening, count, kept, notes = np.mean(rows[1:], axis=0)  # the first loads the kernels
    print(
        f"\ndefault on {len(rows) - 1} pieces: {cost:.1f} ms each; pretty_midi opens one in {opening:.1f} ms"
    )
    print(f"{count:.1f} exemplars a piece, with {kept / notes:.0%} of its notes")


def long_piece(kind, preset, paths):
    """Run in a process of its own, so that the peak of memory is this piece's."""
    if kind == "one bar over and over":
        notes = Notes.of(np.arange(LONG) / 8, np.resize([60, 64, 67, 72, 67, 64, 62, 59], LONG), 1 / 8)
    else:
        onsets, pitches = np.empty(0), np.empty(0)
        for piece in map(read_notes, paths):
            onsets = np.append(onsets, piece.onset + onsets.max(initial=0) + 1)
            pitches = np.append(pitches, piece.pitch)
            if len(onsets) >= LONG:
                break
        notes = Notes.of(onsets[:LONG], pitches[:LONG])
    patterns, cost = cpu_timed(find_patterns, notes, load_preset(preset))
    megabytes = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return f"{preset:7}  {kind:21}  {len(notes):7,}  {cost:7.1f}  {megabytes:7.0f}  {patterns.limited}"


def long_pieces(paths):
    """Time and memory, interpreter included."""
    print(f"\npreset   {'piece':21}    notes  seconds  peak MB  limited")
    for preset in ("default", "motifs", "paper"):
        for kind in ("pieces end to end", "one bar over and over"):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                print(pool.submit(long_piece, kind, preset, paths).result(), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reference", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sample", type=int, default=200)
    arguments = parser.parse_args()
    sample = random.Random(0).sample(sorted(arguments.corpus.rglob("*.mid")), arguments.sample + 1)
    warnings.filterwarnings("ignore", module="pretty_midi")
    algorithms(arguments.reference)
    collection(sample)
    long_pieces(sample)
