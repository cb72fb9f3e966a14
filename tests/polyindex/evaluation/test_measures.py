import random
from itertools import pairwise

import ir_measures
import numpy as np
import pytest
from ir_measures import AP, RR, IPrec, P, Success
from scipy import stats

from polyindex.evaluation.findings import Result, Row
from polyindex.evaluation.measures import RECALL_LEVELS
from polyindex.evaluation.methods import Method
from polyindex.evaluation.statistics import confidence_interval, paired_p_value
from polyindex.evaluation.trec import format_qrels
from polyindex.search.options import Options

METHOD = Method("melody", "melody", Options(top=30))
STANDARD = {"mrr": RR @ 15, "precision_at_15": P @ 15, "map_at_15": AP @ 15, "success_at_1": Success @ 1}


def means(values):
    return np.column_stack([values, np.ones(len(values))])


@pytest.mark.parametrize("seed", range(5))
def test_ir_measures_gets_our_figures_from_the_run_file_despite_ties(seed):
    rng, pieces = random.Random(seed), [f"piece {n}%.mid" for n in range(40)]
    rows = []
    for number in range(30):
        hits = rng.sample(pieces, rng.choice([0, 3, 15, 30]))
        scores = sorted((rng.choice([-1, 0, 0.4, 0.4 + 1e-12, 7, 1e9]) for _ in hits), reverse=True)
        relevant = frozenset(rng.sample(pieces, rng.choice([1, 2, 4, 20])))
        rows.append(Row(f"q {number}", relevant, list(zip(hits, scores, strict=True)), 0.01, ""))
    result = Result(METHOD, rows)
    qrels = list(
        ir_measures.read_trec_qrels(format_qrels({r.query: dict.fromkeys(r.relevant, 1) for r in rows}))
    )
    run = list(ir_measures.read_trec_run(result.to_run()))
    levels = [IPrec @ level for level in RECALL_LEVELS.tolist()]
    theirs = ir_measures.calc_aggregate([*STANDARD.values(), *levels], qrels, run)
    for name, measure in STANDARD.items():
        assert result.measures[name] == pytest.approx(theirs[measure], abs=1e-12)
    assert result.precision_recall == pytest.approx([theirs[level] for level in levels])
    assert all(a.score > b.score for a, b in pairwise(run) if a.query_id == b.query_id)


def test_weighted_precision_divides_by_what_could_be_found():
    hits = [(str(n), 1.0) for n in range(20)]
    few = Row("few", frozenset({"1", "15", "lost"}), hits, 0.001, "")
    many = Row("many", frozenset(map(str, range(10, 40))), hits, 0.003, "")
    result = Result(METHOD, [few, many, Row("bad", frozenset("1"), [], 0, "no notes")])
    assert result.weighted_precision_at_15 == (1 + 5) / (3 + 15 + 1)
    assert result.mrr == pytest.approx((1 / 2 + 1 / 11) / 3)
    assert (result.failed, result.median_ms) == (1, 2)


def test_the_interval_is_the_binomial_one():
    assert confidence_interval(means([1] * 200 + [0] * 200)) == pytest.approx((0.451, 0.549), abs=0.004)


def test_the_paired_test_is_the_sign_test_on_wins_and_losses():
    assert paired_p_value(means([1] * 6), means([0] * 5 + [1])) == 2 / 32
    assert paired_p_value(means([0.5, 1]), means([0.5, 1])) == 1
    wins = np.array([1] * 15 + [0] * 5)
    assert paired_p_value(means(wins), means(1 - wins)) == pytest.approx(0.0414, abs=0.006)


@pytest.mark.parametrize("count", [10, 150])
def test_scipy_agrees_on_intervals_and_tests(count):
    rng = np.random.default_rng(count)
    first, second = (1 / rng.integers(1, worst, count) for worst in (6, 8))
    test = stats.permutation_test(
        (first, second), lambda a, b, axis: (a - b).mean(axis), permutation_type="samples", random_state=1
    )
    is_exact = count < 13
    assert paired_p_value(means(first), means(second)) == pytest.approx(
        test.pvalue, abs=1e-12 if is_exact else 0.02
    )
    interval = stats.bootstrap(
        (first, second + 1),
        lambda a, b, axis: a.sum(axis) / b.sum(axis),
        paired=True,
        method="percentile",
        random_state=1,
    ).confidence_interval
    assert confidence_interval(np.column_stack([first, second + 1])) == pytest.approx(interval, abs=0.01)
