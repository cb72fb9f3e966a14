"""Running the searches: here, on all cores, or on a cluster."""

import time
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from corpus_tools.errors import ReadError
from polyindex.errors import InputError, StoreError
from polyindex.evaluation.methods import Method
from polyindex.evaluation.queries import Queries
from polyindex.index import Index
from polyindex.workers import Progress, Workers

_BATCH = 8  # queries in a task
_WORTH_SHARING = 6.0  # seconds of searching; less is done before new processes would pay off


class Answer(NamedTuple):
    """What a search gave: ids and scores, best first, or the cause of its failure."""

    hits: list[tuple[str, float]]
    seconds: float
    error: str = ""


class SharedIndex:
    """An open index. Sent to another process, it opens the same commit there, once."""

    def __init__(self, path: Path, version: str, index: Index | None = None) -> None:
        self._path, self._version, self._index = path, version, index
        #: The methods whose kernels and caches are loaded in this process.
        self.warm: set[Method] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return _receive, (self._path, self._version)

    def open(self) -> Index:
        """The index. It opens inside a task, where an error can reach the user."""
        if self._index is None:
            index = Index.open(self._path)
            if _version(index) != self._version:
                raise StoreError(
                    "the index has changed since it was opened: open it anew, and evaluate again"
                )
            self._index = index
        return self._index


@lru_cache(maxsize=1)
def _receive(path: Path, version: str) -> SharedIndex:
    return SharedIndex(path, version)


def _version(index: Index) -> str:
    """Segments have random names, so an index that was built anew in the same folder differs too."""
    commit = index.snapshot.commit
    return " ".join([str(commit.generation), *(entry.segment_id() for entry in commit.segments)])


class Batch(NamedTuple):
    """Some queries for one method."""

    shared: SharedIndex
    method: Method
    queries: list[tuple[str, Any]]


def run_batch(batch: Batch) -> tuple[Method, dict[str, Answer]]:
    """The task of every worker. A process's first search is repeated, so that loading is not timed."""
    index, method, answers = batch.shared.open(), batch.method, {}
    for query, source in batch.queries:
        answers[query] = _answer(index, method, source)
        if method not in batch.shared.warm and not answers[query].error:
            batch.shared.warm.add(method)
            answers[query] = _answer(index, method, source)
    return method, answers


def _answer(index: Index, method: Method, source: Any) -> Answer:
    start = time.perf_counter()
    try:
        return Answer(method.rank(index, source), time.perf_counter() - start)
    except (InputError, ReadError) as error:
        return Answer([], 0.0, str(error))


def run_all(
    index: Index,
    work: Sequence[tuple[Method, Queries]],
    jobs: int | None,
    scheduler: str | None,
    progress: Progress,
) -> dict[Method, dict[str, Answer]]:
    """Each method's answer to each of its queries."""
    shared = SharedIndex(index.path, _version(index), index)
    answers: dict[Method, dict[str, Answer]] = {method: {} for method, _ in work}
    total = sum(len(queries) for _, queries in work)

    def run(batches: list[Batch], jobs: int | None) -> None:
        with Workers(jobs, scheduler) as workers:
            for method, found in workers.map(run_batch, batches):
                answers[method] |= found
                progress("searching", sum(map(len, answers.values())), total)

    batches = [
        Batch(shared, method, items[start : start + _BATCH])
        for method, queries in work
        for items in [list(queries.items())]
        for start in range(0, len(items), _BATCH)
    ]
    if not scheduler:
        # One batch of each method runs here: it compiles the kernels, and shows how long the rest will take.
        run(list({batch.method: batch for batch in reversed(batches)}.values()), 1)
        pace = {method: sum(answer.seconds for answer in found.values()) for method, found in answers.items()}
        batches = [batch for batch in batches if batch.queries[0][0] not in answers[batch.method]]
        if sum(pace[batch.method] for batch in batches) < _WORTH_SHARING:
            jobs = 1
    run(batches, jobs)
    return answers
