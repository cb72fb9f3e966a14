"""How often a figure occurs, by a field of the pieces or of the occurrences."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from corpus_tools.tables import heading_to_name
from kernel_tools.arrays import Ints
from polyindex.concordance.occurrences import Occurrences
from polyindex.concordance.rows import first_tracks
from polyindex.concordance.rule import TRANSFORMS
from polyindex.errors import QueryError
from polyindex.store.peers import add_up
from polyindex.store.snapshot import RecordSet

Value = str | int | float | None

_OF_PIECES = ("id", "path", "folder", "title", "composer", "notes", "seconds")
_OF_OCCURRENCES: dict[str, Callable[[RecordSet, Occurrences], list[Value]]] = {
    "transform": lambda _, found: [TRANSFORMS[transform] for transform in found.transform.tolist()],
    "transposition": lambda _, found: found.transposition.tolist(),
    "track": lambda records, found: first_tracks(records, found).tolist(),
}


@dataclass
class Count:
    """The occurrences that share a value.

    Attributes
    ----------
    value
        None for the pieces that lack the field.
    pieces
        The pieces in which they lie.
    notes
        The notes that were searched: those of all pieces with the value or, by a field of occurrences, all.
    """

    value: Value
    count: int
    pieces: int
    notes: int
    per_1000_notes: float

    def to_dict(self) -> dict[str, Any]:
        """The count as JSON data."""
        return dict(vars(self))


class Tally(NamedTuple):
    """One shard's counts by value. By a field of occurrences, `notes` is empty: each has all `searched`."""

    counts: Counter[Value]
    pieces: Counter[Value]
    notes: Counter[Value]
    searched: int


def tally_by(
    records: RecordSet, numbers: Ints, batches: Iterable[Occurrences], field: str, metadata: Sequence[str]
) -> Tally:
    """A column of metadata hides a built-in field of its name."""
    name, sizes = heading_to_name(str(field)), records.note_counts[numbers].tolist()
    notes: Counter[Value] = Counter()
    if name in metadata or name in _OF_PIECES:
        values = {number: _value(records.details(number), name, metadata) for number in numbers.tolist()}
        for value, size in zip(values.values(), sizes, strict=True):
            notes[value] += size
        counts, pieces = _tally(batches, lambda found: [values[number] for number in found.record.tolist()])
    elif name in _OF_OCCURRENCES:
        counts, pieces = _tally(batches, lambda found: _OF_OCCURRENCES[name](records, found))
    else:
        known = ", ".join(dict.fromkeys([*_OF_PIECES, *_OF_OCCURRENCES, *metadata]))
        raise QueryError(f"there is no field '{field}' to count by: use one of {known}")
    return Tally(counts, pieces, notes, sum(sizes))


def tallies_to_counts(tallies: Sequence[Tally]) -> list[Count]:
    """A count for each value, the greatest first."""
    counts, pieces, notes, searched = add_up(tallies)
    notes = notes or Counter(dict.fromkeys(counts, searched))
    ordered = sorted(notes, key=lambda value: (-counts[value], value is None, value))
    return [Count(v, counts[v], pieces[v], notes[v], 1000 * counts[v] / notes[v]) for v in ordered]


def _value(details: dict[str, Any], name: str, metadata: Sequence[str]) -> Value:
    value: Value
    if name in ("title", "composer") or name not in metadata:
        value = (details | {"path": details["id"], "folder": details["id"].rpartition("/")[0]})[name]
    else:
        value = details["fields"].get(name)
    return None if value == "" else value


def _tally(
    batches: Iterable[Occurrences], values_of: Callable[[Occurrences], list[Value]]
) -> tuple[Counter[Value], Counter[Value]]:
    """For each value, its occurrences and its pieces. No piece lies in two batches."""
    counts: Counter[Value] = Counter()
    pieces: Counter[Value] = Counter()
    for found in batches:
        values = values_of(found)
        counts.update(values)
        pieces.update(value for value, _ in set(zip(values, found.record.tolist(), strict=True)))
    return counts, pieces
