"""Running tasks: in this process, on all cores, or on a Dask cluster. The tasks are the same everywhere."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from multiprocessing import resource_tracker
from numbers import Integral
from typing import Any, Generic, TypeVar

from polyindex.errors import InputError, PolyindexError, require_type
from polyindex.extras import require

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Called with a stage's name, the work done and the work in all.
Progress = Callable[[str, int, int], None]

CONNECT_SECONDS, _WORKER_SECONDS = 10, 60
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}  # loky takes the pages of a mapped index for a leak


def no_progress(stage: str, done: int, total: int) -> None:
    """Show nothing."""


def check_jobs(jobs: int | None) -> None:
    """Refuse what is not a number of processes."""
    require_type("jobs", jobs, (Integral, type(None)), "a whole number")
    if jobs is not None and jobs < 1:
        raise InputError("jobs must be at least 1")


@dataclass(frozen=True)
class _Call(Generic[Item, Result]):
    """A task with its item. Dask would search plain arguments for tasks of its own, and rebuild them."""

    task: Callable[[Item], Result]
    item: Item

    def __call__(self) -> Result:
        return self.task(self.item)


class Workers:
    """A context manager that maps functions over items. Processes start only when there is work to share."""

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        import loky

        check_jobs(jobs)
        self.jobs: int = jobs or loky.cpu_count()
        self._scheduler, self._exits = scheduler, ExitStack()
        self._executor: Executor | None = None

    def __enter__(self) -> "Workers":
        if self._scheduler:
            self._executor = self._connect(self._scheduler)
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def map(
        self,
        task: Callable[[Item], Result],
        items: Iterable[Item],
        *,
        warm_up: Callable[[], object] | None = None,
    ) -> Iterator[Result]:
        """Results as they finish, in any order. Only a few items are in memory at a time.

        `warm_up` runs here before local workers get any task, so that they find its kernels compiled.
        """
        items = iter(items)
        first = list(islice(items, 2))
        if not self._scheduler and (self.jobs == 1 or len(first) < 2):
            yield from map(task, chain(first, items))
            return
        pending: set[Future[Result]] = set()
        try:
            executor = self._executor = self._executor or self._start_pool()
            if warm_up and not self._scheduler:
                warm_up()
            items = chain(first, items)
            while True:
                room = 2 * self.jobs - len(pending)
                pending |= {executor.submit(_Call(task, item)) for item in islice(items, room)}
                if not pending:
                    return
                finished, pending = wait(pending, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in finished)
        except Exception as error:
            from_dask = type(error).__module__.startswith("distributed")
            if from_dask or isinstance(error, BrokenExecutor | CancelledError):
                raise PolyindexError(
                    f"{'a worker or the scheduler' if self._scheduler else 'a worker'} died or was lost, "
                    "perhaps for lack of memory. "
                    "What was committed is safe: run the command again to carry on"
                ) from error
            raise

    def _start_pool(self) -> Executor:
        pool = start_pool(self.jobs)
        self._exits.callback(pool.shutdown, kill_workers=True)
        with _ctrl_c_held():
            pool.submit(int)  # the processes start while this one warms up
        executor: Executor = pool
        return executor

    def _connect(self, address: str) -> Executor:
        require("cluster", "distributed")
        from distributed import Client

        try:
            client: Any = self._exits.enter_context(
                Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
            )
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except (OSError, ValueError) as error:
            raise no_scheduler(address, error) from None
        self.jobs = sum(client.nthreads().values())
        executor: Executor = client.get_executor(pure=False)
        return executor


def no_scheduler(address: str, cause: Exception) -> InputError:
    """The error for a cluster that cannot be reached."""
    return InputError(f"no Dask scheduler with a worker answers at {address}: {cause}")


def start_pool(jobs: int) -> Any:
    """An executor with `jobs` local processes, which end when this one does."""
    import loky  # unlike multiprocessing, it never runs the user's script again in a worker

    return loky.ProcessPoolExecutor(
        jobs, initializer=_follow, initargs=(os.getpid(),), env=_ONE_THREAD | _NO_RESTARTS
    )


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """Delay Ctrl-C. Processes started here inherit the mask, so it cannot end them while they load."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    resource_tracker.ensure_running()  # started later, it would lift the mask
    pressed: list[int] = []  # the signal may still reach one of our other threads
    handler = signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
    if pressed:
        signal.raise_signal(signal.SIGINT)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix" or os.getppid() == parent:  # on Windows a launcher may stand between the two
        threading.Thread(target=watch, daemon=True).start()
