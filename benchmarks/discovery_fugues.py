"""The `default` preset on fugues of the Well-Tempered Clavier, and on performances of them.

python -m benchmarks.discovery_fugues WILD/classical/Bach CORPUS/asap/Bach/Fugue [--each]

The first folder is that of GitHub's mevers303/composer-classifier. The spans below are model-labelled.
They name one statement of each pattern, so the establishment measures are lower bounds.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import mir_eval.pattern as mir
import numpy as np

from corpus_tools.reading import read_notes
from polyindex.patterns import mirex
from polyindex.patterns.finding import discover

# The first and last onsets, in crotchets, of the subject and then of each regular countersubject, all in the
# voice that opens the fugue. Left out are the files of Book II that do not give each voice a track.
BOOK_1 = (
    "0.5-6, 0.5-8 8.5-16 26.5-32, 1.5-8 9-16 17-24, 0-12, 1-4, 0.5-6 7.25-12, 0-6 8.5-14, 0-10, "
    "1.5-6 6.25-10, 0-6.5 7.25-12, 1-6 7-12, 1-12 12.5-24 26.5-36, 0.5-8 8.75-16, 1-18 21.5-33, "
    "0-12 15.5-24, 0.5-6 8.5-12, 1-4, 1-8 8.5-16 17-24, 0-7, 0.5-12, 0.5-12 12.75-24 26.25-36, 0-8, "
    "0.5-8 9.5-16.5, 0.5-12 12.75-24"
)
BOOK_2 = {
    **{2: "0.5-4", 3: "0.5-4", 4: "0-5", 5: "0.5-6", 6: "0-8 10.25-16", 7: "0-24", 17: "0.5-8 9-14.5"},
    **{18: "0-12 13-24", 19: "0.5-6", 20: "1-8 10.5-16", 21: "0.5-12", 22: "0-24 25-48", 23: "0-12 17-28"},
    **{24: "1-9 9.25-18"},
}
FILE_NUMBERS = "1 2 3 4 5 6 7 8 9 X_ X1 X2 X3 X4 X5 X6 X7 X8 X9 XX_ XX1 XX2 XX3 XX4"
SLACK = 0.06  # crotchets; some files lag behind their grid


def labelled(folder):
    """Each labelled fugue's book, number, file and spans."""
    for number, (name, spans) in enumerate(zip(FILE_NUMBERS.split(), BOOK_1.split(", "), strict=True), 1):
        yield "I", number, next(folder.glob(f"Bwv846-869*/WT1_{name}B.MID")), spans
    for number, spans in BOOK_2.items():
        yield "II", number, next(folder.glob(f"Bwv870-893*/Wtcii{number:02}b.mid")), spans


def truth_of(notes, spans):
    """The spans as a MIREX listing."""
    opening = (notes.track == notes.track[0]) & (notes.channel == notes.channel[0])
    voice = list(zip(notes.beat[opening].round(5).tolist(), notes.pitch[opening].tolist(), strict=True))
    bounds = [[float(end) for end in span.split("-")] for span in spans.split()]
    return [[[note for note in voice if low - SLACK <= note[0] <= high + SLACK]] for low, high in bounds]


def scores(folder, each):
    """Establishment by book. Discovery is not shown the voices."""
    books = defaultdict(list)
    for book, number, path, spans in labelled(folder):
        notes = read_notes(path)
        patterns = discover(replace(notes, track=0 * notes.track, channel=0 * notes.channel))
        truth, found = truth_of(notes, spans), mirex.listing(patterns)
        recalls = [mir.establishment_FPR([pattern], found)[2] if found else 0 for pattern in truth]
        books[book].append((*mir.establishment_FPR(truth, found), recalls[0]) if found else (0, 0, 0, 0))
        if each:
            beats = notes.beat.round(1)
            places = [
                f"{p.kind[:3]} {beats[p.indices[0]]:g}-{beats[p.indices[-1]]:g} x{len(p.occurrences)}"
                for p in sorted(patterns, key=lambda pattern: pattern.indices[0])
            ]
            print(book, number, np.round(recalls, 2), spans, "|", ", ".join(places))
    print("book  fugues  establishment F1  precision  recall  subject alone")
    for book, rows in books.items():
        print("{:4}  {:6}  {:16.3f}  {:9.3f}  {:6.3f}  {:13.3f}".format(book, len(rows), *np.mean(rows, 0)))


def performances(folder, each):
    """How often a performance yields a subject, and whether it is as long as in the others of its work."""
    rows = []
    for work in sorted(folder.iterdir()):
        subjects = [
            next(((p.size, len(p.occurrences)) for p in discover(path) if p.kind == "subject"), (0, 0))
            for path in sorted(work.glob("*.mid"))
        ]
        usual = np.median([size for size, _ in subjects if size] or [0])
        rows += [(size > 0, size > 0 and abs(size - usual) <= usual / 5) for size, _ in subjects]
        if each:
            print(work.name, " ".join(f"{size}x{entries}" for size, entries in subjects))
    found, agreeing = np.mean(rows, axis=0)
    print(f"{len(rows)} performances: {found:.1%} have a subject, {agreeing:.1%} one of about the usual size")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scores", type=Path)
    parser.add_argument("performances", type=Path)
    parser.add_argument("--each", action="store_true", help="print a line for each fugue")
    arguments = parser.parse_args()
    scores(arguments.scores, arguments.each)
    performances(arguments.performances, arguments.each)
