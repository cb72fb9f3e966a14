"""What the benchmarks share: clocks, the command line as a process, and Markdown tables."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple


class Run(NamedTuple):
    seconds: float
    peak_mb: float  # of the largest process, workers included


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """A call's result and its seconds."""
    started = time.perf_counter()
    result = function(*arguments, **options)
    return result, time.perf_counter() - started


def cpu_timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """A call's result and the seconds of CPU that this process spent on it."""
    started = time.process_time()
    result = function(*arguments, **options)
    return result, time.process_time() - started


# Timed builds leave out compiling the searches. benchmarks.timing measures that by itself.
os.environ["POLYINDEX_COMPILE_AHEAD"] = "0"


def run_python(*words: object, **environment: str) -> Run:
    """Run Python to its end. Reading the peak memory needs Linux."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, words)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=os.environ | environment,
        text=True,
    )
    messages = process.stderr.read()
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise RuntimeError(f"{words} failed:\n{messages}")
    return Run(time.perf_counter() - started, usage.ru_maxrss / 1024)


def run_command(*words: object, **environment: str) -> Run:
    """Run a polyindex command."""
    return run_python("-m", "polyindex", *words, **environment)


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"### {title}\n\n| {' | '.join(headings)} |\n|---|{'---:|' * (len(headings) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
