"""A process that answers one request at a time, and can be killed at any point of it.

Workers are forked from a template that has loaded the search code, so a new one is ready in milliseconds.
Windows cannot fork, and starts each anew.
"""

import json
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from math import inf
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, NamedTuple, cast

from anyio import CapacityLimiter, to_thread

from corpus_tools.errors import ReadError
from corpus_tools.melody import read_melody
from polyindex.engraving.engravings import engrave_melody
from polyindex.errors import PolyindexError, PolyindexWarning
from polyindex.index import Index

Task = Callable[..., Any]

_CONTEXT: Any = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
_WARM_UP = "C4:1 D4:1 F#4:2 E4:1 G4:1 B3:2"


class Answer(NamedTuple):
    """A response's body, and what the user should be told beside it."""

    body: bytes
    warnings: list[str]


class Worker:
    """The server's end of a worker. Its process starts with the first call."""

    def __init__(self) -> None:
        self._pipe, self._far_end = _CONTEXT.Pipe()
        self._process = _CONTEXT.Process(target=_serve, args=(self._far_end,), daemon=True)
        self._is_stopped = False

    async def call(self, task: Task, index: Index, arguments: tuple[Any, ...]) -> Answer:
        """Run a task, and raise its error if it has one. A call that is cancelled kills the worker."""
        try:
            outcome = await to_thread.run_sync(
                self._exchange, (task, index, arguments), abandon_on_cancel=True, limiter=CapacityLimiter(inf)
            )
        except BaseException as error:
            self.stop()
            if isinstance(error, EOFError | OSError):
                raise PolyindexError("a worker died, perhaps for lack of memory: try again") from None
            raise
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _exchange(self, request: tuple[Any, ...]) -> Answer | Exception:
        if not self._far_end.closed:
            with self._far_end:
                self._process.start()
        if self._is_stopped:  # while it started
            self.stop()
        self._pipe.send(request)
        outcome: Answer | Exception = self._pipe.recv()
        return outcome

    def is_alive(self) -> bool:
        """Whether it can take a call."""
        return not self._is_stopped and bool(self._process.is_alive())

    def stop(self) -> None:
        """Kill the process."""
        self._is_stopped = True
        if self._process.pid:
            self._process.kill()


def start_template(index_folders: list[Path]) -> None:
    """Start the process that workers are forked from, unless it runs already. This does not wait for it."""
    if sys.platform == "win32":
        return
    from multiprocessing import forkserver

    ours = [name for name in sys.modules if name.startswith("polyindex.")]
    forkserver.set_forkserver_preload(["polyindex.web.template", *ours])
    # Left to itself, it would look for modules in the current folder first.
    changes = {"PYTHONSAFEPATH": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    changes["POLYINDEX_TEMPLATE_INDEX"] = json.dumps(list(map(str, index_folders)))
    before = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ.update(changes)
    try:
        forkserver.ensure_running()
    finally:
        for name in changes:
            del os.environ[name]
        os.environ.update(before)


def search_once(index: Index) -> None:
    """Load the search code and the engraver, so that the first visitor does not wait for them."""
    with suppress(PolyindexError):  # a profile may lack the melody method's words
        index.search(_WARM_UP)
    engrave_melody(read_melody(_WARM_UP)).svg()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's
    threading.Thread(target=_end_with_server, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_answer(*pipe.recv()))


def _end_with_server() -> None:
    cast(BaseProcess, multiprocessing.parent_process()).join()
    os._exit(1)


def _answer(task: Task, index: Index, arguments: tuple[Any, ...]) -> Answer | Exception:
    """Any error but these is a fault of ours: it ends the worker, which prints the traceback."""
    with warnings.catch_warnings(record=True, action="always", category=PolyindexWarning) as caught:
        try:
            index.refresh()
            answer = task(index, *arguments)
        except (PolyindexError, ReadError) as error:
            return error
    told = list(dict.fromkeys(str(each.message) for each in caught if each.category is PolyindexWarning))
    if told and isinstance(answer, dict):
        answer = answer | {"remarks": [*answer.get("remarks", []), *told]}
    return Answer(answer if isinstance(answer, bytes) else json.dumps(answer, allow_nan=False).encode(), told)
