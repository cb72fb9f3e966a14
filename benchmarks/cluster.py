"""Shards on Dask workers against one index of the same files: the results, and the time that is added.

    python -m benchmarks.cluster CORPUS QUERIES WORK [--shards 2] [--sets pop,themes] [--every 1] [--here]

Builds the whole index and the shards in WORK, without patterns, and starts a worker on loopback in each
shard's folder. Each query goes to the one index and then to the cluster. "CPU" is that of the asking
process and the busiest worker, so it is about what the waiting time is with a free core for each.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measuring import print_table
from polyindex import Index, QueryError
from polyindex.evaluation.queries import read_queries
from polyindex.evaluation.trec import read_qrels
from tests.polyindex.clusters import Cluster, process_seconds

SETS = "themes,piano-top,piano-inner,piano-sloppy,pop,pop-sloppy,passage-20"
PAPER_METHODS = ("bm25", "sum", "nested", "and", "or")
COLUMNS = [
    "queries",
    "count",
    "equal lists",
    "MRR, one",
    "MRR, shards",
    "ms, one",
    "ms added",
    "CPU ms added",
]


def built(folder: Path, corpus: Path, shard: str = "1/1") -> Index:
    index = Index.open(folder) if folder.exists() else Index.create(folder, shard=shard)
    index.add(corpus, patterns=False)
    return index


def cpu_seconds(index: Index) -> Any:
    """Of this process, and then of each worker."""
    workers = index.shards.ask(process_seconds) if index.scheduler else [0.0]
    return np.array([time.process_time(), *workers])


def run(index: Index, search: Callable[[Index, Any], Any], query: Any) -> tuple[list[Any], float, float]:
    """The results, the seconds of waiting, and those of CPU less the cost of asking for them."""
    first, second, start = cpu_seconds(index), cpu_seconds(index), time.perf_counter()
    try:
        found = list(search(index, query))
    except QueryError:
        found = []
    waited, (own, *workers) = time.perf_counter() - start, cpu_seconds(index) - 2 * second + first
    return found, waited, own + max(workers)


def reciprocal_rank(hits: list[Any], relevant: dict[str, float]) -> float:
    return next((1 / rank for rank, hit in enumerate(hits[:15], 1) if relevant.get(hit.id)), 0.0)


def compare(
    indexes: list[Index], name: str, search: Callable[[Index, Any], Any], queries: dict[str, Any], qrels: Any
) -> list[object]:
    for index in indexes:
        run(index, search, next(iter(queries.values())))
    pairs = [[run(index, search, query) for index in indexes] for query in queries.values()]
    equal = sum(one[0] == other[0] for one, other in pairs)
    ranks = [
        [reciprocal_rank(hits, qrels[q]) for hits, *_ in pair] for q, pair in zip(queries, pairs, strict=True)
    ]
    times = 1000 * np.array([[each[1:] for each in pair] for pair in pairs])
    medians = np.median(times[:, 0, 0]), *np.median(times[:, 1] - times[:, 0], axis=0)
    return [name, len(pairs), equal, *(f"{x:.3f}" for x in np.mean(ranks, 0)), *(f"{x:.1f}" for x in medians)]


def rows(indexes: list[Index], folder: Path, sets: list[str], every: int) -> Iterator[list[object]]:
    def read(name: str, step: int) -> tuple[dict[str, Any], Any]:
        qrels, file = read_qrels(folder / f"{name}.qrels"), folder / f"{name}.jsonl"
        queries = read_queries(file) if file.exists() else {piece: piece for piece in qrels}
        return dict([pair for pair in queries.items() if pair[0] in qrels][:: step * every]), qrels

    for name in sets:
        yield compare(indexes, f"`{name}`", Index.search, *read(name, 1))
    for method in PAPER_METHODS:
        search = partial(Index.search, method=method)
        yield compare(indexes, f"`themes`, `--method {method}`", search, *read("themes", 1))
    yield compare(indexes, "`themes`, `find`", Index.find, *read("themes", 3))
    yield compare(indexes, "`versions-piano`, `similar`", Index.similar, *read("versions-piano", 10))


def on_workers(work: Path, machines: list[Path], exits: ExitStack) -> Index:
    (work / "scheduler.json").unlink(missing_ok=True)
    cluster = Cluster(work, exits)
    cluster.start_workers(*machines)
    return Index.open("ix", scheduler=cluster.address)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "queries", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--shards", type=int, default=2)
    parser.add_argument("--sets", default=SETS)
    parser.add_argument("--every", type=int, default=1, help="take only every so many queries")
    parser.add_argument(
        "--here", action="store_true", help="open the shards as several indexes, without Dask"
    )
    given = parser.parse_args()
    work, count = given.work.resolve(), given.shards
    machines = [work / f"machine-{number}-of-{count}" for number in range(1, count + 1)]
    for number, machine in enumerate(machines, 1):
        built(machine / "ix", given.corpus, f"{number}/{count}")
    whole = built(work / "whole", given.corpus)
    with ExitStack() as exits:
        shards = (
            Index.open([machine / "ix" for machine in machines])
            if given.here
            else on_workers(work, machines, exits)
        )
        found = rows([whole, shards], given.queries, given.sets.split(","), given.every)
        print_table(f"{count} shards", COLUMNS, found)


if __name__ == "__main__":
    main()
