"""The asking end of conversations with workers. `answering` describes the messages."""

import asyncio
import os
import pickle
import threading
from collections import defaultdict
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple, TypeVar

from distributed import Client, Security
from distributed.comm.core import connect

from polyindex.cluster.answering import OPERATION, Outcome, Saying, install
from polyindex.errors import PolyindexError, warn
from polyindex.workers import CONNECT_SECONDS, no_scheduler

Result = TypeVar("Result")

_REFUSAL_SECONDS = 3  # Dask tries a refused connection again for as long as it may
_WATCH_SECONDS, _SILENT_SECONDS = 1, 15  # a slow worker is greeted so often, and lost if it is mute so long


class Call(NamedTuple):
    """A task for the worker at an address."""

    worker: str
    task: Callable[..., Any]
    arguments: tuple[Any, ...]


class WorkerLostError(PolyindexError):
    """A worker has died, or does not answer."""


class Lines:
    """One process's connections to a scheduler's workers. Threads may share it."""

    def __init__(self, scheduler: str) -> None:
        self._scheduler, self._idle = scheduler, defaultdict[str, list[Any]](list)
        self._security = Security().get_connection_args("client")

    def find_workers(self) -> dict[str, str]:
        """Make each worker ready to converse. Gives for each address what prevented that, or nothing."""
        return _wait(self._find_workers())

    def converse(self, calls: Sequence[Call]) -> list[Any]:
        """Run the calls as peers, and give the results. Raises the first one's error, or WorkerLostError."""
        requests = [(call.worker, pickle.dumps((call.task, call.arguments))) for call in calls]
        outcomes = _wait(self._converse(requests)) if calls else []
        for outcome in outcomes:
            if outcome.error:
                raise outcome.error
        for warning in dict.fromkeys(text for outcome in outcomes for text in outcome.warnings):
            warn(warning)
        return [outcome.result for outcome in outcomes]

    async def _find_workers(self) -> dict[str, str]:
        self._drop_idle()  # some may lead to workers that have gone
        try:
            async with Client(
                self._scheduler, timeout=CONNECT_SECONDS, asynchronous=True, set_as_default=False
            ) as client:
                workers = sorted(await client.nthreads())
                faults = await asyncio.gather(*(self._prepare(client, worker) for worker in workers))
        except (OSError, ValueError) as error:
            raise no_scheduler(self._scheduler, error) from None
        return dict(zip(workers, faults, strict=True))

    async def _prepare(self, client: Any, worker: str) -> str:
        try:
            self._idle[worker].append(await self._connect(worker))
            await asyncio.wait_for(client.run(install, workers=[worker]), 4 * _SILENT_SECONDS)
        except OSError:
            return "does not answer"
        except Exception as error:  # whatever its import of polyindex raised
            return f"cannot load polyindex ({error!r})"
        return ""

    async def _converse(self, requests: list[tuple[str, bytes]]) -> list[Outcome]:
        workers, comms = [worker for worker, _ in requests], list[Any]()
        talk = asyncio.ensure_future(self._talk(requests, comms))
        try:
            while not (await asyncio.wait([talk], timeout=_WATCH_SECONDS))[0]:
                for comm in await asyncio.gather(*map(self._connect, set(workers))):
                    comm.abort()
            return talk.result()
        except OSError:
            raise WorkerLostError("a worker was lost during the search, so it gives no results") from None
        finally:
            talk.cancel()
            for comm in comms:  # which ends the tasks that wait for their peers
                comm.abort()

    async def _talk(self, requests: list[tuple[str, bytes]], comms: list[Any]) -> list[Outcome]:
        """Pass on what the shards say until they are done. `comms` holds the connections while in use."""
        for worker, request in requests:
            comms.append(self._idle[worker].pop() if self._idle[worker] else await self._connect(worker))
            await comms[-1].write({"op": OPERATION, "request": request, "reply": False})
        while True:
            said: list[Any] = [pickle.loads(await comm.read()) for comm in comms]
            if outcomes := [each for each in said if not isinstance(each, Saying)]:
                break
            _check_in_step(len({each.topic for each in said}) == 1)
            values = [each.value for each in said]
            for comm in comms:
                await comm.write(values)
        if len(outcomes) < len(said):
            _check_in_step(any(outcome.error for outcome in outcomes))
            return outcomes
        for worker, _ in requests:
            self._idle[worker].append(comms.pop(0))
        return outcomes

    async def _connect(self, worker: str) -> Any:
        """The handshake shows that the worker's process is running."""
        return await asyncio.wait_for(connect(worker, _REFUSAL_SECONDS, **self._security), _SILENT_SECONDS)

    def _drop_idle(self) -> None:
        for comms in self._idle.values():
            while comms:
                with suppress(OSError):
                    comms.pop().abort()


def _check_in_step(is_in_step: bool) -> None:
    if not is_in_step:
        raise PolyindexError(
            "the workers' searches differ: install the same polyindex on all, and restart them"
        )


def lines_to(scheduler: str) -> Lines:
    """This process's connections. A forked process must not use its parent's."""
    return _lines(scheduler, os.getpid())


@cache
def _lines(scheduler: str, _: int) -> Lines:
    return Lines(scheduler)


def _wait(work: Coroutine[Any, Any, Result]) -> Result:
    """Run on a loop of our own, since the caller's thread may have one running, as a notebook's does."""
    with _STARTING:
        future = asyncio.run_coroutine_threadsafe(work, _loop(os.getpid()))
    try:
        return future.result()
    finally:
        future.cancel()


_STARTING = threading.Lock()


@cache
def _loop(_: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
