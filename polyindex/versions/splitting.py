"""Dividing a collection into training, validation and test pieces, with no music on two sides."""

from numbers import Integral, Real
from operator import attrgetter

import numpy as np
from xxhash import xxh3_64_intdigest

from polyindex.contents import in_id_order
from polyindex.errors import InputError, warn
from polyindex.versions.linking import Rule, find_links, group_by_label, label_components
from polyindex.versions.results import Placement, Side
from polyindex.versions.settings import SETTINGS
from polyindex.versions.similar import Effort
from polyindex.versions.tasks import Scope
from polyindex.workers import Progress, Workers

_RULE = Rule(Effort(**SETTINGS.effort.split._asdict()), attrgetter("is_leak"), scouts=None)
_NEAR = 0.01  # of the pieces: a side that is further from its size gets a warning
_LARGE = 0.25  # of a side: a larger group would make it a test of little else, so it is the last choice
_SMALL = 10  # pieces: no such group counts as large, or a small test side would have only single files


class Plan:
    """The share of the pieces that each held-out side is to have, and the seed that picks them."""

    def __init__(self, test: float, validation: float, seed: int) -> None:
        shares: dict[Side, float] = {"test": test, "validation": validation}
        for side, share in shares.items():
            if not isinstance(share, Real) or not 0 <= share < 1:
                raise InputError(f"{side} must be a share of the pieces below 1, such as 0.1, not {share!r}")
        if round(test + validation, 9) >= 1:
            raise InputError("test and validation must add up to less than 1, or nothing is left to train on")
        if not isinstance(seed, Integral):
            raise InputError(f"seed must be a whole number, not {seed!r}")
        self.shares: dict[Side, float] = {side: share for side, share in shares.items() if share}
        self.seed: int = int(seed)


def split_pieces(scope: Scope, plan: Plan, workers: Workers, progress: Progress) -> list[Placement]:
    """A row for each allowed piece, in order of id."""
    pieces, allowed = scope.open()
    labels = label_components(len(pieces.live), find_links(scope, _RULE, workers, progress))
    groups = group_by_label(in_id_order(pieces, allowed), labels)
    return place_groups([[pieces.details(number)["id"] for number in group] for group in groups], plan)


def place_groups(groups: list[list[str]], plan: Plan) -> list[Placement]:
    """Put each group of ids on one side."""
    # A group's lot depends on its own ids alone, so most keep their side when the collection grows.
    lots = [xxh3_64_intdigest(f"{plan.seed} {min(ids)}".encode(errors="surrogatepass")) for ids in groups]
    sides = _hold_out(list(map(len, groups)), lots, plan.shares) if groups else {}
    rows = [
        Placement(piece, group + 1, sides.get(group, "train"))
        for group, ids in enumerate(groups)
        for piece in ids
    ]
    return sorted(rows, key=attrgetter("id"))


def _hold_out(sizes: list[int], lots: list[int], shares: dict[Side, float]) -> dict[int, Side]:
    """The side of each group that is not for training."""
    total, sides = sum(sizes), dict[int, Side]()
    if len(sizes) <= len(shares):
        raise InputError(
            f"the {total:,} piece(s) form only {len(sizes)} group(s) of unrelated music, "
            "which is too few to give each side one"
        )
    for done, (side, wanted) in enumerate(_aims(sizes, shares).items()):
        free = [group for group in range(len(sizes)) if group not in sides]
        # The two sides draw from opposite ends, so that one's size does not move the other's pieces.
        free.sort(key=lots.__getitem__, reverse=side == "validation")
        free.sort(key=lambda group: sizes[group] > max(_LARGE * wanted, _SMALL))
        chosen = [free[place] for place in _fill([sizes[group] for group in free], wanted)]
        most = len(free) - (len(shares) - done)  # each later side needs a group, and so does training
        chosen = sorted(chosen, key=sizes.__getitem__)[-most:]
        sides |= dict.fromkeys(chosen, side)
        size = sum(sizes[group] for group in chosen)
        if abs(size - shares[side] * total) > max(_NEAR * total, 0.5):
            warn(
                f"the {side} side has {size / total:.1%} of the pieces, not {shares[side]:.1%}, because "
                f"groups stay whole. The largest has {max(sizes):,} of the {total:,} pieces"
            )
    return sides


def _aims(sizes: list[int], shares: dict[Side, float]) -> dict[Side, float]:
    """Each side's number of pieces. If a giant group in training leaves too few, all fall short alike."""
    total, held = sum(sizes), sum(shares.values())
    is_training_largest = all(share <= 1 - held for share in shares.values())
    room = total - max(sizes) if is_training_largest else total
    return {side: min(share * total, share / held * room) for side, share in shares.items()}


def _fill(sizes: list[int], wanted: float) -> list[int]:
    """The places of some sizes, but not all, whose sum is nearest to `wanted`. Early ones are preferred."""
    total = sum(sizes)
    limit, goal = min(max(int(2 * wanted) + 1, min(sizes)), total - 1), max(round(wanted), 1)
    is_reached, last = np.arange(limit + 1) == 0, np.zeros(limit + 1, np.int64)
    for place, size in enumerate(sizes):  # subset sum: `last` is the size that first completed each sum
        if size <= limit:
            new = size + np.flatnonzero(is_reached[:-size] & ~is_reached[size:])
            is_reached[new], last[new] = True, place
        if goal <= limit and is_reached[goal]:
            break
    sums = np.flatnonzero(is_reached)[1:]
    rest, places = int(sums[np.abs(sums - wanted).argmin()]), []
    while rest:
        places.append(int(last[rest]))
        rest -= sizes[places[-1]]
    return places
