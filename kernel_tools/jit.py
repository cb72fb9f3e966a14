"""Compiling hot loops with numba, and never running a stale compilation.

numba builds a kernel's callees and constants into its code, but checks only the kernel's own file before it
trusts its cache. So a kernel's name in the cache ends in a fingerprint of all that its module can see.
"""

import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast, get_args, get_origin

import numpy as np
from numba import njit, uint64
from numba.core import event
from numba.extending import intrinsic, register_jitable
from xxhash import xxh3_64, xxh3_64_digest

Function = TypeVar("Function", bound=Callable[..., Any])

PACKAGES = ("polyindex", "corpus_tools", "discovery", "kernel_tools")
_MARK = "__build_"
_compiled: set[int] = set()  # the ids of all that the decorators below have returned


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL. The signature stays visible to mypy."""
    function.__qualname__ += _MARK + _fingerprint(function.__module__).hex()
    options: dict[str, Any] = {"cache": True, "nogil": True, "no_cfunc_wrapper": True}
    return _noted(cast(Function, njit(error_model="numpy", **options)(function)))


def inner_kernel(function: Function) -> Function:
    """A step that only kernels call, and that makes no arrays. It is inlined, so naming a step is free.

    It needs no entry from Python, which halves the time to compile it, and no counting of references
    to its arguments, which in a hot loop costs more than the work.
    """
    options: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return _noted(cast(Function, njit(error_model="numpy", forceinline=True, **options)(function)))


def formula(function: Function) -> Function:
    """An expression that serves both Python, on numbers or arrays, and kernels, on numbers."""
    return _noted(register_jitable(_nrt=False, forceinline=True)(function))


def _count_bits(_: Any, number: Any) -> Any:
    return number(number), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


#: In a kernel: the number of bits that are set, in one instruction.
count_bits = cast(Callable[[Any], int], intrinsic(_count_bits))


def _eight_bytes(_: Any, data: Any, offset: Any) -> Any:
    def load(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = builder.gep(context.make_array(data)(context, builder, arguments[0]).data, [arguments[1]])
        return builder.load(builder.bitcast(first, context.get_value_type(uint64).as_pointer()), align=1)

    return uint64(data, uint64), load


#: In a kernel: the bytes of an array from some offset, as one little-endian number.
eight_bytes = cast(Callable[[Any, int], int], intrinsic(_eight_bytes))


def load_without_blas() -> None:
    """Load numba's array functions without its test for BLAS, which takes a third of a short command.

    No kernel uses BLAS. Other code in the process might, so this is for the command line alone.
    """
    blas = "scipy.linalg.cython_blas"
    if blas not in sys.modules:
        sys.modules[blas] = None  # type: ignore[assignment]  # Python's documented way to fail an import
        with suppress(ImportError):  # a numba that is laid out otherwise only starts more slowly
            import numba.np.arraymath  # noqa: F401
        del sys.modules[blas]


def _noted(function: Function) -> Function:
    _compiled.add(id(function))
    return function


def _fingerprint(module: str) -> bytes:
    """A hash of a module's source, of its constants so far, and of the modules that lend it compiled code."""
    namespace = vars(sys.modules[module])
    digest = xxh3_64(_source_hash(namespace["__file__"]) + _source_hash(__file__))
    for name, value in namespace.items():
        if not name.startswith("__"):
            digest.update(_describe(value, module))
    return digest.digest()


_imported_fingerprint = cache(_fingerprint)  # imports run one way, so an imported module is complete


@cache
def _source_hash(path: str) -> bytes:
    return xxh3_64_digest(Path(path).read_bytes())


def _describe(value: object, module: str) -> bytes:
    """What numba could build into a kernel of `module` from one of its globals."""
    if isinstance(value, np.ndarray):
        return value.tobytes()
    if isinstance(value, int | float | str | np.generic | np.dtype):
        return repr(value).encode()
    if isinstance(value, tuple):
        return b",".join(_describe(item, module) for item in (*getattr(value, "_fields", ()), *value))
    if hasattr(value, "_fields") or get_origin(value) is tuple:  # an argument's type, whose fields may move
        return _describe((*getattr(value, "__annotations__", {}).items(), *get_args(value)), module)
    if isinstance(value, ModuleType):
        return _imported_fingerprint(value.__name__) if value.__name__.startswith(PACKAGES) else b""
    is_lent = id(value) in _compiled and value.__module__ != module
    return _imported_fingerprint(value.__module__) if is_lent else b""


class _CacheMiss(event.Listener):
    """Explains the wait once, and deletes the compilations that the new one replaces."""

    told = False

    def on_start(self, started: event.Event) -> None:
        dispatcher = started.data["dispatcher"]
        name, is_ours, build = dispatcher.py_func.__qualname__.partition(_MARK)
        if not is_ours:
            return
        if not self.told:
            self.told = True
            # A lower level would not show in a script or a notebook.
            logging.getLogger("polyindex").warning("Compiling for this machine; later runs skip this wait.")
        stem = Path(dispatcher.py_func.__code__.co_filename).stem
        for path in Path(dispatcher.stats.cache_path).glob(f"{stem}.{name}{_MARK}*.nb[ic]"):
            if build not in path.name:
                with suppress(OSError):
                    path.unlink()

    def on_end(self, _: event.Event) -> None:
        """Nothing to add: the work goes on."""


event.register("numba:compile", _CacheMiss())
