"""The one way this package compiles a hot loop."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL. The signature stays visible to mypy."""
    return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))
