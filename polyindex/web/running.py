"""Which request runs when, and for how long.

Requests take short turns, `jobs` at a time. One that outlasts its turn carries on in the background, so the
next need not wait for it. Only a few may go on for long; any more start again when one of those has ended.
"""

import asyncio
from contextlib import suppress
from typing import Any

from polyindex.errors import PolyindexError
from polyindex.index import Index
from polyindex.web.settings import SETTINGS
from polyindex.web.worker import Answer, Task, Worker, search_once, start_template


class Runner:
    """Calls ``task(index, *arguments)`` on the newest commit, in a worker. Cancelling ends the work."""

    def __init__(self, index: Index, jobs: int) -> None:
        self._index, self._jobs = index, jobs
        self._turns, self._long_runs = asyncio.Semaphore(jobs), asyncio.Semaphore(SETTINGS.max_long_requests)
        self._idle: list[Worker] = []
        start_template([] if index.scheduler else index.paths)  # a cluster's searches run elsewhere
        self._warming = asyncio.create_task(self._warm_up())

    async def _warm_up(self) -> None:
        with suppress(PolyindexError):  # a request will meet the same fault, and report it
            await self._call(search_once, ())  # alone, so that only one worker compiles
            await asyncio.gather(*(self._call(search_once, ()) for _ in range(self._jobs)))

    async def run(self, task: Task, *arguments: Any) -> Answer:
        """The task's answer. Raises TimeoutError when its time is up."""
        await asyncio.shield(self._warming)
        async with asyncio.timeout(SETTINGS.max_seconds):
            await self._turns.acquire()
            call = asyncio.create_task(self._call(task, arguments))
            try:
                try:
                    await asyncio.wait([call], timeout=SETTINGS.turn_seconds)
                finally:
                    self._turns.release()
                if not call.done():
                    await asyncio.wait([call], timeout=SETTINGS.long_seconds - SETTINGS.turn_seconds)
                return call.result() if call.done() else await self._run_long(call, task, arguments)
            finally:
                call.cancel()

    async def _run_long(self, call: asyncio.Task[Answer], task: Task, arguments: tuple[Any, ...]) -> Answer:
        must_wait = self._long_runs.locked() and call.cancel()
        async with self._long_runs:
            return await (self._call(task, arguments) if must_wait else call)

    async def _call(self, task: Task, arguments: tuple[Any, ...]) -> Answer:
        self._idle = [worker for worker in self._idle if worker.is_alive()]
        worker = self._idle.pop() if self._idle else Worker()  # the latest has the warmest caches
        try:
            return await worker.call(task, self._index, arguments)
        finally:
            self._idle.append(worker)
            if len(self._idle) > self._jobs + SETTINGS.max_long_requests:
                self._idle.pop(0).stop()

    def close(self) -> None:
        """End the workers."""
        self._warming.cancel()
        for worker in self._idle:
            worker.stop()
