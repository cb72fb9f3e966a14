"""Indexing and melody search, as ratios to the time that pretty_midi needs just to open the files.

    python -m benchmarks.indexing CORPUS QUERIES WORK

It leaves the indexes WORK/default and WORK/melody, both with patterns, for the other benchmarks.
"""

import argparse
import contextlib
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pretty_midi

from benchmarks.measuring import print_table, run_command, timed
from polyindex import Index
from polyindex.evaluation.queries import read_queries


def open_with_pretty_midi(path: Path) -> None:
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(Exception):  # it refuses some files
        pretty_midi.PrettyMIDI(str(path))


def compile_kernels(files: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run_command("index", *files[:: len(files) // 8], "--index", Path(folder) / "index")


def builds(corpus: Path, work: Path, profiles: list[str], peer_seconds: float) -> Iterator[list[str]]:
    for profile in profiles:
        seconds, peak = 0.0, 0.0
        for name, flags in (("words", ["--no-patterns"]), ("words and patterns", [])):
            run = run_command("index", corpus, "--index", work / profile, "--profile", profile, *flags)
            seconds, peak, info = seconds + run.seconds, max(peak, run.peak_mb), Index(work / profile).info()
            yield [
                f"`{profile}`, {name}",
                f"{seconds:.1f}",
                f"{seconds / peer_seconds:.3f}",
                f"{peak:,.0f}",
                f"{info['bytes'] / info['notes']:.1f}",
            ]


def searches(index: Index, folder: Path, peer_seconds: float) -> Iterator[list[str]]:
    def row(name: str, seconds: list[float]) -> list[str]:
        figures = np.percentile(seconds, [50, 95])
        return [name, *(f"{1000 * s:.1f}" for s in figures), *(f"{s / peer_seconds:.2f}" for s in figures)]

    everything = []
    for path in sorted(folder.glob("*.jsonl")):
        queries = list(read_queries(path).values())
        for query in queries:  # the target is for a warm index
            index.search(query)
        seconds = [timed(index.search, query)[1] for query in queries]
        everything += seconds
        yield row(f"`{path.stem}`", seconds)
    yield row("all", everything)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("corpus", "queries", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--every", type=int, default=8, help="pretty_midi opens one file in this many")
    parser.add_argument("--profile", action="append", help="default: default and melody")
    options = parser.parse_args()
    profiles = options.profile or ["default", "melody"]
    if any((options.work / profile).exists() for profile in profiles):
        parser.error(f"{options.work} already holds an index")
    files = sorted(options.corpus.rglob("*.mid"))
    compile_kernels(files)
    each = np.mean([timed(open_with_pretty_midi, path)[1] for path in files[:: options.every]])
    print(f"pretty_midi: {1000 * each:.1f} ms a file, {each * len(files):.0f} s for {len(files):,} files\n")
    print_table(
        "Indexing",
        ["profile", "seconds", "of pretty_midi's time", "peak MB", "bytes a note"],
        builds(options.corpus, options.work, profiles, each * len(files)),
    )
    print_table(
        "Melody search",
        ["set", "median ms", "p95 ms", "median, in files opened", "p95, in files opened"],
        searches(Index(options.work / profiles[0]), options.queries, each),
    )


if __name__ == "__main__":
    main()
