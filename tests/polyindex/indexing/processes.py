"""Real processes: the command line, paused where a test wants to harm it."""

import itertools
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[3]
BATCH = 1 << 20  # padding that makes each file a task of its own

# The real command, committing after each task. At its second report it waits for a line of input.
_PAUSING = """
import contextlib, itertools, signal, sys
from polyindex.cli import indexing, main
from polyindex.indexing import storing

def progress(stage, done, total, reports=itertools.count(1)):
    if next(reports) == 2:
        print("paused", flush=True)
        sys.stdin.readline()

signal.signal(signal.SIGINT, signal.default_int_handler)  # a test run in the background has it ignored
storing._COMMIT_SECONDS = 0
indexing.show_progress = lambda: contextlib.nullcontext(progress)
main()
"""


@contextmanager
def running(*arguments, cwd=ROOT, **options):
    """Python in a process group of its own, as a shell would start it. The group ends with the block."""
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        start_new_session=True,
        text=True,
        **options,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def paused_indexing(*arguments):
    """`polyindex index`, once it has committed two tasks. `communicate` lets it go on."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with running("-c", _PAUSING, "index", *arguments, **pipes) as process:
        assert process.stdout.readline() == "paused\n", process.stderr.read()
        yield process


def workers_of(process):
    return [child for child in psutil.Process(process.pid).children() if "popen_loky" in str(child.cmdline())]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def in_a_child(work):
    """The exit status of `work` in a copy of this process."""
    if not (child := os.fork()):
        status = 1
        try:
            status = work() or 0
        finally:
            os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def harmed_at(step, harm, work, calls=("fsync", "replace", "unlink")):
    """Run `work`, with `harm` done before its `step`th sync, rename or deletion. True if it got that far."""

    def run():
        steps = itertools.count(1)
        for name in calls:
            real = getattr(os, name)

            def counted(*arguments, real=real, **options):
                if "dir_fd" not in options and ".tmp" not in str(arguments) and next(steps) == step:
                    harm()
                return real(*arguments, **options)

            setattr(os, name, counted)
        work()

    return in_a_child(run) != 0


def kill():
    os.kill(os.getpid(), signal.SIGKILL)
