"""Our point-set algorithms against the stored outputs of PattDisc and posemir.

python -m benchmarks.discovery_reference PATTERNS/reference
"""

import argparse
import csv
import json
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np

from discovery import Fingerprinter, rated_patterns, sia, siar, siarct, siatec


def read_input(folder, name):
    """One of the reference point sets."""
    return np.loadtxt(folder / "inputs" / f"{name}.csv", np.int64, delimiter=",")


def written(points):
    """Points as the reference files write them."""
    return " ".join(f"{tick},{pitch}" for tick, pitch in np.asarray(points).tolist())


def parsed(text):
    """The reverse of `written`."""
    return np.array([pair.split(",") for pair in text.split()], np.int64).reshape(-1, 2)


def outline(points):
    """What all translates of a pattern share."""
    return written(points - points[0])


def trawler_of(algorithm):
    """The arguments that a name such as ``siarct-r1-a2_3-b5-lex`` stands for."""
    *_, a, b, region = algorithm.split("-")
    region = "hull" if region == "hull" else "lexicographic"
    return {"a": float(Fraction(a[1:].replace("_", "/"))), "b": int(b[1:]), "region": region}


def output_of(algorithm, points, r):
    """The patterns of an algorithm, each with the header that the reference gives it."""
    if algorithm.startswith("siarct"):
        return [(f"span={run.span}", run.points) for run in siarct(points, **trawler_of(algorithm))]
    if algorithm.startswith("rated"):
        rated = rated_patterns(points, **trawler_of(algorithm))
        return [(each.rating.value, points[each.indices]) for each in rated]
    if algorithm == "siatec":
        return [(tec.occurrences[:, 0], tec.pattern) for tec in siatec(points)]
    mtps = sia(points) if algorithm == "sia" else siar(points, r=r)
    return (("{},{}".format(*mtp.vector), mtp.points) for mtp in mtps)


def listing_agrees(path):
    """Whether we give the same patterns, and for PattDisc the same order."""
    peer, piece, algorithm = path.stem.split(".", 2)
    lines = path.read_text().splitlines()
    ours = output_of(algorithm, read_input(path.parent, piece), 3 if algorithm.endswith("r3") else 1)
    if algorithm.startswith("rated"):
        theirs = [float(line.split(",")[0].removeprefix("rating=")) for line in lines]
        return len(ours) == len(theirs) and np.allclose([rating for rating, _ in ours], theirs, atol=1e-9)
    if algorithm == "siatec":
        tecs = [[parsed(half) for half in line.split("|")] for line in lines]
        theirs = {(outline(pattern), len(translators) + 1) for pattern, translators in tecs}
        return theirs == {(outline(pattern), len(starts)) for starts, pattern in ours}
    mine = [f"{header}: {written(points)}" for header, points in ours]
    return mine == lines if peer == "pattdisc" else sorted(mine) == sorted(lines)


def histogram_agrees(path):
    """Whether the votes for the first 20 points are the same."""
    points, triples = read_input(path.parent, "gbns"), "triple" in path.name
    ticks = json.loads((path.parent / "inputs" / "meta.json").read_text())["gbns"]["ticks_per_crotchet"]
    ours = Fingerprinter(ticks, triples).histogram(points[:20], points[:100] if triples else points)
    return np.array_equal(np.transpose(ours), np.loadtxt(path, delimiter=","))


def checks(folder):
    """The name and the outcome of each comparison."""
    for path in sorted(folder.glob("p*.txt")):
        if "mirex" not in path.name:
            yield path.name, listing_agrees(path)
    for path in sorted(folder.glob("p*.csv")):
        yield path.name, histogram_agrees(path)
    for row in csv.DictReader((folder / "counts.csv").read_text().splitlines()):
        if row["peer"] == "posemir":
            ours = output_of(row["algorithm"], read_input(folder, row["piece"]), int(row["r"] or 1))
            sizes = [len(points) for _, points in ours]
            same = (len(sizes), sum(sizes)) == (int(row["patterns"]), int(row["total_points"]))
            yield f"posemir's counts: {row['piece']} {row['algorithm']} {row['r']}", same


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    outcomes = dict(checks(parser.parse_args().folder))
    for name, same in outcomes.items():
        print("equal  " if same else "DIFFERS", name)
    print(f"{sum(outcomes.values())} of {len(outcomes)} are equal")
    sys.exit(not all(outcomes.values()))
