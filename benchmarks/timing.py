"""Every feature through every interface, on ten files and on a large index.

    python -m benchmarks.timing INDEX [--seed N]

INDEX has the default profile and patterns, and its folders are in place. One piece is added to it and
removed again. The inputs are passages drawn at random from its pieces, so nothing is tuned to them.
A cell is "first / median of the later calls" in milliseconds; every command is a new process.
"""

import argparse
import random
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import numpy as np

import polyindex
from benchmarks.measuring import print_table, run_command, run_python, timed
from corpus_tools.export import notes_to_midi
from corpus_tools.melody import melody_to_text, read_melody
from corpus_tools.reading import read_notes
from polyindex import Index
from polyindex.query.formulations import formulate, melody_to_words
from tests.polyindex.web.serving import serve

PIECES, STARTS = 10, 5


class Sample(NamedTuple):
    id: str
    file: Path
    tune: str
    long_tune: str
    structured: str
    pattern: str


class Feature(NamedTuple):
    name: str
    command: list[object]
    call: Callable[[], Any]
    route: tuple[str, dict[str, Any]] | None = None
    once: bool = False  # it does not depend on the sample


def draw_samples(index: Index, folder: Path, count: int, seed: int) -> list[Sample]:
    samples, pieces, rng = [], index.pieces(), random.Random(seed)
    for piece in (pieces[number] for number in rng.sample(range(len(pieces)), len(pieces))):
        notes, patterns = index.notes(piece.id), index.patterns(piece.id)
        line = read_melody(notes).notes
        if len(line) >= 220 and patterns and len(samples) < count:
            start = rng.randrange(len(line) - 200)
            short, long = (read_melody(line.take(slice(start, start + n))) for n in (14, 200))
            file = folder / f"{len(samples)}.mid"
            file.write_bytes(notes_to_midi(notes))
            structured = str(formulate(short, "nested", index.profile, "env")).replace("#od3", "#mod6")
            texts = melody_to_text(short), melody_to_text(long), structured
            samples.append(Sample(piece.id, file, *texts, patterns[0].id))
        if len(samples) == count:
            break
    return samples


def features(index: Index, sample: Sample, scratch: Path) -> Iterator[Feature]:
    def search(name: str, query: str, **options: str) -> Feature:
        flags = [word for option, value in options.items() for word in (f"--{option}", value)]
        route = "search", {"q": query, **options}
        return Feature(name, ["search", query, *flags], lambda: index.search(query, **options), route)

    tune, file, piece, made = sample.tune, sample.file, sample.id, scratch / "made"
    queries, qrels, folders = made / "queries.jsonl", made / "qrels.txt", index.info()["folders"]
    yield search("search", tune)
    yield search("search, 200 notes", sample.long_tune)
    for match in ("pitch", "diatonic", "contour", "rhythm"):
        yield search(f"search `--match {match}`", tune, match=match)
    yield search("search `--where`", tune, where="NOT composer:bach")
    for method in ("patterns", "nested", "bm25"):
        yield search(f"search `--method {method}`", tune, method=method)
    yield search("search, structured", sample.structured)
    yield search("search for a pattern", sample.pattern)
    yield Feature("search for a file", ["search", file], lambda: index.search(file))
    out = scratch / "hits"
    yield Feature(
        "search `--export`", ["search", tune, "--export", out], lambda: index.export(index.search(tune), out)
    )
    yield Feature("patterns search", ["patterns", "search", tune], lambda: index.search_patterns(tune))
    yield Feature(
        "patterns list ID",
        ["patterns", "list", piece],
        lambda: index.patterns(piece)[:],
        ("piece", {"id": piece}),
    )
    where = "occurrences:>=4 size:[8 TO 30]"
    yield Feature(
        "patterns list `--where`, 50",
        ["patterns", "list", "--where", where, "--top", 50],
        lambda: index.patterns(where=where)[:50],
        ("patterns", {"where": where, "limit": 50}),
    )
    yield Feature(
        "patterns show", ["patterns", "show", sample.pattern], lambda: index.pattern(sample.pattern)
    )
    yield Feature("browse 50 pieces", [], lambda: index.pieces()[:50], ("pieces", {"limit": 50}))
    yield Feature("similar", ["similar", piece], lambda: index.similar(piece), ("similar", {"id": piece}))
    yield Feature("discover", ["discover", file], lambda: polyindex.discover(file))
    yield Feature("notes", ["notes", file], lambda: read_notes(file))
    yield Feature("words", ["words", tune], lambda: melody_to_words(read_melody(tune), index.profile))
    yield Feature("info", ["info"], index.info, ("info", {}))
    yield Feature("check", ["check"], index.check, once=True)
    yield Feature(
        "make-queries, 50",
        ["make-queries", scratch / "also made", "--count", 50],
        lambda: polyindex.make_queries(index, count=50).write(made),
        once=True,
    )
    yield Feature(
        "evaluate, 50",
        ["evaluate", "--queries", queries, "--qrels", qrels],
        lambda: polyindex.evaluate(index, queries, qrels),
        once=True,
    )
    yield Feature(
        "duplicates `--against`, 10",
        ["duplicates", "--against", file.parent],
        lambda: index.duplicates(against=file.parent),
        once=True,
    )
    yield Feature("duplicates", [], index.duplicates, once=True)
    unchanged = ["index", *folders, "--no-patterns"]
    yield Feature("index, nothing changed", unchanged, lambda: index.add(*folders, patterns=False), once=True)


def cell(seconds: list[float]) -> str:
    figures = [seconds[0], np.median(seconds[1:])] if len(seconds) > 1 else seconds
    return " / ".join(f"{1000 * s:,.0f}" if s >= 0.01 else f"{1000 * s:.1f}" for s in figures)


def measure(index: Index, samples: list[Sample], scratch: Path) -> dict[str, list[str]]:
    cells, where = {}, {"POLYINDEX": str(index.path)}
    with serve(index.path) as address, httpx.Client(base_url=address, timeout=600, trust_env=False) as client:
        for cases in zip(*(features(index, sample, scratch) for sample in samples), strict=True):
            first, cases = cases[0], cases[:1] if cases[0].once else cases
            calls = [timed(case.call)[1] for case in cases]
            command = [run_command(*first.command, **where).seconds] if first.command else []
            answers = [timed(client.get, f"/api/{c.route[0]}", params=c.route[1]) for c in cases if c.route]
            requests = [seconds for answer, seconds in answers if answer.raise_for_status()]
            cells[first.name] = [cell(command), cell(calls), cell(requests)]
    extra = Path(shutil.copy(samples[0].file, scratch / "one more.mid"))
    added = run_command("index", extra, "--no-patterns", **where), run_command("remove", extra.name, **where)
    calls = timed(index.add, extra, patterns=False)[1], timed(index.remove, extra.name)[1]
    for name, run, seconds in zip(("index one more file", "remove"), added, calls, strict=True):
        cells[name] = [cell([run.seconds]), cell([seconds]), ""]
    return cells


def start_up(index: Index, samples: list[Sample], scratch: Path) -> Iterator[list[str]]:
    def best(*words: object) -> float:
        return min(run_python(*words).seconds for _ in range(STARTS))

    numba, search = best("-c", "import numba"), ["search", samples[0].tune, "--index"]
    yield ["`--help`", f"{best('-m', 'polyindex', '--help'):.2f}"]
    yield ["`import numba`", f"{numba:.2f}"]
    seconds = best("-m", "polyindex", *search, index.path)
    yield [f"`search` on {len(index):,} pieces", f"{seconds:.2f} ({seconds / numba:.1f} times that)"]
    empty_cache, fresh = {"NUMBA_CACHE_DIR": str(scratch / "kernels")}, scratch / "fresh"
    for name, words in (("index", ["index", samples[0].file.parent, "--index"]), ("search", search)):
        yield [
            f"the first `{name}` ever, which compiles",
            f"{run_command(*words, fresh, **empty_cache).seconds:.1f}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("index", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Index(options.index) as large:
        folders = {name_: Path(name) / name_ for name_ in ("music", "again", "small", "large")}
        for folder in folders.values():
            folder.mkdir()
        samples = draw_samples(large, folders["music"], PIECES, options.seed)
        small = Index.create(folders["small"] / "index")
        small.add(folders["music"])
        few = draw_samples(small, folders["again"], PIECES, options.seed)
        columns = measure(small, few, folders["small"]), measure(large, samples, folders["large"])
        headings = [
            f"{len(index):,}: {way}" for index in (small, large) for way in ("command", "Python", "HTTP")
        ]
        rows = ([feature, *columns[0][feature], *columns[1][feature]] for feature in columns[0])
        print_table("Every feature, in ms, by pieces and interface", ["feature", *headings], rows)
        print_table("Starting up", ["command", "seconds"], start_up(large, samples, folders["large"]))


if __name__ == "__main__":
    main()
