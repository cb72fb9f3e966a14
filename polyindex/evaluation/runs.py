"""TREC's runs: each query's ranking, a line for each hit. Ids are spelled as in qrels."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from corpus_tools.points import cell_to_number
from polyindex.errors import InputError
from polyindex.evaluation.trec import encode_id, read_rows

#: Ids and scores, best first.
Ranking = list[tuple[str, float]]

_FORM = "a line is 'QUERY Q0 PIECE RANK SCORE TAG', such as 'q1 Q0 bach/fugue.mid 1 0.93 mine'"
_SPACED = re.compile(r"(\S+)\s+(\d+|[Qq]0)\s+(\S|\S.*\S)\s+(\d+)\s+(\S+)\s+(\S+)")
_WIDTHS = 5, 6  # the tag means nothing


class Run(NamedTuple):
    """The ranking of each query, and the queries whose column of ranks says otherwise."""

    rankings: dict[str, Ranking]
    reordered: list[str]


def by_score(hits: Iterable[tuple[str, float]]) -> Ranking:
    """In trec_eval's order: by score in single precision, and then by id, both falling."""
    with np.errstate(over="ignore"):
        return sorted(hits, key=lambda hit: (float(np.float32(hit[1])), encode_id(hit[0])), reverse=True)


def read_run(path: Path) -> Run:
    """The rankings of a file. A spreadsheet's columns will do too, and what stands above them is skipped."""
    scores: dict[str, dict[str, float]] = {}
    ranks: dict[tuple[str, str], float] = {}
    for line, cells in read_rows(path, _SPACED):
        is_whole = len(cells) in _WIDTHS and all(cells[:3])
        rank, score = map(cell_to_number, cells[3:5]) if is_whole else (math.nan, math.nan)
        if not math.isfinite(rank + score):
            if scores or (cells[1:2] in (["Q0"], ["q0"], ["0"]) and "".join(cells[3:4]).lower() != "rank"):
                raise InputError(f"{path}, line {line}: cannot read '{' '.join(cells)[:80]}': {_FORM}")
            continue
        query, piece = unquote(cells[0]), unquote(cells[2])
        if (query, piece) in ranks:
            raise InputError(f"{path}, line {line}: {query} has {piece} twice; a run file holds one method")
        scores.setdefault(query, {})[piece], ranks[query, piece] = score, rank
    if not scores:
        raise InputError(f"{path} holds no run: {_FORM}")
    rankings = {query: by_score(found.items()) for query, found in scores.items()}
    stated = {query: [ranks[query, piece] for piece, _ in ranking] for query, ranking in rankings.items()}
    return Run(rankings, [query for query, own in stated.items() if any(a > b for a, b in pairwise(own))])


def format_ranking(query: str, hits: Sequence[tuple[str, float]], tag: str) -> Iterator[str]:
    """One query's lines of a run file.

    trec_eval ignores the rank column, and sorts by single-precision scores. So a score that would tie
    with the one before it is lowered by the least step that single precision has.
    """
    before = np.float32(np.inf)
    for rank, (piece, score) in enumerate(hits, 1):
        before = min(np.float32(score), np.nextafter(before, np.float32(-np.inf)))
        yield f"{encode_id(query)} Q0 {encode_id(piece)} {rank} {float(before):.9g} {encode_id(tag)}\n"
