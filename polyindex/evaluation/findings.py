"""What an evaluation found."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from kernel_tools.arrays import Floats
from polyindex.evaluation.measures import CUTOFF, MEASURES, interpolated_precision, ratio
from polyindex.evaluation.methods import Method
from polyindex.evaluation.runs import format_ranking
from polyindex.evaluation.statistics import confidence_interval, paired_p_value
from polyindex.evaluation.staves import Staves


@dataclass
class Row:
    """One method's answer to one query: ids and scores, best first, or why the query could not be run."""

    query: str
    relevant: frozenset[str]
    hits: list[tuple[str, float]]
    seconds: float | None
    error: str

    @cached_property
    def ranks(self) -> list[int]:
        """The ranks of the relevant hits, from 1."""
        return [rank for rank, (piece, _) in enumerate(self.hits, 1) if piece in self.relevant]

    def terms(self, measure: str) -> tuple[float, float]:
        """What the query adds to a measure's numerator and denominator."""
        return MEASURES[measure].terms([rank for rank in self.ranks if rank <= CUTOFF], len(self.relevant))

    def value(self, measure: str) -> float:
        """A measure of this query alone."""
        return float(ratio(np.array(self.terms(measure))))

    def to_dict(self) -> dict[str, Any]:
        """The row as JSON data."""
        return {
            "query": self.query,
            "relevant": len(self.relevant),
            "found": len(self.ranks),
            "first_relevant_rank": self.ranks[0] if self.ranks else None,
            **{measure: self.value(measure) for measure in MEASURES},
            "ms": None if self.error or self.seconds is None else round(1000 * self.seconds, 3),
            "top_hit": self.hits[0][0] if self.hits else None,
            "error": self.error or None,
        }


@dataclass(init=False, repr=False, eq=False)
class Result:
    """One method's figures. The fields are its row in ``pandas.DataFrame(report)``.

    Attributes
    ----------
    mrr, precision_at_15, weighted_precision_at_15, map_at_15, success_at_1
        The measures; `measures` has them by name.
    median_ms, p95_ms
        Search time, over the queries that could be run. None for an outside run.
    failed
        The number of queries that could not be run.
    """

    method: str
    mrr: float
    precision_at_15: float
    weighted_precision_at_15: float
    map_at_15: float
    success_at_1: float
    median_ms: float | None
    p95_ms: float | None
    failed: int

    def __init__(self, settings: Method, rows: list[Row], baseline: "Result | None" = None) -> None:
        self.settings, self.method, self.rows, self.baseline = settings, settings.label, rows, baseline
        self._terms = {name: np.array([row.terms(name) for row in rows], float) for name in MEASURES}
        self.measures = {name: float(ratio(terms.sum(axis=0))) for name, terms in self._terms.items()}
        self.mrr, self.precision_at_15 = self.measures["mrr"], self.measures["precision_at_15"]
        self.weighted_precision_at_15 = self.measures["weighted_precision_at_15"]
        self.map_at_15, self.success_at_1 = self.measures["map_at_15"], self.measures["success_at_1"]
        times = [1000 * row.seconds for row in rows if not row.error and row.seconds is not None]
        self.failed = sum(bool(row.error) for row in rows)
        self.median_ms = float(np.median(times)) if times else None
        self.p95_ms = float(np.percentile(times, 95)) if times else None

    def __repr__(self) -> str:
        return f"<{self.method}: {', '.join(f'{name} {value:.3f}' for name, value in self.measures.items())}>"

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """Each measure's 95% confidence interval."""
        return {name: confidence_interval(terms) for name, terms in self._terms.items()}

    @cached_property
    def p_values(self) -> dict[str, float]:
        """The paired test of each measure against the first method; empty for that method itself."""
        others = self.baseline._terms if self.baseline else {}
        return {name: paired_p_value(self._terms[name], terms) for name, terms in others.items()}

    @property
    def precision_recall(self) -> Floats:
        """Mean interpolated precision at recall 0, 0.1, ... 1."""
        curves = [interpolated_precision(row.ranks, len(row.relevant)) for row in self.rows]
        return np.asarray(np.mean(curves, axis=0))

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON data."""
        options = self.settings.options
        return {
            "method": self.method,
            "index": list(self.settings.folders) or None,
            **{
                name: None if self.settings.is_outside else getattr(options, name)
                for name in ("match", "words")
            },
            "where": options.where,
            "top": options.top,
            "queries": len(self.rows),
            "failed": self.failed,
            **self.measures,
            "median_ms": self.median_ms,
            "p95_ms": self.p95_ms,
            "intervals": {name: list(interval) for name, interval in self.intervals.items()},
            "baseline": self.baseline.method if self.baseline else None,
            "p_values": self.p_values,
            "precision_recall": self.precision_recall.tolist(),
            "per_query": [row.to_dict() for row in self.rows],
        }

    def to_run(self) -> str:
        """The rankings as a TREC run file."""
        tag = self.method if self.settings.is_outside else f"polyindex-{self.method}"
        return "".join(line for row in self.rows for line in format_ranking(row.query, row.hits, tag))


@dataclass(repr=False)
class Findings:
    """A result for each method, by place or by name: ``report[0]``, ``report["nested"]``.

    Attributes
    ----------
    pieces
        The size of the index, or of all that were searched together.
    left_out
        The ids of the queries and qrels that could not be used, by cause.
    staves
        What the page engraves the first method's searches with.
    """

    results: list[Result]
    pieces: int
    warnings: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    staves: Staves | None = None

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __getitem__(self, key: int | str) -> Result:
        return self.results[key] if isinstance(key, int) else {each.method: each for each in self}[key]

    @property
    def mrr(self) -> float:
        """The first method's mean reciprocal rank."""
        return self[0].mrr

    @property
    def precision_at_15(self) -> float:
        """The first method's precision at 15."""
        return self[0].precision_at_15

    @property
    def weighted_precision_at_15(self) -> float:
        """The first method's weighted precision at 15."""
        return self[0].weighted_precision_at_15
