"""How building and searching grow with the collection.

    python -m benchmarks.scale CORPUS WILD QUERIES WORK [--pieces 55000]

Builds three indexes without patterns in WORK: CORPUS; CORPUS and WILD; and those with derived pieces.
No piece is derived from CORPUS/pop909, so the qrels of `pop` and `pop-sloppy` stay true.
"""

import argparse
import struct
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measuring import print_table, run_command
from corpus_tools.notes import Notes
from polyindex import Index, evaluate

TICKS_PER_SECOND = 960
SETS = ("pop", "pop-sloppy")


def derive(notes: Notes, seed: int) -> bytes:
    """Another piece of the same texture: three pitch classes moved, a swing, and mirrored pitch or time."""
    random = np.random.default_rng(seed)
    pitch, start, end = notes.pitch.astype(int), notes.onset, notes.end
    mirror = random.integers(1, 4)
    if mirror & 1:
        pitch = pitch.min() + pitch.max() - pitch
    if mirror & 2:
        start, end = end.max() - end, end.max() - start
    moves = np.zeros(12, int)
    moves[random.choice(12, 3, replace=False)] = random.choice([-2, -1, 1, 2], 3)
    pitch = np.clip(pitch + moves[pitch % 12], 0, 127)
    rate = random.uniform(3, 9)  # radians a second
    on, off = (np.rint((t + 0.3 * np.sin(rate * t) / rate) * TICKS_PER_SECOND) for t in (start, end))
    tracks = []
    part = notes.track.astype(int) * 16 + notes.channel
    for own in (part == value for value in np.unique(part)):
        ticks = np.concatenate([np.maximum(off, on + 1)[own], on[own]]).astype(int)
        order = ticks.argsort(kind="stable")
        # Written as arrays, with four bytes for every delta time: mido would take half an hour.
        deltas = np.diff(ticks[order], prepend=0)[:, None] >> [21, 14, 7, 0] & 0x7F | [0x80, 0x80, 0x80, 0]
        loudness = np.concatenate([0 * pitch[own], notes.velocity[own]])
        messages = np.column_stack([np.full(len(ticks), 0x90), np.tile(pitch[own], 2), loudness])[order]
        body = np.hstack([deltas, messages]).astype(np.uint8).tobytes() + b"\x00\xff\x2f\x00"
        tracks.append(b"MTrk" + struct.pack(">I", len(body)) + body)
    return b"MThd" + struct.pack(">IHHH", 6, 1, len(tracks), TICKS_PER_SECOND // 2) + b"".join(tracks)


def write_derived(index_path: Path, folder: Path, sources: list[tuple[int, str]]) -> None:
    index = Index(index_path)
    for seed, piece_id in sources:
        (folder / f"derived-{seed}.mid").write_bytes(derive(index.notes(piece_id), seed))


def derive_all(index: Index, folder: Path, count: int) -> None:
    ids = [piece.id for piece in index.pieces() if not piece.id.startswith("pop909/")]
    order = np.random.default_rng(0).permutation(len(ids))
    sources = [(seed, ids[order[seed % len(ids)]]) for seed in range(count)]
    folder.mkdir()
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(write_derived, index.path, folder), (sources[n::16] for n in range(16))))


def measure(name: str, folders: list[Path], path: Path, queries: Path) -> list[str]:
    run = run_command("index", *folders, "--index", path, "--no-patterns")
    with Index(path) as index:
        info = index.info()
        for _ in range(2):  # the second round finds the index warm
            results = [
                evaluate(index, queries / f"{s}.jsonl", queries / f"{s}.qrels", jobs=1)[0] for s in SETS
            ]
    return [
        name,
        f"{info['pieces']:,}",
        f"{info['notes'] / 1e6:.1f}",
        f"{run.seconds:.0f}",
        f"{info['bytes'] / 1e9:.2f}",
        f"{run.peak_mb:,.0f}",
        *(f"{result.mrr:.3f}, {result.median_ms:.1f} ms, {result.p95_ms:.0f} ms" for result in results),
    ]


def rows(options: argparse.Namespace) -> Iterator[list[str]]:
    work, real = options.work, [options.corpus, options.wild]
    yield measure("corpus", real[:1], work / "corpus", options.queries)
    yield measure("with wild", real, work / "real", options.queries)
    if not (work / "derived").exists():
        with Index(work / "real") as index:
            derive_all(index, work / "derived", options.pieces - len(index))
    yield measure("with derived", [*real, work / "derived"], work / "large", options.queries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("corpus", "wild", "queries", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--pieces", type=int, default=55_000)
    options = parser.parse_args()
    if any((options.work / name).exists() for name in ("corpus", "real", "large")):
        parser.error(f"{options.work} already holds an index")
    headings = ["collection", "pieces", "M notes", "build s", "GB", "peak MB"]
    print_table("Scale", [*headings, *(f"`{name}`: MRR, median, p95" for name in SETS)], rows(options))


if __name__ == "__main__":
    main()
