"""What every list of results can do."""

from collections.abc import Iterable
from typing import Any, TypeVar, cast

Item = TypeVar("Item")


class Listed:
    """For a sequence of dataclasses that have ``to_dict``. ``pandas.DataFrame`` takes such a one as it is."""

    def to_list(self) -> list[dict[str, Any]]:
        """JSON data, with an object for each result."""
        return [each.to_dict() for each in cast(Iterable[Any], self)]

    def to_dict(self) -> Any:
        """What ``--json`` prints, which for a list of results is `to_list`."""
        return self.to_list()


class Results(Listed, list[Item]):
    """A list of results."""


class LazilyListed(Listed):
    """For a sequence that reads the index's files as it goes. Another process gets all its results."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Results, (list(cast(Iterable[Any], self)),)
