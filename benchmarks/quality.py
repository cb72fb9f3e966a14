"""Retrieval quality on labelled queries, as Markdown tables.

    python -m benchmarks.quality QUERIES --index DIR --paper-index DIR [--only SECTION]... [--sets SET...]

QUERIES holds NAME.jsonl and NAME.qrels for each set, and qrels alone for the sets named versions-*.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.measuring import print_table
from polyindex import Index
from polyindex.evaluation import Report, Result, evaluate
from polyindex.evaluation.queries import read_queries
from polyindex.evaluation.text import format_ms
from polyindex.search.options import MATCHES

# Table 1 of Doraisamy and Rüger (2003): the row, our method, and their W.A. (per cent) and MRR.
TABLE_1 = (
    ("PR4", "bm25:all", 52, 0.63),
    ("PR4ENV", "bm25:env", 62, 0.66),
    ("PPR4 Sum", "sum:all", 48, 0.57),
    ("PPR4 Nested", "nested:all", 58, 0.70),
    ("PPR4 AND", "and:all", 49, 0.56),
    ("PPR4 OR", "or:all", 62, 0.61),
    ("PPR4ENV Sum", "sum:env", 62, 0.62),
    ("PPR4ENV Nested", "nested:env", 62, 0.66),
    ("PPR4ENV AND", "and:env", 56, 0.65),
    ("PPR4ENV OR", "or:env", 56, 0.62),
)
# Krumhansl and Kessler's key profiles, from the tonic up.
MAJOR = (6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88)
MINOR = (6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17)
MAJOR_DEGREES, MINOR_DEGREES = (4, 9, 11), (3, 8, 10)  # the third, sixth and seventh, in semitones
MELODY_SETS = ("themes", "piano-top", "piano-inner", "piano-sloppy", "pop", "pop-sloppy")
COLUMNS = ("queries", "MRR", "95% interval", "weighted P@15", "median ms", "p95 ms")


def swap_mode(notes: list[list[float]]) -> list[list[float]]:
    """The melody in minor if its likeliest key is major, and the other way round."""
    onsets, pitches, durations = np.array(notes).T
    weights = np.bincount(pitches.astype(int) % 12, durations, 12)
    fits = [
        np.corrcoef(np.roll(mode, tonic), weights)[0, 1] for mode in (MAJOR, MINOR) for tonic in range(12)
    ]
    is_minor, tonic = divmod(int(np.argmax(fits)), 12)
    moves = np.isin((pitches - tonic) % 12, MINOR_DEGREES if is_minor else MAJOR_DEGREES)
    return np.column_stack([onsets, pitches + moves * (1 if is_minor else -1), durations]).tolist()


def figures(result: Result) -> list[str]:
    return [
        f"{len(result.rows)}" + (f" ({result.failed} not run)" if result.failed else ""),
        f"{result.mrr:.3f}",
        "{:.2f}–{:.2f}".format(*result.intervals["mrr"]),
        f"{result.weighted_precision_at_15:.3f}",
        format_ms(result.median_ms),
        format_ms(result.p95_ms),
    ]


class Bench:
    """Each method prints one section."""

    def __init__(self, folder: Path, index: Index, jobs: int, sets: list[str]) -> None:
        self.folder, self.index, self.jobs, self.sets = folder, index, jobs, sets

    def _run(self, name: str, **options: object) -> Report:
        queries = options.pop("queries", self.folder / f"{name}.jsonl")
        return evaluate(self.index, queries, self.folder / f"{name}.qrels", jobs=self.jobs, **options)

    def paper(self) -> None:
        reports = [self._run(name, methods=[row[1] for row in TABLE_1]) for name in self.sets]

        def cells(method: str) -> list[str]:
            results = (report[method] for report in reports)
            return [f"{100 * each.weighted_precision_at_15:.0f} / {each.mrr:.2f}" for each in results]

        print_table(
            "The paper's Table 1: W.A. (%) / MRR",
            ["index and query", "`--method`", "paper", *(f"`{name}`" for name in self.sets)],
            ([row, f"`{method}`", f"{wa} / {mrr:.2f}", *cells(method)] for row, method, wa, mrr in TABLE_1),
        )

    def melody(self) -> None:
        rows = ([f"`{name}`", *figures(self._run(name)[0])] for name in self.sets)
        print_table("The melody method", ["set", *COLUMNS], rows)

    def match(self) -> None:
        report = self._run("themes", methods=[f"melody:{match}" for match in MATCHES])
        rows = [[f"`{result.settings.options.match}`", *figures(result)] for result in report]
        themes = read_queries(self.folder / "themes.jsonl")
        swapped = {name: swap_mode(notes) for name, notes in themes.items()}
        report = self._run("themes", queries=swapped, methods=["melody:diatonic", "melody:both"])
        rows += [[f"`{result.settings.options.match}`, mode swapped", *figures(result)] for result in report]
        print_table("Kinds of match, on `themes`", ["`--match`", *COLUMNS], rows)

    def patterns(self) -> None:
        rows = (
            [
                f"`{where}`" if where else "none",
                *figures(self._run("themes", method="patterns", where=where)[0]),
            ]
            for where in (None, "size:<=64")
        )
        print_table("Searching patterns, on `themes`", ["`--where`", *COLUMNS], rows)
        owners, folders = {pattern.piece for pattern in self.index.patterns()}, defaultdict(list)
        for piece in self.index.pieces():
            folders[piece.id.partition("/")[0]].append(piece.id in owners)
        rows = ([name, f"{np.mean(flags):.1%}"] for name, flags in folders.items())
        print_table("Pieces with an exemplar", ["folder", "share"], rows)

    def similar(self) -> None:
        names = ("versions-band", "versions-piano")  # the folk tunes are another collection
        rows = ([f"`{name}`", *figures(self._run(name, queries=None, method="similar")[0])] for name in names)
        print_table("Other versions of a piece", ["set", *COLUMNS], rows)


def main() -> None:
    sections = ("paper", "melody", "match", "patterns", "similar")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--index", type=Path, help="an index with the default profile and its patterns")
    parser.add_argument("--paper-index", type=Path, help="an index with the paper profile")
    parser.add_argument(
        "--only", action="append", choices=sections, help="default: all that have their index"
    )
    parser.add_argument("--jobs", type=int, default=1, help="more processes disturb the times")
    parser.add_argument("--sets", nargs="+", default=MELODY_SETS, help="default: %(default)s")
    options = parser.parse_args()
    folders = {name: options.paper_index if name == "paper" else options.index for name in sections}
    chosen = options.only or [name for name in sections if folders[name]]
    if not chosen or not all(folders[name] for name in chosen):
        parser.error("the section paper needs --paper-index, and the others need --index")
    if not (options.queries / "themes.jsonl").is_file():
        parser.error(f"{options.queries} has no themes.jsonl")
    for name in chosen:
        with Index.open(folders[name]) as index:
            getattr(Bench(options.queries, index, options.jobs, options.sets), name)()


if __name__ == "__main__":
    main()
