"""From match counts to scores: InQuery's beliefs, Okapi BM25, and the operators that combine them."""

import math
from typing import Any

import numpy as np

from corpus_tools.notes import Floats
from polyindex._jit import inner_kernel, kernel
from polyindex.query.base import Ints
from polyindex.store.snapshot import Mask

# The kinds of slot. A term's count is its matches, or for GIVEN the belief itself.
WORD, WINDOW, OKAPI, GIVEN, SUM, AND, OR, NOT, MAX, BAND, BANDNOT, FILREQ, FILREJ, BM25 = range(14)
OPERATOR_KINDS = {
    **{"sum": SUM, "wsum": SUM, "and": AND, "or": OR, "not": NOT, "max": MAX, "band": BAND},
    **{"bandnot": BANDNOT, "filreq": FILREQ, "filrej": FILREJ, "bm25": BM25},
}
# The columns of the table that `score_records` keeps, one row a slot.
VALUE, COUNT, RECORDS, RARITY, LISTED = range(5)
_ROUNDING = 1e-14


def saturation(matches: Any, relative_length: Any) -> Any:
    """InQuery's T, from 0 up to 1. Takes numbers or arrays."""
    return matches / (matches + 0.5 + 1.5 * relative_length)


def rarity(holders: float, total: float) -> float:
    """InQuery's IDF, from 0 up to 1, of a term that `holders` of `total` records have."""
    return math.log((total + 0.5) / holders) / math.log(total + 1.0)


_saturation, _rarity = inner_kernel(saturation), inner_kernel(rarity)


@kernel
def score_records(
    program: Floats,
    slots: int,
    counts: Floats,
    live: Mask,
    allowed: Mask,
    relative_lengths: Floats,
    keys: Ints,
    constants: Floats,
    top: int,
) -> tuple[Ints, Floats, Floats]:
    """Run `Plan.program` on ``slot, record, count`` triples.

    Returns the best records, their scores, and the table of slots as the last record to be scored left it.
    """
    default, k1, b, total = constants[0], constants[1], constants[2], constants[3]
    root, found_above = slots - 1, default + _ROUNDING
    table = np.empty((slots, 5), np.float64)
    everywhere = False
    for slot in range(slots):
        table[slot, RECORDS] = table[slot, RARITY] = 0.0
        everywhere |= program[slot] == NOT
    # Each record's counts become a chain: `latest` names its last one, and `earlier` the one before each.
    latest, earlier = np.empty(len(live), np.int64), np.empty(len(counts) // 3, np.int64)
    for record in range(len(live)):
        latest[record] = -1
    for entry in range(len(earlier)):
        record = int(counts[3 * entry + 1])
        table[int(counts[3 * entry]), RECORDS] += live[record]
        earlier[entry], latest[record] = latest[record], entry
    for slot in range(slots):
        holders = table[slot, RECORDS]
        if holders and program[slot] == OKAPI:
            table[slot, RARITY] = (k1 + 1) * math.log(1 + (total - holders + 0.5) / (holders + 0.5))
        elif holders:
            table[slot, RARITY] = _rarity(holders, total)

    room = len(live) if everywhere else min(len(live), len(earlier))
    numbers, merits = np.empty(room, np.int64), np.empty(room, np.float64)
    listed = 0
    for record in range(len(live)):
        entry = latest[record]
        if (entry < 0 and not everywhere) or not allowed[record]:
            continue
        for slot in range(slots):
            table[slot, VALUE] = 0.0 if program[slot] == OKAPI else default
            table[slot, COUNT] = table[slot, LISTED] = 0.0
        while entry >= 0:
            slot, count = int(counts[3 * entry]), counts[3 * entry + 2]
            value = count
            if program[slot] == OKAPI:
                value = table[slot, RARITY] * count / (count + k1 * (1 - b + b * relative_lengths[record]))
            elif program[slot] != GIVEN:
                value = default + (1 - default) * table[slot, RARITY] * _saturation(
                    count, relative_lengths[record]
                )
            table[slot, VALUE], table[slot, COUNT], table[slot, LISTED] = value, count, 1.0
            entry = earlier[entry]

        link, merit = slots, table[root, VALUE]
        while link < len(program):
            slot, first = int(program[link]), table[int(program[link + 1]), VALUE]
            kind = program[slot]
            gain = weights = last = 0.0
            product, highest, in_any, in_all, all_found = 1.0, default, 0.0, 1.0, True
            while link < len(program) and program[link] == slot:
                operand, weight = int(program[link + 1]), program[link + 2]
                link += 3
                last = table[operand, VALUE]
                in_any, in_all = max(in_any, table[operand, LISTED]), in_all * table[operand, LISTED]
                all_found &= last > found_above
                if program[operand] == WORD and not table[operand, RECORDS]:
                    continue  # no record has this word, so it takes no part
                if kind == BM25:
                    gain, weights = gain + weight * last, weights + weight * table[operand, RARITY]
                else:  # measured from the default, so that a mean of defaults is exactly the default
                    gain, weights = gain + weight * (last - default), weights + weight
                highest = max(highest, last)
                if kind != OR:
                    product *= max(last, default)
                elif last > found_above:
                    product *= 1 - last
            if kind == SUM:
                merit = default + gain / weights if weights else default
            elif kind == BM25:
                merit = gain if slot == root else default + (1 - default) * gain / max(weights, _ROUNDING)
            elif kind == AND:
                merit = product if weights else default
            elif kind == OR:  # 1 - product rounds to 1 in long queries, so records are ranked without the 1
                merit = -product if slot == root else 1 - product
            elif kind == NOT:
                merit, in_any = 1 - first, 1.0
            elif kind == MAX:
                merit = highest
            elif kind == BAND:
                merit, in_any = product if all_found else 0.0, in_all
            elif kind == BANDNOT:
                merit = 0.0 if last > found_above else first * (1 - last)
            elif kind == FILREQ:
                merit, in_any = first if all_found else default, in_all
            else:
                merit = first if first > found_above >= last else default
            table[slot, VALUE], table[slot, LISTED] = merit, in_any
        if program[root] == OR:
            table[root, VALUE] += 1
        if table[root, LISTED]:
            numbers[listed], merits[listed] = record, merit
            listed += 1

    best, scores = np.empty(min(top, listed), np.int64), np.empty(min(top, listed), np.float64)
    _take_best(numbers, merits, listed, keys, best, scores)
    for place in range(len(scores) if program[root] == OR else 0):
        scores[place] += 1
    return best, scores, table


@inner_kernel
def _take_best(numbers: Ints, merits: Floats, size: int, keys: Ints, best: Ints, scores: Floats) -> None:
    """Fill `best` and `scores` from the first `size` numbers and merits, by a heap sort that stops early."""
    unsifted, taken = size // 2, 0
    while taken < len(best):
        if unsifted:
            unsifted -= 1
            source = unsifted
        else:
            best[taken], scores[taken] = numbers[0], merits[0]
            taken += 1
            size -= 1
            source = size
        hole, number, merit = unsifted, numbers[source], merits[source]
        while 2 * hole + 1 < size:
            child = 2 * hole + 1
            if child + 1 < size:
                left, right = merits[child], merits[child + 1]
                child += keys[numbers[child + 1]] < keys[numbers[child]] if left == right else right > left
            if merit > merits[child] or (merit == merits[child] and keys[number] < keys[numbers[child]]):
                break
            numbers[hole], merits[hole] = numbers[child], merits[child]
            hole = child
        numbers[hole], merits[hole] = number, merit
