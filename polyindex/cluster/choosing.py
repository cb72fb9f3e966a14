"""Which worker answers for which shard. Anything short of whole collections is an error."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from polyindex.cluster.holding import Holding
from polyindex.errors import InputError, PolyindexError, StoreError
from polyindex.store.shard import WHOLE, Shard, missing_shards, shards_to_text


def choose_holders(
    paths: Sequence[Path], holdings: Mapping[str, list[Holding]], faults: Sequence[str]
) -> list[tuple[str, Holding]]:
    """A worker for each shard, in the order of the paths and then of the shards.

    Of several workers with the same commit, the least busy is taken. `faults` describe the unusable ones.
    """
    hint = f" ({'; '.join(faults[:3])})" if faults else ""
    copies: dict[tuple[Shard, str], list[tuple[str, Holding]]] = {}
    for path in paths:
        found = [(worker, each) for worker, own in holdings.items() for each in own if each.path == path]
        if not found:
            raise StoreError(
                f"none of the {len(holdings) + len(faults):,} worker(s) has an index in {path}{hint}. "
                "Each looks on its own disk, and for a relative path in the folder where it was started"
            )
        _check_one_collection(path, [each for _, each in found])
        for worker, each in sorted(found, key=lambda pair: pair[1].commit.shard):
            copies.setdefault((each.commit.shard, each.mark), []).append((worker, each))
    if missing := missing_shards(shard for shard, _ in copies):
        raise PolyindexError(
            f"no worker holds {shards_to_text(missing)}{hint}, and results without would be incomplete: "
            "start a worker where it lies"
        )
    load, chosen = Counter[str](), {}
    for key in sorted(copies, key=lambda key: len(copies[key])):  # first those that leave no choice
        chosen[key] = min(copies[key], key=lambda pair: load[pair[0]])
        load[chosen[key][0]] += 1
    return [chosen[key] for key in copies]


def _check_one_collection(path: Path, holdings: list[Holding]) -> None:
    """Else pieces would be listed twice, or nobody could tell that a machine is missing."""
    if len(counts := sorted({each.commit.shard.of for each in holdings})) > 1:
        raise InputError(
            f"the workers' indexes in {path} are of a collection in {counts[0]} shard(s) and of one in "
            f"{counts[1]}: stop the workers of one"
        )
    commits = Counter(shard for shard, _ in {(each.commit.shard, each.mark) for each in holdings})
    shard, count = commits.most_common(1)[0]
    if count > 1 and shard == WHOLE:
        raise InputError(
            f"the workers have {count} different indexes in {path}. Build them with --shard K/N, or give "
            "each a folder name of its own and an --index, so that a missing one is noticed"
        )
    if count > 1:
        raise InputError(
            f"the workers have {count} different copies of shard {shard} in {path}: copy one over the others"
        )
