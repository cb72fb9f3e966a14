"""How often each term of a query matches in each record."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernel_tools.arrays import Floats, Structs
from polyindex.query import beliefs, joins
from polyindex.query.plan import Plan
from polyindex.query.positions import Finder, Lexicon
from polyindex.query.record_statistics import Statistics
from polyindex.query.settings import DEFAULT_BELIEF
from polyindex.query.tree import Node
from polyindex.store import peers
from polyindex.store.postings import Postings


def count_terms(plan: Plan, statistics: Statistics, lexicons: Sequence[Lexicon]) -> Structs:
    """A `beliefs.COUNT` for each term in each record that has it. Only `Plan.others` need the lexicons."""
    parts: list[Any] = []
    for postings, field in statistics.worded:
        parts.append(_count_pairs(plan.pairs, postings, field))
    if plan.others:
        parts += count_others(plan, plan.others, statistics, lexicons)
    # numpy is slow to join structured arrays, so their bytes are joined.
    return parts[0] if len(parts) == 1 else np.frombuffer(bytearray().join(parts), beliefs.COUNT)


def _count_pairs(pairs: Structs, postings: Postings, field: tuple[Any, ...]) -> Structs:
    counts = joins.count_pairs(pairs, field, joins.SCRATCH.bits)
    while counts is None:
        postings.locate(np.concatenate([pairs["first"], pairs["second"]]))
        counts = joins.count_pairs(pairs, field, joins.SCRATCH.bits)
    return counts


def count_others(
    plan: Plan, slots: Sequence[int], statistics: Statistics, lexicons: Sequence[Lexicon]
) -> Iterator[Structs]:
    """The counts of terms that are no pairs."""
    passages = {slot: plan.terms[slot] for slot in slots if plan.terms[slot].name == "passage"}
    weights = {slot: _weigh_terms(passage, statistics, lexicons) for slot, passage in passages.items()}
    for finder, base in zip(map(Finder, lexicons), statistics.bases, strict=False):
        for slot in slots:
            term = plan.terms[slot]
            if slot in passages:
                values = _best_passages(finder, term.width, weights[slot], statistics.mean_length)
            elif plan.kinds[slot] == beliefs.GIVEN:
                values = _chain_beliefs(finder, term, statistics.collection.relative_lengths[base:])
            else:
                values = finder.count(term)
            yield make_counts(slot, values, base)
        finder.offer()


def make_counts(slot: int, values: NDArray[Any], base: int = 0) -> Structs:
    """A count for each record from `base` on that has a value."""
    records = np.flatnonzero(values)
    counts = np.empty(len(records), beliefs.COUNT)
    counts["slot"], counts["record"], counts["value"] = slot, records + base, values[records]
    return counts


def to_beliefs(grades: Floats) -> Floats:
    """Grades from 0 to 1 as beliefs. A record with no grade gets no count."""
    return np.where(grades > 0, DEFAULT_BELIEF + (1 - DEFAULT_BELIEF) * grades, 0.0)


def _chain_beliefs(finder: Finder, node: Node, relative_lengths: Floats) -> Floats:
    starts, lengths = finder.longest_chains(node)
    chains = np.bincount(finder.records(starts), minlength=len(lengths))
    grades = lengths - 1 + beliefs.saturation(chains, relative_lengths[: len(lengths)])
    return to_beliefs(grades / len(node.operands))


def _flatten(node: Node, weight: float = 1.0) -> Iterator[tuple[Node, float]]:
    """The terms in a query, each with the product of the weights above it."""
    if node.has_positions or node.has_times:
        yield node, weight
        return
    for operand, factor in zip(node.operands, node.weights or [1.0] * len(node.operands), strict=True):
        yield from _flatten(operand, weight * factor)


def _weigh_terms(passage: Node, statistics: Statistics, lexicons: Sequence[Lexicon]) -> dict[Node, float]:
    """Each term's share of a passage's mean, times its rarity among whole records."""
    weights: dict[Node, float] = defaultdict(float)
    for term, weight in _flatten(passage):
        weights[term] += weight
    holders, collection = dict.fromkeys(weights, 0), statistics.collection
    for finder, base in zip(map(Finder, lexicons), statistics.bases, strict=False):
        for term in weights:
            holders[term] += int(collection.live[base + np.flatnonzero(finder.count(term))].sum())
    holders = dict(zip(weights, peers.total("passage terms", tuple(holders.values())), strict=True))
    total = sum(weight for term, weight in weights.items() if holders[term] or term.name != "word")
    rarities = {term: beliefs.rarity(count, collection.total) for term, count in holders.items() if count}
    return {term: weights[term] / total * rarity for term, rarity in rarities.items()}


def _best_passages(finder: Finder, width: int, weights: dict[Node, float], mean_length: float) -> Floats:
    starts, step = finder.postings.starts, width // 2
    firsts = np.concatenate([[0], np.cumsum(np.diff(starts) // step + 1)])  # each record's first passage
    finder.spend(int(firsts[-1]))
    gains = np.zeros(firsts[-1])
    for term, weight in weights.items():
        positions = finder.find(term)
        finder.spend(3 * len(positions))
        records = finder.records(positions)
        offsets = positions - starts[records]
        passages = offsets // step - np.arange(3)[:, None]  # with an odd width, three can hold a position
        inside = (passages >= 0) & (offsets < passages * step + width)
        held, matches = np.unique((passages + firsts[records])[inside], return_counts=True)
        gains[held] += weight * beliefs.saturation(matches, width / mean_length)
    return to_beliefs(np.maximum.reduceat(gains, firsts[:-1]))
