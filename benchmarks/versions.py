"""Whole-piece search and duplicates: quality and speed, as Markdown tables.

    python -m benchmarks.versions QUERIES --index DIR [--corpus DIR] [--only SECTION]...

The index holds the folders asap, pop909 and band. QUERIES holds pop.jsonl, themes.jsonl and versions-*.qrels.
The sections copies and split need no labels, so they take any index.
With --corpus, the folder that was indexed, the time of `duplicates` is set against that of indexing.
"""

import argparse
import random
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import combinations
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.measuring import cpu_timed, print_table
from polyindex import Index
from polyindex.evaluation.queries import read_queries
from polyindex.versions.results import Cluster
from tests.music import tune

LABELLED = ("asap", "pop909")  # in these, a work is a folder
PASSAGE_NOTES = (16, 32, 64, 128)
SAMPLE = 40


def work_of(piece_id: str) -> str:
    """ASAP keeps the performances with and without repeats in folders of their own."""
    return re.sub(r"_(no_\w*)?repeat$", "", piece_id.rpartition("/")[0])


def is_other_work(one: str, other: str) -> bool:
    return one.startswith(LABELLED) and other.startswith(LABELLED) and work_of(one) != work_of(other)


def median_ms(search: Callable[[Any], object], queries: Sequence[Any]) -> float:
    search(queries[0])
    return 1000 * median(cpu_timed(search, query)[1] for query in queries)


class Bench:
    """Each public method prints one section."""

    def __init__(self, folder: Path, index: Index, corpus: Path | None) -> None:
        self.folder, self.index, self.corpus = folder, index, corpus
        self.ids = [piece.id for piece in index.pieces()]

    def _pairs(self, name: str) -> list[list[str]]:
        return [line.split()[::2] for line in (self.folder / f"{name}.qrels").read_text().splitlines()]

    @cached_property
    def _timed_clusters(self) -> tuple[list[Cluster], float]:
        return cpu_timed(self.index.duplicates, jobs=1)

    def speed(self) -> None:
        melodies = [read_queries(self.folder / f"{name}.jsonl").values() for name in ("themes", "pop")]
        melody = median_ms(self.index.search, [query for queries in melodies for query in queries])
        sets = {
            f"`{name}`": sorted({query for query, _ in self._pairs(name)})
            for name in ("versions-piano", "versions-band")
        }
        first = cpu_timed(self.index.similar, sets["`versions-band`"][0])[1]
        sets["every 25th piece"] = self.ids[::25]
        times = {name: median_ms(self.index.similar, queries) for name, queries in sets.items()}
        print_table(
            f"`similar` against a melody search ({melody:.1f} ms); the first in a process took {first:.1f} s",
            ["queries", "median CPU ms", "ratio"],
            ([name, f"{ms:.1f}", f"{ms / melody:.1f}"] for name, ms in times.items()),
        )

    def duplicates(self) -> None:
        clusters, seconds = self._timed_clusters
        joined = {pair for cluster in clusters for pair in combinations(sorted(cluster.ids), 2)}
        labelled = [pair for pair in joined if all(each.startswith(LABELLED) for each in pair)]
        wrong = Counter(tuple(map(work_of, pair)) for pair in labelled if is_other_work(*pair))
        rows = [["clusters", f"{len(clusters):,}"], ["CPU seconds", f"{seconds:.1f}"]]
        if self.corpus:
            with tempfile.TemporaryDirectory() as folder, Index.create(folder) as fresh:
                indexing = cpu_timed(fresh.add, self.corpus, patterns=False, jobs=1)[1]
            rows.append(
                [f"ratio to indexing without patterns ({indexing:.1f} s)", f"{seconds / indexing:.2f}"]
            )
        for part in LABELLED:
            sizes = Counter(work_of(each) for each in self.ids if each.startswith(part)).values()
            found = sum(pair[0].startswith(part) and not is_other_work(*pair) for pair in labelled)
            rows.append(
                [f"{part}: pairs of versions joined", _share(found, sum(n * (n - 1) // 2 for n in sizes))]
            )
        band = {tuple(sorted(pair)) for pair in self._pairs("versions-band")}
        rows.append(["`versions-band`: pairs joined", _share(len(band & joined), len(band))])
        rows.append(["joined pairs that are of different works", _share(wrong.total(), len(labelled))])
        print_table("`duplicates`", ["measure", "value"], rows)
        print_table(
            "Joined, but labelled as different works",
            ["works", "pairs", "best score", "relation"],
            ([" and ".join(works), count, *self._closest(*works)] for works, count in sorted(wrong.items())),
        )

    def _closest(self, work: str, other: str) -> tuple[str, str]:
        hits = [hit for each in self.ids if work_of(each) == work for hit in self.index.similar(each)]
        best = max((hit for hit in hits if work_of(hit.id) == other), key=lambda hit: hit.score, default=None)
        return (f"{best.score:.2f}", best.relation) if best else ("", "through a third")

    def copies(self) -> None:
        members = [member for cluster in self._timed_clusters[0] for member in cluster.members]
        spares = {member.id: member for member in members if member.copy_of}
        confirmed = sum(
            (hit.id, hit.relation, hit.score) == (spare.copy_of, "copy", spare.score)
            for spare in spares.values()
            if spare.copy_of not in spares
            for hit in self.index.similar(spare.id, top=50)
        )
        rows = [["a copy of that kept file with that score, by `similar`", _share(confirmed, len(spares))]]
        print_table("Rows with a `copy_of`", ["measure", "value"], rows)

    def split(self) -> None:
        placements, seconds = cpu_timed(self.index.split, 0.1, 0.1, jobs=1)
        sides, groups = {row.id: row.side for row in placements}, Counter(row.group for row in placements)
        tests = [piece for piece, side in sides.items() if side == "test"]
        rows = [["CPU seconds", f"{seconds:.0f}"], ["groups", f"{len(groups):,}"]]
        rows.append(["pieces in the largest", f"{max(groups.values()):,}"])
        rows += [[side, _share(size, len(sides))] for side, size in Counter(sides.values()).most_common()]
        for top in (15, 100):
            leaky = sum(
                any(hit.is_leak and sides[hit.id] != "test" for hit in self.index.similar(piece, top=top))
                for piece in tests
            )
            rows.append([f"test pieces with a leak, by `similar --top {top}`", _share(leaky, len(tests))])
        print_table("`split --test 0.1 --validation 0.1`", ["measure", "value"], rows)

    def passages(self) -> None:
        rng, rows = random.Random(0), []
        for part, wrong_notes in (("asap", 0), ("asap", 0.1), ("pop909", 0), ("pop909", 0.1), ("band", 0)):
            sources = rng.sample([each for each in self.ids if each.startswith(part)], SAMPLE)
            cells, strangers = [], 0
            for count in PASSAGE_NOTES:
                listed = convincing = 0
                for source in sources:
                    hits = self.index.similar(self._plant(source, count, wrong_notes, rng))
                    is_labelled = source.startswith(LABELLED)
                    own = [
                        h
                        for h in hits
                        if h.id == source or (is_labelled and work_of(h.id) == work_of(source))
                    ]
                    listed, convincing = listed + bool(own), convincing + any(hit.convincing for hit in own)
                    strangers += any(hit.convincing and is_other_work(source, hit.id) for hit in hits)
                cells.append(f"{listed / SAMPLE:.0%} / {convincing / SAMPLE:.0%}")
            stray = f"{strangers / SAMPLE / len(PASSAGE_NOTES):.0%}" if part in LABELLED else ""
            rows.append([part, f"{wrong_notes:.0%}", *cells, stray])
        print_table(
            "A passage planted in a random tune: source listed / convincing",
            ["source", "wrong notes", *(f"{count} notes" for count in PASSAGE_NOTES), "another work too"],
            rows,
        )

    def _plant(self, source: str, count: int, wrong_notes: float, rng: random.Random) -> list[Any]:
        """Consecutive notes of all parts, in another key and tempo, between two random tunes."""
        notes, before = self.index.notes(source), tune(rng.random(), 40)
        first = rng.randrange(max(len(notes) - count, 1))
        stretch, shift = rng.uniform(0.8, 1.25), rng.randint(-5, 5)
        passage = [
            (
                before[-1][0] + 1 + (notes.onset[note] - notes.onset[first]) * stretch,
                int(notes.pitch[note]) + shift + rng.choice((-2, -1, 1, 2)) * (rng.random() < wrong_notes),
                notes.duration[note] * stretch,
            )
            for note in range(first, min(first + count, len(notes)))
        ]
        return before + passage + tune(rng.random(), 40, passage[-1][0] + 1)


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.2%} ({part:,} of {whole:,})"


def main() -> None:
    sections = ("speed", "duplicates", "copies", "split", "passages")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--index", type=Path, required=True)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--only", action="append", choices=sections, help="default: all")
    options = parser.parse_args()
    with Index.open(options.index) as index:
        bench = Bench(options.queries, index, options.corpus)
        for name in options.only or sections:
            getattr(bench, name)()


if __name__ == "__main__":
    main()
