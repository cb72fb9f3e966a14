"""Several indexes as one: their segments side by side, with distinct ids.

Conventions
-----------
Of pieces with the same id, that of the first index keeps it. The others get their index's *label* and a
colon before it, and so do their patterns.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import fields, replace
from functools import cached_property
from itertools import count
from pathlib import PurePath
from typing import Any

import numpy as np

from kernel_tools.arrays import Ints
from polyindex.errors import InputError
from polyindex.profile import Profile
from polyindex.store.census import Census
from polyindex.store.commits import Commit
from polyindex.store.ledger import Entry
from polyindex.store.rows import id_to_key
from polyindex.store.segment import Segment
from polyindex.store.shard import WHOLE, missing_shards, shards_to_text
from polyindex.store.snapshot import RecordSet, Snapshot
from polyindex.store.tables import Table


class Combined(Snapshot):
    """The commits of several indexes, which every search takes for one. The folder is the first's."""

    def __init__(self, snapshots: Sequence[Snapshot]) -> None:
        folders = [snapshot.folder for snapshot in snapshots]
        self.folder, self.stamp = folders[0], None
        self.commit = combine_commits([snapshot.commit for snapshot in snapshots], list(map(str, folders)))
        taken = taken_keys([live_keys(snapshot) for snapshot in snapshots])
        self._parts = list(map(relabel, snapshots, choose_labels(folders), taken))
        if any(map(len, taken)):
            check_distinct([live_keys(part) for part in self._parts])
        self.hold([segment for part in self._parts for segment in part.segments])

    @property
    def parts(self) -> list[Snapshot]:
        return self._parts

    def file_of(self, number: int) -> Entry:
        for part in self._parts:
            if number < len(part.pieces.live):
                break
            number -= len(part.pieces.live)
        return part.file_of(number)

    def is_newest(self) -> bool:
        return all(part.is_newest() for part in self._parts)


def combine_commits(commits: Sequence[Commit], names: Sequence[str]) -> Commit:
    """The profile and the fields of the whole. Raises InputError unless the indexes' words mean the same."""
    first = commits[0].profile
    for commit, name in zip(commits, names, strict=True):
        if setting := _difference(first, commit.profile):
            raise InputError(
                f"the indexes {names[0]} (profile '{first.name}') and {name} (profile "
                f"'{commit.profile.name}') cannot be searched as one, since their setting '{setting}' "
                "differs: build them with the same --profile"
            )
    if strays := _strays(commits, Census.is_akin):
        raise InputError(
            f"these shards are not of one collection: {names[strays[0]]} was built from other files than the "
            "rest. Check each --index, and give every shard of a collection the same folders"
        )
    return Commit(first, metadata_fields=sorted({name for c in commits for name in c.metadata_fields}))


def shortfall(commits: Sequence[Commit]) -> str:
    """A warning that these indexes may lack some of their collections' pieces, or nothing."""
    shards = [commit.shard for commit in commits]
    if missing := missing_shards(shards):
        twice = sorted({shard for shard in shards if shard != WHOLE and shards.count(shard) > 1})
        cause = f" (more than one index is {shards_to_text(twice)})" if twice else ""
        return f"the results are partial, since they lack {shards_to_text(missing)} of the collection{cause}"
    if strays := _strays(commits, lambda one, other: one.last_run == other.last_run):
        return (
            f"the results may be partial, since the last update of shard {shards[strays[0]]} saw other files "
            "than that of another shard: let the same 'polyindex index' finish on each"
        )
    return ""


def _strays(commits: Sequence[Commit], agree: Callable[[Census, Census], bool]) -> list[int]:
    """The places of shards whose set is whole only with some that disagree, the most isolated first."""
    if missing_shards(commit.shard for commit in commits):
        return []
    lacking = {}
    for census, of in {(commit.census, commit.shard.of) for commit in commits}:
        fellows = {c.shard for c in commits if c.shard.of == of and agree(census, c.census)}
        lacking[census, of] = of - len(fellows)
    lacks = [lacking[commit.census, commit.shard.of] for commit in commits]
    return sorted((place for place, lack in enumerate(lacks) if lack), key=lambda place: -lacks[place])


def _difference(one: Profile, other: Profile) -> str | None:
    """The first setting that differs. Patterns from different presets can be searched together."""
    one, other = (replace(p, name="", patterns="", words=tuple(sorted(p.words))) for p in (one, other))
    return next((f.name for f in fields(Profile) if getattr(one, f.name) != getattr(other, f.name)), None)


def choose_labels(folders: Sequence[PurePath]) -> list[str]:
    """Each folder's name, or for a hidden one such as ``.polyindex`` its parent's. Repeats are numbered."""
    labels: list[str] = []
    for folder in folders:
        name = next((part for part in reversed(folder.parts) if part[0] not in "./\\"), "index")
        choices = (f"{name}-{number}" if number > 1 else name for number in count(1))
        labels.append(next(label for label in choices if label not in labels))
    return labels


def live_keys(snapshot: Snapshot) -> Ints:
    """The keys of an index's pieces."""
    return snapshot.pieces.keys[snapshot.pieces.live]


def taken_keys(keys: Sequence[Ints]) -> list[Ints]:
    """Of each index's keys, those that an earlier index has too."""
    ordered = np.sort(np.concatenate(keys))
    repeated, seen, taken = ordered[1:][ordered[1:] == ordered[:-1]], ordered[:0], []
    for own in keys:
        own = own[np.isin(own, repeated)]
        taken.append(own[np.isin(own, seen)])
        seen = np.concatenate([seen, own])
    return taken


def check_distinct(keys: Sequence[Ints]) -> None:
    """Raise InputError if the labels have not told all pieces apart."""
    if any(map(len, taken_keys(keys))):
        raise InputError(
            "these indexes cannot be searched as one: they share ids, and with the name of an index's "
            "folder before it, one of those is taken too. Rename that folder"
        )


def relabel(snapshot: Snapshot, label: str, taken: Ints) -> Snapshot:
    """A copy of a snapshot, in which the pieces with the keys `taken` have ids that start with the label."""
    copied = copy(snapshot)
    copied.hold([_Relabelled(each, label, taken) if len(taken) else each for each in snapshot.segments])
    return copied


def relabelled_ids(records: RecordSet, field: str) -> dict[int, str]:
    """The ``id`` or ``piece`` of the records in which it is not the stored one, for `RecordSet.derive`."""
    return {
        base + record: segment.details(record)[field]
        for segment, base in zip(records.segments, records.bases, strict=False)
        if isinstance(segment, _Relabelled)
        for record in segment.changed
    }


class _Relabelled(Segment):
    """A segment as it would be if some of its pieces had been stored with other ids."""

    def __init__(self, stored: Segment, label: str, taken: Ints) -> None:
        vars(self).update(vars(stored))
        vars(self).pop("records", None)
        self._stored, self._prefix, self._taken = stored, f"{label}:", taken

    @cached_property
    def changed(self) -> set[int]:
        """The records with new ids."""
        return set(np.flatnonzero(np.isin(self._stored.records["piece"], self._taken)).tolist())

    @cached_property
    def records(self) -> Table:
        table = copy(self._stored.records)
        keys, pieces = table["key"].copy(), table["piece"].copy()
        for record in self.changed:
            details = self.details(record)
            keys[record] = id_to_key(details["id"])
            pieces[record] = id_to_key(details.get("piece", details["id"]))
        table.columns = table.columns | {"key": keys, "piece": pieces}
        return table

    def ids(self) -> list[str]:
        return [
            self._prefix * (record in self.changed) + own for record, own in enumerate(self._stored.ids())
        ]

    def details(self, record: int) -> dict[str, Any]:
        details = self._stored.details(record)
        if record not in self.changed:
            return details
        return details | {name: self._prefix + details[name] for name in ("id", "piece") if name in details}
