"""A worker's end of a conversation: it runs one task, which may stop to hear from the other shards.

Conventions
-----------
A conversation has a connection to itself, and its messages are pickles. The worker sends a `Saying` for each
`peers.gather`, and gets all shards' values back. It ends with an `Outcome`.
"""

import asyncio
import pickle
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NamedTuple

from corpus_tools.errors import ReadError
from polyindex.errors import PolyindexError, collected_warnings
from polyindex.store.peers import UnknownFigureError, among

OPERATION = "polyindex"
# A task that waited for a thread could hold up its peers, whose threads others wait for in turn.
_THREADS = ThreadPoolExecutor(1000, "polyindex")


class Saying(NamedTuple):
    """One shard's pickled value for a topic."""

    topic: str
    value: bytes


class Outcome(NamedTuple):
    """What a task returned or raised, and its warnings."""

    result: Any
    error: Exception | None
    warnings: list[str]


def install(dask_worker: Any) -> None:
    """Let a worker take our conversations."""
    dask_worker.handlers[OPERATION] = _converse


async def _converse(comm: Any, request: bytes) -> None:
    loop, sent = asyncio.get_running_loop(), asyncio.Queue[tuple[bytes, bool]]()
    heard = SimpleQueue[list[bytes] | None]()

    def send(message: bytes, is_last: bool) -> None:
        loop.call_soon_threadsafe(sent.put_nowait, (message, is_last))

    def gather(topic: str, own: Any) -> list[Any]:
        send(pickle.dumps(Saying(topic, pickle.dumps(own))), False)
        if (values := heard.get()) is None:
            raise PolyindexError("the search was given up")
        return list(map(pickle.loads, values))

    _THREADS.submit(lambda: send(_run(request, gather), True))
    try:
        with suppress(OSError):  # the other end has left
            while True:
                message, is_last = await sent.get()
                await comm.write(message)
                if is_last:
                    return
                heard.put(await comm.read())
    finally:
        heard.put(None)


def _run(request: bytes, gather: Callable[[str, Any], list[Any]]) -> bytes:
    """A task's pickled `Outcome`, whatever happens: without one, the other end would wait for ever."""
    try:
        with among(gather), collected_warnings() as warnings:
            task, arguments = pickle.loads(request)
            return pickle.dumps(Outcome(task(*arguments), None, warnings))
    except (PolyindexError, ReadError, UnknownFigureError) as error:
        return pickle.dumps(Outcome(None, error, []))
    except Exception as error:
        traceback.print_exc()
        failure = PolyindexError(f"a worker failed with {error!r}: see its output")
        return pickle.dumps(Outcome(None, failure, []))
