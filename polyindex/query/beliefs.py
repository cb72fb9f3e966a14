"""From the counts of terms to their values: InQuery's beliefs, and Okapi BM25."""

import math
from typing import Any, NamedTuple

import numpy as np

from kernel_tools.arrays import Floats, Ints, Mask, Structs
from kernel_tools.jit import formula, inner_kernel, kernel
from polyindex.query.selection import take_best
from polyindex.query.settings import DEFAULT_BELIEF, SETTINGS

#: The kinds of term. A count's value is the term's matches in the record, or for GIVEN the belief itself.
WORD, WINDOW, OKAPI, GIVEN = range(4)
COUNT = np.dtype([("slot", np.int32), ("record", np.int32), ("value", np.float64)], align=True)
RATING = np.dtype([("kind", np.int64), ("holders", np.int64), ("rarity", np.float64)], align=True)
_TINY = 1e-300


class Collection(NamedTuple):
    """For each record: whether it is live, its number of words over the mean, and its key.

    `total` counts the live records of all shards. `elsewhere` is empty, or has for each slot of a query the
    records of other shards that hold its term.
    """

    live: Mask
    relative_lengths: Floats
    keys: Ints
    total: int
    elsewhere: Ints


@formula
def saturation(matches: Any, relative_length: Any) -> Any:
    """InQuery's T, from 0 up to 1."""
    return matches / (matches + 0.5 + 1.5 * relative_length)


@formula
def rarity(holders: int, total: int) -> float:
    """InQuery's IDF, from 0 up to 1, of a term that `holders` of `total` records have."""
    return math.log((total + 0.5) / holders) / math.log(total + 1.0)


@formula
def is_left_out(rating: Any) -> Any:
    """Whether a term is a word that no record has, which takes no part in a mean or a product."""
    return (rating["kind"] == WORD) & (rating["holders"] == 0)


@inner_kernel
def _value(rating: Any, count: float, relative_length: float) -> Any:
    if rating["kind"] == OKAPI:
        damping = SETTINGS.k1 * (1 - SETTINGS.b + SETTINGS.b * relative_length)
        return rating["rarity"] * count / (count + damping)
    if rating["kind"] == GIVEN:
        return count
    return DEFAULT_BELIEF + (1 - DEFAULT_BELIEF) * rating["rarity"] * saturation(count, relative_length)


@kernel
def rate_terms(kinds: Ints, counts: Structs, collection: Collection) -> Structs:
    """A `RATING` for each slot: the live records that hold its term, and how rare that makes it."""
    ratings, live, total = np.empty(len(kinds), RATING), collection.live, collection.total
    for slot, rating in enumerate(ratings):
        rating["kind"], rating["holders"], rating["rarity"] = kinds[slot], 0, 0.0
    for slot, others in enumerate(collection.elsewhere):
        ratings[slot]["holders"] = others
    for count in counts:
        ratings[np.uint32(count["slot"])]["holders"] += live[np.uint32(count["record"])]
    for rating in ratings:
        holders = rating["holders"]
        if holders and rating["kind"] == OKAPI:
            rating["rarity"] = (SETTINGS.k1 + 1) * math.log(1 + (total - holders + 0.5) / (holders + 0.5))
        elif holders:
            rating["rarity"] = rarity(holders, total)
    return ratings


@kernel
def tabulate(
    counts: Structs, ratings: Structs, lengths: Floats, columns: Ints, values: Floats, held: Mask
) -> None:
    """Write each count's value in its slot's row and its record's column, unless that is -1."""
    for count in counts:
        slot, record = np.uint32(count["slot"]), np.uint32(count["record"])
        if columns[record] >= 0:
            values[slot, columns[record]] = _value(ratings[slot], count["value"], lengths[record])
            held[slot, columns[record]] = True


@kernel
def rank_sum(
    kinds: Ints, weights: Floats, counts: Structs, plain: tuple[Any, ...], allowed: Mask, top: int
) -> tuple[Ints, Floats]:
    """The best records by ``#bm25``, or by a mean of terms, and all records' scores.

    Most queries are such a sum. It needs no table of values, since each count adds to one score. `plain`
    is a `Collection` as a plain tuple, which numba checks sooner.
    """
    collection = Collection(*plain)
    ratings, lengths = rate_terms(kinds, counts, collection), collection.relative_lengths
    is_mean, listed, total_weight = kinds[0] != OKAPI, 0, 0.0
    numbers, scores = np.empty(len(allowed) + 1, np.int64), np.zeros(len(allowed), np.float64)
    for count in counts:
        slot, record = np.uint32(count["slot"]), np.uint32(count["record"])
        if allowed[record]:
            gain = _value(ratings[slot], count["value"], lengths[record]) - is_mean * DEFAULT_BELIEF
            numbers[listed] = record
            listed += scores[record] == 0
            scores[record] += max(weights[slot] * gain, _TINY)  # so 0 means not yet listed
    for term, rating in enumerate(ratings):
        total_weight += 0.0 if is_left_out(rating) else weights[term]
    for number in numbers[: listed if is_mean else 0]:
        scores[number] = DEFAULT_BELIEF + scores[number] / total_weight
    return take_best(numbers[:listed], scores, collection.keys, top), scores
