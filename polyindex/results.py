"""What every list of results can do."""

from collections.abc import Callable, Iterable
from dataclasses import field
from typing import Any, SupportsIndex, TypeVar, cast, overload

Item = TypeVar("Item")


def column(compute: Callable[[Any], Item]) -> Item:
    """A property that counts as a field of its dataclass, so that a DataFrame has a column for it."""
    return cast(Item, field(init=False, repr=False, compare=False, default=property(compute)))


class Listed:
    """For a sequence of dataclasses that have ``to_dict``. ``pandas.DataFrame`` takes such a one as it is."""

    def to_list(self) -> list[dict[str, Any]]:
        """JSON data, with an object for each result."""
        return [each.to_dict() for each in cast(Iterable[Any], self)]

    def to_dict(self) -> Any:
        """What ``--json`` prints, which for a list of results is `to_list`."""
        return self.to_list()


class Results(Listed, list[Item]):
    """A list of results. A slice of it is one too."""

    @overload
    def __getitem__(self, place: SupportsIndex) -> Item: ...
    @overload
    def __getitem__(self, place: slice) -> "Results[Item]": ...
    def __getitem__(self, place: Any) -> Any:
        found = super().__getitem__(place)
        return Results(found) if isinstance(place, slice) else found


class LazilyListed(Listed):
    """For a sequence that reads the index's files as it goes. Another process gets all its results."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Results, (list(cast(Iterable[Any], self)),)
