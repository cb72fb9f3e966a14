"""Running the searches: here, on all cores, or on a cluster."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from corpus_tools.errors import ReadError
from polyindex.errors import InputError
from polyindex.evaluation.methods import Method
from polyindex.evaluation.queries import Queries
from polyindex.index import Index
from polyindex.store.snapshot import Shards
from polyindex.workers import Progress, Workers

_BATCH = 8  # queries in a task
_WORTH_SHARING = 6.0  # seconds of searching; less is done before new processes would pay off
#: The methods whose kernels and caches this process has loaded for an index.
_WARM: WeakKeyDictionary[Shards, set[Method]] = WeakKeyDictionary()


class Answer(NamedTuple):
    """What a search gave: ids and scores, best first, or the cause of its failure."""

    hits: list[tuple[str, float]]
    seconds: float | None
    error: str = ""


class Batch(NamedTuple):
    """Some queries for one method."""

    opened: Index
    method: Method
    queries: list[tuple[str, Any]]


def run_batch(batch: Batch) -> tuple[Method, dict[str, Answer]]:
    """The task of every worker. A process's first search is repeated, so that loading is not timed."""
    index, method, answers = batch.opened, batch.method, {}
    warm = _WARM.setdefault(index.shards, set())
    for query, source in batch.queries:
        answers[query] = _answer(index, method, source)
        if method not in warm and not answers[query].error:
            warm.add(method)
            answers[query] = _answer(index, method, source)
    return method, answers


def _answer(index: Index, method: Method, source: Any) -> Answer:
    start = time.perf_counter()
    try:
        return Answer(method.rank(index, source), time.perf_counter() - start)
    except (InputError, ReadError) as error:
        return Answer([], None, str(error))


def run_all(
    work: Sequence[tuple[Index, Method, Queries]],
    jobs: int | None,
    scheduler: str | None,
    progress: Progress,
) -> dict[Method, dict[str, Answer]]:
    """Each method's answer to each of its queries."""
    answers: dict[Method, dict[str, Answer]] = {method: {} for _, method, _ in work}
    if any(index.scheduler for index, _, _ in work):  # each search goes to all workers, best one at a time
        jobs, scheduler = 1, None
    total = sum(len(queries) for _, _, queries in work)

    def run(batches: list[Batch], jobs: int | None) -> None:
        with Workers(jobs, scheduler) as workers:
            for method, found in workers.map(run_batch, batches):
                answers[method] |= found
                progress("searching", sum(map(len, answers.values())), total)

    batches = [
        Batch(index, method, items[start : start + _BATCH])
        for index, method, queries in work
        for items in [list(queries.items())]
        for start in range(0, len(items), _BATCH)
    ]
    if not scheduler:
        # One batch of each method runs here: it compiles the kernels, and shows how long the rest will take.
        run(list({batch.method: batch for batch in reversed(batches)}.values()), 1)
        pace = {
            method: sum(answer.seconds or 0 for answer in found.values()) for method, found in answers.items()
        }
        batches = [batch for batch in batches if batch.queries[0][0] not in answers[batch.method]]
        if sum(pace[batch.method] for batch in batches) < _WORTH_SHARING:
            jobs = 1
    run(batches, jobs)
    return answers
