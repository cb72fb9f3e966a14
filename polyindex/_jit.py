"""The one way this package compiles a hot loop."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL. The signature stays visible to mypy."""
    return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))


def inner_kernel(function: Function) -> Function:
    """A kernel that only other kernels call, and that makes no arrays.

    It needs no entry from Python, which halves the time to compile it, and no counting of references
    to its arguments, which in a hot loop costs more than the work.
    """
    options: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, njit(error_model="numpy", **options)(function))


class _CompileNotice(event.Listener):
    """Explains the wait, once, when one of our kernels is not in the cache."""

    told = False

    def on_start(self, started: event.Event) -> None:
        package = str(started.data["dispatcher"].py_func.__module__).partition(".")[0]
        if package in ("polyindex", "corpus_tools", "discovery") and not self.told:
            self.told = True
            # A lower level would not show in a script or a notebook.
            logging.getLogger("polyindex").warning("Compiling for this machine; later runs skip this wait.")

    def on_end(self, _: event.Event) -> None:
        """Nothing to add: the work goes on."""


event.register("numba:compile", _CompileNotice())
