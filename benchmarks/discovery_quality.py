"""Every preset and baseline on annotated music, by mir_eval; and the tuned presets with each piece left out.

python -m benchmarks.discovery_quality PATTERNS/jkupdd [--preset P]... [--leave-one-out] [--each]

The folder holds NAME.csv and NAME.truth.txt for each piece.
"""

import argparse
import time
from itertools import product
from pathlib import Path

import numpy as np

from corpus_tools.reading import read_notes
from discovery.motifs import Traits
from polyindex.patterns import mirex
from polyindex.patterns.finding import discover

PRESETS = (
    "default",
    "motifs",
    "paper",
    "sections",
    "cosiatec",
    "siatec-compress",
    "siatec-compress+segments",
)
MEASURES = ("establishment", "occurrence_0.75", "three_layer")
HEADING = f"{'':28} est. F1  est. P  est. R  occ. F1  3-layer F1  patterns  seconds  slowest"
CHOICES = {
    "default": [
        {"sections": {"min_size": size, "novelty": novelty}, "themes": {"fidelity": fidelity}}
        for size, novelty, fidelity in product((40, 60, 80), (0.25, 0.5, 0.75), (0.5, 0.6, 0.7))
    ],
    "motifs": [
        *({"motifs": {"count": count}} for count in (12, 18, 24)),
        *({"motifs": {"overlap": overlap}} for overlap in (0.7, 0.9)),
        *({"motifs": {"weights": {trait: 0}}} for trait in Traits.__annotations__),
    ],
}


def evaluate(notes, truth, preset, **overrides):
    """One row of the table for one piece."""
    name, _, segments = preset.partition("+")
    started = time.process_time()
    patterns = discover(notes, name, segments=bool(segments), **overrides)
    seconds = time.process_time() - started
    established, occurring, layered = mirex.measure(patterns, truth, MEASURES).values()
    parts = [established[part] for part in ("f1", "precision", "recall")]
    return [*parts, occurring["f1"], layered["f1"], len(patterns), seconds]


def show(name, rows):
    """The means over pieces."""
    line = "{:28} {:7.3f} {:7.3f} {:7.3f} {:8.3f} {:11.3f} {:9.1f} {:8.2f} {:8.2f}"
    print(line.format(name, *np.mean(rows, axis=0), np.max(rows, axis=0)[-1]), flush=True)


def left_out(pieces, preset):
    """Score each piece with the choice of settings that gives the other pieces the best three-layer F1."""
    choices = CHOICES[preset]

    def three_layer(notes, truth, choice):
        return mirex.measure(discover(notes, preset, **choice), truth, ["three_layer"])["three_layer"]["f1"]

    table = np.array([[three_layer(*piece, choice) for choice in choices] for piece in pieces])
    winners = (table.sum(axis=0) - table).argmax(axis=1)
    return [evaluate(*piece, preset, **choices[best]) for piece, best in zip(pieces, winners, strict=True)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--preset", action="append", help="the default is all of them")
    parser.add_argument("--leave-one-out", action="store_true", help="for default and motifs")
    parser.add_argument("--each", action="store_true", help="print a line for each piece")
    arguments = parser.parse_args()
    paths = sorted(arguments.folder.glob("*.csv"))
    pieces = [(read_notes(path), mirex.read_listing(path.with_suffix(".truth.txt"))) for path in paths]
    print(HEADING)
    for preset in arguments.preset or PRESETS:
        discover(pieces[0][0].take(slice(400)), preset.partition("+")[0])  # loads the kernels
        rows = [evaluate(*piece, preset) for piece in pieces]
        if arguments.each:
            for path, row in zip(paths, rows, strict=True):
                show(f"  {path.stem}", [row])
        show(preset, rows)
        if arguments.leave_one_out and preset in CHOICES:
            show(f"{preset}, leave-one-out", left_out(pieces, preset))
