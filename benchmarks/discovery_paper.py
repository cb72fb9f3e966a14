"""The experiments of Collins, Arzt, Flossmann and Widmer (2013): their Figures 1 to 4.

python -m benchmarks.discovery_paper PATTERNS/paper-pieces PATTERNS/jkupdd [--plots FOLDER]

The first folder holds DCML's note tables of Mozart's K331 and Beethoven's op. 7, and the Chopin Institute's
two kern editions of op. 62 no. 2.
"""

import argparse
import csv
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np

from corpus_tools.reading import read_notes
from discovery import Fingerprinter, categorise, p2_scores, point_set, rated_patterns, siarct
from discovery.mtps import mtps_by_band, ranked_vectors
from discovery.points import Packing
from discovery.trawling import compact_runs
from polyindex.patterns import mirex, plots
from polyindex.patterns.finding import load_preset
from polyindex.patterns.textures import texture_of

TICKS = 48  # in a crotchet
QUAVER, BAR_OF_K331 = TICKS // 2, 3 * TICKS
SECTION = 50  # notes
END = 10**4
# In crotchets: the stretches of op. 7 in the order in which they are played, and its repeated sections.
# The note tables carry no repeat signs, so these are model-labelled. The second movement has no repeat.
OP_7 = {
    1: ([(0, 408), (0, END)], [(0, 408)]),
    3: ([(0, 72), (0, 285), (72, 333), (285, 448), (0, 285)], [(0, 72), (72, 285), (285, 333), (0, 285)]),
    4: ([(0, 145), (129, 141), (145, 181), (147, 179), (181, END)], [(129, 141), (147, 179)]),
}


def read_table(path, keep=lambda row: True):
    """The points of a DCML note table. Grace notes and the far ends of ties are left out."""
    return point_set(
        [
            (
                round(Fraction(row["quarterbeats_all_endings"]) * TICKS),
                32 + 7 * int(row["octave"]) + "CDEFGAB".index(row["name"][0]),
            )
            for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t")
            if row["tied"] in ("", "1") and float(row["duration_qb"]) and keep(row)
        ]
    )


def between(points, start, stop):
    """The points from tick `start` up to `stop`, counted from `start`."""
    return points[(points[:, 0] >= start) & (points[:, 0] < stop)] - (start, 0)


def variation(folder, pictures):
    """Figure 1: the theme's best pattern in bars 1-8 of Variation II. As there, times are in quavers."""
    whole = read_table(folder / "K331-1.notes.tsv")
    top = read_table(folder / "K331-1.notes.tsv", lambda row: row["staff"] == "1")
    theme = between(whole, 0, 8 * BAR_OF_K331)
    pattern = theme[rated_patterns(theme)[0].indices]
    print(
        f"K331: the top-rated pattern has {len(pattern)} points, at quavers {pattern[[0, -1], 0] // QUAVER}"
    )
    print(f"{'texture':26}  matcher       bar 1  best elsewhere  deviations above the rest")
    panels = {}
    # The points that the paper names in its pattern end at quaver 12.
    for (texture, points), last in product((("full", whole), ("top staff", top)), (20, 12)):
        query = between(pattern[(pattern[:, None] == points).all(axis=2).any(axis=1)], 0, last * QUAVER + 1)
        passage = between(points, 36 * BAR_OF_K331, 44 * BAR_OF_K331)
        name = f"{texture}, quavers 0 to {last}"
        panels[name] = {
            "fingerprints": Fingerprinter(QUAVER).scores(query, passage),
            "P2": plots.by_crotchet(*p2_scores(query, passage), QUAVER),
        }
        for matcher, (times, scores) in panels[name].items():
            first, rest = scores[times == 0][0], scores[(times > 0) & (times != 24)]  # bar 5 is a variant too
            height = (first - rest.mean()) / rest.std()
            print(f"{name:26}  {matcher:12}  {first:5.2f}  {rest.max():14.2f}  {height:10.1f}")
    if pictures:
        plots.score_curves(panels, "quavers").savefig(pictures / "figure-1c.png")


def nocturne(path, pictures):
    """Figures 2 and 3: the categories, and the pattern of the opening theme that comes back in bar 27."""
    notes, preset = read_notes(path), load_preset("paper")
    texture = texture_of(notes, preset)
    points, fingerprinter = texture.points, Fingerprinter(texture.ticks)
    rated = rated_patterns(points)
    categories = categorise([points[each.indices] for each in rated], fingerprinter=fingerprinter)
    counts = f"{len(siarct(points))} trawled, {len(rated)} distinct, {len(categories)} categories"
    print(f"\n{path.name}: {len(points)} points; {counts}")
    for rank, category in enumerate(categories, 1):
        exemplar = rated[category[0]]
        bars = notes.bar[texture.notes[exemplar.anchors]]
        if {1, 27} <= set(bars.tolist()):
            times, scores = fingerprinter.scores(points[exemplar.indices], points)
            places = notes.timeline.beats_to_bars(times)[0]
            best = {bar: round(float(scores[places == bar].max()), 2) for bar in (9, 25, 27, 58, 60)}
            print(f"  exemplar {rank}, {len(exemplar.indices)} points: exact in bars {bars}; scores {best}")
            for name, series in (("scores", scores), ("squared", scores**2)):
                print(f"  {name}: mean {series.mean():.3f}, standard deviation {series.std():.3f}")
    if pictures:
        plots.similarity_matrices(notes, preset).savefig(pictures / f"figure-3-{path.stem}.png")


def unfolded(points, played, sections):
    """The piece as played, and for each section its occurrences as indices."""
    starts = TICKS * np.cumsum([0, *(stop - start for start, stop in played[:-1])])
    stretches = list(zip(played, starts, strict=True))
    piece = np.concatenate(
        [between(points, TICKS * a, TICKS * b) + np.array([at, 0]) for (a, b), at in stretches]
    )
    return piece, [
        [
            np.arange(*piece[:, 0].searchsorted([at + TICKS * (start - a), at + TICKS * (stop - a)]))
            for (a, b), at in stretches
            if a <= start and stop <= b
        ]
        for start, stop in sections
    ]


def annotated(path):
    """A JKUPDD piece, and its annotated patterns that are as large as sections."""
    notes = read_notes(path)
    texture = texture_of(notes, load_preset("sections"))
    kept = zip(notes.beat.round(3)[texture.notes].tolist(), notes.pitch[texture.notes].tolist(), strict=True)
    index = {note: number for number, note in enumerate(kept)}
    truth = [
        [
            [index[key] for beat, pitch in each if (key := (round(beat, 3), pitch)) in index]
            for each in pattern
        ]
        for pattern in mirex.read_listing(path.with_suffix(".truth.txt"))
    ]
    return texture.points, [pattern for pattern in truth if len(pattern[0]) >= SECTION]


def likeness(found, truth, count):
    """The establishment matrix: mir_eval is too slow for SIA's hundreds of thousands of patterns."""
    found, matrix = found.packed(), np.zeros((len(truth), len(found)))
    for row, pattern in zip(matrix, truth, strict=True):
        for occurrence in pattern if len(found) else ():
            inside = np.bincount(occurrence, minlength=count) > 0
            shared = np.add.reduceat(inside[found.members], found.starts, dtype=np.int64)
            np.maximum(row, shared / np.maximum(found.sizes, inside.sum()), out=row)
    return matrix


def compare(piece, truth):
    """Figure 4 for one piece: output size, then exact and establishment precision and recall."""
    keys = Packing(piece).pack(piece)
    bands = [(v, mtps.sizes, likeness(mtps, truth, len(piece))) for v, mtps in mtps_by_band(keys)]
    vectors, sizes, matrix = (np.concatenate(column, axis=-1) for column in zip(*bands, strict=True))
    listed, large = np.isin(vectors, ranked_vectors(keys, 1)), sizes >= SECTION
    outputs = {
        "SIA": matrix,
        "SIAR": matrix[:, listed],
        "SIA (50+)": matrix[:, large],
        "SIAR (50+)": matrix[:, listed & large],
        "SIARCT": likeness(compact_runs(piece, r=1, a=1, b=SECTION).subsets, truth, len(piece)),
    }
    for name, scores in outputs.items():
        ours, theirs = scores.max(axis=0), scores.max(axis=1)
        yield name, (len(ours), (ours == 1).mean(), (theirs == 1).mean(), ours.mean(), theirs.mean())


def repeated_sections(folder, jkupdd):
    """Figure 4. The fugue of JKUPDD has no section."""
    pieces = {path.stem: annotated(path) for path in sorted(jkupdd.glob("*.csv"))}
    for movement, form in OP_7.items():
        pieces[f"op. 7, movement {movement}"] = unfolded(
            read_table(folder / f"04-{movement}.notes.tsv"), *form
        )
    results = {name: dict(compare(piece, truth)) for name, (piece, truth) in pieces.items() if truth}
    means = {
        name: np.mean([each[name] for each in results.values()], 0) for name in next(iter(results.values()))
    }
    print(f"\n{'piece':22} algorithm   patterns  exact P  exact R  est. P  est. R")
    for piece, rows in (results | {"mean": means}).items():
        for name, row in rows.items():
            print("{:22} {:10} {:9,.0f} {:8.3f} {:8.3f} {:7.3f} {:7.3f}".format(piece, name, *row))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pieces", type=Path)
    parser.add_argument("jkupdd", type=Path)
    parser.add_argument("--plots", type=Path, help="an existing folder for Figures 1C and 3")
    arguments = parser.parse_args()
    variation(arguments.pieces, arguments.plots)
    for edition in sorted(arguments.pieces.glob("062-1-*-002.krn")):
        nocturne(edition, arguments.plots)
    repeated_sections(arguments.pieces, arguments.jkupdd)
