"""An evaluation from its files to its report."""

import os
import warnings
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any, cast

import numpy as np

from corpus_tools.errors import ReadError, WrongTypeError
from corpus_tools.melody import Melody
from corpus_tools.reading import to_notes
from polyindex.errors import InputError, PolyindexWarning, require_type
from polyindex.evaluation.findings import Result, Row
from polyindex.evaluation.judging import Judged, Pool, examples, judge
from polyindex.evaluation.measures import CUTOFF
from polyindex.evaluation.methods import RUN, SIMILAR, Entrant, Method, parse_entrants
from polyindex.evaluation.outside import Outsider
from polyindex.evaluation.queries import Queries, read_queries
from polyindex.evaluation.report import Report
from polyindex.evaluation.running import Answer, run_all
from polyindex.evaluation.staves import Staves
from polyindex.evaluation.trec import Qrels, read_qrels
from polyindex.index import AnyPath, Index
from polyindex.search.options import Options
from polyindex.search.source import is_structured
from polyindex.workers import Progress, check_jobs, no_progress

_CAUSES_SHOWN = 5


def evaluate(
    index: Index | None,
    queries: AnyPath | Mapping[str, Any] | None,
    qrels: AnyPath | Mapping[str, Mapping[str, float]],
    *,
    methods: Any = (),
    method: Any = None,
    compare: Any = (),
    match: str = Options.match,
    notation: str = Options.notation,
    words: str = Options.words,
    where: str | None = None,
    top: int = CUTOFF,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Report:
    """Run queries and measure how well their relevant pieces rank.

    Ids that do not match, and queries that cannot be run, each give a PolyindexWarning.

    Parameters
    ----------
    index
        The one to search. It may be None if each of polyindex's methods names its own.
    queries
        A JSON Lines file, a folder of MIDI files, or queries by id. With None, each query id in the qrels
        is a piece, as for the method ``similar``.
    qrels
        A TREC qrels file, or ``{query id: {piece id: grade}}``.
    methods, method
        One, a list, or a dict by the names that the report is to use; by default ``melody``. The others are
        tested against the first. Each is one of these:

        - A method of `Index.search`, or ``similar``. It may carry its own `words` or `match`, as in
          ``nested:all`` and ``melody:pitch``.
        - That on an index of its own: ``"nested@folder"`` or ``("nested", index)``.
        - A function from a query to ids, ``(id, score)`` pairs or hits, best first, or to ``{id: score}``.
    compare
        Outside runs, likewise one, a list or a dict: TREC files, or ``{query id: {piece id: score}}``.
    top
        The hits kept for run files and curves. The measures always stop at 15.
    jobs, scheduler
        The most local processes to use (by default one a core), or the address of a Dask scheduler.

    Raises
    ------
    InputError
        If a file or an option cannot be used, or no query can be scored.

    Examples
    --------
    >>> report = evaluate(index, "queries.jsonl", "qrels.txt", methods=["melody", "nested"])  # doctest: +SKIP
    >>> report["nested"].mrr, report["nested"].intervals["mrr"]  # doctest: +SKIP
    """
    shared = Options(match=match, notation=notation, words=words, where=where, top=top)
    if top < CUTOFF:
        raise InputError(f"top must be at least {CUTOFF}, since the measures look that far")
    check_jobs(jobs)
    entrants = choose_entrants([method, methods], compare, shared, has_queries=queries is not None)
    sources, grades = _read(queries, qrels)
    with ExitStack() as stack:
        indexes = _open_indexes(index, entrants, stack)
        for each, opened in indexes.items():
            each.check(opened, sources)
        pool = Pool([*([index] if index is not None else []), *indexes.values()])
        if (
            sources is None
            and all(each.method.name == RUN for each in entrants)
            and not any(map(pool.find, grades))
        ):
            sources = dict.fromkeys(grades)  # runs need only the queries' ids
        judged = judge(pool, sources, grades)
        unused = _unused_index(index, indexes) + _unused_words(indexes, sources, shared)
        remarks = _warn(pool.warnings() + judged.warnings() + unused)
        asked = {query: query if sources is None else sources[query] for query in judged.relevant}
        answers, faults = _ask_outsiders(entrants, asked, pool, judged, progress)
        prepared = {query: _prepared(query, source) for query, source in asked.items()} if indexes else {}
        work = [(opened, each, _for_method(each, prepared, pool)) for each, opened in indexes.items()]
        answers |= run_all(work, jobs, scheduler, progress) if work else {}
        results: list[Result] = []
        for each, _ in entrants:
            rows = [
                Row(query, relevant, *answers[each][query]) for query, relevant in judged.relevant.items()
            ]
            folders = tuple(map(str, indexes[each].paths)) if each in indexes else ()
            results.append(Result(each._replace(folders=folders), rows, results[0] if results else None))
        remarks += _warn(faults + [remark for result in results for remark in _failures(result)])
        staves = Staves.of(indexes.get(entrants[0].method), entrants[0].method, prepared)
        return Report(results, len(pool), remarks, judged.left_out(), staves)


def choose_entrants(methods: list[Any], runs: Any, shared: Options, *, has_queries: bool) -> list[Entrant]:
    """With no method, it is the default one, unless there are runs to compare and no queries to search."""
    entrants = parse_entrants(methods, runs, shared)
    if all(each.method.name == RUN for each in entrants) and (has_queries or not entrants):
        entrants = parse_entrants([Options.method], runs, shared)
    if shared.match != Options.match and all(each.method.options.match != shared.match for each in entrants):
        raise InputError(f"no method here uses match '{shared.match}': it works with melody and patterns")
    return entrants


def _open_indexes(common: Index | None, entrants: list[Entrant], stack: ExitStack) -> dict[Method, Index]:
    """The index of each of polyindex's own methods."""
    if common is not None:
        require_type("the index", common, Index, "an Index, as from Index.open(folder)")
    open_once = cache(lambda folder: stack.enter_context(Index.open(folder)))
    indexes = {
        method: open_once(means) if isinstance(means, Path) else common if means is None else means
        for method, means in entrants
        if not method.is_outside
    }
    if common is None and (not indexes or None in indexes.values()):
        raise InputError("give an index, unless every one of polyindex's methods names its own")
    return cast(dict[Method, Index], indexes)


def _ask_outsiders(
    entrants: list[Entrant], asked: Queries, pool: Pool, judged: Judged, progress: Progress
) -> tuple[dict[Method, dict[str, Answer]], list[str]]:
    """The outside methods' answers, and remarks on them. They go first, so that a mistake shows early."""
    answers, remarks = {}, []
    for method, means in entrants:
        if method.is_outside:
            outsider = Outsider(method, pool, judged)
            answers[method] = outsider.answers(means, asked, progress)
            remarks += outsider.remarks
    return answers, remarks


def _unused_index(common: Index | None, indexes: dict[Method, Index]) -> list[str]:
    if common is None or not indexes or any(index.paths == common.paths for index in indexes.values()):
        return []
    return [f"no method searches {common!r}, since each names its own index: add one that does not"]


def _unused_words(methods: Iterable[Method], sources: Queries | None, shared: Options) -> list[str]:
    used = {method.options.words for method in methods if method.uses_words(sources)}
    if shared.words in (Options.words, *used):
        return []
    return [f"no method here uses words '{shared.words}': it works with the paper's methods"]


def _read(queries: Any, qrels: Any) -> tuple[Queries | None, Qrels]:
    try:
        if isinstance(queries, str | os.PathLike):
            queries = read_queries(Path(queries))
    except ReadError as error:
        raise InputError(str(error)) from None
    grades = read_qrels(Path(qrels)) if isinstance(qrels, str | os.PathLike) else qrels
    if not (
        (queries is None or _is_by_id(queries))
        and _is_by_id(grades)
        and all(map(_is_graded, grades.values()))
    ):
        raise InputError(
            "give queries as {'q1': melody} and qrels as {'q1': {'a.mid': 1}}, with text for ids, or as files"
        )
    if not grades or (queries is not None and not queries):
        raise InputError("there are no queries" if grades else "there are no qrels")
    return queries, dict(grades)


def _is_by_id(given: Any) -> bool:
    return isinstance(given, Mapping) and all(isinstance(key, str) for key in given)


def _is_graded(given: Any) -> bool:
    return _is_by_id(given) and all(isinstance(grade, Real | np.bool_) for grade in given.values())


def _prepared(query: str, source: Any) -> Any:
    """Another library's object becomes notes once, here: workers need not have that library."""
    if isinstance(source, str | os.PathLike | list | tuple | Melody) or is_structured(source):
        return source
    try:
        return to_notes(source)
    except WrongTypeError as error:
        raise InputError(f"query {query}: {error}") from None
    except ReadError:
        return source  # each method will report it


def _for_method(method: Method, queries: Queries, pool: Pool) -> Queries:
    """`similar` compares whole pieces, so a query that has a piece's id stands for that piece."""
    if method.name != SIMILAR:
        return queries
    return {
        query: query if not isinstance(source, str | os.PathLike) and pool.find(query) == query else source
        for query, source in queries.items()
    }


def _failures(result: Result) -> list[str]:
    by_cause: dict[str, list[str]] = {}
    for row in result.rows:
        if row.error:
            by_cause.setdefault(row.error, []).append(row.query)
    remarks = [
        f"{result.method} cannot run {examples(ids)} (scored 0): {cause}" for cause, ids in by_cause.items()
    ]
    if len(remarks) > _CAUSES_SHOWN or max(map(len, by_cause.values()), default=0) > 1:
        remarks[_CAUSES_SHOWN:] = [f"in all, {result.method} cannot run {result.failed:,} queries"]
    return remarks


def _warn(remarks: list[str]) -> list[str]:
    for remark in remarks:
        warnings.warn(remark, PolyindexWarning, stacklevel=3)
    return remarks
