"""A collection whose shards are on a Dask cluster's workers."""

import os
from collections import Counter
from collections.abc import Callable
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

from xxhash import xxh3_128_hexdigest

from polyindex.cluster import holding
from polyindex.cluster.choosing import choose_holders
from polyindex.cluster.holding import Holding, OutdatedSeatError, Seat
from polyindex.cluster.talking import Call, WorkerLostError, lines_to
from polyindex.errors import InputError, warn
from polyindex.profile import Profile
from polyindex.store.combining import check_distinct, choose_labels, combine_commits, shortfall, taken_keys
from polyindex.store.peers import UnknownFigureError, add_up
from polyindex.store.snapshot import Snapshot

Key = TypeVarTuple("Key")
Result = TypeVar("Result")
Seats = list[tuple[str, Seat]]

_TRIES = {WorkerLostError: 2, OutdatedSeatError: 10}


class RemoteShards:
    """Asks every shard, at its newest commit. It can be sent to other processes, and threads may share it."""

    def __init__(self, scheduler: str, paths: tuple[Path, ...]) -> None:
        self.scheduler, self._paths = scheduler, paths
        self._seats: Seats = []
        self._profile: Profile | None = None
        self._shortfall = ""

    @classmethod
    def connect(cls, scheduler: str, paths: tuple[Path, ...]) -> "RemoteShards":
        """Find the shards now, so that a missing one is an error of opening."""
        shards = cls(scheduler, paths)
        shards.ask(attrgetter("mark"))
        return shards

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared, (self.scheduler, self._paths)

    @property
    def profile(self) -> Profile:
        """The settings that all shards were made with."""
        return self._profile or self.ask(attrgetter("profile"))[0]

    def ask(self, task: "Callable[[Snapshot, *Key], Result]", *arguments: *Key) -> list[Result]:
        """``task(snapshot, *arguments)`` on each shard. If a worker is lost, one with a copy may stand in."""
        failures = Counter[type]()
        while True:
            try:
                answers = self._ask(self._seats or self._seat(), task, arguments)
            except (WorkerLostError, OutdatedSeatError) as error:
                self._seats = []
                failures[type(error)] += 1
                if failures[type(error)] == _TRIES[type(error)]:
                    raise
            else:
                if self._shortfall:
                    warn(self._shortfall)
                return answers

    def _ask(self, seats: Seats, task: Callable[..., Any], arguments: tuple[Any, ...]) -> list[Any]:
        """A figure of the whole is worked out when a shard first needs it, and the task then starts again."""
        while True:
            try:
                return self._converse([Call(w, holding.run_at, (seat, task, arguments)) for w, seat in seats])
            except UnknownFigureError as unknown:
                figure = add_up(self._ask(seats, holding.own_figure, unknown.args))
                self._ask(seats, holding.learn_figure, (figure, *unknown.args))

    def _converse(self, calls: list[Call]) -> list[Any]:
        return lines_to(self.scheduler).converse(calls)

    def _seat(self) -> Seats:
        """Find the shards, and tell each what it must know of the others, unless it knows already."""
        chosen = choose_holders(self._paths, *self._survey())
        holdings = [each for _, each in chosen]
        names = [f"{each.path} at {worker}" for worker, each in chosen]
        whole = combine_commits([each.commit for each in holdings], names)
        seating = xxh3_128_hexdigest(os.fsencode(repr([(each.folder, each.mark) for each in holdings])))
        seats = [(worker, Seat(each.folder, each.mark, seating)) for worker, each in chosen]
        if not all(seating in each.seatings for each in holdings):
            taken = taken_keys(self._converse([Call(w, holding.stored_keys, (seat,)) for w, seat in seats]))
            terms = zip(seats, choose_labels([each.folder for each in holdings]), taken, strict=True)
            fields = whole.metadata_fields
            calls = [Call(w, holding.take_seat, (seat, fields, *own)) for (w, seat), *own in terms]
            check_distinct(self._converse(calls))
        self._shortfall = shortfall([each.commit for each in holdings])
        self._profile, self._seats = whole.profile, seats
        return seats

    def _survey(self) -> tuple[dict[str, list[Holding]], list[str]]:
        """Each usable worker's holdings, and what is wrong with the others."""
        workers = lines_to(self.scheduler).find_workers()
        usable = [worker for worker, fault in workers.items() if not fault]
        found = self._converse([Call(worker, holding.survey, (self._paths,)) for worker in usable])
        for worker, (release, holdings) in zip(usable, found, strict=True):
            if holdings and release != holding.RELEASE:
                raise InputError(
                    f"the worker at {worker} runs polyindex {release}, and this is {holding.RELEASE}: "
                    "install the same release everywhere, and restart the workers"
                )
        faults = [f"the worker at {worker} {fault}" for worker, fault in workers.items() if fault]
        return {worker: holdings for worker, (_, holdings) in zip(usable, found, strict=True)}, faults


@cache
def _shared(scheduler: str, paths: tuple[Path, ...]) -> RemoteShards:
    """A process that is sent a cluster with every task finds its workers only once."""
    return RemoteShards(scheduler, paths)
