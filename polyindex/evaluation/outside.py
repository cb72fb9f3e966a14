"""Rankings that polyindex did not make, from a function or a run, held to the same rules as its own."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Set
from copy import deepcopy
from itertools import islice, pairwise
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from corpus_tools.errors import ReadError
from polyindex.errors import InputError
from polyindex.evaluation.judging import Judged, Pool, examples, loosely
from polyindex.evaluation.methods import RUN, Method
from polyindex.evaluation.queries import Queries
from polyindex.evaluation.running import Answer
from polyindex.evaluation.runs import Ranking, by_score, read_run
from polyindex.workers import Progress

_FORM = "a function returns a list of ids, of (id, score) or of hits, best first, or else {id: score}"


class Outsider:
    """Gets one outside method's answers. `remarks` then says what was amiss with them."""

    def __init__(self, method: Method, pool: Pool, judged: Judged) -> None:
        self._method, self._pool, self._judged = method, pool, judged
        self._faults: dict[str, dict[str, None]] = {}
        self._unknown: dict[str, None] = {}
        self._is_any_known = False

    @property
    def remarks(self) -> list[str]:
        """One sentence for each kind of fault."""
        faults = self._faults | {"pieces that the index lacks, taken as not relevant": self._unknown}
        label = self._method.label
        return [f"{label} has {kind} ({len(ids):,}): {examples(ids)}" for kind, ids in faults.items() if ids]

    def answers(self, means: Any, queries: Queries, progress: Progress) -> dict[str, Answer]:
        """The answer to each query, from a run or a function."""
        if self._method.name == RUN:
            answers = self._look_up(means, queries)
        else:
            answers = {}
            for query, source in queries.items():
                answers[query] = self._call(means, query, source)
                progress(self._method.label, len(answers), len(queries))
        if self._unknown and not self._is_any_known:
            raise InputError(
                f"the index lacks every piece that {self._method.label} ranks ({examples(self._unknown)}). "
                + self._pool.explain_ids()
            )
        return answers

    def _note(self, kind: str, names: Iterable[str]) -> None:
        self._faults.setdefault(kind, {}).update(dict.fromkeys(names))

    def _look_up(self, run: Any, queries: Queries) -> dict[str, Answer]:
        if isinstance(run, Path):
            given, reordered = read_run(run)
            self._note("queries whose ranks differ from the order of their scores, which counts", reordered)
        else:
            given = {str(query): self._to_ranking(scores, query) for query, scores in run.items()}
        find_query = loosely(queries)
        names = {query: query if query in given else name for name in given if (query := find_query(name))}
        rankings = {query: given[name] for query, name in names.items()}
        if not rankings:
            raise InputError(
                f"the queries ({examples(queries)}) and {self._method.label} ({examples(given)}) share no id"
            )
        self._note("no line for some queries, scored 0", (q for q in queries if q not in rankings))
        used = set(names.values())
        self._note("queries that are not judged, left out", (name for name in given if name not in used))
        return {query: Answer(self._hits(query, rankings.get(query, [])), None) for query in queries}

    def _call(self, function: Callable[[Any], Any], query: str, source: Any) -> Answer:
        if isinstance(source, list | dict) or hasattr(source, "dtype") or hasattr(source, "dtypes"):
            source = deepcopy(source)  # a function that changes its query must not change the next one's
        start = time.perf_counter()
        try:
            found = function(source)
            found = list(found) if hasattr(found, "__next__") else found  # a generator works as it is read
        except (InputError, ReadError) as error:
            return Answer([], None, str(error))
        except Exception as error:
            error.add_note(f"in the method {self._method.label}, on the query {query}")
            raise
        seconds = time.perf_counter() - start
        return Answer(self._hits(query, self._to_ranking(found, query)), seconds)

    def _to_ranking(self, found: Any, query: str) -> Ranking:
        try:
            if isinstance(found, Mapping):
                return by_score(_to_hit(pair, 1) for pair in found.items())
            if isinstance(found, str | bytes | Set) or hasattr(found, "iloc"):  # they have no one meaning
                raise TypeError
            ranking = [_to_hit(each, rank) for rank, each in enumerate(found, 1)]
        except (TypeError, ValueError):
            raise InputError(
                f"{self._method.label} gave {' '.join(repr(found).split())[:80]} for {query}: {_FORM}"
            ) from None
        steps = [later - score for (_, score), (_, later) in pairwise(ranking)]
        if steps and min(steps) < 0 < max(steps):
            self._note("queries whose hits are not sorted by score, and count in the order given", [query])
        return ranking

    def _hits(self, query: str, ranking: Ranking) -> Ranking:
        """The first hits that pass the filter, each once, and without the query if that is a piece."""
        seen, excluded = set(), self._pool.excluded_by(self._method.options.where)

        def kept() -> Iterable[tuple[str, float]]:
            for name, score in ranking:
                piece = self._pool.find(name)
                self._is_any_known |= piece is not None
                if piece is None:
                    self._unknown[piece := name] = None
                if piece in seen:
                    self._note("queries with a piece twice, which counts once", [query])
                elif piece not in excluded and not (self._judged.are_pieces and piece == query):
                    seen.add(piece)
                    yield piece, score

        return list(islice(kept(), self._method.options.top))


def _to_hit(given: Any, rank: int) -> tuple[str, float]:
    """Raises TypeError or ValueError for what is not a hit. One without a score gets 1 / `rank`."""
    if isinstance(given, str | PathLike):
        piece, score = given, 1 / rank
    elif isinstance(given, Mapping):
        piece, score = given.get("id", 0), given.get("score", 1 / rank)
    elif hasattr(given, "id"):
        piece, score = given.id, getattr(given, "score", 1 / rank)
    else:
        piece, score = given
    if not math.isfinite(float(score)):
        raise ValueError
    return fspath(piece), float(score)
