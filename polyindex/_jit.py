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


class _CompileNotice(event.Listener):
    """Explains the wait, once, when a kernel is not in the cache."""

    told = False

    def on_start(self, _: event.Event) -> None:
        if not self.told:
            self.told = True
            logging.getLogger("polyindex").info("Compiling for this machine; later runs skip this wait.")

    def on_end(self, _: event.Event) -> None:
        """Nothing to add: the work goes on."""


event.register("numba:compile", _CompileNotice())
