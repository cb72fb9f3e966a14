"""Every feature through every interface, on ten files and on a large index.

    python -m benchmarks.timing INDEX [--seed N]

INDEX has the default profile and patterns, and its folders are in place. One piece is added to it and
removed again, and two of its own are removed from a copy. The inputs are passages drawn at random from its
pieces, so nothing is tuned to them. Work on a whole collection is timed on 300 pieces of about median length.
A cell is "first / median of the later calls" in milliseconds; every command is a new process.
"""

import argparse
import os
import random
import shutil
import sys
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
from corpus_tools.notes import Notes
from corpus_tools.reading import read_notes
from polyindex import Index
from polyindex.query.formulations import formulate, melody_to_words
from polyindex.rehearsal import compile_searches
from polyindex.workers import no_progress
from tests import singing
from tests.polyindex.web.serving import serve

PIECES, STARTS, SOME_PIECES = 10, 3, 300


class Sample(NamedTuple):
    id: str
    file: Path
    tune: str
    long_tune: str
    structured: str
    pattern: str
    passage: Path
    score: Path
    pitch_track: Path
    recording: Path


class Route(NamedTuple):
    path: str
    parameters: dict[str, Any]
    upload: Path | None = None
    body: dict[str, Any] | None = None

    def ask(self, client: httpx.Client) -> None:
        content = self.upload and self.upload.read_bytes()
        method = "POST" if content or self.body else "GET"
        given = {"params": self.parameters, "content": content, "json": self.body}
        client.request(method, f"/api/{self.path}", **given).raise_for_status()


class Feature(NamedTuple):
    name: str
    command: list[object]
    call: Callable[[], Any]
    route: "Route | None" = None
    once: bool = False  # it does not depend on the sample


def write_queries(index: Index, piece: str, tune: Notes, folder: Path) -> list[Path]:
    """A passage and a score from where the tune starts, and the tune as sung by a synthetic voice."""
    folder.mkdir()
    notes, paths = index.notes(piece), [folder / n for n in ("a.mid", "a.musicxml", "a.csv", "a.wav")]
    first = min(int(notes.onset.searchsorted(notes.onset[len(notes) // 2])), len(notes) - 30)
    passage = notes.take(slice(first, first + 30))
    paths[0].write_bytes(notes_to_midi(passage, start=float(passage.onset[0])))
    index.engrave(piece, start=float(passage.onset[0]), end=float(passage.end.max())).save(paths[1])
    gaps = np.diff(tune.onset, append=tune.end[-1]).clip(0.2, 1)  # as a singer can
    pitches = 74 + (tune.pitch - np.median(tune.pitch).round() + 12) % 24 - 12
    track = singing.sing(list(zip(gaps.cumsum() - gaps, pitches, gaps, strict=True)))
    paths[2].write_text(singing.track_to_csv(*track))
    paths[3].write_bytes(singing.encode(singing.voice(*track)))
    return paths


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
            files = write_queries(
                index, piece.id, short.notes, folder.with_name(f"{folder.name} {file.stem}")
            )
            samples.append(Sample(piece.id, file, *texts, patterns[0].id, *files))
        if len(samples) == count:
            break
    return samples


def features(index: Index, sample: Sample, some: str, scratch: Path) -> Iterator[Feature]:
    yield from searches(index, sample, scratch)
    yield from look_ups(index, sample)
    yield from whole_collections(index, sample, some, scratch)


def searches(index: Index, sample: Sample, scratch: Path) -> Iterator[Feature]:
    def search(name: str, query: str | Path, verb: str = "search", **options: str | bool) -> Feature:
        flags = [word for item in options.items() for word in (f"--{item[0].replace('_', '-')}", item[1])]
        is_file = isinstance(query, Path)
        route = (
            Route(verb, {"name": query.name, **options}, query)
            if is_file
            else Route(verb, {"q": query, **options})
        )
        command = [verb, query, *(word for word in flags if word is not True)]
        return Feature(name, command, lambda: list(getattr(index, verb)(query, **options)), route)

    tune, figure = sample.tune, " ".join(sample.tune.split()[:7])
    yield search("search", tune)
    yield search("search, 200 notes", sample.long_tune)
    for match in ("pitch", "diatonic", "contour", "rhythm"):
        yield search(f"search `--match {match}`", tune, match=match)
    yield search("search `--where`", tune, where="NOT composer:bach")
    for method in ("patterns", "nested", "bm25"):
        yield search(f"search `--method {method}`", tune, method=method)
    yield search("search, structured", sample.structured)
    yield search("search, two tunes in a window", f"#uw8bars(#tune({tune}) #exact({figure}))")
    yield search("search for a pattern", sample.pattern)
    yield search("search for a whole file", sample.file)
    yield search("search for a passage", sample.passage)
    yield search("search for a score", sample.score)
    yield search("search for a pitch track", sample.pitch_track)
    yield search("search for a recording", sample.recording)
    yield search("find", figure, "find")
    yield Feature(  # its rows may be millions
        "find `--across-parts --count-by`",
        ["find", figure, "--across-parts", "--count-by", "composer"],
        lambda: index.find(figure, across_parts=True).count_by("composer"),
        Route("find", {"q": figure, "across_parts": True, "count_by": "composer"}),
        once=True,
    )
    for form in ("midi", "svg"):
        yield Feature(
            f"search `--export`, {form}",
            ["search", tune, "--export", scratch / "hits", "--export-as", form],
            lambda form=form: index.export(index.search(tune), scratch / "hits", format=form),
            once=form == "svg",
        )
    yield Feature("patterns search", ["patterns", "search", tune], lambda: index.search_patterns(tune))
    route = Route("similar", {"id": sample.id})
    yield Feature("similar", ["similar", sample.id], lambda: index.similar(sample.id), route)


def look_ups(index: Index, sample: Sample) -> Iterator[Feature]:
    tune, file, piece, where = sample.tune, sample.file, sample.id, "occurrences:>=4 size:[8 TO 30]"
    route = Route("piece", {"id": piece})
    yield Feature("patterns list ID", ["patterns", "list", piece], lambda: index.patterns(piece)[:], route)
    yield Feature(
        "patterns list `--where`, 50",
        ["patterns", "list", "--where", where, "--top", 50],
        lambda: index.patterns(where=where)[:50],
        Route("patterns", {"where": where, "limit": 50}),
    )
    yield Feature(
        "patterns show", ["patterns", "show", sample.pattern], lambda: index.pattern(sample.pattern)
    )
    yield Feature("browse 50 pieces", [], lambda: index.pieces()[:50], Route("pieces", {"limit": 50}))
    route = Route("engraving", {}, body={"id": piece, "start": 10, "end": 18})
    yield Feature("engrave 8 seconds", [], lambda: index.engrave(piece, start=10, end=18).svg(), route)
    yield Feature("discover", ["discover", file], lambda: polyindex.discover(file))
    yield Feature("notes", ["notes", file], lambda: read_notes(file))
    yield Feature("notes of a score", ["notes", sample.score], lambda: read_notes(sample.score))
    yield Feature("words", ["words", tune], lambda: melody_to_words(read_melody(tune), index.profile))
    yield Feature("info", ["info"], index.info, Route("info", {}))


def whole_collections(index: Index, sample: Sample, some: str, scratch: Path) -> Iterator[Feature]:
    def once(name: str, command: list[object], call: Callable[[], Any]) -> Feature:
        return Feature(name, command, call, once=True)

    made, folders, music = scratch / "made", index.snapshot.ledger_overview.folders, sample.file.parent
    queries, qrels = made / "queries.jsonl", made / "qrels.txt"
    yield once("check", ["check"], index.check)
    yield once(
        "make-queries, 50",
        ["make-queries", scratch / "also made", "--count", 50],
        lambda: polyindex.make_queries(index, count=50).write(made),
    )
    yield once(
        "evaluate, 50",
        ["evaluate", "--queries", queries, "--qrels", qrels],
        lambda: polyindex.evaluate(index, queries, qrels),
    )
    yield once(
        "duplicates `--against`, 10",
        ["duplicates", "--against", music],
        lambda: index.duplicates(against=music),
    )
    yield once(
        "duplicates, some pieces", ["duplicates", "--where", some], lambda: index.duplicates(where=some)
    )
    page = scratch / "catalogue.html"
    yield once(
        "catalogue, some pieces",
        ["catalogue", "--where", some, "--html", page],
        lambda: index.catalogue(where=some).write_html(page),
    )
    yield once("split, some pieces", ["split", "--where", some], lambda: index.split(where=some))
    yield once(
        "index, nothing changed",
        ["index", *folders, "--no-patterns"],
        lambda: index.add(*folders, patterns=False),
    )


def some_pieces(index: Index) -> str:
    """A filter that `SOME_PIECES` pass, or a few more."""
    sizes = np.sort(index.snapshot.pieces.note_counts[index.snapshot.pieces.live])
    sizes = sizes[max(len(sizes) - SOME_PIECES, 0) // 2 :][:SOME_PIECES]
    return f"notes:[{sizes[0]} TO {sizes[-1]}]"


def cell(seconds: list[float]) -> str:
    figures = [seconds[0], np.median(seconds[1:])] if len(seconds) > 1 else seconds
    return " / ".join(f"{1000 * s:,.0f}" if s >= 0.01 else f"{1000 * s:.1f}" for s in figures)


def measure(index: Index, samples: list[Sample], scratch: Path) -> dict[str, list[str]]:
    cells, where, some = {}, {"POLYINDEX": str(index.path)}, some_pieces(index)
    with serve(index.path) as address, httpx.Client(base_url=address, timeout=600, trust_env=False) as client:
        for cases in zip(*(features(index, sample, some, scratch) for sample in samples), strict=True):
            first, cases = cases[0], cases[:1] if cases[0].once else cases
            calls = [timed(case.call)[1] for case in cases]
            command = [run_command(*first.command, **where).seconds] if first.command else []
            requests = [timed(case.route.ask, client)[1] for case in cases if case.route]
            cells[first.name] = [cell(command), cell(calls), cell(requests)]
            print(first.name, *cells[first.name], sep=" | ", file=sys.stderr)  # a run is long
    extra = Path(shutil.copy(samples[0].file, scratch / "one more.mid"))
    added = run_command("index", extra, "--no-patterns", **where), run_command("remove", extra.name, **where)
    calls = timed(index.add, extra, patterns=False)[1], timed(index.remove, extra.name)[1]
    for name, run, seconds in zip(("index one more file", "remove it"), added, calls, strict=True):
        cells[name] = [cell([run.seconds]), cell([seconds]), ""]
    copy = shutil.copytree(index.path, scratch / "copy", ignore=shutil.ignore_patterns("*LOCK"))
    removed = run_command("remove", samples[0].id, "--index", copy).seconds
    cells["remove an old piece"] = [cell([removed]), cell([timed(Index(copy).remove, samples[1].id)[1]]), ""]
    shutil.rmtree(copy)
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
            f"the first `{name}` ever",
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
        os.environ["POLYINDEX_COMPILE_AHEAD"] = "1"  # as users have it
        compile_searches(large, None, no_progress)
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
