"""Telling whether the cache of kernels was filled by this very code, without loading any of them."""

import os
import sys
from pathlib import Path

import numba
from numba.core.registry import cpu_target
from xxhash import xxh3_64

from kernel_tools.jit import PACKAGES


def cache_folder() -> Path:
    """Where numba keeps this package's kernels. Those of the others lie alike, and are cleared with them."""
    return Path(str(numba.njit(cache=True)(cache_folder).stats.cache_path))


def code_stamp(settings: Path) -> str:
    """A text that changes with all that can outdate a kernel: sources, `settings`, numba and the machine."""
    machine = cpu_target.target_context.codegen().magic_tuple()
    digest = xxh3_64(repr((sys.version, numba.__version__, machine)).encode())
    for top in (settings, *(Path(__file__).parent.with_name(package) for package in PACKAGES)):
        for folder, inner, names in os.walk(top):
            inner[:] = sorted(set(inner) - {"__pycache__"})
            for status in (os.stat(os.path.join(folder, name)) for name in sorted(names)):
                digest.update(repr((status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()
